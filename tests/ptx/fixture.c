#include "tests/ptx/fixture.h"

#include <stdlib.h>

int arena_setup(void **state) {
  *state = calloc(1, sizeof(Arena));
  return !*state;
}

int arena_teardown(void **state) {
  arena_release(*state);
  free(*state);
  return 0;
}

const PtxModule *parse(Arena *arena, const char *text) {
  PtxModule *module = NEW(arena, PtxModule);
  Diag diag = {0};
  if (!ptx_parse(arena, &(Source){"test.ptx", {text, strlen(text)}}, module, &diag))
    fail_msg("%zu:%zu: %s\n%s", diag.line, diag.column, diag.message, diag.excerpt);
  return module;
}

const PtxModule *parse_code(Arena *arena, const char *code) {
  return parse(arena,
               arena_format(arena, HEADER ".visible .entry k() {" REGISTERS "%s\n}\n", code));
}

Bytes read_file(Arena *arena, const char *path) {
  FILE *file = fopen(path, "rb");
  assert_non_null(file);
  Text text = {.arena = arena};
  char chunk[4096];
  for (size_t size; (size = fread(chunk, 1, sizeof chunk, file));)
    text_add_bytes(&text, chunk, size);
  fclose(file);
  return text_bytes(&text);
}

void assert_contains(const char *text, const char *part) {
  if (!strstr(text, part))
    fail_msg("no '%s' in:\n%s", part, text);
}

void assert_lacks(const char *text, const char *part) {
  if (strstr(text, part))
    fail_msg("'%s' in:\n%s", part, text);
}
