// Writes a model's kernels as the files that templates/cmake/fatbins.cmake builds fatbins from.
#ifndef FATBIN_FILES_H
#define FATBIN_FILES_H

#include "compiler/ir/model.h"
#include "compiler/ptx/architecture.h"

typedef LIST(SourceFile) KernelFiles;

// The files of one flat folder: kernels.cmake, and each module's cubin or PTX, with a further PTX
// file for each range of architectures that needs other code. `wanted` becomes the project's
// default; the empty list stands for the model's own.
KernelFiles kernel_files(Arena *arena, const Model *model, const Architectures *wanted);

#endif
