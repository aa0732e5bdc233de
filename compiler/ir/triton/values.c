// Triton's types, and its rules for arithmetic on two of them. Inductor computes in 32 or 64 bits.
#include "compiler/ir/triton/reader.h"

#include "runtime/dtype.h"

TritonValue triton_value(const BodyNode *node) {
  return (TritonValue){TRITON_NODE, .node = node};
}

aotp_dtype triton_type(const char *name) {
  static const struct {
    const char *name, *in_signature;
    aotp_dtype type;
  } types[] = {{"tl.int1", "i1", AOTP_BOOL},
               {"tl.int8", "i8", AOTP_INT8},
               {"tl.uint8", "u8", AOTP_UINT8},
               {"tl.int16", "i16", AOTP_INT16},
               {"tl.int32", "i32", AOTP_INT32},
               {"tl.int64", "i64", AOTP_INT64},
               {"tl.float16", "fp16", AOTP_FLOAT16},
               {"tl.bfloat16", "bf16", AOTP_BFLOAT16},
               {"tl.float32", "fp32", AOTP_FLOAT32},
               {"tl.float64", "fp64", AOTP_FLOAT64},
               {"tl.float8e4nv", "fp8e4nv", AOTP_FLOAT8_E4M3FN},
               {"tl.float8e5", "fp8e5", AOTP_FLOAT8_E5M2}};
  for (size_t i = 0; i < COUNT(types); i++)
    if (is_one_of(name, types[i].name, types[i].in_signature))
      return types[i].type;
  return 0;
}

static aotp_dtype own_type(const TritonValue *value) {
  if (value->kind != TRITON_NUMBER)
    return value->kind == TRITON_NODE ? value->node->type : 0;
  if (value->node->op == BODY_REAL)
    return AOTP_FLOAT32;
  int64_t integer = value->node->integer->value;
  return integer >= INT32_MIN && integer <= INT32_MAX ? AOTP_INT32 : AOTP_INT64;
}

const BodyNode *triton_node(Reader *r, const TritonValue *value, aotp_dtype type) {
  if (!own_type(value))
    return NULL;
  const BodyNode *node = value->node;
  type = type ? type : own_type(value);
  if (value->kind == TRITON_NUMBER && body_type_is_float(type))
    return body_real(r->body, type,
                     node->op == BODY_REAL ? node->real : (double)node->integer->value);
  return body_cast(r->body, type, node);
}

static int kind_of(aotp_dtype type) {
  return body_type_is_float(type) ? 2 : type != AOTP_BOOL;
}

aotp_dtype triton_common_type(const TritonValue *a, const TritonValue *b) {
  aotp_dtype x = own_type(a), y = own_type(b);
  if (!x || !y || x == y)
    return x == y ? x : 0;
  if (kind_of(x) != kind_of(y))
    return kind_of(x) > kind_of(y) ? x : y;
  if (a->kind != b->kind) {
    aotp_dtype number = a->kind == TRITON_NUMBER ? x : y;
    return number == AOTP_INT64 ? 0 : number == x ? y : x;
  }
  size_t x_bytes = aotp_dtype_bytes(x), y_bytes = aotp_dtype_bytes(y);
  return x_bytes == y_bytes ? 0 : x_bytes > y_bytes ? x : y;
}

static bool takes(BodyOp op, aotp_dtype type) {
  bool is_logic = op == BODY_AND || op == BODY_OR || op == BODY_XOR;
  if (type == AOTP_FLOAT32 || type == AOTP_FLOAT64)
    return !is_logic && op != BODY_REMAINDER;
  return type == AOTP_INT32 || type == AOTP_INT64 ||
         (type == AOTP_BOOL && (is_logic || op == BODY_EQUAL || op == BODY_UNEQUAL));
}

static bool pointer_move(Reader *r, TritonValue pointer, TritonValue by, TritonValue *result) {
  const BodyNode *step = triton_node(r, &by, 0);
  if (!step || (step->type != AOTP_INT32 && step->type != AOTP_INT64))
    return false;
  *result = pointer;
  result->node = step;
  if (pointer.node)
    result->node = body_binary(r->body, BODY_ADD, body_cast(r->body, AOTP_INT64, pointer.node),
                               body_cast(r->body, AOTP_INT64, step));
  return !pointer.node || r->tiles;
}

bool triton_binary(Reader *r, BodyOp op, TritonValue a, TritonValue b, TritonValue *result) {
  if (a.kind == TRITON_POINTER)
    return op == BODY_ADD && pointer_move(r, a, b, result);
  if (a.kind == TRITON_CARRIED) {
    Fold fold = op == BODY_ADD ? FOLD_SUM : op == BODY_OR ? FOLD_ANY : FOLD_MAX;
    return (op == BODY_ADD || op == BODY_OR || op == BODY_MAXIMUM || op == BODY_MINIMUM) &&
           triton_step(r, op == BODY_MINIMUM ? FOLD_MIN : fold, a, b, result);
  }
  aotp_dtype type = triton_common_type(&a, &b);
  // Two of Python's numbers follow Python's rules.
  if (!takes(op, type) || (a.kind == TRITON_NUMBER && b.kind == TRITON_NUMBER))
    return false;
  const BodyNode *x = triton_node(r, &a, type), *y = triton_node(r, &b, type);
  *result = triton_value(body_binary(r->body, op, x, y));
  return true;
}

static Sym definition_of(void *syms, Sym variable) {
  return variable->definition ? triton_expanded(syms, variable->definition) : variable;
}

Sym triton_expanded(Syms *syms, Sym sym) {
  return sym_substitute(syms, sym, definition_of, syms);
}
