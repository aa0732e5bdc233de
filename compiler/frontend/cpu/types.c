// The types that steps use.
#include "compiler/frontend/cpu/translator.h"

#include "runtime/dtype.h"

static const struct {
  const char *name;
  aotp_dtype dtype;
} numbers[] = {
    {"bool", AOTP_BOOL},       {"uint8_t", AOTP_UINT8},     {"int8_t", AOTP_INT8},
    {"uint16_t", AOTP_UINT16}, {"int16_t", AOTP_INT16},     {"uint32_t", AOTP_UINT32},
    {"int32_t", AOTP_INT32},   {"int", AOTP_INT32},         {"uint64_t", AOTP_UINT64},
    {"size_t", AOTP_UINT64},   {"int64_t", AOTP_INT64},     {"long", AOTP_INT64},
    {"Half", AOTP_FLOAT16},    {"BFloat16", AOTP_BFLOAT16}, {"float", AOTP_FLOAT32},
    {"double", AOTP_FLOAT64},
};

// ATen keeps long sums accurate by adding them in a cascade; here they are doubles instead.
static const Record records[] = {
    {"Welford", 3, {{"mean", AOTP_FLOAT64}, {"m2", AOTP_FLOAT64}, {"weight", AOTP_FLOAT64}}},
    {"WelfordHelper", 0, {{0}}},
    {"CascadeSumHelper", 1, {{"sum", AOTP_FLOAT64}}},
    {"IndexValue", 2, {{"index", AOTP_INT64}, {"value", 0}}},
};

Type type_number(aotp_dtype dtype) {
  return (Type){TYPE_NUMBER, .dtype = dtype};
}

bool dtype_is_float(aotp_dtype dtype) {
  return dtype >= AOTP_FLOAT16;
}

// Each signed integer type follows its unsigned twin.
bool dtype_is_signed(aotp_dtype dtype) {
  return dtype_is_float(dtype) || (dtype != AOTP_BOOL && dtype % 2 == AOTP_INT8 % 2);
}

Type type_of_field(Type record, size_t index) {
  aotp_dtype own = record.record->fields[index].dtype;
  return (Type){TYPE_NUMBER, .dtype = own ? own : record.dtype, .vector = record.vector};
}

Type type_common(Type a, Type b) {
  aotp_dtype low = a.dtype < b.dtype ? a.dtype : b.dtype;
  aotp_dtype high = a.dtype < b.dtype ? b.dtype : a.dtype;
  bool unsigned_wins = (low == AOTP_UINT32 || low == AOTP_UINT64) && high == low + 1;
  return (Type){TYPE_NUMBER, .dtype = unsigned_wins ? low : high, .vector = a.vector || b.vector};
}

static bool angle_closes(Translator *t) {
  if (!token_is(t->token, ">>"))
    return accept_token(t, ">");
  t->half_of_shift = !t->half_of_shift;
  return t->half_of_shift || advance(t);
}

void template_parse(Translator *t, Frame *frame) {
  if (!accept_token(t, "<"))
    return;
  size_t count = 0;
  do {
    Type type;
    if (!type_parse(t, &type)) {
      Val number = val_number(t, unary(t));
      if (count < TEMPLATE_NUMBERS)
        frame->numbers[count++] = number;
    } else if (frame->type.kind == TYPE_VOID) {
      frame->type = type;
    }
    if (accept_token(t, "["))
      expect_token(t, "]");
  } while (!t->half_of_shift && accept_token(t, ","));
  if (!angle_closes(t))
    refuse_token(t, "'>'");
}

// "decltype" "(" expression ")", which must leave no code behind.
static Type type_of_expression(Translator *t) {
  Text code = t->code, arrays = t->arrays;
  t->code = t->arrays = (Text){.arena = t->arena};
  expect_token(t, "(");
  Type type = expression(t).type;
  expect_token(t, ")");
  t->code = code;
  t->arrays = arrays;
  return type;
}

static const Record *record_named(const Token *name) {
  for (const Record *record = records; record < records + COUNT(records); record++)
    if (token_is(name, record->name))
      return record;
  return token_is(name, "IndexValueVec") ? &records[COUNT(records) - 1] : NULL;
}

static Type type_of_template(Translator *t, const Token *name) {
  Frame given = {0};
  template_parse(t, &given);
  Type type = given.type;
  if (type.kind != TYPE_NUMBER || type.pointer) {
    refuse(t, "'%.*s' of this type", (int)name->size, name->at);
    return type_number(AOTP_INT64);
  }
  type.record = record_named(name);
  type.kind = type.record ? TYPE_RECORD : token_is(name, "unique_ptr") ? TYPE_AUTO : TYPE_NUMBER;
  type.vector |= token_in(name, "Vectorized", "VectorizedN", "VecMask", "IndexValueVec");
  if (type.vector && t->lanes == 1)
    refuse(t, "a vector outside a vectorised loop");
  if (token_is(name, "VecMask"))
    type.dtype = AOTP_BOOL;
  else if (token_is(name, "array"))
    type.array_count = given.numbers[0].sym;
  else if (token_is(name, "make_unsigned_t") && !dtype_is_float(type.dtype))
    type.dtype -= dtype_is_signed(type.dtype);
  else if (token_is(name, "make_signed_t"))
    type.dtype += !dtype_is_signed(type.dtype);
  return type;
}

static bool type_named(Translator *t, const Token *name, Type *type) {
  jump(t, name);
  advance(t);
  for (size_t i = 0; i < COUNT(numbers); i++)
    if (token_is(name, numbers[i].name)) {
      *type = type_number(numbers[i].dtype);
      return true;
    }
  if (token_is(name, "auto"))
    *type = (Type){.kind = TYPE_AUTO};
  else if (token_is(name, "T") && t->frame->in_library)
    *type = t->frame->type;
  else if (token_is(name, "decltype"))
    *type = type_of_expression(t);
  else if (record_named(name) && t->frame->in_library && !token_is(t->token, "<"))
    *type = (Type){TYPE_RECORD, .record = record_named(name)};
  else if (record_named(name) ||
           token_in(name, "Vectorized", "VectorizedN", "VecMask", "array", "unique_ptr",
                    "numeric_limits", "make_signed_t", "make_unsigned_t"))
    *type = type_of_template(t, name);
  else
    return false;
  return true;
}

// type = (qualifier | "alignas" "(" anything ")")* name template? ("*" | "&" | "__restrict__")*
bool type_parse(Translator *t, Type *type) {
  const Token *start = t->token, *token = start;
  while (token_in(token, "const", "constexpr", "static", "__at_align__", "alignas"))
    token = token_is(token, "alignas") ? after_brackets(token + 1) : token + 1;
  token = last_word(token);
  bool found = nesting_enter(t) && token->kind == TOKEN_WORD && type_named(t, token, type);
  t->nesting--;
  if (!found)
    jump(t, start);
  while (found && token_in(t->token, "*", "&", "__restrict__"))
    type->pointer |= token_is(advance(t), "*");
  return found;
}
