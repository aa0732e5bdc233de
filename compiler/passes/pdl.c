#include "compiler/passes/pdl.h"

#define BRIEF_BYTES ((int64_t)8 << 20) // A few microseconds of a large GPU's bandwidth.

typedef struct {
  Syms *syms;
  bool large;
} Traffic;

static void access_weigh(void *user, Buffer *buffer, Access access) {
  (void)access;
  Traffic *traffic = user;
  // A large weight is a table, of which an op reads a little, or goes through shared memory.
  traffic->large |= buffer->kind != BUFFER_WEIGHT &&
                    sym_estimate(traffic->syms, buffer->size_bytes) > BRIEF_BYTES;
}

void program_add_pdl(Program *program) {
  Model *model = program->model;
  for (size_t i = 0; i < model->modules.count; i++)
    model->modules.items[i].pdl = model->modules.items[i].ptx != NULL;
  for (size_t i = 0; i < model->kernels.count; i++)
    model->kernels.items[i].carve_out = true;
  for (size_t at = 0; at < program->run.count; at++) {
    const Op *op = &program->run.items[at];
    Traffic traffic = {program->syms, false};
    op_visit(op, access_weigh, &traffic);
    if (traffic.large && op->signature)
      model->kernels.items[op->signature->kernel].carve_out = false;
    for (size_t i = 0; traffic.large && i < op->operand_count; i++)
      if (op->operands[i].kind == OPERAND_KERNEL)
        model->kernels.items[op->operands[i].count].carve_out = false;
  }
}
