// Expressions.
#include "compiler/frontend/cpu/translator.h"

#include "compiler/frontend/wrapper/parser.h"
#include "runtime/dtype.h"

#include <stdlib.h>
#include <string.h>

static Val real_new(Translator *t, double real) {
  uint64_t bits;
  memcpy(&bits, &real, sizeof bits);
  Val value = val_new(t, type_number(AOTP_FLOAT64));
  emit(t, "mov.f64 %s, 0d%016llX", value.reg, (unsigned long long)bits);
  return value;
}

static Val number(Translator *t) {
  const Token *token = advance(t);
  const char *end = token->at + token->size;
  char *suffix;
  uint64_t integer = strtoull(token->at, &suffix, 10);
  if (suffix + strspn(suffix, "lL") == end) {
    Val value = val_integer(t, (int64_t)integer);
    value.type.dtype = integer > INT64_MAX                     ? AOTP_UINT64
                       : suffix == end && integer <= INT32_MAX ? AOTP_INT32
                                                               : AOTP_INT64;
    return value;
  }
  double real = strtod(token->at, &suffix);
  if (suffix != end || (token->at[1] | 32) == 'x')
    return refuse(t, "the number '%.*s'", (int)(token->size < 64 ? token->size : 64), token->at);
  return real_new(t, real);
}

size_t arguments(Translator *t, const char *close, Val *args, size_t count) {
  for (size_t taken = 0; list_continues(t, close, taken); taken++) {
    if (count == MAX_CALL_ARGS)
      refuse(t, "a call with over %d arguments", MAX_CALL_ARGS);
    else if (*close == ')' && accept_token(t, "{"))
      count = arguments(t, "}", args, count);
    else
      args[count++] = val_load(t, expression(t));
  }
  return count;
}

// A record's arguments are its last fields, and the others are zero.
Val construct(Translator *t, Type type, const Val *args, size_t count) {
  if (type.kind != TYPE_RECORD || type.pointer)
    return count > 1 ? refuse(t, "a number made of %zu values", count)
                     : val_convert(t, count ? args[0] : val_integer(t, 0), type);
  if (count == 1 && args[0].type.record == type.record)
    return val_copy(t, args[0], type);
  size_t fields = type.record->count;
  if (ends_with(type.record->name, "Helper")) // Its argument only sizes ATen's cascade.
    count = 0;
  if (count > fields)
    return refuse(t, "a %s made of %zu values", type.record->name, count);
  Val record = val_new(t, type);
  for (size_t i = 0; i < fields; i++)
    val_assign(t, record.fields[i],
               i + count < fields ? val_integer(t, 0) : args[i + count - fields]);
  return record;
}

// call = "template"? word template? "(" arguments. `frame` may have a type already.
static Val call(Translator *t, Frame frame, const Val *object) {
  Val args[MAX_CALL_ARGS];
  bool is_member = object || frame.type.kind != TYPE_VOID;
  accept_token(t, "template");
  const Token *name = advance(t);
  template_parse(t, &frame);
  if (name->kind != TOKEN_WORD || !accept_token(t, "("))
    return refuse(t, "the name '%.*s'", (int)(name->size < 64 ? name->size : 64), name->at);
  if (object)
    args[0] = val_load(t, *object);
  size_t count = arguments(t, ")", args, object != NULL);
  if (!t->frame->in_library && !t->failed)
    t->site = name;
  return call_named(t, name, is_member, frame, args, count);
}

// typed = type ("::" call | "(" arguments | "{" arguments)
static Val typed(Translator *t, Type type) {
  Val args[MAX_CALL_ARGS];
  if (accept_token(t, "::"))
    return call(t, (Frame){.type = type}, NULL);
  const char *close = accept_token(t, "{") ? "}" : ")";
  if (*close == ')')
    expect_token(t, "(");
  size_t count = arguments(t, close, args, 0);
  return construct(t, type, args, count);
}

// trait = "sizeof" "(" type ")" | "is_signed_v" "<" type ">"
static Val trait(Translator *t) {
  Type type = {0};
  bool is_size = token_is(advance(t), "sizeof");
  expect_token(t, is_size ? "(" : "<");
  if (!type_parse(t, &type) || type.kind != TYPE_NUMBER)
    return refuse_token(t, "the type of a number");
  expect_token(t, is_size ? ")" : ">");
  return val_integer(t,
                     is_size ? (int64_t)aotp_dtype_bytes(type.dtype) : dtype_is_signed(type.dtype));
}

// The names that only the library may use.
static bool library_name(Translator *t, Val *value) {
  const Token *name = t->token;
  if (token_is(name, "__lane"))
    *value = (Val){{TYPE_NUMBER, AOTP_INT64, .vector = true}, .reg = "%lane"};
  else if (token_is(name, "__width"))
    *value = val_integer(t, t->width);
  else if (token_in(name, "N0", "N1", "N2"))
    *value = t->frame->numbers[name->at[1] - '0'];
  else
    return false;
  if (!value->reg)
    *value = val_integer(t, 0);
  return advance(t);
}

static Val named(Translator *t) {
  const Binding *binding = binding_find(t, t->token);
  Type type;
  Val value;
  if (binding) {
    advance(t);
    if (binding->value.parameter)
      binding->value.parameter->used = true;
    return binding->value;
  }
  if (t->frame->in_library && library_name(t, &value))
    return value;
  if (token_in(t->token, "true", "false"))
    return (Val){type_number(AOTP_BOOL), .reg = token_is(advance(t), "true") ? "1" : "0"};
  if (accept_token(t, "CHAR_BIT"))
    return val_integer(t, 8);
  if (type_parse(t, &type))
    return typed(t, type);
  jump(t, last_word(t->token));
  return token_in(t->token, "sizeof", "is_signed_v") ? trait(t) : call(t, (Frame){0}, NULL);
}

// lambda = "[" "&"? "]" ("(" parameters ")")? block
static Val lambda(Translator *t) {
  accept_token(t, "&");
  expect_token(t, "]");
  Val value = {.type.kind = TYPE_LAMBDA, .code = t->token, .scope = t->scope};
  if (token_is(t->token, "("))
    jump(t, after_brackets(t->token));
  if (!token_is(t->token, "{"))
    return refuse_token(t, "a lambda's body");
  jump(t, after_brackets(t->token));
  return value;
}

// primary = number | string+ | lambda | "throw" unary | "(" expression ("," expression)* ")" |
// named
static Val primary(Translator *t) {
  Val value = {0};
  if (t->token->kind == TOKEN_NUMBER)
    return number(t);
  if (accept_token(t, "["))
    return lambda(t);
  if (t->token->kind == TOKEN_STRING) {
    while (t->token->kind == TOKEN_STRING)
      advance(t);
  } else if (accept_token(t, "throw")) {
    unary(t);
    emit(t, "trap");
  } else if (accept_token(t, "(")) {
    for (size_t taken = 0; list_continues(t, ")", taken); taken++)
      value = expression(t);
    // (value + loaded).store(where) adds to elements that other iterations may add to.
    t->scattered |= token_is(t->token, ".") && token_is(t->token + 1, "store");
  } else {
    value = t->token->kind == TOKEN_WORD ? named(t) : refuse_token(t, "an expression");
  }
  return value;
}

static Val member(Translator *t, Val object) {
  const Record *record = object.type.pointer ? NULL : object.type.record;
  for (size_t i = 0; record && i < record->count; i++)
    if (accept_token(t, record->fields[i].name))
      return val_load(t, object).fields[i];
  return call(t, (Frame){0}, &object);
}

// postfix = primary ("." member | "[" expression "]" | "(" arguments | "++")*
static Val postfix(Translator *t) {
  Val value = primary(t), args[MAX_CALL_ARGS];
  for (;;) {
    if (accept_token(t, ".")) {
      value = member(t, value);
    } else if (accept_token(t, "[")) {
      value = pointer_target(t, pointer_offset(t, value, expression(t)));
      expect_token(t, "]");
    } else if (accept_token(t, "(")) {
      size_t count = arguments(t, ")", args, 0);
      value = call_lambda(t, value, args, count);
    } else if (accept_token(t, "++")) {
      val_assign(t, value, val_binary(t, "+", value, val_integer(t, 1)));
      return (Val){0};
    } else {
      return value;
    }
  }
}

// The address of a variable stands for the variable, as the library takes those by reference.
static Val address_of(Val value) {
  value.type.pointer |= value.in_memory;
  value.in_memory = false;
  return value;
}

static Val prefixed(Translator *t, char symbol, Val value) {
  if (symbol == '&')
    return address_of(value);
  if (symbol == '*')
    return pointer_target(t, value);
  value = val_number(t, value);
  if (symbol == '!' || (symbol == '~' && value.type.vector && value.type.dtype == AOTP_BOOL))
    return val_binary(t, "==", value, val_convert(t, val_integer(t, 0), value.type));
  Val minus_one = val_integer(t, -1);
  minus_one.sym = sym_int(t->syms, -1);
  minus_one.type.dtype = AOTP_INT8;
  return val_binary(t, symbol == '-' ? "*" : "^", value,
                    value.type.vector ? val_convert(t, minus_one, value.type) : minus_one);
}

// unary = ("-" | "!" | "~" | "&" | "*") unary | postfix
Val unary(Translator *t) {
  Val value = val_integer(t, 0);
  if (nesting_enter(t) && token_in(t->token, "-", "!", "~", "&", "*")) {
    char symbol = advance(t)->at[0];
    value = prefixed(t, symbol, unary(t));
  } else if (!t->failed) {
    value = postfix(t);
  }
  t->nesting--;
  return value;
}

// binary = unary (operator binary)*. Both sides of && and || are evaluated: steps load and call
// only in statements of their own, or under "?".
static Val binary(Translator *t, int loosest) {
  Val left = unary(t);
  for (int level; (level = binary_precedence(t->token)) >= loosest;) {
    const Token *token = advance(t);
    left = val_binary(t, arena_copy(t->arena, token->at, token->size), left, binary(t, level + 1));
  }
  return left;
}

// The type is known only after both sides, so the first is converted in a block after the second.
static Val conditional(Translator *t, Val condition) {
  size_t second = label_new(t), first_done = label_new(t), end = label_new(t);
  jump_unless(t, condition, second);
  Val then = val_number(t, expression(t));
  emit(t, "bra $L%zu", first_done);
  expect_token(t, ":");
  label_place(t, second);
  Val otherwise = val_number(t, expression(t));
  Type type = type_common(then.type, otherwise.type);
  type.vector |= condition.type.vector;
  Val result = val_copy(t, otherwise, type);
  emit(t, "bra $L%zu", end);
  label_place(t, first_done);
  val_assign(t, result, then);
  label_place(t, end);
  return result;
}

// expression = binary ("?" expression ":" expression | ("=" | "+=") expression)?
Val expression(Translator *t) {
  Val value = binary(t, 1);
  if (nesting_enter(t) && accept_token(t, "?")) {
    value = conditional(t, value);
  } else if (accept_token(t, "=")) {
    val_assign(t, value, expression(t));
  } else if (accept_token(t, "+=")) {
    t->scattered |= value.in_memory && value.parameter;
    val_assign(t, value, val_binary(t, "+", value, expression(t)));
  }
  t->nesting--;
  return value;
}
