#include "compiler/passes/early_launch.h"

#define BRIEF_BYTES ((int64_t)8 << 20) // A few microseconds of a large GPU's bandwidth.

typedef struct {
  Syms *syms;
  bool large;
} Traffic;

static void access_weigh(void *user, Buffer *buffer, Access access) {
  (void)access;
  Traffic *traffic = user;
  // A large weight is a table, of which a step reads a little, or goes through shared memory.
  traffic->large |= buffer->kind != BUFFER_WEIGHT &&
                    sym_estimate(traffic->syms, buffer->size_bytes) > BRIEF_BYTES;
}

void program_launch_early(Program *program) {
  Model *model = program->model;
  for (size_t i = 0; i < model->modules.count; i++)
    model->modules.items[i].waits = model->modules.items[i].ptx != NULL;
  for (size_t i = 0; i < model->kernels.count; i++)
    model->kernels.items[i].brief = true;
  for (size_t at = 0; at < program->run.count; at++) {
    const Step *step = &program->run.items[at];
    Traffic traffic = {program->syms, false};
    step_visit(step, access_weigh, &traffic);
    if (traffic.large && step->launcher)
      model->kernels.items[step->launcher->kernel].brief = false;
    for (size_t i = 0; traffic.large && i < step->operand_count; i++)
      if (step->operands[i].kind == OPERAND_KERNEL)
        model->kernels.items[step->operands[i].count].brief = false;
  }
}
