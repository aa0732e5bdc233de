#include "compiler/frontend/wrapper/directives.h"

#include "compiler/support/text.h"

#include <ctype.h>
#include <string.h>

static const char *word_take(Arena *arena, const char **at) {
  const char *start = *at;
  while (isalnum((unsigned char)**at) || **at == '_')
    ++*at;
  const char *word = arena_copy(arena, start, (size_t)(*at - start));
  *at += strspn(*at, " ");
  return word;
}

static CodeState worse(CodeState a, CodeState b) {
  return a > b ? a : b;
}

static void branch_enter(Conditional *conditional, const char *keyword, const char *test) {
  bool is_literal = is_one_of(keyword, "if", "elif") && is_one_of(test, "0", "1", "false", "true");
  CodeState own = is_literal || equal(keyword, "else") ? CODE_LIVE : CODE_UNKNOWN;
  if (is_literal && is_one_of(test, "0", "false"))
    own = CODE_DEAD;
  conditional->branch = worse(conditional->rest, own);
  conditional->rest = worse(conditional->rest, (CodeState)(CODE_DEAD - own));
}

static const char *conditional_apply(Directives *d, const char *keyword, const char *test) {
  if (starts_with(keyword, "if"))
    PUSH(d->macros.arena, &d->open, (Conditional){.outer = d->state});
  if (d->open.count == 0)
    return "this line has no #if before it";
  Conditional *conditional = &d->open.items[d->open.count - 1];
  d->state = conditional->outer;
  if (equal(keyword, "endif")) {
    d->open.count--;
    return NULL;
  }
  branch_enter(conditional, keyword, test);
  d->state = worse(d->state, conditional->branch);
  return NULL;
}

static void macro_note(Directives *d, const char *rest, bool defines) {
  Arena *arena = d->macros.arena;
  const char *name = word_take(arena, &rest);
  Macro macro = {rest, defines && d->state == CODE_LIVE && !table_get(&d->macros, name)};
  table_put(&d->macros, name, arena_copy(arena, &macro, sizeof macro));
}

const char *directive_apply(Directives *d, const char *line) {
  Arena *arena = d->macros.arena;
  const char *keyword = word_take(arena, &line);
  if (is_one_of(keyword, "if", "ifdef", "ifndef", "elif", "else", "endif"))
    return conditional_apply(d, keyword, line);
  if (starts_with(keyword, "elif"))
    return "compilers differ on this directive; write it with #elif";
  if (d->state == CODE_DEAD)
    return NULL;
  if (is_one_of(keyword, "define", "undef"))
    macro_note(d, line, equal(keyword, "define"));
  else if (equal(keyword, "include") && *line == '"')
    PUSH(arena, &d->includes, arena_copy(arena, line + 1, strcspn(line + 1, "\"")));
  else if (equal(keyword, "include") && *line != '<')
    return "unsupported #include of a macro; write the file's name";
  else if (equal(keyword, "error") && d->state == CODE_LIVE)
    return "this #error stops a compiler here";
  return NULL;
}
