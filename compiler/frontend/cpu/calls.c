// Calls: of a lambda, of a function of library.inc, or of one of the primitives that it rests on.
#include "compiler/frontend/cpu/translator.h"

#include <string.h>

typedef Val Primitive(Translator *t, Type type, const Val *args);

static Val convert(Translator *t, Type type, const Val *args) {
  return val_convert(t, args[0], type);
}

static Val bit_cast(Translator *t, Type type, const Val *args) {
  Val value = val_number(t, args[0]);
  type.vector |= value.type.vector;
  return type.kind == TYPE_NUMBER ? val_from_bits(t, val_to_bits(t, value), type)
                                  : refuse(t, "a bit_cast to this type");
}

static Val make_unique(Translator *t, Type type, const Val *args) {
  Val group = {type_number(AOTP_INT64), .reg = "%group"};
  return pointer_offset(t, scratch_new(t, type, args[0].sym), val_binary(t, "*", group, args[0]));
}

// (vector, lane) gives a scalar.
static Val lane_of(Translator *t, Type type, const Val *args) {
  (void)type;
  Val value = val_number(t, args[0]), bits = val_new(t, type_number(AOTP_UINT64));
  Val lane = val_convert(t, args[1], type_number(AOTP_INT64));
  emit(t, "mov.b64 %s, %s", bits.reg, val_to_bits(t, value).reg);
  emit(t, "mov.b64 {%%r, %%s}, %s", bits.reg);
  emit(t, "cvt.u32.u64 %%source, %s", lane.reg);
  for (const char *half = "rs"; *half; half++)
    emit(t, "shfl.sync.idx.b32 %%%c, %%%c, %%source, %lld, %%members", *half, *half,
         (long long)((32 - t->lanes) << 8 | 31));
  emit(t, "mov.b64 %s, {%%r, %%s}", bits.reg);
  return val_from_bits(t, bits, type_number(value.type.dtype));
}

static Val any_lane(Translator *t, Type type, const Val *args) {
  type = type_number(AOTP_BOOL);
  Val result = val_new(t, type);
  emit(t, "setp.ne.s64 %%p, %s, 0", val_convert(t, args[0], type).reg);
  emit(t, "vote.sync.any.pred %%p, %%p, %%members");
  emit(t, "selp.s64 %s, 1, 0, %%p", result.reg);
  return result;
}

static Val inside(Translator *t, Type type, const Val *args) {
  (void)type;
  return pointer_is_inside(t, args[0]);
}

static Val synchronise(Translator *t, Type type, const Val *args) {
  (void)type;
  (void)args;
  lanes_sync(t);
  return (Val){0};
}

static Val identity(Translator *t, Type type, const Val *args) {
  (void)t;
  (void)type;
  return args[0];
}

static const struct {
  const char *name;
  size_t count;
  Primitive *run;
} primitives[] = {
    {"static_cast", 1, convert},  {"convert", 1, convert},         {"member_to", 1, convert},
    {"bit_cast", 1, bit_cast},    {"make_unique", 1, make_unique}, {"__lane_of", 2, lane_of},
    {"__any", 1, any_lane},       {"__inside", 1, inside},         {"__sync", 0, synchronise},
    {"member_data", 1, identity}, {"member_get", 1, identity},     {"member_cast", 1, identity},
    {"C10_LIKELY", 1, identity},  {"C10_UNLIKELY", 1, identity},   {"runtime_error", 1, identity},
};

// Binds a parameter, unless the argument does not fit. A typed number is copied; all else is a
// reference. The library also has `Integer` for any integer and `Array` for a thread's own array.
static bool parameter_bind(Translator *t, Val arg) {
  Type type = {.kind = TYPE_AUTO};
  bool fits;
  if (accept_token(t, "Integer"))
    fits = arg.type.kind == TYPE_NUMBER && !arg.type.pointer && !dtype_is_float(arg.type.dtype);
  else if (accept_token(t, "Array"))
    fits = arg.type.pointer && !arg.parameter;
  else
    fits =
        type_parse(t, &type) && type.pointer == arg.type.pointer && type.record == arg.type.record;
  if (fits)
    name_bind(t, advance(t), type.kind == TYPE_NUMBER ? val_copy(t, arg, type) : arg);
  return fits;
}

static bool parameters_bind(Translator *t, const Val *args, size_t count) {
  size_t taken = 0;
  for (bool listed = accept_token(t, "("); listed && list_continues(t, ")", taken); taken++)
    if (taken == count || !parameter_bind(t, args[taken]))
      return false;
  return taken == count;
}

// False if the arguments do not fit the parameters at `code`.
static bool inline_call(Translator *t, const Token *code, const Binding *scope, Frame *frame,
                        const Val *args, size_t count) {
  const Token *after = t->token;
  const Binding *outer_scope = t->scope;
  Frame *outer = t->frame;
  t->scope = scope;
  t->frame = frame;
  jump(t, code);
  bool fits = parameters_bind(t, args, count);
  if (fits) {
    frame->end = after_brackets(t->token);
    frame->end_label = label_new(t);
    statement(t);
    label_place(t, frame->end_label);
  }
  t->scope = outer_scope;
  t->frame = outer;
  jump(t, after);
  return fits;
}

Val call_lambda(Translator *t, Val lambda, const Val *args, size_t count) {
  Frame frame = {0};
  return lambda.code && inline_call(t, lambda.code, lambda.scope, &frame, args, count)
             ? frame.result
             : refuse(t, "this call");
}

// function = ("auto" | "void") word "(" parameters ")" block. The first that fits is called.
static bool library_call(Translator *t, const char *name, Frame *frame, const Val *args,
                         size_t count) {
  frame->in_library = true;
  for (const Token *token = t->library.items + 1; token->kind != TOKEN_END;
       token = after_brackets(after_brackets(token + 2)))
    if (token_is(token + 1, name) && inline_call(t, token + 2, NULL, frame, args, count))
      return true;
  return false;
}

// Sizes of loops and of memory must be known to the host as well.
static Sym formula_of(Translator *t, const char *name, const Val *args, size_t count) {
  if (count != 2 || !args[0].sym || !args[1].sym)
    return NULL;
  if (is_one_of(name, "min", "max"))
    return sym_binary(t->syms, equal(name, "min") ? SYM_MIN : SYM_MAX, args[0].sym, args[1].sym);
  return equal(name, "div_floor_integer") && args[1].sym->min > 0
             ? sym_binary(t->syms, SYM_FLOOR_DIV, args[0].sym, args[1].sym)
             : NULL;
}

static bool call_try(Translator *t, const char *name, Frame frame, const Val *args, size_t count,
                     Val *result) {
  for (size_t i = 0; i < COUNT(primitives); i++)
    if (primitives[i].count == count && equal(primitives[i].name, name)) {
      *result = primitives[i].run(t, frame.type, args);
      return true;
    }
  if (!library_call(t, name, &frame, args, count))
    return math_call(t, name, args, count, result);
  *result = frame.result;
  result->sym = formula_of(t, name, args, count);
  return true;
}

// x.f(y) and T::f(y) are member_f where the library has that, and otherwise f.
Val call_named(Translator *t, const Token *name, bool is_member, Frame frame, const Val *args,
               size_t count) {
  const char *member = arena_format(t->arena, "member_%.*s", (int)name->size, name->at);
  const char *plain = member + strlen("member_");
  if (count > 2 && is_one_of(plain, "min", "max")) {
    Val pair[] = {args[0], call_named(t, name, false, frame, args + 1, count - 1)};
    return call_named(t, name, false, frame, pair, 2);
  }
  Val result;
  if (!t->failed && ((is_member && call_try(t, member, frame, args, count, &result)) ||
                     call_try(t, plain, frame, args, count, &result)))
    return result;
  return refuse(t, "a call of '%.64s' with these %zu arguments", plain, count);
}
