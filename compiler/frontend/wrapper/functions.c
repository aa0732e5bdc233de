// The functions and methods that a wrapper calls, other than ATen fallbacks and kernels' launchers.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/support/text.h"

#include <math.h>
#include <string.h>

// Ownership means nothing here, so every way of passing a handle on is the handle itself.
static bool pass_on(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)in;
  *result = call->count ? args[0] : (Value){0};
  return true;
}

// What PyTorch's runtime needs and ours has its own way for: stream guards, checks of the inputs.
static bool no_effect(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)in;
  (void)call;
  (void)args;
  *result = (Value){.kind = VALUE_OPAQUE};
  return true;
}

// The wrapper's optional assertions state the layouts that its kernels assume, so we want them.
static bool checks_enabled(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)call;
  (void)args;
  *result = value_scalar(sym_int(in->syms, 1));
  return true;
}

static bool check(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  Sym holds;
  return as_scalar(in, args[0], call->at, &holds) && as_kind(in, args[1], call->at, VALUE_STRING) &&
         inputs_finish(in) &&
         build_require(&in->b, sym_unary(in->syms, SYM_NOT, sym_unary(in->syms, SYM_NOT, holds)),
                       "the model's own check failed: %s", args[1].text);
}

static bool cast(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  *result = args[0];
  return as_kind(in, args[0], call->at, VALUE_SCALAR) &&
         value_convert(in, call->name, call->at, result);
}

static bool dtype_named(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)args;
  *result = (Value){.kind = VALUE_DTYPE};
  return declared_dtype(in->wrapper, call, &result->dtype) && result->dtype;
}

static bool float_limit(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)args;
  *result = value_scalar(sym_float(in->syms, ends_with(call->name, "NaN") ? NAN : INFINITY));
  return true;
}

// std::min(a, b) and std::min<T>({a, b, c}).
static bool extreme(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  bool listed = args[0].kind == VALUE_ARRAY && args[0].count > 0 && call->count == 1;
  const Value *items = listed ? args[0].items : args;
  Sym best = NULL, next;
  for (size_t i = 0; i < (listed ? args[0].count : call->count); i++) {
    Value item = items[i];
    if (!value_convert(in, call->type, call->at, &item) || !as_scalar(in, item, call->at, &next))
      return false;
    best = best ? sym_binary(in->syms, ends_with(call->name, "min") ? SYM_MIN : SYM_MAX, best, next)
                : next;
  }
  *result = value_scalar(best);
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

static bool floor_divide(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  Sym a, b;
  if (!as_scalar(in, args[0], call->at, &a) || !as_scalar(in, args[1], call->at, &b))
    return false;
  bool remainder = ends_with(call->name, "mod");
  *result =
      value_scalar(a->is_float || b->is_float
                       ? float_floor_divide(in->syms, a, b, remainder)
                       : sym_binary(in->syms, remainder ? SYM_FLOOR_MOD : SYM_FLOOR_DIV, a, b));
  return true;
}

static bool math(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  Syms *syms = in->syms;
  const char *name = call->name + strlen("std::");
  Sym x[2], y;
  if (!as_scalar(in, args[0], call->at, &x[0]) ||
      !as_scalar(in, args[call->count - 1], call->at, &x[1]))
    return false;
  if (equal(name, "abs") && call->count == 1)
    y = x[0]->is_float ? sym_math(syms, "fabs", x, 1)
                       : sym_binary(syms, SYM_MAX, x[0], sym_times(syms, x[0], -1));
  else if (equal(name, "lrint") && call->count == 1)
    y = sym_unary(syms, SYM_TO_INT, sym_math(syms, "nearbyint", x, 1));
  else
    y = sym_math(syms, name, x, call->count);
  *result = value_scalar(y);
  return y || fail(in, call->at, "unsupported call '%s'", call->name);
}

// The padding of memory_planning's pools.
static bool align(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  Sym bytes;
  if (!as_integer(in, args[0], call->at, &bytes))
    return false;
  *result = value_scalar(sym_round_up(in->syms, bytes, 64));
  return true;
}

static bool inputs_take(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  size_t count;
  *result = args[0];
  return as_kind(in, args[0], call->at, VALUE_ARRAY) &&
         as_constant(in, args[1], call->at, MAX_TENSORS, &count) &&
         (count == args[0].count ||
          fail(in, call->at, "the model has %zu inputs, not %zu", args[0].count, count));
}

typedef struct {
  const char *name;   // One that ends with '*' stands for all that start so.
  size_t least, most; // Arguments.
  Builtin *run;
} Row;

static const Row functions[] = {
    {"AOTI_TORCH_ERROR_CODE_CHECK", 1, 1, pass_on},
    {"wrap_with_raii_handle_if_needed", 1, 1, pass_on},
    {"RAIIAtenTensorHandle", 0, 1, pass_on},
    {"std::move", 1, 1, pass_on},
    {"temporary_reference", 1, 1, pass_on},
    {"reinterpret_tensor_wrapper", 5, 5, tensor_reinterpret},
    {"aoti_torch_empty_strided", 7, 7, tensor_empty},
    {"aoti_torch_empty_strided_pinned", 7, 7, tensor_empty},
    {"aoti_torch_as_strided", 4, 4, tensor_as_strided},
    {"aoti_torch__alloc_from_pool", 7, 7, tensor_from_pool},
    {"aoti_torch_cuda_view_dtype", 3, 3, tensor_view_dtype},
    {"aoti_torch_assign_tensors_out", 2, 2, tensor_alias},
    {"aoti_torch_new_tensor_handle", 2, 2, tensor_alias},
    {"aoti_torch_new_uninitialized_tensor", 1, 1, tensor_uninitialized},
    {"aoti_torch_item_*", 2, 2, tensor_item},
    {"scalar_to_tensor_handle", 1, 1, tensor_from_scalar},
    {"aoti_torch_dtype_*", 0, 0, dtype_named},
    {"assert_size_stride", 3, 6, tensor_assert_layout},
    {"loadKernel", 3, 5, kernel_load},
    {"launchKernel", 8, 8, kernel_launch},
    {"steal_from_raw_handles_to_raii_handles", 2, 2, inputs_take},
    {"__check_inputs_outputs", 2, 2, no_effect},
    {"AOTICudaStreamGuard", 2, 2, no_effect},
    {"AOTI_TORCH_WARN", 1, 1, no_effect},
    {"_check_aoti_runtime_check_inputs_env", 0, 0, checks_enabled},
    {"AOTI_TORCH_CHECK", 2, 2, check},
    {"c10::div_floor_integer", 2, 2, floor_divide},
    {"c10::div_floor_floating", 2, 2, floor_divide},
    {"c10::div_mod", 2, 2, floor_divide},
    {"align", 1, 1, align},
    {"std::min", 1, 2, extreme},
    {"std::max", 1, 2, extreme},
    {"std::numeric_limits::infinity", 0, 0, float_limit},
    {"std::numeric_limits::quiet_NaN", 0, 0, float_limit},
    {"std::*", 1, 2, math},
};

static const Row *row_find(const char *name) {
  static const Row functional_cast = {"", 1, 1, cast};
  for (const Row *row = functions; row < functions + COUNT(functions); row++) {
    if (row->name[0] != name[0])
      continue;
    size_t size = strcspn(row->name, "*");
    if (strncmp(row->name, name, size + !row->name[size]) == 0)
      return row;
  }
  return scalar_type(name) ? &functional_cast : NULL;
}

bool function_is_builtin(const char *name) {
  return row_find(name) != NULL;
}

bool function_call(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  const Row *row = row_find(call->name);
  if (!row)
    return (starts_with(call->name, "call_") ? launcher_call : fallback_call)(in, call, args,
                                                                              result);
  if (call->count < row->least || call->count > row->most)
    return fail(in, call->at, "unsupported call of '%s' with %zu arguments", call->name,
                call->count);
  return row->run(in, call, args, result);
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

static bool name_in(const char *name, const char *const *names) {
  while (*names && !equal(*names, name))
    names++;
  return *names != NULL;
}

bool method_call(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  const char *name = call->name;
  if (call->count == 1 &&
      name_in(name, (const char *[]){"reset", "get", "release", "data", "cbegin", "clear", NULL}))
    return pass_on(in, call, args, result);
  if (call->count == 1 && equal(name, "data_ptr")) {
    *result = (Value){.kind = VALUE_DATA, .tensor = args[0].tensor};
    return as_kind(in, args[0], call->at, VALUE_TENSOR);
  }
  if (call->count == 1 ? equal(name, "sizes") || equal(name, "strides")
                       : call->count == 2 && (equal(name, "size") || equal(name, "stride")))
    return layout_method(in, call, args, result);
  if (call->count == 2 && equal(name, "at"))
    return array_item(in, call, args[0], args[1], result);
  return fail(in, call->at, "unsupported method '%s'", name);
}
