#include "compiler/backend/fatbin/files.h"

#include "compiler/backend/fatbin/compatibility.h"
#include "compiler/ptx/port.h"
#include "compiler/support/text.h"

#include <string.h>

#define OLDEST 50
#define UNKNOWN 999 // Stands for every GPU newer than this tool.

typedef struct {
  Arena *arena;
  const Model *model;
  KernelFiles files;
  Text list;                  // kernels.cmake
  bool possible[UNKNOWN + 1]; // By architecture.
} Writer;

// A quoted argument of CMake in which nothing is expanded or splits a list.
static void write_quoted(Text *text, const char *string) {
  text_add(text, "\"");
  for (const char *at = string; *at; at++) {
    bool plain = *at >= ' ' && *at <= '~' && !strchr("[]@\\", *at);
    if (*at == '"' || *at == '$')
      text_add(text, "\\");
    text_add_bytes(text, plain ? at : "?", 1);
  }
  text_add(text, "\"");
}

static void write_refusal(Writer *w, Text *numbers, const char *why) {
  if (!numbers->size)
    return;
  text_format(&w->list, "aotp_impossible(\"%s\"\n  ", text_string(numbers) + 1);
  write_quoted(&w->list, why);
  text_add(&w->list, ")\n");
  numbers->size = 0;
}

// Newer GPUs that the modules name are judged on their own, like those that the tool knows.
static void find_named(const Model *model, bool *named) {
  for (size_t i = 0; i < model->modules.count; i++) {
    const Module *module = &model->modules.items[i];
    int number = module->ptx ? module->ptx->architecture : module->cubin_architecture;
    if (number > 0 && number < UNKNOWN)
      named[number] = true;
  }
}

static void write_refusals(Writer *w) {
  bool named[UNKNOWN + 1] = {[UNKNOWN] = true};
  find_named(w->model, named);
  Text judged = {.arena = w->arena}, numbers = {.arena = w->arena};
  const char *why = "";
  for (int number = OLDEST; number <= UNKNOWN; number++) {
    if (!named[number] && !gpu_find(number))
      continue;
    Compatibility compat =
        model_compatibility(w->arena, w->model, (Architecture){number, .code = true});
    const char *name = number == UNKNOWN ? "other" : arena_format(w->arena, "%d", number);
    text_format(&judged, " %s", name);
    w->possible[number] = compat.level != COMPAT_IMPOSSIBLE;
    if (w->possible[number])
      continue;
    if (!equal(compat.why, why))
      write_refusal(w, &numbers, why);
    why = compat.why;
    text_format(&numbers, " %s", name);
  }
  write_refusal(w, &numbers, why);
  text_format(&w->list, "set(judged_architectures%s)\n\n", text_string(&judged));
}

static void file_add(Writer *w, const char *path, Bytes text) {
  PUSH(w->arena, &w->files, (SourceFile){path, text, .generated = true});
}

// NAME.ptx is the code as exported, and NAME.sm80.ptx that from sm_80 up to the next file.
static void write_variants(Writer *w, const Module *module) {
  text_add(&w->list, " PTX");
  const int only = module_only_architecture(module);
  int next = only ? only : OLDEST;
  for (int number = OLDEST; next && number <= UNKNOWN; number++) {
    if (number < next || (!only && !w->possible[number]))
      continue;
    next = ptx_next_variant(module->ptx, number);
    PtxWaits waits = module->builtin ? PTX_WAITS_AT_MARKS : PTX_WAITS_AT_TOP;
    if (!module->pdl || (next && next <= PTX_FIRST_WITH_WAITS))
      waits = PTX_NO_WAITS;
    const char *path = next ? arena_format(w->arena, "%s.sm%d.ptx", module->name, number)
                            : arena_format(w->arena, "%s.ptx", module->name);
    file_add(w, path, ptx_write(w->arena, module->ptx, number, waits));
    text_format(&w->list, " %d %s", number, path);
  }
  if (ptx_needed_suffix(module->ptx))
    text_format(&w->list, " SUFFIX %c", ptx_needed_suffix(module->ptx));
  if (only)
    text_format(&w->list, " ONLY %d", only);
}

static void write_module(Writer *w, const Module *module) {
  text_format(&w->list, "aotp_module(%s %s_fatbin_%s\n ", module->name, w->model->name,
              module->name);
  if (module->ptx) {
    write_variants(w, module);
  } else {
    const char *path = arena_format(w->arena, "%s.cubin", module->name);
    file_add(w, path, module->cubin);
    text_format(&w->list, " CUBIN %s%s", path, module->cubin_specific ? " SUFFIX a" : "");
  }
  if (module->alias) {
    text_add(&w->list, " ALIAS ");
    write_quoted(&w->list, module->alias);
  }
  text_add(&w->list, ")\n");
}

KernelFiles kernel_files(Arena *arena, const Model *model, const Architectures *wanted) {
  Writer w = {arena, model, .list.arena = arena};
  Architectures defaults = wanted->list.count ? *wanted : model_default_architectures(arena, model);
  text_format(&w.list,
              "# The kernels of %s, as aotp_add_fatbins() reads them.\n"
              "set(default_architectures \"%s\")\n\n",
              model->name, architectures_text(arena, &defaults));
  write_refusals(&w);
  for (size_t i = 0; i < model->modules.count; i++)
    write_module(&w, &model->modules.items[i]);
  file_add(&w, "kernels.cmake", text_bytes(&w.list));
  return w.files;
}
