// Weight casts: where a launch widens an int8 or float8 weight for matmuls, and perhaps scales each
// of its columns, those take the weight as it is stored. Folding would keep the wide copy instead.
//
// It is sound because the launch reads only constants and nothing else uses what it writes. Every
// int8 and float8 is exact in the wider type. A scale is applied to the sum and no longer to each
// weight, which leaves out a rounding.
#include "compiler/ir/body.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/select/streaming.h"
#include "runtime/dtype.h"

typedef struct {
  const Body *body;
  const BodyStore *store;
  const BodyNode *weight, *scale; // Loads; there may be no scale.
} Widening;

// What is under casts that keep at least the precision of `type`.
static const BodyNode *under_casts(const BodyNode *node, aotp_dtype type) {
  while (node->op == BODY_CAST && (node->type == type || node->type == AOTP_FLOAT32))
    node = node->a;
  return node;
}

static bool is_constant_load(const Program *program, const BodyNode *node) {
  return node->op == BODY_LOAD && !node->b && tensor_is_constant(program, node->tensor);
}

static bool is_narrow(aotp_dtype weight, aotp_dtype wide) {
  bool is_float8 = weight == AOTP_FLOAT8_E4M3FN || weight == AOTP_FLOAT8_E5M2;
  return weight == AOTP_INT8 || (is_float8 && wide != AOTP_FLOAT32);
}

static bool widening_read(const Program *program, const Body *body, const BodyStore *store,
                          Widening *w) {
  aotp_dtype wide = store->value->type;
  *w = (Widening){body, store, under_casts(store->value, wide), NULL};
  if (w->weight->op == BODY_MULTIPLY && body_type_is_float(w->weight->type)) {
    const BodyNode *a = under_casts(w->weight->a, wide), *b = under_casts(w->weight->b, wide);
    w->weight = is_narrow(a->type, wide) ? a : b;
    w->scale = w->weight == a ? b : a;
  }
  return !store->mask && is_constant_load(program, w->weight) && is_narrow(w->weight->type, wide) &&
         (!w->scale || (is_constant_load(program, w->scale) && body_type_is_float(w->scale->type) &&
                        w->scale->type != AOTP_FLOAT64));
}

// Makes the body's points two dimensions, which are those of `wide` in some order. Then dims[d] is
// the one that runs along dimension d.
static bool space_fit(const Widening *w, const Tensor *wide, BodySpace *space, int dims[2]) {
  const Body *body = w->body;
  BodyStrides stored;
  *space = body_space(body);
  int inner = sym_is(wide->strides[1], 1);
  if ((space->rank == 1 && !body_space_split(body->syms, space, 0, wide->shape[inner])) ||
      space->rank != 2 || !body_strides(body, space, w->store->index, &stored))
    return false;
  dims[0] = stored.strides[0] != wide->strides[0];
  dims[1] = !dims[0];
  bool fits = sym_is(stored.offset, 0) && w->store->tensor->offset_bytes == wide->offset_bytes &&
              w->store->tensor->dtype == wide->dtype;
  for (int d = 0; d < 2; d++)
    fits &= space->shape[dims[d]] == wide->shape[d] && stored.strides[dims[d]] == wide->strides[d];
  return fits;
}

// What a load reads, as a view with the shape of `wide`; or NULL.
static Tensor *load_view(const Widening *w, const Tensor *wide, const BodyNode *load) {
  const Body *body = w->body;
  BodySpace space;
  BodyStrides loaded;
  int dims[2];
  if (!space_fit(w, wide, &space, dims) || !body_strides(body, &space, load->a, &loaded))
    return NULL;
  Sym offset = sym_times(body->syms, loaded.offset, (int64_t)aotp_dtype_bytes(load->type));
  Tensor view = {load->tensor->buffer,
                 sym_add(body->syms, load->tensor->offset_bytes, offset),
                 load->type,
                 2,
                 {wide->shape[0], wide->shape[1]},
                 {loaded.strides[dims[0]], loaded.strides[dims[1]]}};
  return view.strides[0]->min < 0 || view.strides[1]->min < 0
             ? NULL
             : arena_copy(body->arena, &view, sizeof view);
}

static bool product_narrow(Builder *b, const Widening *w, const Op *op, const Use *use,
                           QuantisedMatmulOp *q) {
  if (!matmul_as_streamed(b, op, q) || use->tensor != op_matmul(op).b || use->tensor == q->a ||
      use->tensor == q->bias)
    return false;
  const Tensor *weight = load_view(w, q->weight, w->weight);
  Tensor *scales = w->scale ? load_view(w, q->weight, w->scale) : NULL;
  if (!weight || (w->scale && (!scales || !sym_is(scales->strides[1], 0))))
    return false;
  q->weight = tensor_clone(b->arena, weight);
  if (scales) {
    scales->rank = 1;
    q->scales = tensor_clone(b->arena, scales);
  }
  return true;
}

// Whether every later use of what the store writes can take the narrow weight.
static bool can_narrow(Builder *b, const Uses *uses, size_t at, const Widening *w) {
  const Buffer *wide = buffer_resolve(w->store->tensor->buffer);
  const Use *first = uses->of_buffer[wide->id];
  QuantisedMatmulOp q;
  bool can = wide->kind == BUFFER_WORKSPACE && first->op == at;
  for (const Use *use = first->next; can && use; use = use->next)
    can = product_narrow(b, w, &b->program->run.items[use->op], use, &q);
  return can;
}

static void readers_narrow(Builder *b, const Uses *uses, const Widening *w) {
  const Use *first = uses->of_buffer[buffer_resolve(w->store->tensor->buffer)->id];
  for (const Use *use = first->next; use; use = use->next) {
    Op *op = &b->program->run.items[use->op];
    QuantisedMatmulOp q;
    if (!product_narrow(b, w, op, use, &q))
      continue;
    add_quantised_matmul(b, q);
    const Op *added = &b->ops->items[--b->ops->count];
    op->kind = added->kind;
    op->operands = added->operands;
    op->operand_count = added->operand_count;
  }
}

// True if the launch at `at` is no longer needed. Inductor may cast several weights in one.
static bool launch_absorb(Builder *b, const Uses *uses, size_t at) {
  const Body *body = launch_body(b->program, &b->program->run.items[at]);
  if (!body || body->is_reduction || body->assertions.count)
    return false;
  Widening *all = NEW_ARRAY(&b->program->scratch, Widening, body->stores.count);
  for (size_t i = 0; i < body->stores.count; i++)
    if (!widening_read(b->program, body, &body->stores.items[i], &all[i]) ||
        !can_narrow(b, uses, at, &all[i]))
      return false;
  for (size_t i = 0; i < body->stores.count; i++)
    readers_narrow(b, uses, &all[i]);
  return true;
}

static bool reads_bytes(const Uses *uses, size_t at) {
  bool reads = false;
  for (const Use *use = uses->of_op[at]; use < uses->of_op[at + 1]; use++)
    reads |= use->buffer->kind == BUFFER_WEIGHT && aotp_dtype_bytes(use->tensor->dtype) == 1;
  return reads;
}

bool pass_weight_casts(Program *program, Diag *diag) {
  Ops *run = &program->run, added = {0};
  Builder b = builder_new(program, diag);
  b.ops = &added;
  Uses uses = uses_find(program, run);
  size_t kept = 0;
  for (size_t at = 0; at < run->count; at++) // Readers come later, so they have not moved yet.
    if (!reads_bytes(&uses, at) || !launch_absorb(&b, &uses, at))
      run->items[kept++] = run->items[at];
  run->count = kept;
  return true;
}
