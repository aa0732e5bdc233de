#include "compiler/backend/project/template.h"

#include "compiler/support/embedded.h"
#include "compiler/support/text.h"

#include <assert.h>
#include <string.h>

// The size of the name in the hole that starts at `at`; 0 if none does.
static size_t hole_name_size(const char *at) {
  size_t size = *at == '@' ? strspn(at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") : 0;
  return size && at[size + 1] == '@' ? size : 0;
}

static const char *hole_value(const Hole *holes, const char *name) {
  while (holes->name && !equal(holes->name, name))
    holes++;
  return holes->value;
}

const char *template_fill_text(Arena *arena, const Source *source, const Hole *holes, Diag *diag) {
  Text text = {.arena = arena};
  for (const char *at = source->text.data; *at; at++) {
    size_t size = hole_name_size(at);
    if (!size) {
      text_add_bytes(&text, at, 1);
      continue;
    }
    const char *name = arena_copy(arena, at + 1, size);
    const char *value = hole_value(holes, name);
    if (!value) {
      diag_error(diag, (Loc){source, at}, "nothing fills @%s@; this is a bug in the tool", name);
      return "";
    }
    text_add(&text, value);
    at += size + 1;
    if (at[1] == '\n' && ends_with(value, "\n"))
      at++;
  }
  return text_string(&text);
}

const char *template_fill(Arena *arena, const char *path, const Hole *holes, Diag *diag) {
  Source source = {.name = arena_format(arena, "templates/%s", path)};
  source.text = embedded_find(source.name);
  assert(source.text.data);
  return template_fill_text(arena, &source, holes, diag);
}

static const char *backslash_before(Arena *arena, const char *string, const char *special) {
  Text text = {.arena = arena};
  for (const char *at = string; *at; at++) {
    if (strchr(special, *at))
      text_add(&text, "\\");
    text_add_bytes(&text, at, 1);
  }
  return text_string(&text);
}

const char *cmake_string(Arena *arena, const char *string) {
  return arena_format(arena, "\"%s\"", backslash_before(arena, string, "\\\"$;"));
}

const char *markdown_code(Arena *arena, const char *string) {
  char *code = arena_format(arena, "%s", *string ? c_comment(arena, string) : " ");
  for (char *tick = strchr(code, '`'); tick; tick = strchr(tick, '`'))
    *tick = '\'';
  return arena_format(arena, "`%s`", backslash_before(arena, code, "|"));
}
