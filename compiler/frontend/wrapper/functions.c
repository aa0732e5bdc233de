// The wrapper's functions on handles and scalars, and its methods. dialect.c has their names.
#include "compiler/frontend/wrapper/dialect.h"

#include "compiler/support/text.h"

#include <math.h>
#include <string.h>

// Ownership means nothing here, so every way of passing a handle on is the handle itself.
bool handle_pass_on(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)in;
  *result = call->count ? args[0] : (Value){0};
  return true;
}

// The wrapper's optional assertions state the layouts that its kernels assume, so we want them.
bool checks_enabled(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)call;
  (void)args;
  *result = value_typed(sym_int(in->syms, 1), "bool");
  return true;
}

bool check_require(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  Sym holds;
  return as_scalar(in, args[0], call->at, &holds) && inputs_finish(in) &&
         build_require(&in->b, sym_unary(in->syms, SYM_NOT, sym_unary(in->syms, SYM_NOT, holds)),
                       "the model's own check failed: %s", args[1].text);
}

bool scalar_cast(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  *result = args[0];
  return as_kind(in, args[0], call->at, VALUE_SCALAR) &&
         value_convert(in, call->name, call->at, result);
}

bool dtype_named(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)args;
  *result = (Value){.kind = VALUE_DTYPE};
  return declared_dtype(in->wrapper, call, &result->dtype) && result->dtype;
}

bool scalar_float_limit(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)args;
  const char *type = call->type ? call->type : "";
  if (!is_one_of(type, "float", "double"))
    return wrapper_unknown(in->wrapper, call->at, "unsupported limit of the type '%s'", type);
  *result = value_typed(sym_float(in->syms, ends_with(call->name, "NaN") ? NAN : INFINITY), type);
  return true;
}

// std::min(a, b) and std::min<T>({a, b, c}).
bool scalar_extreme(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  bool listed = args[0].kind == VALUE_ARRAY && args[0].count > 0 && call->count == 1;
  const Value *items = listed ? args[0].items : args;
  SymOp op = ends_with(call->name, "min") ? SYM_MIN : SYM_MAX;
  for (size_t i = 0; i < (listed ? args[0].count : call->count); i++) {
    Value item = items[i];
    if (!value_convert_strictly(in, call->type, call->at, &item) ||
        !as_kind(in, item, call->at, VALUE_SCALAR))
      return false;
    const ScalarType *type = value_type(item);
    if (i > 0 && value_type(*result) != type)
      type = common_type(*result, item);
    if (!scalar_convert(in, type, call->at, &item) ||
        (i > 0 && !scalar_convert(in, type, call->at, result)))
      return false;
    *result = value_typed(i ? sym_binary(in->syms, op, result->scalar, item.scalar) : item.scalar,
                          type->name);
  }
  return true;
}

// As Python divides floats: the remainder is exact, and the quotient follows from it.
static Sym float_floor_divide(Syms *syms, Sym a, Sym b, bool remainder) {
  Sym zero = sym_float(syms, 0), rest = sym_math(syms, "fmod", (Sym[]){a, b}, 2);
  Sym wrong_side = sym_binary(syms, SYM_LESS, sym_mul(syms, rest, b), zero);
  if (remainder)
    return sym_select(syms, wrong_side, sym_add(syms, rest, b), rest);
  Sym quotient = sym_binary(syms, SYM_FLOAT_DIV, sym_sub(syms, a, rest), b);
  return sym_sub(syms, sym_math(syms, "nearbyint", &quotient, 1), wrong_side);
}

bool scalar_floor_divide(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  Sym a, b;
  if (!as_scalar(in, args[0], call->at, &a) || !as_scalar(in, args[1], call->at, &b))
    return false;
  const ScalarType *type = common_type(args[0], args[1]);
  bool remainder = ends_with(call->name, "mod");
  if (equal(type->name, "float")) // It would round at each of its steps.
    return wrapper_unknown(in->wrapper, call->at, "unsupported call of '%s' on floats", call->name);
  Sym exact = type->is_float
                  ? float_floor_divide(in->syms, a, b, remainder)
                  : sym_binary(in->syms, remainder ? SYM_FLOOR_MOD : SYM_FLOOR_DIV, a, b);
  return scalar_result(in, type, call->at, exact, result);
}

// Only floats choose the function for floats; an integer counts as a double.
bool scalar_math(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  Syms *syms = in->syms;
  const char *name = call->name + strlen("std::");
  Sym x[2], y;
  if (!as_scalar(in, args[0], call->at, &x[0]) ||
      !as_scalar(in, args[call->count - 1], call->at, &x[1]))
    return false;
  const ScalarType *type = common_type(args[0], args[call->count - 1]);
  if (equal(name, "abs") && call->count == 1) {
    y = x[0]->is_float ? sym_math(syms, "fabs", x, 1)
                       : sym_binary(syms, SYM_MAX, x[0], sym_times(syms, x[0], -1));
  } else if (equal(name, "lrint") && call->count == 1) {
    y = sym_math(syms, "nearbyint", x, 1);
    type = scalar_type("long");
  } else {
    y = sym_math(syms, name, x, call->count);
    type = x[0]->is_float && x[1]->is_float ? type : scalar_type("double");
  }
  if (!y || call->type)
    return wrapper_unknown(in->wrapper, call->at, "unsupported call '%s'", call->name);
  return scalar_result(in, type, call->at, y, result);
}

// The padding of memory_planning's pools.
bool scalar_align(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  Sym bytes;
  if (!as_integer(in, args[0], call->at, &bytes))
    return false;
  *result = value_scalar(sym_round_up(in->syms, bytes, 64));
  return true;
}

bool inputs_take(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  size_t count;
  *result = args[0];
  return as_kind(in, args[0], call->at, VALUE_ARRAY) &&
         as_constant(in, args[1], call->at, MAX_TENSORS, &count) &&
         (count == args[0].count ||
          fail(in, call->at, "the model has %zu inputs, not %zu", args[0].count, count));
}

static bool array_item(Interpreter *in, const Expr *call, Value array, Value index, Value *item) {
  size_t at;
  if (!as_kind(in, array, call->at, VALUE_ARRAY) ||
      !as_constant(in, index, call->at, (int64_t)array.count - 1, &at))
    return false;
  *item = array.items[at];
  return true;
}

static bool layout_method(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  if (!as_kind(in, args[0], call->at, VALUE_TENSOR))
    return false;
  const Tensor *tensor = args[0].tensor;
  bool sizes = starts_with(call->name, "size");
  *result = value_sizes(in, sizes ? tensor->shape : tensor->strides, tensor->rank);
  return call->count == 1 || array_item(in, call, *result, args[1], result);
}

bool method_call(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  const char *name = call->name;
  if (call->count == 1 && is_one_of(name, "reset", "get", "release", "data", "cbegin", "clear"))
    return handle_pass_on(in, call, args, result);
  if (call->count == 1 && equal(name, "data_ptr")) {
    *result = (Value){.kind = VALUE_DATA, .tensor = args[0].tensor};
    return as_kind(in, args[0], call->at, VALUE_TENSOR);
  }
  if (call->count == 1 ? equal(name, "sizes") || equal(name, "strides")
                       : call->count == 2 && (equal(name, "size") || equal(name, "stride")))
    return layout_method(in, call, args, result);
  if (call->count == 1 && equal(name, "size") && args[0].kind != VALUE_TENSOR) {
    *result = value_typed(sym_int(in->syms, (int64_t)args[0].count), "size_t");
    return as_kind(in, args[0], call->at, VALUE_ARRAY);
  }
  if (call->count == 2 && equal(name, "at"))
    return array_item(in, call, args[0], args[1], result);
  if (args[0].kind == VALUE_OPAQUE && dialect_is_runtime_method(name))
    return handle_pass_on(in, call, args, result);
  return wrapper_unknown(in->wrapper, call->at, "unsupported method '%s'", name);
}
