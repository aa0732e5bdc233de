#include "compiler/cli/pipeline.h"

#include "compiler/backend/emit/emit.h"
#include "compiler/frontend/wrapper/translate.h"
#include "compiler/ir/print.h"
#include "compiler/ir/verify/verify.h"
#include "compiler/passes/methods.h"
#include "compiler/passes/passes.h"
#include "compiler/support/text.h"

#include <strings.h>

// The first row stands for the IR as the front end leaves it.
static const struct {
  const char *name;
  Pass *run;
  bool optional;     // --disable takes it,
  const char *alias; // also by the name that it was released with.
} passes[] = {
    {"import", NULL, false, NULL},
#define PASS(...) {__VA_ARGS__},
#include "compiler/passes/passes.def"
};

unsigned pass_named(const char *name, bool only_optional) {
  name = name ? name : passes[COUNT(passes) - 1].name;
  for (size_t i = 0; i < COUNT(passes); i++)
    if (!strcasecmp(name, passes[i].name) ||
        (passes[i].alias && !strcasecmp(name, passes[i].alias)))
      return passes[i].optional || !only_optional ? 1U << i : 0;
  return 0;
}

const char *pass_names(Arena *arena, bool only_optional) {
  Text names = {.arena = arena};
  for (size_t i = 0; i < COUNT(passes); i++) {
    if (passes[i].optional || !only_optional)
      text_format(&names, "%s%s", names.size ? ", " : "", passes[i].name);
    if (passes[i].alias && only_optional)
      text_format(&names, " (or %s)", passes[i].alias);
  }
  return text_string(&names);
}

static bool program_read(Arena *arena, TorchFiles *files, PassOptions options, Model *model,
                         Program *program, Diag *diag) {
  Syms *syms = NEW(arena, Syms);
  *syms = syms_new(arena);
  *program = (Program){.arena = arena,
                       .syms = syms,
                       .model = model,
                       .bounds = options.bounds,
                       .wrapper = files->wrapper};
  model->workspace_bytes = model->live_bytes = model->staging_bytes = -1;
  model->keeps = options.keeps;
  model->exact_float32 = options.exact_float32;
  const bool ok = torch_translate(files, program, diag);
  arena_release(&program->scratch);
  return ok;
}

static bool passes_run(Program *program, PassOptions options, Diag *diag) {
  verify_allow_undefined(program);
  bool ok = true;
  for (size_t i = 0; ok && i < COUNT(passes); i++) {
    ok = !passes[i].run || options.disabled >> i & 1 || passes[i].run(program, diag);
    if (ok && options.printed >> i & 1)
      program_print(program, passes[i].name, options.ir);
    arena_release(&program->scratch);
    ok = ok && program_verify(program, passes[i].name, diag);
    arena_release(&program->scratch);
  }
  return ok;
}

bool torch_import(Arena *arena, TorchFiles *files, PassOptions options, Model *model, Diag *diag) {
  Program program;
  if (!program_read(arena, files, options, model, &program, diag) ||
      !torch_check_state(arena, model, 1, &options.write_only, diag) ||
      !passes_run(&program, options, diag))
    return false;
  program_emit(&program);
  return true;
}

bool torch_import_methods(Arena *arena, const TorchModels *models, PassOptions options,
                          Model *library, Strings *notes, Diag *diag) {
  size_t count = models->count;
  Program *programs = NEW_ARRAY(arena, Program, count);
  library->methods = NEW_ARRAY(arena, Model, count);
  for (size_t i = 0; i < count; i++) {
    Model *method = &library->methods[library->method_count++];
    *method =
        (Model){.name = library->name, .source_name = models->items[i].name, .is_method = true};
    if (!program_read(arena, &models->items[i], options, method, &programs[i], diag))
      return false;
  }
  if (!torch_check_state(arena, library->methods, count, &options.write_only, diag) ||
      !methods_share_weights(programs, library, notes, diag))
    return false;
  for (size_t i = 0; i < count; i++)
    if (!passes_run(&programs[i], options, diag))
      return false;
  methods_link(programs, library);
  methods_emit(programs, library);
  return true;
}
