// The PyTorch front end: one model of a package becomes C, kernels and weights.
#ifndef CLI_PIPELINE_H
#define CLI_PIPELINE_H

#include "compiler/ir/model.h"

// Each turns one optimisation off.
enum {
  DISABLE_SCHEDULE = 1, // Keep the wrapper's order of ops, for the smallest workspace.
  DISABLE_FOLD = 2,     // Run ops that depend only on weights on every call.
  DISABLE_PDL = 4,      // Add no griddepcontrol to the kernels.
};

// `model->name` is set by the caller. When calls that we cannot run are the cause of a failure,
// `model->calls` lists every one of them, and the inputs and weights are filled in.
bool torch_import(Arena *arena, TorchFiles *files, unsigned disabled, Model *model, Diag *diag);

#endif
