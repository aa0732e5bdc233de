// Resizes one dimension with antialiasing: when it shrinks, the filter widens to cover the input.
#ifndef AOTP_OPS_RESIZE_H
#define AOTP_OPS_RESIZE_H

#include "runtime/ops/iterator.h"

typedef struct {
  aotp_iterator places; // In the output, at the start of the input's row, and along that row.
  int64_t input_size, input_stride_bytes;
  double step; // Elements of the input for one of the output.
  int32_t radius, dtype;
} aotp_resize_plan;

// `radius` is 1 for a linear filter and 2 for a cubic one. `scale` is how much the dimension grows,
// or 0 to go by the sizes.
void aotp_resize(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *input,
                 int64_t dim, int64_t radius, int64_t align_corners, double scale);

#endif
