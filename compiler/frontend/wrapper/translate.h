// Reads a wrapper into the IR.
#ifndef WRAPPER_TRANSLATE_H
#define WRAPPER_TRANSLATE_H

#include "compiler/ir/program.h"

// `program` comes with its arena, formulas and model, and nothing else. The model gets its kernels,
// weights, inputs, outputs, ATen fallbacks and identity.
bool torch_translate(TorchFiles *files, Program *program, Diag *diag);
// Refuses state that PyTorch took for a constant. It takes all the models that share a state,
// and patterns of the names to let through.
bool torch_check_state(Arena *arena, const Model *methods, size_t count, const Strings *write_only,
                       Diag *diag);

#endif
