// The functions of passes.def. False refuses the package.
#ifndef PASSES_PASSES_H
#define PASSES_PASSES_H

#include "compiler/ir/uses.h"

typedef bool Pass(Program *program, Diag *diag);
#define PASS(name, function, optional, alias) Pass function;
#include "compiler/passes/passes.def"

// The largest sum of a run's buffers alive at once, at the estimates of their sizes.
int64_t workspace_live_bytes(Program *program);

#endif
