// Drops the package's kernels whose launches have all been fused into other ops.
#include "compiler/passes/select/select.h"

static void launches_mark(const Ops *ops, bool *unused) {
  for (size_t i = 0; i < ops->count; i++)
    if (ops->items[i].signature)
      unused[ops->items[i].signature->kernel] = false;
}

static void modules_drop(Program *program, const bool *unused) {
  Model *model = program->model;
  size_t *places = NEW_ARRAY(&program->scratch, size_t, model->modules.count), kept = 0;
  bool *dropped = NEW_ARRAY(&program->scratch, bool, model->modules.count);
  for (size_t i = 0; i < model->kernels.count; i++)
    dropped[model->kernels.items[i].module] |= unused[i];
  for (size_t i = 0; i < model->kernels.count; i++)
    dropped[model->kernels.items[i].module] &= unused[i];
  for (size_t i = 0; i < model->modules.count; i++) {
    const PtxModule *ptx = model->modules.items[i].ptx;
    if (!dropped[i])
      model->modules.items[places[i] = kept++] = model->modules.items[i];
    else if (ptx && ptx->architecture > model->replaced_architecture)
      model->replaced_architecture = ptx->architecture;
  }
  model->modules.count = kept;
  for (size_t i = 0; i < model->kernels.count; i++)
    model->kernels.items[i].module = places[model->kernels.items[i].module];
}

const bool *unused_kernels_drop(Program *program) {
  bool *unused = NEW_ARRAY(&program->scratch, bool, program->model->kernels.count);
  for (size_t i = 0; i < program->signatures.count; i++)
    unused[program->signatures.items[i]->kernel] = true;
  launches_mark(&program->prepare, unused);
  launches_mark(&program->run, unused);
  size_t kept = 0;
  for (size_t i = 0; i < program->signatures.count; i++)
    if (!unused[program->signatures.items[i]->kernel])
      program->signatures.items[kept++] = program->signatures.items[i];
  program->signatures.count = kept;
  modules_drop(program, unused);
  return unused;
}
