#include "compiler/cli/pipeline.h"

#include "compiler/backend/emit/emit.h"
#include "compiler/frontend/wrapper/translate.h"
#include "compiler/passes/fold.h"
#include "compiler/passes/pdl.h"
#include "compiler/passes/schedule.h"
#include "compiler/passes/workspace.h"

static void program_optimise(Program *program, unsigned disabled) {
  Model *model = program->model;
  if (!(disabled & DISABLE_FOLD))
    program_fold(program);
  program_mark_load_only(program);
  ops_keep_order(&program->prepare);
  ops_keep_order(&program->run);
  model->live_bytes = workspace_live_bytes(program, &program->run);
  if (!(disabled & DISABLE_SCHEDULE))
    ops_schedule(program, &program->run);
  if (!(disabled & DISABLE_PDL))
    program_add_pdl(program);
}

static bool is_bounded(const Program *program) {
  for (size_t i = 0; i < program->input_sizes.count; i++)
    if (program->input_sizes.items[i].variable->max == INT64_MAX)
      return false;
  return true;
}

static bool program_plan(Program *program, Diag *diag) {
  Model *model = program->model;
  Sym prepare_bytes;
  if (!workspace_plan(program, &program->prepare, &prepare_bytes, diag) ||
      !workspace_plan(program, &program->run, &program->workspace_bytes, diag))
    return false;
  bool known = is_bounded(program) || sym_is_constant(program->workspace_bytes);
  model->prepare_workspace_bytes = prepare_bytes->value;
  model->workspace_bytes = known ? sym_estimate(program->syms, program->workspace_bytes) : -1;
  model->live_bytes = known ? model->live_bytes : -1;
  return true;
}

bool torch_import(Arena *arena, TorchFiles *files, unsigned disabled, Model *model, Diag *diag) {
  Syms syms = syms_new(arena);
  Program program = {.arena = arena, .syms = &syms, .model = model};
  model->workspace_bytes = model->live_bytes = -1;
  if (!torch_translate(files, &program, diag))
    return false;
  program_optimise(&program, disabled);
  if (!program_plan(&program, diag))
    return false;
  program_emit(&program, files->wrapper);
  return true;
}
