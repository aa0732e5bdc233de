// Functions of up to three tensors, element by element. The kernel is the function, and takes the
// types of its operands as arguments.
#ifndef AOTP_OPS_ELEMENTWISE_H
#define AOTP_OPS_ELEMENTWISE_H

#include "runtime/ops/iterator.h"

typedef struct {
  aotp_iterator first;  // Of out, a and b.
  aotp_iterator second; // Of out and c, through the same places.
  int32_t dtypes[4];    // Of out, a, b and c; 0 for one that is absent.
} aotp_elementwise_plan;

aotp_elementwise_plan aotp_elementwise_planned(const aotp_view *out, const aotp_view *a,
                                               const aotp_view *b, const aotp_view *c);
// All views have the shape of `out`, or are NULL. `function` is the kernel's name, for the reader.
void aotp_elementwise(aotp_run *run, size_t kernel, const char *function, const aotp_view *out,
                      const aotp_view *a, const aotp_view *b, const aotp_view *c);

#endif
