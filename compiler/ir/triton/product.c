// Shows that a template is a matmul. The mask of its store says which values are the row, the
// column and the batch. The blocks must reach each of those, the turns each step of the depth, and
// every address must be a sum of strides over the four.
#include "compiler/ir/triton/product.h"

#include "compiler/ir/triton/tiles.h"
#include "runtime/dtype.h"

#include <math.h>
#include <string.h>

#define MAX_BAND 32 // Rows of tiles.
#define AXIS_COLUMN AXIS_X
#define AXIS_ROW AXIS_Y
#define AXIS_BATCH AXIS_Z

typedef struct {
  Reader *r;
  Body *body;
  Syms *syms;
  const Tiles *tiles;
  const BodyNode *places[AXIS_R]; // What the mask of the store bounds.
  int64_t lanes[AXIS_BATCH];      // The size of a tile.
} Product;

// ---- Rows, columns and batches ----

static bool mask_read(Product *p, const BodyNode *mask, int depth) {
  if (mask->op == BODY_AND)
    return depth < AXIS_R && mask_read(p, mask->a, depth + 1) && mask_read(p, mask->b, depth + 1);
  if (mask->op != BODY_LESS)
    return false;
  const Lanes *down = tiles_lanes_in(p->r, mask->a, LANES_DOWN);
  const Lanes *lanes = down ? down : tiles_lanes_in(p->r, mask->a, LANES_ACROSS);
  BodyAxis axis = down ? AXIS_ROW : lanes ? AXIS_COLUMN : AXIS_BATCH;
  if (p->places[axis])
    return false;
  p->places[axis] = mask->a;
  p->body->sizes[axis] = tiles_formula(p->r, mask->b);
  if (lanes)
    p->lanes[axis] = lanes->count;
  return tiles_is_known(p->body->sizes[axis]) && tiles_formula(p->r, mask->a);
}

static bool is_in_tile(const Product *p, BodyAxis axis, Sym tile) {
  LanesWay way = axis == AXIS_ROW ? LANES_DOWN : LANES_ACROSS;
  Sym lane = tiles_lanes_in(p->r, p->places[axis], way)->places[way]->integer;
  return tiles_formula(p->r, p->places[axis]) ==
         sym_add(p->syms, sym_times(p->syms, tile, p->lanes[axis]), lane);
}

// The first axis of the grid has a block for each tile. They go through bands of some rows of
// tiles, a column at a time; the last band may be lower. Any run of `height` blocks has every row.
static bool tiles_are_covered(const Product *p) {
  Syms *syms = p->syms;
  Sym down = sym_ceil_div(syms, p->body->sizes[AXIS_ROW], p->lanes[AXIS_ROW]);
  Sym across = sym_ceil_div(syms, p->body->sizes[AXIS_COLUMN], p->lanes[AXIS_COLUMN]);
  Sym block = p->tiles->blocks[0]->integer;
  for (int64_t band = 1; band <= MAX_BAND; band *= 2) {
    Sym blocks = sym_times(syms, across, band);
    Sym top = sym_times(syms, sym_binary(syms, SYM_DIV, block, blocks), band);
    Sym height = sym_binary(syms, SYM_MIN, sym_sub(syms, down, top), sym_int(syms, band));
    Sym within = sym_binary(syms, SYM_MOD, block, blocks);
    if (is_in_tile(p, AXIS_ROW, sym_add(syms, top, sym_binary(syms, SYM_MOD, block, height))) &&
        is_in_tile(p, AXIS_COLUMN, sym_binary(syms, SYM_DIV, within, height)))
      return p->tiles->grid[0] == sym_mul(syms, down, across);
  }
  return false;
}

// The other two axes count the batches. A mask lets the grid have more than there are.
static bool batches_are_covered(Product *p) {
  Syms *syms = p->syms;
  const Sym *grid = p->tiles->grid;
  const BodyNode *const *blocks = p->tiles->blocks;
  Sym *batches = &p->body->sizes[AXIS_BATCH], given = sym_mul(syms, grid[1], grid[2]);
  if (!p->places[AXIS_BATCH]) {
    *batches = given;
    return sym_is(grid[2], 1);
  }
  Sym batch = sym_add(syms, blocks[1]->integer, sym_mul(syms, blocks[2]->integer, grid[1]));
  Sym rounded_up = sym_plus(syms, sym_add(syms, *batches, grid[2]), -1);
  return tiles_formula(p->r, p->places[AXIS_BATCH]) == batch &&
         (sym_at_least(syms, given, *batches) ||
          (grid[2]->min > 0 && grid[1] == sym_binary(syms, SYM_FLOOR_DIV, rounded_up, grid[2])));
}

// A kernel may return early only where there is nothing to store.
static bool space_read(Product *p, const BodyNode *mask) {
  if (!mask || !mask_read(p, mask, 0) || !p->places[AXIS_ROW] || !p->places[AXIS_COLUMN] ||
      !tiles_are_covered(p) || !batches_are_covered(p))
    return false;
  Sym area = sym_mul(p->syms, p->body->sizes[AXIS_ROW], p->body->sizes[AXIS_COLUMN]);
  return !p->tiles->leaves ||
         p->tiles->leaves == sym_binary(p->syms, SYM_EQUAL, area, sym_int(p->syms, 0));
}

// ---- The depth ----

// How much of the depth a load takes in all turns, where its mask gives zeros for the rest.
static Sym depth_of(const Product *p, const BodyNode *load, const Lanes *lanes, LanesWay way) {
  Syms *syms = p->syms;
  const BodyNode *mask = load->b;
  if (!mask)
    return sym_times(syms, p->tiles->turns, lanes->count);
  Sym less = mask->op == BODY_LESS ? tiles_formula(p->r, mask->a) : NULL;
  Sym more = less ? tiles_formula(p->r, mask->b) : NULL;
  if (!more || !tiles_is_zero(load->c))
    return NULL;
  Sym place = sym_add(syms, sym_times(syms, p->tiles->turn->integer, lanes->count),
                      lanes->places[way]->integer);
  Sym depth = sym_add(syms, sym_sub(syms, more, less), place);
  return tiles_is_known(depth) && sym_ceil_div(syms, depth, lanes->count) == p->tiles->turns ? depth
                                                                                             : NULL;
}

static const Lanes *depth_read(const Product *p) {
  const BodyNode *a = p->tiles->dot->a, *b = p->tiles->dot->b;
  const Lanes *lanes = tiles_lanes_in(p->r, a->a, LANES_ACROSS);
  Sym depth = lanes && lanes == tiles_lanes_in(p->r, b->a, LANES_DOWN)
                  ? depth_of(p, a, lanes, LANES_ACROSS)
                  : NULL;
  p->body->sizes[AXIS_R] = depth;
  return depth && depth == depth_of(p, b, lanes, LANES_DOWN) ? lanes : NULL;
}

// ---- Addresses ----

// Whether the node is the place along the axis, wherever the mask lets a result be stored. Loads
// stay in bounds elsewhere by a remainder or a minimum.
static bool is_place(const Product *p, const BodyNode *node, BodyAxis axis) {
  const BodyNode *place = p->places[axis] ? p->places[axis] : p->tiles->blocks[1];
  Sym wanted = tiles_formula(p->r, place), size = p->body->sizes[axis];
  if (sym_is_constant(wanted))
    return false;
  if (node->op != BODY_REMAINDER && node->op != BODY_MINIMUM)
    return tiles_formula(p->r, node) == wanted;
  return tiles_formula(p->r, node->a) == wanted &&
         tiles_formula(p->r, node->b) == sym_plus(p->syms, size, -(node->op == BODY_MINIMUM));
}

// The index over the body's axes. A tile of it runs `down` and `across` them, and if one of those
// is the depth, it has these `lanes`.
static const BodyNode *index_restate(const Product *p, const BodyNode *index, BodyAxis down,
                                     BodyAxis across, const Lanes *lanes) {
  Body *body = p->body;
  Sym turn = p->tiles->turn->integer;
  const BodyNode **copies = NEW_ARRAY(p->r->names.arena, const BodyNode *, body->nodes.count);
  const BodyAxis axes[] = {AXIS_BATCH, down, across};
  for (size_t i = 0; i <= index->id; i++)
    for (size_t d = 0; d < COUNT(axes); d++)
      if (axes[d] != AXIS_R && is_place(p, body->nodes.items[i], axes[d]))
        copies[i] = body_index(body, axes[d]);
  if (!lanes)
    return body_copy(body, copies, index);
  copies[p->tiles->turn->id] = body_integer(body, AOTP_INT32, turn);
  copies[lanes->places[down == AXIS_R ? LANES_DOWN : LANES_ACROSS]->id] =
      body_binary(body, BODY_SUBTRACT, body_index(body, AXIS_R),
                  body_integer(body, AOTP_INT32, sym_times(p->syms, turn, lanes->count)));
  for (size_t i = 0; i < p->tiles->advances.count; i++) {
    const Advance *advance = &p->tiles->advances.items[i];
    copies[advance->distance->id] =
        body_integer(body, AOTP_INT32, sym_mul(p->syms, turn, advance->step));
  }
  return body_copy(body, copies, index);
}

// The matrices that the index takes from `base`; or NULL.
static const Tensor *view_of(const Product *p, const Tensor *base, const BodyNode *index,
                             BodyAxis down, BodyAxis across, const Lanes *lanes) {
  Syms *syms = p->syms;
  const Sym *sizes = p->body->sizes;
  BodySpace space = {
      3, {sizes[AXIS_BATCH], sizes[down], sizes[across]}, {AXIS_BATCH, down, across}};
  BodyStrides found;
  if (!body_strides(p->body, &space, index_restate(p, index, down, across, lanes), &found) ||
      !tiles_is_known(found.offset) || found.offset->min < 0)
    return NULL;
  Sym offset = sym_times(syms, found.offset, (int64_t)aotp_dtype_bytes(base->dtype));
  Tensor view = {base->buffer, sym_add(syms, base->offset_bytes, offset), .dtype = base->dtype};
  for (int d = sym_is(space.shape[0], 1); d < space.rank; d++) {
    if (!tiles_is_known(found.strides[d]) || found.strides[d]->min < 0 || space.shape[d]->min < 0 ||
        space.shape[d]->max < 1)
      return NULL;
    view.shape[view.rank] = space.shape[d];
    view.strides[view.rank++] = found.strides[d];
  }
  Sym last = sym_plus(syms, sym_add(syms, view.offset_bytes, tensor_span_bytes(syms, &view)), -1);
  return sym_at_least(syms, last, buffer_resolve(base->buffer)->size_bytes)
             ? NULL
             : tensor_clone(p->body->arena, &view);
}

// A dimension of size 1 has lost its stride. It gets the one that it would have in dense rows.
static const Tensor *strides_restore(Syms *syms, const Tensor *view) {
  Tensor *restored = tensor_clone(syms->arena, view);
  for (int d = view->rank - 1; d >= 0; d--)
    if (sym_is(view->shape[d], 1))
      restored->strides[d] = d + 1 < view->rank
                                 ? sym_mul(syms, view->shape[d + 1], restored->strides[d + 1])
                                 : view->shape[d];
  return restored;
}

static bool has_no_overlap(Syms *syms, const Tensor *view) {
  int order[AOTP_MAX_RANK];
  tensor_order(syms, view, order);
  Sym least = sym_int(syms, 1);
  for (int i = view->rank - 1; i >= 0; i--) {
    Sym size = view->shape[order[i]], stride = view->strides[order[i]];
    if (sym_is(size, 1))
      continue;
    if (!sym_at_least(syms, stride, least))
      return false;
    least = sym_mul(syms, stride, size);
  }
  return true;
}

// ---- What is stored ----

// What a constant multiplies. A matmul would not read a term whose factor is 0, and so drop a NaN.
static const BodyNode *term_read(const BodyNode *node, double *factor) {
  if (node->op != BODY_MULTIPLY)
    return node;
  const BodyNode *constant = node->a->op == BODY_REAL ? node->a : node->b;
  if (constant->op != BODY_REAL || !isnormal(constant->real))
    return node;
  *factor *= constant->real;
  return constant == node->a ? node->b : node->a;
}

// PyTorch 2.16 rounds the sum before what follows it. A matmul leaves that rounding out.
static bool is_sum(const Product *p, const BodyNode *node, aotp_dtype stored) {
  const BodyNode *sum = p->tiles->sum;
  return node == sum || node == body_cast(p->body, sum->type, body_cast(p->body, stored, sum));
}

// value = term (("+" | "-") term)?, in float32, where one term is the sum and the other a load
static bool value_read(const Product *p, const BodyStore *store, MatmulOp *m) {
  const BodyNode *value = store->value->op == BODY_CAST ? store->value->a : store->value;
  bool has_bias = value->op == BODY_ADD || value->op == BODY_SUBTRACT;
  double factors[] = {1, value->op == BODY_SUBTRACT ? -1 : 1};
  const BodyNode *terms[] = {term_read(has_bias ? value->a : value, &factors[0]),
                             has_bias ? term_read(value->b, &factors[1]) : NULL};
  int sum = is_sum(p, terms[1], m->out->dtype);
  m->alpha = sym_float(p->syms, factors[sum]);
  m->beta = sym_float(p->syms, factors[!sum]);
  if (!is_sum(p, terms[sum], m->out->dtype))
    return false;
  if (!has_bias)
    return m->out->dtype == m->a->dtype || m->out->dtype == AOTP_FLOAT32;
  const BodyNode *load = terms[!sum]->op == BODY_CAST ? terms[!sum]->a : terms[!sum];
  if (load->op == BODY_LOAD && (!load->b || load->b == store->mask))
    m->bias = view_of(p, load->tensor, load->a, AXIS_ROW, AXIS_COLUMN, NULL);
  return m->bias && m->bias->dtype == m->a->dtype && m->out->dtype == m->a->dtype;
}

static bool product_match(Reader *r, MatmulOp *m) {
  Product p = {r, r->body, r->body->syms, .tiles = r->tiles};
  const BodyStore *store = r->body->stores.items;
  const Lanes *lanes = r->tiles->sum && r->body->stores.count == 1 && space_read(&p, store->mask)
                           ? depth_read(&p)
                           : NULL;
  if (!lanes)
    return false;
  const BodyNode *a = r->tiles->dot->a, *b = r->tiles->dot->b;
  *m = (MatmulOp){.out = view_of(&p, store->tensor, store->index, AXIS_ROW, AXIS_COLUMN, NULL),
                  .a = view_of(&p, a->tensor, a->a, AXIS_ROW, AXIS_R, lanes),
                  .b = view_of(&p, b->tensor, b->a, AXIS_R, AXIS_COLUMN, lanes)};
  if (!m->out || !m->a || !m->b || !has_no_overlap(p.syms, m->out) || !value_read(&p, store, m))
    return false;
  m->out = strides_restore(p.syms, m->out);
  m->a = strides_restore(p.syms, m->a);
  m->b = strides_restore(p.syms, m->b);
  return !tensors_share_buffer(m->out, m->a) && !tensors_share_buffer(m->out, m->b) &&
         !tensors_share_buffer(m->out, m->bias);
}

// A user's kernel has another decorator.
bool launch_product(Program *program, const Op *op, MatmulOp *product) {
  const char *fault = program->syms->fault, *heading;
  Reader r;
  Statements statements;
  bool ok = triton_open(&r, program, op, &heading, &statements) &&
            strstr(heading, "@triton_heuristics.template(");
  if (ok)
    tiles_start(&r);
  ok = ok && template_run(&r, statements.items, statements.count) && product_match(&r, product) &&
       triton_code_agrees(&r, program) && program->syms->fault == fault;
  program->syms->fault = fault;
  return ok;
}
