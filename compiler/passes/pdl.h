// Programmatic dependent launch: from sm_90 on, a kernel starts while those before it still run.
#ifndef PASSES_PDL_H
#define PASSES_PDL_H

#include "compiler/ir/program.h"

// Sets `pdl` on the modules that can have it, and `carve_out` on the brief kernels.
void program_add_pdl(Program *program);

#endif
