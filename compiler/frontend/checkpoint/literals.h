// What a package with no manifest shows of the tensors that Inductor wrote into its kernels: the
// numbers in their Triton source, with no name.
#ifndef CHECKPOINT_LITERALS_H
#define CHECKPOINT_LITERALS_H

#include "compiler/package/torch_files.h"
#include "compiler/support/table.h"
#include "runtime/aotp.h"

Table literals_find(Arena *arena, const TorchModels *models);
// Whether all elements are among them, as they are or rounded to one narrower type.
bool literals_include(const Table *literals, const void *data, aotp_dtype dtype, size_t count);

#endif
