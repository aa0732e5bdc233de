// The GPU memory that a program takes. The tool predicts with the sums by which the runtime
// allocates.
#ifndef AOTP_BUDGET_H
#define AOTP_BUDGET_H

#include "runtime/program.h"

// The room of a weight, or of a tensor in the staging area.
uint64_t aotp_padded(uint64_t bytes);
uint64_t aotp_weights_bytes(const aotp_program *program, aotp_weight_kind kind);

// The most that a model and one instance allocate at the bounds. `peak` is that of a load and of
// runs; an update of the weights adds `loading` to the four before it. It reads only the kinds and
// sizes of the weights, `draws_random`, and the sizes of the workspaces and of the staging area.
aotp_memory aotp_budget(const aotp_program *program);

#endif
