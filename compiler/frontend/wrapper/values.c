// The interpreter's values: making them, insisting on their kinds, and C++'s conversions.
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

const ScalarType *scalar_type(const char *name) {
  static const ScalarType types[] = {
      {"int64_t", "int64_t", 8, false, INT64_MIN, INT64_MAX},
      {"int32_t", "int32_t", 4, false, INT32_MIN, INT32_MAX},
      {"uint32_t", "uint32_t", 4, false, 0, UINT32_MAX},
      {"long", "int64_t", 8, false, INT64_MIN, INT64_MAX},
      {"int", "int32_t", 4, false, INT32_MIN, INT32_MAX},
      {"uint64_t", "uint64_t", 8, false, 0, INT64_MAX},
      {"size_t", "uint64_t", 8, false, 0, INT64_MAX},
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

static bool integer_fit(Interpreter *in, const ScalarType *type, const char *at, Sym value) {
  Syms *syms = in->syms;
  Sym fits = sym_int(syms, 1);
  if (value->min < type->min)
    fits = sym_binary(syms, SYM_LESS_EQUAL, sym_int(syms, type->min), value);
  if (value->max > type->max)
    fits = sym_binary(syms, SYM_AND, fits,
                      sym_binary(syms, SYM_LESS_EQUAL, value, sym_int(syms, type->max)));
  in->b.loc.at = in->launcher ? in->launch_at : at;
  return sym_is(fits, 1) || build_require(&in->b, fits, "%s overflows the %s that a kernel uses",
                                          sym_text(in->arena, value), type->name);
}

bool value_convert(Interpreter *in, const char *type_name, const char *at, Value *value) {
  const ScalarType *type = type_name ? scalar_type(type_name) : NULL;
  *value = struct_copy(in, *value);
  if (!type || value->kind != VALUE_SCALAR)
    return true;
  Syms *syms = in->syms;
  Sym scalar = value->scalar;
  if (type->is_float)
    scalar = sym_unary(syms, type->bytes == 4 ? SYM_TO_SINGLE : SYM_TO_FLOAT, scalar);
  else if (type->max == 1)
    scalar = sym_unary(syms, SYM_NOT, sym_unary(syms, SYM_NOT, scalar));
  else
    scalar = sym_unary(syms, SYM_TO_INT, scalar);
  value->scalar = scalar;
  return type->is_float || integer_fit(in, type, at, scalar);
}
