// Reading tokens, errors, and the names in scope.
#include "compiler/frontend/cpu/translator.h"

#include "compiler/frontend/wrapper/parser.h"

#include <string.h>

static const Token ends[] = {{.at = "", .kind = TOKEN_END}, {.at = "", .kind = TOKEN_END}};

Val refuse(Translator *t, const char *format, ...) {
  va_list args;
  va_start(args, format);
  if (!t->failed)
    wrapper_unknown(t->file, t->site->at, "unsupported in a step on the CPU: %s",
                    arena_vformat(t->arena, format, args));
  va_end(args);
  t->failed = true;
  t->token = ends;
  return val_integer(t, 0);
}

Val refuse_token(Translator *t, const char *wanted) {
  const Token *token = advance(t);
  return refuse(t, "expected %s, found '%.*s'", wanted, (int)(token->size < 64 ? token->size : 64),
                token->at);
}

void jump(Translator *t, const Token *token) {
  if (!t->failed)
    t->token = token;
}

// Each lambda is read again at each call, so a short text could ask for any amount of work.
const Token *advance(Translator *t) {
  const Token *token = t->token;
  if (token->kind == TOKEN_END)
    return token;
  t->token++;
  if (!t->frame->in_library)
    t->site = token;
  if (t->fuel-- == 0)
    refuse(t, "it is too long with its calls written out");
  return token;
}

bool accept_token(Translator *t, const char *text) {
  return token_is(t->token, text) && advance(t);
}

void expect_token(Translator *t, const char *text) {
  if (!accept_token(t, text))
    refuse_token(t, arena_format(t->arena, "'%s'", text));
}

bool list_continues(Translator *t, const char *close, size_t taken) {
  if (accept_token(t, close))
    return false;
  if (taken)
    expect_token(t, ",");
  return !t->failed;
}

const Token *after_brackets(const Token *open) {
  const Token *token = open;
  for (int depth = 0; token->kind != TOKEN_END; token++) {
    if (token->kind == TOKEN_MARK)
      depth += (strchr("({[", token->at[0]) != NULL) - (strchr(")}]", token->at[0]) != NULL);
    if (depth <= 0)
      return token + 1;
  }
  return token;
}

const Token *after_statement(const Token *first) {
  const Token *token = first;
  while (token_is(token, "for"))
    token = after_brackets(token + 1);
  if (token_is(token, "{"))
    return after_brackets(token);
  while (token->kind != TOKEN_END && !token_in(token, ";", "}"))
    token = after_brackets(token);
  return token + token_is(token, ";");
}

const Token *last_word(const Token *token) {
  while (token_in(token, "std", "at", "vec", "c10") && token_is(token + 1, "::"))
    token += 2;
  return token;
}

bool nesting_enter(Translator *t) {
  if (++t->nesting > MAX_NESTING)
    refuse(t, "the code nests past the limit of %d levels", MAX_NESTING);
  return !t->failed;
}

void name_bind(Translator *t, const Token *name, Val value) {
  t->scope = arena_copy(t->arena, &(Binding){name, value, t->scope}, sizeof(Binding));
}

const Binding *binding_find(const Translator *t, const Token *name) {
  const Binding *found = t->scope;
  while (found &&
         (found->name->size != name->size || memcmp(found->name->at, name->at, name->size) != 0))
    found = found->outer;
  return found;
}
