#include "compiler/frontend/wrapper/wrapper.h"

#include "compiler/frontend/wrapper/dialect.h"
#include "compiler/frontend/wrapper/parser.h"
#include "compiler/support/text.h"

#include <string.h>

bool wrapper_error(const Wrapper *wrapper, const char *at, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *message = arena_vformat(wrapper->arena, format, args);
  va_end(args);
  return diag_error(wrapper->diag, (Loc){wrapper->source, at}, "%s", message);
}

bool wrapper_unknown(const Wrapper *wrapper, const char *at, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *message = arena_vformat(wrapper->arena, format, args);
  va_end(args);
  if (wrapper->is_formula)
    return wrapper_error(wrapper, at, "%s", message);
  return wrapper_error(wrapper, at, "%s. %s", message,
                       dialect_versions_text(wrapper->arena, wrapper->version));
}

// The bracket that closes `open`, or NULL after an error.
static const Token *bracket_match(const Wrapper *wrapper, const Token *open) {
  const char *close = token_is(open, "(") ? ")" : "}";
  const char opening[] = {open->at[0], '\0'};
  size_t depth = 0;
  for (const Token *token = open; token->kind != TOKEN_END; token++) {
    depth += token_is(token, opening);
    if (token_is(token, close) && --depth == 0)
      return token;
  }
  wrapper_error(wrapper, open->at, "this '%s' is never closed; the wrapper is cut short", opening);
  return NULL;
}

static const char *word_text(Wrapper *wrapper, const Token *token) {
  return token->kind == TOKEN_WORD ? arena_copy(wrapper->arena, token->at, token->size) : "";
}

static void function_add(Wrapper *wrapper, Function found) {
  const Token *name = found.parameters - 1;
  found.name = word_text(wrapper, name);
  found.qualifier = name->size && token_is(name - 1, "::") ? word_text(wrapper, name - 2) : "";
  Function *function = arena_copy(wrapper->arena, &found, sizeof found);
  bool constructs =
      equal(found.name, found.qualifier) && starts_with(found.name, "AOTInductorModel");
  const char *key = constructs ? WRAPPER_CONSTRUCTOR : found.name;
  Function *earlier = table_get(&wrapper->functions, key);
  if (earlier)
    earlier->again = name->at;
  else
    table_put(&wrapper->functions, key, function);
}

// declaration = ("namespace" name? | "extern" string) "{"   (its "}" is an empty declaration)
//             | anything (";" | "{" anything "}")
// Gives its last token, or NULL after an error.
static const Token *declaration_read(Wrapper *wrapper, const Token *first) {
  Function function = {0};
  const Token *token = first;
  for (; !token_is(token, "{"); token++) {
    if (token_is(token, ";") || token_is(token, "}") || token[1].kind == TOKEN_END)
      return token;
    if (token_is(token, ":") && function.parameters && !function.initializers)
      function.initializers = token;
    if (!token_is(token, "("))
      continue;
    if (!function.initializers && !token_is(token - 1, "__attribute__"))
      function.parameters = token;
    token = bracket_match(wrapper, token);
    if (!token || token[1].kind == TOKEN_END)
      return token;
  }
  if (token_is(first, "namespace") || (token_is(first, "extern") && token == first + 2))
    return token;
  function.open = token;
  function.close = bracket_match(wrapper, token);
  if (function.close && function.parameters)
    function_add(wrapper, function);
  else if (function.close && token > first + 1 && token_is(token - 1, "="))
    table_put(&wrapper->objects, word_text(wrapper, token - 2), token);
  return function.close;
}

bool wrapper_read(Arena *arena, const Source *source, Wrapper *wrapper, Diag *diag) {
  *wrapper = (Wrapper){.arena = arena,
                       .diag = diag,
                       .source = source,
                       .functions = {.arena = arena},
                       .objects = {.arena = arena},
                       .directives.macros = {.arena = arena},
                       .names = {.arena = arena}};
  if (!lex_file(arena, source, &wrapper->tokens, &wrapper->directives, diag))
    return false;
  for (const Token *token = wrapper->tokens.items + 1; token->kind != TOKEN_END; token++) {
    token = declaration_read(wrapper, token);
    if (!token)
      return false;
  }
  return true;
}

Function *wrapper_function(Wrapper *wrapper, const char *name) {
  Function *function = table_get(&wrapper->functions, name);
  if (!function) {
    wrapper_unknown(wrapper, NULL, "%s is missing: this is not a whole wrapper", name);
    return NULL;
  }
  return function->parsed || function_parse(wrapper, function) ? function : NULL;
}

// PyTorch defines CUDA_DRIVER_CHECK in every wrapper, and the dialect has it as a function.
static bool is_macro(const Wrapper *wrapper, const Token *token) {
  return token->kind == TOKEN_WORD &&
         table_find(&wrapper->directives.macros, (Bytes){token->at, token->size}) &&
         !token_is(token, "CUDA_DRIVER_CHECK");
}

bool wrapper_check_plain(const Wrapper *wrapper, const Function *function) {
  if (function->again)
    return wrapper_error(wrapper, function->again, "%s is defined more than once; keep one",
                         function->name);
  for (const Token *token = function->parameters - 1; token <= function->close; token++) {
    if (token->after_directive && token >= function->parameters)
      return wrapper_unknown(wrapper, token->at, "unsupported preprocessor line before this, in %s",
                             function->name);
    if (token->conditional)
      return wrapper_unknown(wrapper, token->at,
                             "%s is under an #if whose condition the package does not settle",
                             function->name);
    if (is_macro(wrapper, token))
      return wrapper_unknown(wrapper, token->at, "unsupported use of the macro '%.*s'",
                             (int)(token->size < 64 ? token->size : 64), token->at);
  }
  return true;
}
