// Statements, as one group of threads runs them. OpenMP's pragmas are comments to the lexer, so a
// parallel region runs as its first thread would if it had all the work.
#include "compiler/frontend/cpu/translator.h"

#include <stdlib.h>

// += static_cast<int64_t>(16L)
int64_t vector_step(const Token *token) {
  static const char *const form[] = {"+=", "static_cast", "<", "int64_t", ">", "("};
  for (size_t i = 0; i < COUNT(form); i++)
    if (!token_is(token++, form[i]))
      return 0;
  int64_t step = token->kind == TOKEN_NUMBER ? strtoll(token->at, NULL, 10) : 0;
  return step > 1 ? step : 0;
}

// initial = "[" expression "]" | "=" expression | "(" arguments | nothing
static Val initial_value(Translator *t, Type type) {
  Val args[MAX_CALL_ARGS];
  if (accept_token(t, "[")) {
    Val array = array_new(t, type, expression(t).sym);
    expect_token(t, "]");
    return array;
  }
  if (type.array_count)
    return array_new(t, type, type.array_count);
  if (accept_token(t, "="))
    return expression(t);
  size_t count = accept_token(t, "(") ? arguments(t, ")", args, 0) : 0;
  return construct(t, type, args, count);
}

// declaration = type word initial. Inductor names every value that it computes with `auto`.
static void declaration(Translator *t, Type type) {
  const Token *name = advance(t);
  bool is_array = type.array_count || token_is(t->token, "[");
  Val value = initial_value(t, type), variable = is_array ? value : val_copy(t, value, type);
  variable.computed |= type.kind == TYPE_AUTO && !variable.type.pointer && !t->frame->in_library;
  if (token_is(name, "max_threads"))
    variable.sym = sym_int(t->syms, 1);
  name_bind(t, name, variable);
}

// simple = (declaration | expression)? ";"
static void simple(Translator *t) {
  const Token *start = t->token;
  Type type;
  if (type_parse(t, &type) && t->token->kind == TOKEN_WORD) {
    declaration(t, type);
  } else if (!token_is(start, ";")) {
    jump(t, start);
    expression(t);
  }
  expect_token(t, ";");
}

// Only the library asks for this: the side that is not taken must not mark its nest as scattered.
static void constant_if(Translator *t) {
  expect_token(t, "(");
  Val condition = expression(t);
  expect_token(t, ")");
  const Token *otherwise = after_statement(t->token) + 1;
  jump(t, equal(condition.reg, "0") ? otherwise : t->token);
  statement(t);
  jump(t, after_statement(otherwise));
}

// if = "constexpr"? "(" expression ")" statement ("else" statement)?
static void if_statement(Translator *t) {
  if (t->frame->in_library && accept_token(t, "constexpr")) {
    constant_if(t);
    return;
  }
  size_t otherwise = label_new(t), end = label_new(t);
  expect_token(t, "(");
  jump_unless(t, expression(t), otherwise);
  expect_token(t, ")");
  statement(t);
  emit(t, "bra $L%zu", end);
  label_place(t, otherwise);
  if (accept_token(t, "else"))
    statement(t);
  label_place(t, end);
}

// for = "(" simple expression ";" expression ")" statement
static void for_statement(Translator *t) {
  size_t test = label_new(t), end = label_new(t);
  const Token *body = after_brackets(t->token);
  expect_token(t, "(");
  simple(t);
  label_place(t, test);
  jump_unless(t, expression(t), end);
  expect_token(t, ";");
  const Token *next = t->token;
  if (next->kind == TOKEN_WORD && vector_step(next + 1))
    t->width = vector_step(next + 1);
  jump(t, body);
  statement(t);
  const Token *after = t->token;
  jump(t, next);
  expression(t);
  expect_token(t, ")");
  jump(t, after);
  emit(t, "bra $L%zu", test);
  label_place(t, end);
}

// return = expression? ";". The first one gives the result its type.
static void return_statement(Translator *t) {
  Frame *frame = t->frame;
  if (!frame->end)
    refuse(t, "'return' outside a lambda");
  if (!token_is(t->token, ";")) {
    Val value = expression(t);
    if (frame->result.type.kind == TYPE_VOID)
      frame->result = val_copy(t, value, (Type){.kind = TYPE_AUTO});
    else
      val_assign(t, frame->result, value);
  }
  expect_token(t, ";");
  if (t->token + 1 != frame->end)
    emit(t, "bra $L%zu", frame->end_label);
}

// statement = "{" statement* "}" | "if" if | "for" for | "return" return | simple
void statement(Translator *t) {
  const Binding *scope = t->scope;
  bool is_simple = !token_in(t->token, "{", "if", "for", "return");
  if (!nesting_enter(t) || is_simple)
    simple(t);
  else if (accept_token(t, "if"))
    if_statement(t);
  else if (accept_token(t, "for"))
    for_statement(t);
  else if (accept_token(t, "return"))
    return_statement(t);
  else
    for (advance(t); !t->failed && !accept_token(t, "}");)
      statement(t);
  t->scope = is_simple ? t->scope : scope;
  t->nesting--;
}
