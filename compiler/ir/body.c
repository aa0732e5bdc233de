// The nodes of bodies: making, folding and asking about them.
#include "compiler/ir/body.h"

#include "runtime/dtype.h"

#include <math.h>

bool body_type_is_float(aotp_dtype type) {
  return type == AOTP_FLOAT16 || type == AOTP_BFLOAT16 || type == AOTP_FLOAT32 ||
         type == AOTP_FLOAT64;
}

static bool is_wide_integer(aotp_dtype type) {
  return type == AOTP_INT32 || type == AOTP_INT64;
}

static bool is_fixed(const BodyNode *node) {
  return node->op == BODY_INTEGER && sym_is_constant(node->integer);
}

static bool nodes_equal(const BodyNode *x, const BodyNode *y) {
  bool same_real = (x->real == y->real && !signbit(x->real) == !signbit(y->real)) ||
                   (isnan(x->real) && isnan(y->real));
  bool same_tensor =
      x->tensor == y->tensor ||
      (x->tensor && y->tensor && x->tensor->offset_bytes == y->tensor->offset_bytes &&
       buffer_resolve(x->tensor->buffer) == buffer_resolve(y->tensor->buffer));
  return x->op == y->op && x->type == y->type && x->a == y->a && x->b == y->b && x->c == y->c &&
         x->integer == y->integer && x->axis == y->axis && same_real && same_tensor &&
         (x->function && y->function ? equal(x->function, y->function)
                                     : x->function == y->function);
}

static const BodyNode *cast_folded(Body *body, aotp_dtype type, const BodyNode *a) {
  bool is_real = type == AOTP_FLOAT32 || type == AOTP_FLOAT64;
  if (a->type == type)
    return a;
  if (a->op == BODY_REAL && is_real)
    return body_real(body, type, a->real);
  if (is_fixed(a) && is_real)
    return body_real(body, type, (double)a->integer->value);
  if (is_fixed(a) && type == AOTP_BOOL)
    return body_integer(body, type, sym_int(body->syms, a->integer->value != 0));
  if (a->op == BODY_INTEGER && is_wide_integer(type) &&
      (type == AOTP_INT64 || (a->integer->min >= INT32_MIN && a->integer->max <= INT32_MAX)))
    return body_integer(body, type, a->integer);
  bool was_widened = a->op == BODY_CAST && a->a->type == type && body_type_is_float(type) &&
                     body_type_is_float(a->type) &&
                     aotp_dtype_bytes(a->type) > aotp_dtype_bytes(type);
  return was_widened ? a->a : NULL;
}

static const BodyNode *logic_folded(const BodyNode *node) {
  const BodyNode *fixed = is_fixed(node->a) ? node->a : node->b;
  if (node->type != AOTP_BOOL || !is_fixed(fixed))
    return NULL;
  if (fixed->integer->value == (node->op == BODY_OR))
    return fixed;
  return fixed == node->a ? node->b : node->a;
}

static const BodyNode *order_folded(Body *body, const BodyNode *node) {
  const BodyNode *a = node->a, *b = node->b;
  SymOp op = node->op == BODY_LESS ? SYM_LESS : SYM_LESS_EQUAL;
  if (is_fixed(a) && is_fixed(b))
    return body_integer(body, AOTP_BOOL, sym_binary(body->syms, op, a->integer, b->integer));
  return op == SYM_LESS_EQUAL && is_fixed(a) && a->integer->value <= 0 && b->is_natural
             ? body_integer(body, AOTP_BOOL, sym_int(body->syms, 1))
             : NULL;
}

static const BodyNode *folded(Body *body, const BodyNode *node) {
  const BodyNode *a = node->a;
  switch (node->op) {
  case BODY_CAST:
    return cast_folded(body, node->type, a);
  case BODY_AND:
  case BODY_OR:
    return logic_folded(node);
  case BODY_NOT:
    return node->type == AOTP_BOOL && is_fixed(a)
               ? body_integer(body, AOTP_BOOL, sym_int(body->syms, !a->integer->value))
               : NULL;
  case BODY_LESS:
  case BODY_LESS_EQUAL:
    return order_folded(body, node);
  case BODY_WHERE:
    return !is_fixed(a) ? NULL : a->integer->value ? node->b : node->c;
  default:
    return NULL;
  }
}

// A product or a narrowing cast could wrap around.
static bool is_natural(const BodyNode *node) {
  switch (node->op) {
  case BODY_INDEX:
    return true;
  case BODY_INTEGER:
    return node->integer->min >= 0;
  case BODY_CAST:
    return node->a->is_natural && node->type == AOTP_INT64;
  case BODY_DIVIDE:
  case BODY_REMAINDER:
    return node->a->is_natural && node->b->is_natural;
  default:
    return false;
  }
}

const BodyNode *body_node(Body *body, BodyNode wanted) {
  const BodyNode *simpler = folded(body, &wanted);
  if (simpler)
    return simpler;
  for (size_t i = 0; i < body->nodes.count; i++)
    if (body->nodes.items[i]->op == wanted.op && nodes_equal(body->nodes.items[i], &wanted))
      return body->nodes.items[i];
  wanted.id = body->nodes.count;
  wanted.axes = wanted.op == BODY_INDEX ? 1U << wanted.axis : 0;
  wanted.is_data = wanted.op == BODY_LOAD;
  wanted.is_natural = is_natural(&wanted);
  const BodyNode *operands[] = {wanted.a, wanted.b, wanted.c};
  for (size_t i = 0; i < COUNT(operands) && operands[i]; i++) {
    wanted.axes |= operands[i]->axes;
    wanted.is_data |= operands[i]->is_data;
  }
  if (wanted.op >= BODY_REDUCE_SUM)
    wanted.axes &= ~(1U << AXIS_R);
  const BodyNode *node = arena_copy(body->arena, &wanted, sizeof wanted);
  PUSH(body->arena, &body->nodes, node);
  return node;
}

Body *body_new(Program *program) {
  Body *body = NEW(program->arena, Body);
  *body = (Body){.arena = program->arena, .syms = program->syms};
  for (int axis = 0; axis < BODY_AXES; axis++)
    body->sizes[axis] = sym_int(body->syms, 1);
  return body;
}

const BodyNode *body_index(Body *body, BodyAxis axis) {
  return body_node(body, (BodyNode){BODY_INDEX, AOTP_INT32, .axis = axis});
}

const BodyNode *body_real(Body *body, aotp_dtype type, double value) {
  if (type == AOTP_FLOAT64)
    return body_node(body, (BodyNode){BODY_REAL, type, .real = value});
  return body_cast(body, type,
                   body_node(body, (BodyNode){BODY_REAL, AOTP_FLOAT32, .real = (float)value}));
}

const BodyNode *body_integer(Body *body, aotp_dtype type, Sym value) {
  return body_node(body, (BodyNode){BODY_INTEGER, type, .integer = value});
}

const BodyNode *body_cast(Body *body, aotp_dtype type, const BodyNode *a) {
  return body_node(body, (BodyNode){BODY_CAST, type, .a = a});
}

const BodyNode *body_binary(Body *body, BodyOp op, const BodyNode *a, const BodyNode *b) {
  bool compares = op >= BODY_EQUAL && op <= BODY_LESS_EQUAL;
  return body_node(body, (BodyNode){op, compares ? AOTP_BOOL : a->type, .a = a, .b = b});
}

const BodyNode *body_copy(Body *body, const BodyNode **copies, const BodyNode *node) {
  if (!node || copies[node->id])
    return node ? copies[node->id] : NULL;
  BodyNode copy = *node;
  copy.a = body_copy(body, copies, node->a);
  copy.b = body_copy(body, copies, node->b);
  copy.c = body_copy(body, copies, node->c);
  return copies[node->id] = body_node(body, copy);
}

static void mark(bool *marked, const BodyNode *node) {
  if (node)
    marked[node->id] = true;
}

static void mark_operands(const Body *body, bool *marked) {
  for (size_t i = body->nodes.count; i-- > 0;)
    if (marked[i]) {
      mark(marked, body->nodes.items[i]->a);
      mark(marked, body->nodes.items[i]->b);
      mark(marked, body->nodes.items[i]->c);
    }
}

void body_prune(Body *body) {
  bool *used = NEW_ARRAY(body->arena, bool, body->nodes.count);
  for (size_t i = 0; i < body->stores.count; i++) {
    mark(used, body->stores.items[i].index);
    mark(used, body->stores.items[i].value);
    mark(used, body->stores.items[i].mask);
  }
  for (size_t i = 0; i < body->assertions.count; i++)
    mark(used, body->assertions.items[i]);
  mark(used, body->summed);
  mark_operands(body, used);
  size_t kept = 0;
  for (size_t i = 0; i < body->nodes.count; i++)
    if (used[i]) {
      ((BodyNode *)body->nodes.items[i])->id = kept;
      body->nodes.items[kept++] = body->nodes.items[i];
    }
  body->nodes.count = kept;
}

bool body_varies(const BodyNode *node, BodyAxis axis) {
  return node->axes >> axis & 1;
}

bool body_depends_on(const Body *body, const BodyNode *node, const BodyNode *other) {
  bool *used = NEW_ARRAY(body->arena, bool, body->nodes.count);
  mark(used, node);
  mark_operands(body, used);
  return used[other->id];
}

bool body_is_call(const BodyNode *node, const char *function) {
  return node->op == BODY_CALL && equal(node->function, function);
}

const BodyNode *body_uncast(const BodyNode *node) {
  while (node->op == BODY_CAST && body_type_is_float(node->type) &&
         body_type_is_float(node->a->type))
    node = node->a;
  return node;
}
