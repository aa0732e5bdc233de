// C++'s arithmetic types: conversions, and the operators. Formulas are exact integers or doubles,
// so each result is rounded to its type if that is float, wraps round if it is uint32_t, and must
// fit it otherwise: it is refused if not, now or by a run.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/support/text.h"

#include <math.h>
#include <string.h>

#define UINT32_VALUES ((int64_t)UINT32_MAX + 1)

const ScalarType *scalar_type(const char *name) {
  static const ScalarType types[] = {
      {"int64_t", "int64_t", 8, false, INT64_MIN, INT64_MAX},
      {"int32_t", "int32_t", 4, false, INT32_MIN, INT32_MAX},
      {"uint32_t", "uint32_t", 4, false, 0, UINT32_MAX},
      {"long", "int64_t", 8, false, INT64_MIN, INT64_MAX},
      {"int", "int32_t", 4, false, INT32_MIN, INT32_MAX},
      {"uint64_t", "uint64_t", 8, false, 0, INT64_MAX},
      {"size_t", "uint64_t", 8, false, 0, INT64_MAX},
      {"CUdeviceptr", "uint64_t", 8, false, 0, INT64_MAX},
      {"int16_t", "int16_t", 2, false, INT16_MIN, INT16_MAX},
      {"uint16_t", "uint16_t", 2, false, 0, UINT16_MAX},
      {"int8_t", "int8_t", 1, false, INT8_MIN, INT8_MAX},
      {"uint8_t", "uint8_t", 1, false, 0, UINT8_MAX},
      {"bool", "uint8_t", 1, false, 0, 1},
      {"float", "float", 4, true, 0, 0},
      {"double", "double", 8, true, 0, 0},
  };
  for (const ScalarType *type = types; type < types + COUNT(types); type++)
    if (equal(type->name, name))
      return type;
  return NULL;
}

Value value_typed(Sym scalar, const char *type) {
  return (Value){.kind = VALUE_SCALAR, .scalar = scalar, .type = scalar_type(type)};
}

const ScalarType *value_type(Value value) {
  return value.type ? value.type : scalar_type(value.scalar->is_float ? "double" : "int64_t");
}

static const ScalarType *promoted(const ScalarType *type) {
  return type->bytes < 4 ? scalar_type("int") : type;
}

const ScalarType *common_type(Value a, Value b) {
  const ScalarType *x = promoted(value_type(a)), *y = promoted(value_type(b));
  if (x->is_float != y->is_float)
    return x->is_float ? x : y;
  if (x->bytes != y->bytes)
    return x->bytes > y->bytes ? x : y;
  return x->min == 0 ? x : y;
}

// ---- Conversions ----

static Sym range_holds(Syms *syms, Sym value, int64_t min, int64_t max) {
  Sym holds = sym_int(syms, 1);
  if (value->min < min)
    holds = sym_binary(syms, SYM_LESS_EQUAL, sym_int(syms, min), value);
  if (value->max > max)
    holds = sym_binary(syms, SYM_AND, holds,
                       sym_binary(syms, SYM_LESS_EQUAL, value, sym_int(syms, max)));
  return holds;
}

static bool range_require(Interpreter *in, const char *at, Sym value, int64_t min, int64_t max,
                          const char *fault, const ScalarType *type) {
  Sym holds = range_holds(in->syms, value, min, max);
  if (in->skipped_when)
    holds = sym_binary(in->syms, SYM_OR, in->skipped_when, holds);
  in->b.loc.at = in->launcher ? in->launch_at : at;
  return sym_is(holds, 1) ||
         build_require(&in->b, holds, "%s %s %s that %s uses", sym_text(in->arena, value), fault,
                       type->name, in->launcher ? "a kernel" : "the wrapper");
}

static bool integer_convert(Interpreter *in, const ScalarType *type, const char *at, Value *value) {
  const ScalarType *from = value_type(*value);
  Sym given = value->scalar;
  if (given->op == SYM_FLOAT && !(given->real >= -0x1p63 && given->real < 0x1p63) &&
      !(in->skipped_when && sym_is(in->skipped_when, 1)))
    return fail(in, at, "%s overflows the %s that it is converted to", sym_text(in->arena, given),
                type->name);
  value->scalar = sym_unary(in->syms, SYM_TO_INT, given);
  return (!from->is_float && from->min >= type->min && from->max <= type->max) ||
         range_require(in, at, value->scalar, type->min, type->max, "overflows the", type);
}

bool scalar_convert(Interpreter *in, const ScalarType *type, const char *at, Value *value) {
  Syms *syms = in->syms;
  if (type->is_float)
    value->scalar = sym_unary(syms, type->bytes == 4 ? SYM_TO_SINGLE : SYM_TO_FLOAT, value->scalar);
  else if (type->max == 1)
    value->scalar = sym_unary(syms, SYM_NOT, sym_unary(syms, SYM_NOT, value->scalar));
  else if (!integer_convert(in, type, at, value))
    return false;
  value->type = type;
  return true;
}

bool value_convert(Interpreter *in, const char *type_name, const char *at, Value *value) {
  const ScalarType *type = type_name ? scalar_type(type_name) : NULL;
  *value = struct_copy(in, *value);
  return !type || value->kind != VALUE_SCALAR || scalar_convert(in, type, at, value);
}

// A half that was read from a tensor is exact, and PyTorch only passes it on.
bool value_convert_strictly(Interpreter *in, const char *type, const char *at, Value *value) {
  if (value->kind == VALUE_SCALAR && type && !scalar_type(type) && !equal(type, "auto") &&
      !(is_one_of(type, "at::Half", "at::BFloat16") && value->scalar->op == SYM_VARIABLE &&
        value->scalar->is_float))
    return wrapper_unknown(in->wrapper, at, "unsupported conversion of a number to '%s'", type);
  return value_convert(in, type, at, value);
}

bool items_convert(Interpreter *in, const char *type, const char *at, Value *array) {
  Value *items = arena_copy(in->arena, array->items, array->count * sizeof *items);
  array->items = items;
  for (size_t i = 0; i < array->count; i++)
    if (!value_convert_strictly(in, type, at, &items[i]))
      return false;
  return true;
}

bool scalar_result(Interpreter *in, const ScalarType *type, const char *at, Sym exact,
                   Value *result) {
  if (type->max == UINT32_MAX && (exact->min < 0 || exact->max > UINT32_MAX))
    exact = sym_binary(in->syms, SYM_FLOOR_MOD, exact, sym_int(in->syms, UINT32_VALUES));
  *result = value_scalar(exact);
  return scalar_convert(in, type, at, result);
}

// ---- Operators ----

bool scalar_unary(Interpreter *in, const Expr *expr, Value *value) {
  Syms *syms = in->syms;
  Sym a = value->scalar;
  const ScalarType *type = promoted(value_type(*value));
  switch (expr->name[0]) {
  case '!':
    *value = value_typed(sym_unary(syms, SYM_NOT, a), "bool");
    return true;
  case '-':
    return scalar_result(in, type, expr->at, sym_times(syms, a, -1), value);
  case '~':
    return scalar_result(in, type, expr->at, sym_binary(syms, SYM_BIT_XOR, a, sym_int(syms, -1)),
                         value);
  default:
    value->type = type;
    return true;
  }
}

static Sym operator_apply(Syms *syms, const char *symbol, Sym a, Sym b) {
  static const struct {
    const char *symbol;
    SymOp op;
    bool swapped, negated;
  } operators[] = {
      {"/", SYM_DIV, false, false},         {"%", SYM_MOD, false, false},
      {"<<", SYM_SHIFT_LEFT, false, false}, {">>", SYM_SHIFT_RIGHT, false, false},
      {"&", SYM_BIT_AND, false, false},     {"|", SYM_BIT_OR, false, false},
      {"^", SYM_BIT_XOR, false, false},     {"==", SYM_EQUAL, false, false},
      {"!=", SYM_EQUAL, false, true},       {"<", SYM_LESS, false, false},
      {">", SYM_LESS, true, false},         {"<=", SYM_LESS_EQUAL, false, false},
      {">=", SYM_LESS_EQUAL, true, false},
  };
  if (equal(symbol, "/") && a->is_float)
    return sym_binary(syms, SYM_FLOAT_DIV, a, b);
  for (size_t i = 0; i < COUNT(operators); i++) {
    if (!equal(operators[i].symbol, symbol))
      continue;
    bool swapped = operators[i].swapped;
    Sym result = sym_binary(syms, operators[i].op, swapped ? b : a, swapped ? a : b);
    return operators[i].negated ? sym_unary(syms, SYM_NOT, result) : result;
  }
  return (*symbol == '+' ? sym_add : *symbol == '-' ? sym_sub : sym_mul)(syms, a, b);
}

// The type is the left operand's alone.
static bool shift(Interpreter *in, const Expr *expr, Value a, Value b, Value *result) {
  const ScalarType *type = promoted(value_type(a));
  Sym exact = operator_apply(in->syms, expr->name, a.scalar, b.scalar);
  return range_require(in, expr->at, b.scalar, 0, 8 * (int64_t)type->bytes - 1,
                       "is no count of bits by which to shift the", type) &&
         scalar_result(in, type, expr->at, exact, result);
}

// A sum need only wrap round once, at its end.
static Sym unwrapped(Sym term) {
  return term->op == SYM_FLOOR_MOD && sym_is(term->operands[1], UINT32_VALUES) ? term->operands[0]
                                                                               : term;
}

bool scalar_binary(Interpreter *in, const Expr *expr, Value a, Value b, Value *result) {
  if (is_one_of(expr->name, "<<", ">>"))
    return shift(in, expr, a, b, result);
  const ScalarType *type = common_type(a, b);
  if (!scalar_convert(in, type, expr->at, &a) || !scalar_convert(in, type, expr->at, &b))
    return false;
  bool sums = type->max == UINT32_MAX && is_one_of(expr->name, "+", "-");
  Sym exact = operator_apply(in->syms, expr->name, sums ? unwrapped(a.scalar) : a.scalar,
                             sums ? unwrapped(b.scalar) : b.scalar);
  bool compares = strchr("=!<>", expr->name[0]) != NULL;
  *result = value_typed(exact, compares ? "bool" : type->name);
  return compares || strchr(type->min == 0 && !type->is_float ? "/%&|^" : "%&|^", expr->name[0]) ||
         scalar_result(in, type, expr->at, exact, result);
}
