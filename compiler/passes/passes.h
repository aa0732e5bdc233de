// The passes, in the order of cli/pipeline.c. Each file opens with what its pass does and why that
// is sound. False refuses the package.
#ifndef PASSES_PASSES_H
#define PASSES_PASSES_H

#include "compiler/ir/uses.h"

typedef bool Pass(Program *program, Diag *diag);
Pass pass_select, pass_fold, pass_schedule, pass_plan, pass_pdl;

// The largest sum of a run's buffers alive at once, at the estimates of their sizes.
int64_t workspace_live_bytes(Program *program);

#endif
