// Follows views through kernels that only copy: they permute, repeat, cast and scale.
#include "compiler/passes/attention/attention.h"

#include "runtime/dtype.h"

#include <math.h>

// The points of a box, with their strides on two sides.
typedef struct {
  Sym size, from, to;
} Axis;

typedef struct {
  Builder *b;
  LIST(Axis) axes;
} Map;

static void axis_add(Map *map, Axis axis) {
  if (!sym_is(axis.size, 1))
    PUSH(&map->b->program->scratch, &map->axes, axis);
}

static Axis axis_remove(Map *map, size_t i) {
  Axis axis = map->axes.items[i];
  map->axes.items[i] = map->axes.items[--map->axes.count];
  return axis;
}

static Axis axis_over(Syms *syms, Axis axis, Sym inner, Sym outer) {
  return (Axis){outer, sym_mul(syms, axis.from, inner), sym_mul(syms, axis.to, inner)};
}

// Joins two axes of which one continues the other on both sides.
static bool axes_join(Map *map) {
  Syms *syms = map->b->syms;
  for (size_t i = 0; i < map->axes.count; i++)
    for (size_t j = 0; j < map->axes.count; j++) {
      Axis *inner = &map->axes.items[i], outer = map->axes.items[j];
      Axis next = axis_over(syms, *inner, inner->size, outer.size);
      if (i != j && next.from == outer.from && next.to == outer.to) {
        inner->size = sym_mul(syms, inner->size, outer.size);
        axis_remove(map, j);
        return true;
      }
    }
  return false;
}

// Removes an axis that starts with that stride, splitting a finer one if need be.
static bool axis_take(Map *map, Sym stride, Axis *taken) {
  Syms *syms = map->b->syms;
  for (size_t i = 0; i < map->axes.count; i++) {
    Axis *axis = &map->axes.items[i];
    Sym inner = exact_quotient(syms, stride, axis->from);
    Sym outer = inner ? exact_quotient(syms, axis->size, inner) : NULL;
    if (outer && !sym_is(outer, 1)) {
      Axis whole = axis_remove(map, i);
      axis_add(map, (Axis){inner, whole.from, whole.to});
      *taken = axis_over(syms, whole, inner, outer);
      return true;
    }
  }
  return false;
}

// Removes the points of one dimension, and puts them in front of those that `out` has.
static bool dimension_take(Map *map, Sym size, Sym stride, Tensor *out) {
  Syms *syms = map->b->syms;
  while (!sym_is(size, 1)) {
    Axis axis = {size, stride, stride};
    if (out->rank == AOTP_MAX_RANK || (!sym_is(stride, 0) && !axis_take(map, stride, &axis)))
      return false;
    Sym left = exact_quotient(syms, axis.size, size);
    if (left)
      axis_add(map, axis_over(syms, axis, size, left));
    Sym piece = left ? size : axis.size;
    if (!(size = exact_quotient(syms, size, piece)))
      return false;
    stride = sym_mul(syms, stride, piece);
    for (int d = out->rank++; d > 0; d--) {
      out->shape[d] = out->shape[d - 1];
      out->strides[d] = out->strides[d - 1];
    }
    out->shape[0] = piece;
    out->strides[0] = axis.to;
  }
  return true;
}

// The same where it must stay one dimension. Gives its stride, or NULL.
static Sym stride_take(Map *map, Sym size, Sym stride) {
  Tensor pieces = {.strides = {sym_int(map->b->syms, 1)}};
  return dimension_take(map, size, stride, &pieces) && pieces.rank <= 1 ? pieces.strides[0] : NULL;
}

// A distance along an axis that is left, on the other side; or NULL.
static Sym distance_map(const Map *map, Sym distance) {
  Syms *syms = map->b->syms;
  for (size_t i = 0; !sym_is(distance, 0) && i < map->axes.count; i++) {
    Axis axis = map->axes.items[i];
    Sym steps = exact_quotient(syms, distance, axis.from);
    if (steps && steps->min >= 0 && sym_at_least(syms, axis.size, sym_plus(syms, steps, 1)))
      return sym_mul(syms, steps, axis.to);
  }
  return sym_is(distance, 0) ? distance : NULL;
}

// ---- Copy kernels ----

typedef struct {
  const Tensor *tensor;
  const BodyNode *index;
} Side;

static Sym side_offset(Builder *b, Side side, const BodyStrides *strides) {
  return sym_add(
      b->syms, tensor_expanded(b, side.tensor)->offset_bytes,
      sym_times(b->syms, strides->offset, (int64_t)aotp_dtype_bytes(side.tensor->dtype)));
}

// The elements of `stack`, which lies on one side, on the other. With `all`, there may be no more.
static const Tensor *stack_map(Builder *b, const Body *body, Side from, Side to,
                               const Tensor *stack, bool all) {
  Syms *syms = b->syms;
  BodySpace space = body_space(body);
  BodyStrides near, far;
  if (from.tensor->dtype != stack->dtype || !body_space_refine(body, &space, from.index) ||
      !body_space_refine(body, &space, to.index) ||
      !body_strides(body, &space, from.index, &near) || !body_strides(body, &space, to.index, &far))
    return NULL;
  Map map = {.b = b};
  for (int d = 0; d < space.rank; d++)
    axis_add(&map, (Axis){space.shape[d], near.strides[d], far.strides[d]});
  while (axes_join(&map)) {
  }
  stack = tensor_expanded(b, stack);
  Tensor out = {to.tensor->buffer, .dtype = to.tensor->dtype, .rank = 2};
  for (int d = stack->rank - 1, last = 1; d >= 0; d--, last--) {
    if (last >= 0)
      out.shape[last] = stack->shape[d];
    if (last >= 0 ? !(out.strides[last] = stride_take(&map, stack->shape[d], stack->strides[d]))
                  : !dimension_take(&map, stack->shape[d], stack->strides[d], &out))
      return NULL;
  }
  Sym distance =
      exact_quotient(syms, sym_sub(syms, stack->offset_bytes, side_offset(b, from, &near)),
                     sym_int(syms, (int64_t)aotp_dtype_bytes(stack->dtype)));
  distance = distance ? distance_map(&map, distance) : NULL;
  if (!distance || (all && map.axes.count) || !sym_is(out.strides[out.rank - 1], 1))
    return NULL;
  far.offset = sym_add(syms, far.offset, distance);
  out.offset_bytes = side_offset(b, to, &far);
  return tensor_clone(b->arena, &out);
}

const BodyNode *unwidened(const BodyNode *node) {
  while (node->op == BODY_CAST && node->type == AOTP_FLOAT32 &&
         (node->a->type == AOTP_FLOAT16 || node->a->type == AOTP_BFLOAT16))
    node = node->a;
  return node;
}

const BodyNode *scaled_operand(const BodyNode *node, double *factor) {
  if (node->op != BODY_MULTIPLY && node->op != BODY_DIVIDE)
    return NULL;
  bool is_first = node->op == BODY_MULTIPLY && node->a->op == BODY_REAL;
  const BodyNode *constant = is_first ? node->a : node->b;
  if (constant->op != BODY_REAL || !isnormal(constant->real))
    return NULL;
  *factor = node->op == BODY_DIVIDE ? 1 / constant->real : constant->real;
  return is_first ? node->b : node->a;
}

// The load that a store copies, or NULL. Only the store itself may round.
static const BodyNode *copied_load(const Body *body, const BodyStore *store, double *scale) {
  const BodyNode *node = store->value;
  if (node->op == BODY_CAST && node->a->type == AOTP_FLOAT32)
    node = node->a;
  *scale = 1;
  double factor;
  for (const BodyNode *operand; (operand = scaled_operand(node, &factor)); node = operand)
    *scale *= factor;
  node = unwidened(node);
  bool is_plain = !store->mask && !body->is_reduction && !body->assertions.count;
  return is_plain && node->op == BODY_LOAD && !node->b ? node : NULL;
}

static const Body *current_body(const Rewrite *r, size_t op) {
  return op != NO_OP && !r->edits.dropped[op] ? launch_body(r->b.program, &r->edits.ops[op]) : NULL;
}

Traced source_trace(Rewrite *r, const Tensor *stack, size_t reader) {
  Traced traced = {.copy = last_writer(r, stack, reader)};
  const Body *body = current_body(r, traced.copy);
  const BodyStore *store = body ? only_store(body, stack) : NULL;
  const BodyNode *load = store ? copied_load(body, store, &traced.scale) : NULL;
  if (load && is_unchanged(r, load->tensor, traced.copy, reader) &&
      is_unchanged(r, stack, traced.copy + 1, reader))
    traced.stack = stack_map(&r->b, body, (Side){store->tensor, store->index},
                             (Side){load->tensor, load->a}, stack, false);
  return traced;
}

Traced destination_trace(Rewrite *r, const Tensor *stack, size_t writer) {
  Traced traced = {.copy = next_user(r, stack, writer)};
  const Body *body = current_body(r, traced.copy);
  const BodyStore *store = body && body->stores.count == 1 ? body->stores.items : NULL;
  const BodyNode *load = store ? copied_load(body, store, &traced.scale) : NULL;
  if (load && traced.scale == 1 && tensors_share_buffer(load->tensor, stack) &&
      is_private(r, stack, writer, traced.copy, traced.copy) &&
      next_user(r, store->tensor, writer - 1) == traced.copy)
    traced.stack = stack_map(&r->b, body, (Side){load->tensor, load->a},
                             (Side){store->tensor, store->index}, stack, true);
  return traced;
}

void destination_take(Rewrite *r, Traced traced, size_t writer) {
  r->edits.dropped[traced.copy] = true;
  r->early[buffer_resolve(traced.stack->buffer)->id] = writer + 1;
}

const BodyStore *only_store(const Body *body, const Tensor *tensor) {
  const BodyStore *found = NULL;
  for (size_t i = 0; i < body->stores.count; i++) {
    const BodyStore *store = &body->stores.items[i];
    if (tensors_share_buffer(store->tensor, tensor) && found)
      return NULL;
    found = tensors_share_buffer(store->tensor, tensor) ? store : found;
  }
  return found;
}

// ---- Batches and heads ----

const Tensor *stack_grouped(Builder *b, const Tensor *stack, Sym batch, Sym heads, bool may_share) {
  Syms *syms = b->syms;
  Map map = {.b = b};
  Sym count = sym_int(syms, 1), repeats = count;
  for (int d = stack->rank - 3; d >= 0; d--) {
    axis_add(&map, (Axis){stack->shape[d], count, stack->strides[d]});
    bool is_repeat = may_share && count == repeats && sym_is(stack->strides[d], 0);
    count = sym_mul(syms, count, stack->shape[d]);
    repeats = is_repeat && exact_quotient(syms, heads, count) ? count : repeats;
  }
  while (axes_join(&map)) {
  }
  Tensor out = *stack;
  out.rank = RANK;
  out.shape[BATCH] = batch;
  out.shape[HEADS] = exact_quotient(syms, heads, repeats);
  for (int d = LENGTH; d < RANK; d++) {
    out.shape[d] = stack->shape[stack->rank - RANK + d];
    out.strides[d] = stack->strides[stack->rank - RANK + d];
  }
  bool fits = count == sym_mul(syms, batch, heads) &&
              (out.strides[HEADS] = stride_take(&map, out.shape[HEADS], repeats)) &&
              (out.strides[BATCH] = stride_take(&map, batch, heads));
  return fits ? tensor_clone(b->arena, &out) : NULL;
}
