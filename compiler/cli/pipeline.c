#include "compiler/cli/pipeline.h"

#include "compiler/backend/emit/emit.h"
#include "compiler/frontend/wrapper/translate.h"
#include "compiler/ir/print.h"
#include "compiler/ir/verify/verify.h"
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

bool torch_import(Arena *arena, TorchFiles *files, PassOptions options, Model *model, Diag *diag) {
  Syms syms = syms_new(arena);
  Program program = {.arena = arena,
                     .syms = &syms,
                     .model = model,
                     .bounds = options.bounds,
                     .wrapper = files->wrapper};
  model->workspace_bytes = model->live_bytes = -1;
  bool ok = torch_translate(files, &program, diag);
  if (ok)
    verify_allow_undefined(&program);
  for (size_t i = 0; ok && i < COUNT(passes); i++) {
    ok = !passes[i].run || options.disabled >> i & 1 || passes[i].run(&program, diag);
    if (ok && options.printed >> i & 1)
      program_print(&program, passes[i].name, options.ir);
    arena_release(&program.scratch);
    ok = ok && program_verify(&program, passes[i].name, diag);
    arena_release(&program.scratch);
  }
  if (ok)
    program_emit(&program);
  return ok;
}
