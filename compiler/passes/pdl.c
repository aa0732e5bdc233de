// Programmatic dependent launch (PDL): from sm_90 on, a kernel starts while those before it still
// run. This marks the modules that get griddepcontrol, and the kernels that touch so little memory
// that they should ask for the largest carve-out, which only an idle multiprocessor can change.
//
// It is sound because ptx/port.c makes each marked kernel wait for its predecessors before it
// touches anything that a run writes, and the runtime lets no other kernel start early. The
// carve-out bears on speed alone.
#include "compiler/passes/passes.h"

#define BRIEF_BYTES ((int64_t)8 << 20) // A few microseconds of a large GPU's bandwidth.

bool pass_pdl(Program *program, Diag *diag) {
  (void)diag;
  Model *model = program->model;
  Uses uses = uses_find(program, &program->run);
  for (size_t i = 0; i < model->modules.count; i++)
    model->modules.items[i].pdl = model->modules.items[i].ptx != NULL;
  for (size_t i = 0; i < model->kernels.count; i++)
    model->kernels.items[i].carve_out = true;
  for (size_t at = 0; at < program->run.count; at++) {
    const Op *op = &program->run.items[at];
    bool large = false;
    // A large weight is a table, of which an op reads a little, or goes through shared memory.
    for (const Use *use = uses.of_op[at]; use < uses.of_op[at + 1]; use++)
      large |= use->buffer->kind != BUFFER_WEIGHT &&
               sym_estimate(program->syms, use->buffer->size_bytes) > BRIEF_BYTES;
    if (large && op->signature)
      model->kernels.items[op->signature->kernel].carve_out = false;
    for (size_t i = 0; large && i < op->operand_count; i++) {
      const Operand *operand = &op->operands[i];
      if (operand->kind == OPERAND_KERNEL)
        model->kernels.items[operand->count].carve_out = false;
      for (size_t j = 0; operand->kind == OPERAND_VARIANTS && j < operand->count; j++)
        model->kernels.items[operand->variants[j].index].carve_out = false;
    }
  }
  return true;
}
