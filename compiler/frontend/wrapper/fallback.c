// Hands a call of ATen's C shim to its lowering, with the arguments that its signature describes.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/frontend/aten/lower.h"
#include "compiler/support/text.h"

#include <ctype.h>
#include <string.h>

const char *fallback_name(const char *callee) {
  if (!starts_with(callee, "aoti_torch_") || starts_with(callee, "aoti_torch_cpu_"))
    return NULL;
  callee += strlen("aoti_torch_");
  return callee + (starts_with(callee, "cuda_") ? strlen("cuda_") : 0);
}

static size_t parameter_count(const char *signature) {
  size_t count = 0;
  for (; *signature; signature++)
    count += *signature == 'l' || *signature == 'L' ? 2 : 1;
  return count;
}

static Value through_pointer(Value value) {
  return value.kind == VALUE_ADDRESS ? value.variable->value : value;
}

static bool list_read(Interpreter *in, const char *at, const Value *args, Operand *operand) {
  size_t count;
  if (!as_constant(in, args[1], at, MAX_TENSORS, &count))
    return false;
  Sym *items = NEW_ARRAY(in->arena, Sym, count);
  *operand = (Operand){.kind = OPERAND_LIST, .count = count, .list = items};
  return as_sizes(in, through_pointer(args[0]), at, count, items);
}

static bool tensors_read(Interpreter *in, const char *at, const Value *args, Operand *operand) {
  size_t count;
  if (!as_kind(in, args[0], at, VALUE_ARRAY) ||
      !as_constant(in, args[1], at, (int64_t)args[0].count, &count))
    return false;
  const Tensor **items = NEW_ARRAY(in->arena, const Tensor *, count);
  *operand =
      (Operand){.kind = OPERAND_TENSORS, .access = ACCESS_READ, .count = count, .tensors = items};
  for (size_t i = 0; i < count; i++) {
    Value item = through_pointer(args[0].items[i]);
    if (item.kind != VALUE_NULL && !as_tensor(in, item, at, &items[i]))
      return false;
  }
  return true;
}

static bool operand_of(Interpreter *in, const char *at, char letter, const Value *args,
                       Operand *operand) {
  if (letter == 'l' || letter == 'L')
    return (letter == 'l' ? list_read : tensors_read)(in, at, args, operand);
  Value value = isupper((unsigned char)letter) ? through_pointer(args[0]) : args[0];
  *operand = (Operand){.kind = OPERAND_SCALAR};
  if (value.kind == VALUE_NULL && isupper((unsigned char)letter)) {
    operand->kind = OPERAND_NONE;
    return true;
  }
  switch (tolower((unsigned char)letter)) {
  case 't':
    *operand = (Operand){.kind = OPERAND_TENSOR, .access = ACCESS_READ};
    return as_tensor(in, value, at, &operand->tensor);
  case 'i':
    return as_integer(in, value, at, &operand->scalar);
  case 'f':
    return value_convert(in, "double", at, &value) && as_scalar(in, value, at, &operand->scalar);
  case 'd':
    operand->scalar = sym_int(in->syms, value.kind == VALUE_DTYPE ? value.dtype : 0);
    return as_kind(in, value, at, VALUE_DTYPE);
  default:
    *operand = (Operand){.kind = OPERAND_STRING, .string = value.text};
    return as_kind(in, value, at, VALUE_STRING);
  }
}

static bool result_store(Interpreter *in, const Expr *expr, Value address, const Tensor *tensor,
                         size_t index) {
  if (address.kind == VALUE_NULL)
    return true;
  Value value = value_tensor(tensor);
  if (!tensor)
    value = (Value){.kind = VALUE_MISSING,
                    .text = arena_format(in->arena, "result %zu of %s", index, expr->name)};
  return as_kind(in, address, expr->at, VALUE_ADDRESS) &&
         variable_set(in, address.variable, expr->at, value);
}

bool fallback_call(Interpreter *in, const Expr *expr, const Value *args, Value *result) {
  (void)result;
  Call call = {.name = fallback_name(expr->name)};
  const Lowering *row = call.name ? lowering_find(call.name) : NULL;
  if (!row)
    return wrapper_unknown(in->wrapper, expr->at, "unsupported call '%s'", expr->name);
  if (parameter_count(row->signature) != expr->count)
    return wrapper_unknown(in->wrapper, expr->at,
                           "unsupported call of '%s' with %zu arguments; we know it with %zu",
                           expr->name, expr->count, parameter_count(row->signature));
  Value results[CALL_MAX_ARGS];
  size_t result_count = 0, at = 0;
  for (const char *letter = row->signature; *letter;
       at += parameter_count((char[]){*letter++, 0})) {
    if (*letter == 'r')
      results[result_count++] = args[at];
    else if (*letter != 'n' && !operand_of(in, expr->operands[at]->at, *letter, args + at,
                                           &call.args[call.arg_count++]))
      return false;
  }
  in->b.callee = expr->name;
  in->b.label = in->b.label && *in->b.label ? in->b.label : call.name;
  bool ok = row->lower(&in->b, &call);
  in->b.callee = NULL;
  for (size_t i = 0; ok && i < result_count; i++)
    ok = result_store(in, expr, results[i], call.results[i], i);
  return ok;
}
