// Finds weights that were exported as "pickle_weights": weights_config.json names a file for each,
// which torch.save wrote. That is a zip with the tensor's storage uncompressed in it, so the bytes
// are taken where they lie and nothing is unpickled.
#ifndef PACKAGE_PICKLED_WEIGHTS_H
#define PACKAGE_PICKLED_WEIGHTS_H

#include "compiler/package/package.h"

// A weight as the wrapper declares it.
typedef struct {
  const char *name;
  int rank;
  const int64_t *strides;
  int64_t offset;     // In elements.
  MemberRange *range; // Its size is given, and the rest is set.
} PickledWeight;

bool pickled_weights_locate(Arena *arena, const Package *package, const Source *config,
                            const PickledWeight *weights, size_t count, Diag *diag);

#endif
