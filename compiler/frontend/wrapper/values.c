// The interpreter's values: making them, and insisting on their kinds.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/support/text.h"

bool fail(Interpreter *in, const char *at, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *message = arena_vformat(in->arena, format, args);
  va_end(args);
  return wrapper_error(in->wrapper, at, "%s", message);
}

Value value_scalar(Sym scalar) {
  return (Value){.kind = VALUE_SCALAR, .scalar = scalar};
}

Value value_tensor(const Tensor *tensor) {
  return (Value){.kind = VALUE_TENSOR, .tensor = tensor};
}

Value value_sizes(Interpreter *in, const Sym *sizes, int count) {
  Value *items = NEW_ARRAY(in->arena, Value, (size_t)count);
  for (int i = 0; i < count; i++)
    items[i] = value_scalar(sizes[i]);
  return (Value){.kind = VALUE_ARRAY, .items = items, .count = (size_t)count};
}

bool as_kind(Interpreter *in, Value value, const char *at, ValueKind kind) {
  static const char *const names[] = {
      [VALUE_UNSET] = "something that was never set",
      [VALUE_NULL] = "a null pointer",
      [VALUE_SCALAR] = "a number",
      [VALUE_TENSOR] = "a tensor",
      [VALUE_MISSING] = "a tensor",
      [VALUE_DATA] = "a tensor's data pointer",
      [VALUE_ARRAY] = "an array",
      [VALUE_ADDRESS] = "the address of a variable",
      [VALUE_STRUCT] = "a TMA descriptor, or an array in one",
      [VALUE_TENSOR_MAP] = "a tensor map",
      [VALUE_DTYPE] = "an element type",
      [VALUE_STRING] = "a string",
      [VALUE_KERNEL] = "a loaded kernel",
      [VALUE_KERNELS] = "the kernels",
      [VALUE_OUTPUTS] = "the outputs",
      [VALUE_OPAQUE] = "a stream or the model's device",
  };
  if (value.kind == VALUE_MISSING && kind == VALUE_TENSOR)
    return fail(in, at, "unsupported use of %s", value.text);
  return value.kind == kind ||
         fail(in, at, "expected %s, found %s", names[kind], names[value.kind]);
}

bool as_scalar(Interpreter *in, Value value, const char *at, Sym *scalar) {
  *scalar = value.kind == VALUE_SCALAR ? value.scalar : sym_int(in->syms, 0);
  return as_kind(in, value, at, VALUE_SCALAR);
}

bool as_integer(Interpreter *in, Value value, const char *at, Sym *integer) {
  bool ok = as_scalar(in, value, at, integer);
  *integer = sym_unary(in->syms, SYM_TO_INT, *integer);
  return ok;
}

bool as_constant(Interpreter *in, Value value, const char *at, int64_t limit, size_t *constant) {
  Sym integer;
  bool ok = as_integer(in, value, at, &integer) &&
            ((sym_is_constant(integer) && integer->value >= 0 && integer->value <= limit) ||
             fail(in, at, "expected a constant from 0 to %lld, found %s", (long long)limit,
                  sym_text(in->arena, integer)));
  *constant = ok ? (size_t)integer->value : 0;
  return ok;
}

bool as_tensor(Interpreter *in, Value value, const char *at, const Tensor **tensor) {
  *tensor = value.tensor;
  return as_kind(in, value, at, VALUE_TENSOR) && inputs_finish(in);
}

bool as_sizes(Interpreter *in, Value value, const char *at, size_t count, Sym *sizes) {
  if (count == 0 && value.kind == VALUE_NULL)
    return true;
  if (!as_kind(in, value, at, VALUE_ARRAY))
    return false;
  if (value.count != count)
    return fail(in, at, "expected %zu values, found %zu", count, value.count);
  for (size_t i = 0; i < count; i++)
    if (!as_integer(in, value.items[i], at, &sizes[i]))
      return false;
  return true;
}
