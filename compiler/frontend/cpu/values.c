// Registers, conversions and arithmetic. %p, %h, %r and %s hold a value for a few instructions.
#include "compiler/frontend/cpu/translator.h"

#include "runtime/dtype.h"

void emit(Translator *t, const char *format, ...) {
  va_list args;
  va_start(args, format);
  text_format(&t->code, "  %s;\n", arena_vformat(t->arena, format, args));
  va_end(args);
}

size_t label_new(Translator *t) {
  return t->name_count++;
}

void label_place(Translator *t, size_t label) {
  text_format(&t->code, "$L%zu:\n", label);
}

void jump_unless(Translator *t, Val condition, size_t label) {
  emit(t, "setp.eq.s64 %%p, %s, 0", val_convert(t, condition, type_number(AOTP_BOOL)).reg);
  emit(t, "@%%p bra $L%zu", label);
}

static bool is_single(aotp_dtype dtype) {
  return dtype_is_float(dtype) && dtype != AOTP_FLOAT64;
}

// The type of the instructions that work on its register.
static const char *suffix(aotp_dtype dtype) {
  return is_single(dtype)        ? "f32"
         : dtype == AOTP_FLOAT64 ? "f64"
         : dtype == AOTP_UINT64  ? "u64"
                                 : "s64";
}

Val val_new(Translator *t, Type type) {
  Val value = {.type = type};
  if (type.kind != TYPE_RECORD || type.pointer) {
    bool narrow = is_single(type.dtype) && !type.pointer;
    value.reg = arena_format(t->arena, "%%%c%zu", narrow ? 'f' : 'x', t->name_count++);
    return value;
  }
  value.fields = NEW_ARRAY(t->arena, Val, type.record->count);
  for (size_t i = 0; i < type.record->count; i++) {
    value.fields[i] = val_new(t, type_of_field(type, i));
    value.fields[i].is_variable = true;
  }
  return value;
}

Val val_integer(Translator *t, int64_t value) {
  return (Val){.type = type_number(AOTP_INT64),
               .reg =
                   arena_format(t->arena, value < 0 ? "0x%llx" : "%llu", (unsigned long long)value),
               .sym = value >= 0 && value <= INT32_MAX ? sym_int(t->syms, value) : NULL};
}

Val val_number(Translator *t, Val value) {
  return value.type.kind == TYPE_NUMBER && !value.type.pointer ? val_load(t, value)
                                                               : refuse(t, "expected a number");
}

Val val_to_bits(Translator *t, Val value) {
  aotp_dtype dtype = value.type.dtype;
  if (!is_single(dtype))
    return value;
  Val bits = val_new(t, type_number(AOTP_UINT64));
  if (dtype == AOTP_FLOAT32) {
    emit(t, "cvt.u64.u32 %s, %s", bits.reg, value.reg);
  } else {
    emit(t, "cvt.rn.%s.f32 %%h, %s", dtype == AOTP_FLOAT16 ? "f16" : "bf16", value.reg);
    emit(t, "cvt.u64.u16 %s, %%h", bits.reg);
  }
  return bits;
}

Val val_from_bits(Translator *t, Val bits, Type type) {
  Val value = val_new(t, type);
  size_t size = 8 * aotp_dtype_bytes(type.dtype);
  if (size == 64) {
    emit(t, "mov.b64 %s, %s", value.reg, bits.reg);
  } else if (!dtype_is_float(type.dtype)) {
    char sign = dtype_is_signed(type.dtype) ? 's' : 'u';
    emit(t, "cvt.%c64.%c%zu %s, %s", sign, sign, size, value.reg, bits.reg);
  } else if (type.dtype == AOTP_FLOAT16) {
    emit(t, "cvt.u16.u64 %%h, %s", bits.reg);
    emit(t, "cvt.f32.f16 %s, %%h", value.reg);
  } else {
    emit(t, "cvt.u32.u64 %s, %s", value.reg, bits.reg);
    if (type.dtype == AOTP_BFLOAT16)
      emit(t, "shl.b32 %s, %s, 16", value.reg, value.reg);
  }
  return value;
}

// Rounds or wraps a register to what its type can hold.
static Val narrowed(Translator *t, Val value) {
  return value.type.dtype == AOTP_FLOAT32 || aotp_dtype_bytes(value.type.dtype) == 8
             ? value
             : val_from_bits(t, val_to_bits(t, value), value.type);
}

static Val compared(Translator *t, const char *test, Val a, const char *b) {
  Val result = val_new(t, (Type){TYPE_NUMBER, AOTP_BOOL, .vector = a.type.vector});
  bool unordered = equal(test, "ne") && dtype_is_float(a.type.dtype);
  emit(t, "setp.%s%s.%s %%p, %s, %s", test, unordered ? "u" : "", suffix(a.type.dtype), a.reg, b);
  emit(t, "selp.s64 %s, 1, 0, %%p", result.reg);
  return result;
}

static Val converted(Translator *t, Val value, aotp_dtype to) {
  aotp_dtype from = value.type.dtype;
  if (to == AOTP_BOOL)
    return compared(t, "ne", value, dtype_is_float(from) ? "0.0" : "0");
  Val result = value;
  result.type.dtype = to;
  bool fits = value.sym && sym_is_constant(value.sym) && value.sym->value >= 0 &&
              value.sym->value <= INT8_MAX;
  if (!dtype_is_float(from) && !dtype_is_float(to) && (fits || from == AOTP_BOOL))
    return result;
  if ((dtype_is_float(from) || dtype_is_float(to)) && !(is_single(from) && is_single(to))) {
    const char *rounding = !dtype_is_float(to) ? ".rzi" : is_single(from) ? "" : ".rn";
    result = val_new(t, result.type);
    emit(t, "cvt%s.%s.%s %s, %s", rounding, suffix(to), suffix(from), result.reg, value.reg);
  }
  return narrowed(t, result);
}

Val val_convert(Translator *t, Val value, Type type) {
  value = val_number(t, value);
  if (type.kind != TYPE_NUMBER || type.pointer)
    return refuse(t, "a conversion of a number to something else");
  Val result = value.type.dtype == type.dtype ? value : converted(t, value, type.dtype);
  return (Val){.type = {TYPE_NUMBER, type.dtype, .vector = type.vector || value.type.vector},
               .reg = result.reg,
               .sym = type.dtype == AOTP_INT64 || type.dtype == AOTP_INT32 ? value.sym : NULL,
               .computed = value.computed};
}

// With .rn, ptxas never fuses a product and a sum; nor does the compiler that Inductor runs.
static const struct Operator {
  const char *symbol, *integer, *real;
  Sym (*formula)(Syms *, Sym, Sym);
} operators[] = {
    {"+", "add", "add.rn", sym_add},
    {"-", "sub", "sub.rn", sym_sub},
    {"*", "mul.lo", "mul.rn", sym_mul},
    {"/", "div", "div.rn", NULL},
    {"%", "rem", NULL, NULL},
    {"&", "and", NULL, NULL},
    {"|", "or", NULL, NULL},
    {"^", "xor", NULL, NULL},
    {"&&", "and", NULL, NULL},
    {"||", "or", NULL, NULL},
    {"<<", "shl", NULL, NULL},
    {">>", "shr", NULL, NULL},
    {"==", "eq", "eq", NULL},
    {"!=", "ne", "ne", NULL},
    {"<", "lt", "lt", NULL},
    {"<=", "le", "le", NULL},
    {">", "gt", "gt", NULL},
    {">=", "ge", "ge", NULL},
};

static Val arithmetic(Translator *t, const char *name, Val a, Val b) {
  if (is_one_of(name, "eq", "ne", "lt", "le", "gt", "ge"))
    return compared(t, name, a, b.reg);
  Val result = val_new(t, a.type);
  bool bitwise = is_one_of(name, "and", "or", "xor");
  if (is_one_of(name, "shl", "shr")) { // As in ATen, a count out of range shifts every bit out.
    emit(t, "min.u64 %s, %s, 64", result.reg, b.reg);
    emit(t, "cvt.u32.u64 %%r, %s", result.reg);
    b.reg = "%r";
  }
  emit(t, "%s.%s %s, %s, %s", name, bitwise || equal(name, "shl") ? "b64" : suffix(a.type.dtype),
       result.reg, a.reg, b.reg);
  if (a.type.dtype == AOTP_BOOL && !bitwise)
    return compared(t, "ne", result, "0");
  return bitwise ? result : narrowed(t, result);
}

Val val_binary(Translator *t, const char *symbol, Val a, Val b) {
  if (a.type.pointer && equal(symbol, "+"))
    return pointer_offset(t, a, b);
  const struct Operator *row = operators;
  while (!equal(row->symbol, symbol))
    row++;
  a = val_number(t, a);
  b = val_number(t, b);
  Type type = type_common(a.type, b.type);
  if (is_one_of(symbol, "&&", "||"))
    type.dtype = AOTP_BOOL;
  else if (!type.vector && type.dtype < AOTP_UINT32)
    type.dtype = AOTP_INT32;
  const char *name = dtype_is_float(type.dtype) ? row->real : row->integer;
  if (!name)
    return refuse(t, "'%s' on floats", symbol);
  a = val_convert(t, a, type);
  b = val_convert(t, b, type);
  Val result = arithmetic(t, name, a, b);
  result.sym = row->formula && a.sym && b.sym ? row->formula(t->syms, a.sym, b.sym) : NULL;
  result.computed = a.computed || b.computed;
  return result;
}
