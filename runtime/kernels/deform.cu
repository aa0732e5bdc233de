// A thread for each element of a deformable convolution's columns, computing in REAL.
#include "runtime/kernels/image.cuh"
#include "runtime/ops/deform.h"

// Rounded as in torchvision, which keeps places in the tensor's own type.
__device__ inline REAL tap_place(const aotp_deform_axis &axis, int64_t at, int64_t tap, REAL offset,
                                 int dtype) {
  return real_round(REAL(at * axis.step - axis.padding + tap * axis.dilation) + offset, dtype);
}

extern "C" __global__ void deform_columns(char *columns, const char *input, const char *offsets,
                                          const char *mask, aotp_deform_plan plan) {
  Place at = image_place(plan.columns);
  if (at.n >= plan.columns.sizes[AOTP_BATCH])
    return;
  int dtype = plan.input.dtype;
  uint32_t tap = at.z, window = plan.across.window;
  int64_t channel = at.c / plan.group_channels * plan.columns.sizes[AOTP_DEPTH] + tap;
  REAL down = image_load(offsets, plan.offsets, {at.n, 2 * channel, 0, at.y, at.x});
  REAL across = image_load(offsets, plan.offsets, {at.n, 2 * channel + 1, 0, at.y, at.x});
  REAL y = tap_place(plan.down, at.y, tap / window, down, dtype);
  REAL x = tap_place(plan.across, at.x, tap % window, across, dtype);
  REAL value = y != y || x != x ? y + x : image_bilinear(input, plan.input, {at.n, at.c}, y, x);
  if (mask)
    value *= image_load(mask, plan.mask, {at.n, channel, 0, at.y, at.x});
  real_store(columns + image_offset(plan.columns, at), dtype, value);
}
