// Matches the points of a body with the [batch, row, column] of a result.
#include "compiler/passes/epilogues/epilogues.h"

#include "compiler/ir/body_ptx.h"
#include "runtime/dtype.h"
#include "runtime/ops/gemm_params.h"

#include <string.h>

static Sym start_bytes(const Layout *l, const Tensor *tensor, const BodyStrides *strides) {
  Syms *syms = l->body->syms;
  return sym_add(syms, tensor->offset_bytes,
                 sym_times(syms, strides->offset, (int64_t)aotp_dtype_bytes(tensor->dtype)));
}

// Such as x / 64 % 56, which lies within an axis.
static bool is_coordinate(const BodyNode *node) {
  return node->is_natural && node->axes;
}

// The one along which the first store writes whole chunks; or -1.
static int chunk_dim(const Layout *l, const BodySpace *space) {
  BodyStrides strides;
  if (body_strides(l->body, space, l->body->stores.items->index, &strides))
    for (int d = 0; d < space->rank; d++)
      if (sym_is(strides.strides[d], 1) && sym_divisible(space->shape[d], l->lanes))
        return d;
  return -1;
}

// An index that would split chunks goes without strides.
static void space_refine_for(Layout *l, const BodyNode *index) {
  BodySpace finer = l->space;
  if (body_space_refine(l->body, &finer, index) && finer.rank > l->space.rank &&
      chunk_dim(l, &finer) >= 0)
    l->space = finer;
}

static void space_refine(Layout *l) {
  const Body *body = l->body;
  for (size_t i = 0; i < body->stores.count; i++)
    space_refine_for(l, body->stores.items[i].index);
  for (size_t i = 0; i < body->nodes.count; i++)
    if (body->nodes.items[i]->op == BODY_LOAD)
      space_refine_for(l, body->nodes.items[i]->a);
  for (size_t i = 0; i < body->nodes.count; i++)
    if (is_coordinate(body->nodes.items[i]))
      space_refine_for(l, body->nodes.items[i]);
}

// ---- Places ----

typedef enum { MISMATCHED, MATCHED, SPLIT } Match;

// Finds the dimensions along which `read` steps through `size` elements that lie `stride` apart.
static Match run_match(Layout *l, const BodyStrides *read, Place place, Sym size, Sym stride,
                       bool *taken) {
  Syms *syms = l->body->syms;
  while (!sym_is(size, 1)) {
    int d = 0;
    while (d < l->space.rank && (taken[d] || read->strides[d] != stride))
      d++;
    if (d == l->space.rank)
      return MISMATCHED;
    Sym rest = exact_quotient(syms, size, l->space.shape[d]);
    if (!rest)
      return body_space_split(syms, &l->space, d, size) ? SPLIT : MISMATCHED;
    taken[d] = true;
    l->dims[place][l->counts[place]++] = d;
    stride = sym_mul(syms, stride, l->space.shape[d]);
    size = rest;
  }
  return MATCHED;
}

static Match places_match(Layout *l, const Result *result, const BodyNode *load) {
  Syms *syms = l->body->syms;
  BodyStrides read;
  if (!body_strides(l->body, &l->space, load->a, &read) ||
      start_bytes(l, load->tensor, &read) != result->tensor->offset_bytes)
    return MISMATCHED;
  bool taken[SPACE_RANK] = {0};
  memset(l->counts, 0, sizeof l->counts);
  for (int d = result->rank - 1; d >= 0;) {
    Place place = result->dims[d].place;
    Sym size = result->dims[d].size, stride = result->dims[d].stride;
    while (--d >= 0 && result->dims[d].place == place &&
           result->dims[d].stride == sym_mul(syms, size, stride))
      size = sym_mul(syms, size, result->dims[d].size);
    Match match = run_match(l, &read, place, size, stride, taken);
    if (match != MATCHED)
      return match;
  }
  for (int d = l->space.rank - 1; d >= 0; d--) {
    if (taken[d] || sym_is(l->space.shape[d], 1))
      continue;
    if (!result->repeats || !sym_is(read.strides[d], 0))
      return MISMATCHED;
    l->dims[PLACE_ROW][l->counts[PLACE_ROW]++] = d;
  }
  return MATCHED;
}

static Match places_choose(Layout *l) {
  int columns = chunk_dim(l, &l->space);
  for (int d = l->space.rank - 1; d >= 0; d--) {
    Place place = d == columns ? PLACE_COLUMN : PLACE_ROW;
    l->dims[place][l->counts[place]++] = d;
  }
  return MATCHED;
}

// ---- Nodes ----

static unsigned strides_vary(const Layout *l, const BodyStrides *strides) {
  unsigned varies = sym_is(strides->strides[l->dims[PLACE_COLUMN][0]], 0) ? 0 : BY_LANE;
  for (int i = 0; i < l->counts[PLACE_ROW]; i++)
    varies |= sym_is(strides->strides[l->dims[PLACE_ROW][i]], 0) ? 0 : BY_ROW;
  return varies;
}

static bool is_vector(const Layout *l, const Tensor *tensor, const BodyStrides *strides) {
  int64_t bytes = (int64_t)aotp_dtype_bytes(tensor->dtype);
  int64_t alignment = l->lanes * bytes < AOTP_CHUNK_BYTES ? l->lanes * bytes : AOTP_CHUNK_BYTES;
  bool is = (tensor->dtype == AOTP_INT32 || body_type_is_float(tensor->dtype)) &&
            sym_divisible(start_bytes(l, tensor, strides), alignment);
  for (int d = 0; is && d < l->space.rank; d++)
    is = d == l->dims[PLACE_COLUMN][0] ? sym_is(strides->strides[d], 1)
                                       : sym_divisible(strides->strides[d], alignment / bytes);
  return is;
}

static bool same_elements(const Layout *l, const Tensor *a, const BodyStrides *x, const Tensor *b,
                          const BodyStrides *y) {
  return x && y && a->dtype == b->dtype && start_bytes(l, a, x) == start_bytes(l, b, y) &&
         !memcmp(x->strides, y->strides, (size_t)l->space.rank * sizeof(Sym));
}

static bool node_lay_out(Layout *l, const BodyNode *node) {
  NodeLayout *own = &l->nodes[node->id];
  bool is_load = node->op == BODY_LOAD;
  BodyStrides strides;
  if ((is_load || is_coordinate(node)) &&
      body_strides(l->body, &l->space, is_load ? node->a : node, &strides)) {
    own->strides = arena_copy(l->body->arena, &strides, sizeof strides);
    own->varies = strides_vary(l, &strides);
    own->is_vector = is_load && !node->b && l->lanes > 1 && is_vector(l, node->tensor, &strides);
  }
  // A single load waits for its index, in which terms of the row may cancel out.
  if (is_load && !own->is_vector)
    own->varies |= l->nodes[node->a->id].varies & BY_ROW;
  const BodyNode *operands[] = {own->strides ? NULL : node->a,
                                own->strides && !is_load ? NULL : node->b, node->c};
  for (size_t i = 0; i < COUNT(operands); i++)
    own->varies |= operands[i] ? l->nodes[operands[i]->id].varies : 0;
  // Offsets are counted in 32 bits, as the kernel's were.
  return body_ptx_can_print(node) &&
         (node->op != BODY_INDEX || (own->strides && node->type == AOTP_INT32));
}

static bool load_fits(Layout *l, const BodyNode *load, const BodyNode *first) {
  NodeLayout *own = &l->nodes[load->id];
  if (!first || !tensors_share_buffer(load->tensor, first->tensor))
    return !first || l->lanes == 1 || own->is_vector || own->varies != (BY_ROW | BY_LANE);
  own->is_result = true;
  own->varies = l->result->repeats ? BY_LANE : BY_ROW | BY_LANE;
  return !load->b &&
         same_elements(l, load->tensor, own->strides, first->tensor, l->nodes[first->id].strides);
}

// Points run in another order than the kernel's, so one may overwrite only what it alone reads.
static bool store_fits(Layout *l, size_t index) {
  const BodyStore *store = &l->body->stores.items[index];
  BodyStrides *strides = &l->stores[index];
  if (store->mask || store->tensor->dtype == AOTP_FLOAT64 ||
      !body_strides(l->body, &l->space, store->index, strides) ||
      !is_vector(l, store->tensor, strides))
    return false;
  for (size_t i = 0; i < l->body->nodes.count; i++) {
    const BodyNode *load = l->body->nodes.items[i];
    if (load->op != BODY_LOAD || !tensors_share_buffer(load->tensor, store->tensor))
      continue;
    if (!same_elements(l, load->tensor, l->nodes[i].strides, store->tensor, strides))
      return false;
    l->overwrites |= l->nodes[i].is_result;
  }
  return true;
}

static const BodyNode *first_load(const Body *body, const Tensor *tensor) {
  for (size_t i = 0; i < body->nodes.count; i++)
    if (body->nodes.items[i]->op == BODY_LOAD &&
        tensors_share_buffer(body->nodes.items[i]->tensor, tensor))
      return body->nodes.items[i];
  return NULL;
}

bool layout_find(const Body *body, const Result *result, Layout *l) {
  aotp_dtype type = (result ? result->tensor : body->stores.items->tensor)->dtype;
  const BodyNode *first = result ? first_load(body, result->tensor) : NULL;
  if ((result && (!first || first->type != type)) || body->is_reduction || body->assertions.count)
    return false;
  *l = (Layout){body,
                result,
                result && result->is_single ? 1 : AOTP_CHUNK_BYTES / (int)aotp_dtype_bytes(type),
                body_space(body),
                .nodes = NEW_ARRAY(body->arena, NodeLayout, body->nodes.count),
                .stores = NEW_ARRAY(body->arena, BodyStrides, body->stores.count)};
  space_refine(l);
  Match match = SPLIT;
  while (match == SPLIT)
    match = result ? places_match(l, result, first) : places_choose(l);
  if (match != MATCHED || l->counts[PLACE_COLUMN] == 0 ||
      !sym_divisible(l->space.shape[l->dims[PLACE_COLUMN][0]], l->lanes))
    return false;
  for (size_t i = 0; i < body->nodes.count; i++) {
    const BodyNode *node = body->nodes.items[i];
    if (!node_lay_out(l, node) || (node->op == BODY_LOAD && !load_fits(l, node, first)))
      return false;
  }
  for (size_t i = 0; i < body->stores.count; i++)
    if (!store_fits(l, i))
      return false;
  return true;
}

Sym layout_size(const Layout *l, Place place) {
  Sym size = sym_int(l->body->syms, 1);
  for (int i = 0; i < l->counts[place]; i++)
    size = sym_mul(l->body->syms, size, l->space.shape[l->dims[place][i]]);
  return size;
}
