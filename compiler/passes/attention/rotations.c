// Inductor's kernels that rotate queries and keys compute a sine and a cosine for every element, in
// every head of every layer. This sweep computes them once, and has the kernels look them up.
#include "compiler/passes/attention/attention.h"

#define LEAST_QUERIES 64 // Fewer are a step of decoding, whose rotation the pass `matvec` takes in.

// The place in its table of each point. The first dimension needs no remainder.
static const BodyNode *table_index(const Copy *c, const Extent *e, const Sym *strides) {
  Syms *syms = c->body->syms;
  const BodyNode *index = body_integer(c->body, c->index->type, sym_int(syms, 0));
  Sym step = sym_int(syms, 1);
  for (int d = e->space.rank - 1; d >= 0; d--) {
    if (e->varies[d])
      index = place_add(c, index, step, d ? e->space.shape[d] : NULL, strides[d]);
    step = sym_mul(syms, step, e->space.shape[d]);
  }
  return index;
}

static Sym point_count(const Body *body) {
  return sym_mul(body->syms, sym_mul(body->syms, body->sizes[AXIS_X], body->sizes[AXIS_Y]),
                 body->sizes[AXIS_Z]);
}

// The table from which the launch can load a node that heads repeat; or NULL. With no `known`
// tables, it only stands in for one.
static const Tensor *table_of(Rewrite *r, size_t at, const Extent *e, Sym *strides, Table *known) {
  Body *body = table_body(&r->b, e, strides);
  if (!body || body->sizes[AXIS_X] == point_count(e->body))
    return NULL;
  if (!known) {
    Tensor *stand_in = tensor_clone(r->b.arena, e->body->stores.items[0].tensor);
    stand_in->dtype = AOTP_FLOAT32;
    return stand_in;
  }
  const char *key = store_key(r, at, body, body->stores.items);
  if (!table_get(known, key))
    table_put(known, key, table_build(rewrite_before(r, at), body));
  return table_get(known, key);
}

static aotp_dtype index_type(const Body *body) {
  for (size_t i = 0; i < body->nodes.count; i++)
    if (body->nodes.items[i]->op == BODY_INDEX)
      return body->nodes.items[i]->type;
  return AOTP_INT64;
}

// Inductor tiles a kernel that reads its angles transposed. One axis takes its points in order.
static Copy copy_flat(Builder *b, const Body *body) {
  Copy c = copy_begin(b, body, index_type(body));
  const Sym one = sym_int(b->syms, 1), count = c.body->sizes[AXIS_X] = point_count(body);
  const BodyNode *zero = body_integer(c.body, c.index->type, sym_int(b->syms, 0));
  Sym step = one;
  for (int axis = AXIS_X; axis <= AXIS_Z; axis++) {
    const Sym size = body->sizes[axis], next = sym_mul(b->syms, step, size);
    c.places[axis] =
        size == one ? zero : place_add(&c, zero, step, next == count ? NULL : size, one);
    step = next;
  }
  return c;
}

static bool only_stores(const Body *body) {
  for (size_t i = 0; i < body->stores.count; i++)
    if (body->stores.items[i].mask)
      return false;
  return body->stores.count && !body->assertions.count && !body->is_reduction;
}

// NULL unless it has a table, and moves whole vectors.
static const Body *with_tables(Rewrite *r, size_t at, const Body *body, Table *known) {
  BodySpace space = body_space(body);
  Copy c = copy_flat(&r->b, body);
  bool has_table = false;
  for (size_t i = 0; i < body->nodes.count; i++) {
    const BodyNode *node = body->nodes.items[i];
    if (!body_is_call(node, "sin") && !body_is_call(node, "cos"))
      continue;
    Extent e = extent_of(&r->b, body, node, &space, 0);
    Sym strides[AOTP_MAX_RANK];
    const Tensor *table = table_of(r, at, &e, strides, known);
    has_table |= table != NULL;
    if (table)
      c.copies[i] = body_node(c.body, (BodyNode){BODY_LOAD, AOTP_FLOAT32,
                                                 table_index(&c, &e, strides), .tensor = table});
  }
  for (size_t i = 0; i < body->stores.count; i++) {
    BodyStore store = body->stores.items[i];
    store.index = node_copy(&c, store.index);
    store.value = node_copy(&c, store.value);
    PUSH(r->b.arena, &c.body->stores, store);
  }
  body_prune(c.body);
  return has_table && pointwise_can_print(c.body) && pointwise_has_runs(&r->b, c.body) ? c.body
                                                                                       : NULL;
}

static void rotation_tabulate(Rewrite *r, const Tensor *rotated, size_t reader, Table *known) {
  size_t at = last_writer(r, rotated, reader);
  const Body *body =
      at != NO_OP && is_kept(r, at) ? launch_body(r->b.program, &r->edits.ops[at]) : NULL;
  if (!body || !only_stores(body) || !with_tables(r, at, body, NULL))
    return;
  body = with_tables(r, at, body, known);
  if (body) {
    pointwise_add(rewrite_before(r, at), body, RUN);
    r->edits.dropped[at] = true;
  }
}

void rotations_tabulate(Rewrite *r) {
  Table known = {.arena = &r->b.program->scratch};
  for (size_t at = 0; at < r->edits.count; at++) {
    if (r->edits.ops[at].kind != OP_ATTENTION)
      continue;
    AttentionOp a = op_attention(&r->edits.ops[at]);
    if (a.query->shape[LENGTH]->max >= LEAST_QUERIES) {
      rotation_tabulate(r, a.query, at, &known);
      rotation_tabulate(r, a.key, at, &known);
    }
  }
}
