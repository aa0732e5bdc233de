// Takes an expression out of a kernel's body, to be computed over only the dimensions that it
// varies along.
#include "compiler/passes/attention/attention.h"

// ---- Its dimensions ----

typedef struct {
  Extent *extent;
  int whole_dims;
  bool notes;
  bool *visited; // By id.
} Visit;

static bool space_refine(const Visit *v, const BodyNode *index) {
  BodySpace *space = &v->extent->space, finer = *space;
  if (!body_space_refine(v->extent->body, &finer, index) || finer.rank > AOTP_MAX_RANK)
    return false;
  for (int back = 1; back <= v->whole_dims; back++)
    if (finer.shape[finer.rank - back] != space->shape[space->rank - back])
      return false;
  *space = finer;
  return true;
}

// Goes down to the integers that have strides: first to refine the space, then to note them.
static void extent_visit(const Visit *v, const BodyNode *node) {
  Extent *e = v->extent;
  if (!node || !node->axes || v->visited[node->id])
    return;
  v->visited[node->id] = true;
  BodyStrides found;
  if (v->notes ? body_strides(e->body, &e->space, node, &found) : space_refine(v, node)) {
    for (int d = 0; v->notes && d < e->space.rank; d++)
      e->varies[d] |= !sym_is(found.strides[d], 0);
    return;
  }
  extent_visit(v, node->a);
  extent_visit(v, node->b);
  extent_visit(v, node->c);
}

Extent extent_of(Builder *b, const Body *body, const BodyNode *node, const BodySpace *space,
                 int whole_dims) {
  Extent e = {body, node, .space = *space};
  for (int notes = 0; notes < 2; notes++)
    extent_visit(
        &(Visit){&e, whole_dims, notes, NEW_ARRAY(&b->program->scratch, bool, body->nodes.count)},
        node);
  return e;
}

// ---- Bodies ----

Copy copy_begin(Builder *b, const Body *from, aotp_dtype index_type) {
  Body *body = body_new(b->program);
  return (Copy){body, body_node(body, (BodyNode){BODY_INDEX, index_type, .axis = AXIS_X}),
                .copies = NEW_ARRAY(&b->program->scratch, const BodyNode *, from->nodes.count)};
}

const BodyNode *node_copy(Copy *c, const BodyNode *node) {
  if (!node || c->copies[node->id])
    return node ? c->copies[node->id] : NULL;
  if (node->op == BODY_INDEX)
    return c->copies[node->id] = body_cast(c->body, node->type, c->places[node->axis]);
  BodyNode copy = *node;
  copy.a = node_copy(c, node->a);
  copy.b = node_copy(c, node->b);
  copy.c = node_copy(c, node->c);
  return c->copies[node->id] = body_node(c->body, copy);
}

static const BodyNode *with_size(const Copy *c, BodyOp op, const BodyNode *a, Sym size) {
  return op != BODY_REMAINDER && sym_is(size, 1)
             ? a
             : body_binary(c->body, op, a, body_integer(c->body, a->type, size));
}

const BodyNode *place_add(const Copy *c, const BodyNode *sum, Sym step, Sym size, Sym stride) {
  const BodyNode *place = with_size(c, BODY_DIVIDE, c->index, step);
  place =
      with_size(c, BODY_MULTIPLY, size ? with_size(c, BODY_REMAINDER, place, size) : place, stride);
  return sum->axes ? body_binary(c->body, BODY_ADD, sum, place) : place;
}

Body *table_body(Builder *b, const Extent *e, Sym strides[AOTP_MAX_RANK]) {
  Syms *syms = b->syms;
  Sym zero = sym_int(syms, 0), count = sym_int(syms, 1), steps[BODY_AXES];
  Copy c = copy_begin(b, e->body, AOTP_INT64);
  for (int axis = 0; axis < BODY_AXES; axis++) {
    c.places[axis] = body_integer(c.body, AOTP_INT64, zero);
    steps[axis] = count;
  }
  for (int d = e->space.rank - 1; d >= 0; d--) {
    BodyAxis axis = e->space.axes[d];
    Sym size = e->space.shape[d];
    strides[d] = e->varies[d] ? count : zero;
    if (e->varies[d]) {
      c.places[axis] = place_add(&c, c.places[axis], count, size, steps[axis]);
      count = sym_mul(syms, count, size);
    }
    steps[axis] = sym_mul(syms, steps[axis], size);
  }
  c.body->sizes[AXIS_X] = count;
  BodyStore store = {.index = c.index, .value = node_copy(&c, e->node)};
  PUSH(b->arena, &c.body->stores, store);
  body_prune(c.body);
  return pointwise_can_print(c.body) ? c.body : NULL;
}

const Tensor *table_build(Builder *b, Body *body) {
  const Tensor *table = build_dense(b, AOTP_FLOAT32, 1, &body->sizes[AXIS_X], NULL);
  body->stores.items[0].tensor = table;
  pointwise_add(b, body, 1);
  return table;
}
