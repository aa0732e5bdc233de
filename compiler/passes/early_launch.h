// Programmatic dependent launch: from sm_90 on, a kernel starts while those before it still run.
#ifndef PASSES_EARLY_LAUNCH_H
#define PASSES_EARLY_LAUNCH_H

#include "compiler/ir/program.h"

// Sets `waits` on the modules that can have it, and `brief` on the kernels that are.
void program_launch_early(Program *program);

#endif
