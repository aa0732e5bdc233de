#include "compiler/backend/project/runtime_files.h"

#include "compiler/support/c_scan.h"
#include "compiler/support/table.h"
#include "compiler/support/text.h"

#include <assert.h>
#include <string.h>

EmbeddedFiles embedded_folder(Arena *arena, const char *folder) {
  EmbeddedFiles files = {0};
  for (size_t i = 0; i < embedded_file_count; i++) {
    const char *path = embedded_files[i].path;
    if (starts_with(path, folder) && !strchr(path + strlen(folder), '/'))
      PUSH(arena, &files, &embedded_files[i]);
  }
  return files;
}

// #include "runtime/ops/gemm.h"
static void need_file(Table *needed, const char *path) {
  static const char directive[] = "#include \"";
  const char *text = embedded_find(path).data;
  if (!text || table_get(needed, path))
    return;
  table_put(needed, path, text);
  for (const char *at = strstr(text, directive); at; at = strstr(at, directive)) {
    at += strlen(directive);
    need_file(needed, arena_copy(needed->arena, at, strcspn(at, "\"")));
  }
  if (ends_with(path, ".h"))
    need_file(needed, arena_format(needed->arena, "%.*sc", (int)strlen(path) - 1, path));
}

EmbeddedFiles runtime_files(Arena *arena, bool with_core, const Strings *operations) {
  Table needed = {.arena = arena};
  need_file(&needed, "runtime/program.h");
  EmbeddedFiles core = embedded_folder(arena, "runtime/");
  for (size_t i = 0; with_core && i < core.count; i++)
    need_file(&needed, core.items[i]->path);
  for (size_t i = 0; i < operations->count; i++) {
    const char *path = arena_format(arena, "runtime/ops/%s.c", operations->items[i]);
    assert(embedded_find(path).data);
    need_file(&needed, path);
  }

  EmbeddedFiles files = {0};
  for (size_t i = 0; i < embedded_file_count; i++)
    if (table_get(&needed, embedded_files[i].path))
      PUSH(arena, &files, &embedded_files[i]);
  return files;
}

// void aotp_step(aotp_run *run, const char *label);
// extern const aotp_program aotp_this_program;
static bool declares_symbol(const EmbeddedFile *file, Bytes word) {
  if (!starts_with(word.data, "aotp_"))
    return false;
  const char *line = word.data;
  while (line > file->start && line[-1] != '\n')
    line--;
  if (starts_with(line, "typedef "))
    return false;
  char next = word.data[word.size];
  return next == '(' || (starts_with(line, "extern ") && next != ' ');
}

Strings runtime_symbols(Arena *arena, const EmbeddedFiles *files) {
  Strings symbols = {0};
  Table seen = {.arena = arena};
  for (size_t i = 0; i < files->count; i++) {
    const EmbeddedFile *file = files->items[i];
    if (!ends_with(file->path, ".h"))
      continue;
    for (Bytes word = {file->start, 0}; (word = c_next_token(word)).size > 0;) {
      if (!declares_symbol(file, word) || table_find(&seen, word))
        continue;
      const char *symbol = arena_copy(arena, word.data, word.size);
      table_put(&seen, symbol, symbol);
      PUSH(arena, &symbols, symbol);
    }
  }
  return symbols;
}

bool runtime_mentions(const EmbeddedFiles *files, const char *text) {
  for (size_t i = 0; i < files->count; i++)
    if (strstr(files->items[i]->start, text))
      return true;
  return false;
}
