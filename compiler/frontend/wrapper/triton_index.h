// Computes the index expressions of a kernel's Triton source, as Inductor writes them.
#ifndef WRAPPER_TRITON_INDEX_H
#define WRAPPER_TRITON_INDEX_H

#include "compiler/support/table.h"

typedef struct {
  const char *source;
  Table numbers; // The int64_t of each of the kernel's integer parameters, by name.
} TritonKernel;

// The index of the first load or store at `pointer`, for one of the kernel's elements, which
// `sample` picks. False if there is none, or it is more than arithmetic on the element's place.
bool triton_index(const TritonKernel *kernel, const char *pointer, uint64_t sample, int64_t *index);

#endif
