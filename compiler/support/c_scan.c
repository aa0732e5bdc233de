#include "compiler/support/c_scan.h"

#include "compiler/support/path.h"
#include "compiler/support/text.h"

#include <ctype.h>
#include <string.h>

CFacts c_facts_new(Arena *arena, const char *watched) {
  const Table empty = {.arena = arena};
  return (CFacts){empty, empty, empty, empty, empty, .watched = watched};
}

static bool is_word_byte(char c) {
  return isalnum((unsigned char)c) || c == '_';
}

// To an unescaped `closer`, or the end of the line.
static const char *skip_until(const char *at, char closer) {
  while (*at && *at != closer && *at != '\n')
    at += at[0] == '\\' && at[1] ? 2 : 1;
  return at;
}

static const char *skip_space(const char *at) {
  for (;;) {
    at += strspn(at, " \t\n\v\f\\");
    if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
      return at;
    if (at[1] == '/') {
      at = skip_until(at, '\n');
      continue;
    }
    for (at += 2; *at && (at[0] != '*' || at[1] != '/');)
      at++;
    at += *at ? 2 : 0;
  }
}

// token: word | string | character | "->" | any other byte. It is empty at the end.
Bytes c_next_token(Bytes previous) {
  const char *start = skip_space(previous.data + previous.size), *end = start;
  while (is_word_byte(*end))
    end++;
  if (*start == '"' || *start == '\'')
    end = skip_until(start + 1, *start);
  if (*end && !is_word_byte(*start))
    end += start[0] == '-' && start[1] == '>' ? 2 : 1;
  return (Bytes){start, (size_t)(end - start)};
}

bool c_token_is(Bytes token, const char *text) {
  return token.size == strlen(text) && memcmp(token.data, text, token.size) == 0;
}

// header: '<' path '>' | '"' path '"'. Gives its base name, or NULL for anything else.
static const char *note_header(Table *names, Bytes header) {
  if (*header.data != '<' && *header.data != '"')
    return NULL;
  const char *base =
      path_base(arena_copy(names->arena, header.data + 1, strcspn(header.data + 1, "<>\"\n")));
  table_put(names, path_normalise(names->arena, base), base);
  return base;
}

static void note_directive(CFacts *facts, Bytes keyword) {
  const Bytes first = c_next_token(keyword);
  if (c_token_is(keyword, "define") && first.size)
    note_header(&facts->in_macros, c_next_token(first));
  if (c_token_is(keyword, "embed"))
    note_header(&facts->embedded, first);
  if (!c_token_is(keyword, "include"))
    return;
  const char *base = note_header(&facts->includes, first);
  if (*first.data == '<')
    note_header(&facts->bracketed, first);
  facts->includes_macro |= !base;
  facts->calls_driver |= base && equal(base, "cuda.h");
}

// definition: name '(' parameters ')' '{', where the parameters hold no parentheses.
static bool is_definition(Bytes name) {
  Bytes token = c_next_token(name);
  if (!c_token_is(token, "("))
    return false;
  do
    token = c_next_token(token);
  while (token.size > 0 && !c_token_is(token, "(") && !c_token_is(token, ")"));
  return c_token_is(token, ")") && c_token_is(c_next_token(token), "{");
}

// Sources may declare the driver's functions themselves. A member is their own table of pointers.
static bool is_driver_call(Bytes before, Bytes name) {
  return (c_token_is(name, "cuInit") || starts_with(name.data, "cuModuleLoad") ||
          starts_with(name.data, "cuLaunchKernel")) &&
         c_token_is(c_next_token(name), "(") && !c_token_is(before, ".") &&
         !c_token_is(before, "->");
}

static bool is_noted(const CFacts *facts, Bytes name) {
  size_t suffix = strlen("_start");
  return (name.size > suffix && starts_with(name.data, "__") &&
          starts_with(name.data + name.size - suffix, "_start")) ||
         (facts->watched && c_token_is(name, facts->watched));
}

void c_scan(CFacts *facts, const Source *source) {
  Bytes before = {source->text.data, 0};
  for (Bytes token; (token = c_next_token(before)).size > 0; before = token) {
    if (!is_word_byte(*token.data))
      continue;
    if (c_token_is(before, "#"))
      note_directive(facts, token);
    facts->has_main |= c_token_is(token, "main") && is_definition(token);
    facts->calls_driver |= is_driver_call(before, token);
    if (is_noted(facts, token) && !table_find(&facts->names, token))
      *table_slot(&facts->names, token) =
          arena_copy(facts->names.arena, &(Loc){source, token.data}, sizeof(Loc));
  }
}
