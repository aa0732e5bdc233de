// A thread for each element of a sampled image or volume, computing in REAL.
#include "runtime/kernels/image.cuh"
#include "runtime/ops/grid_sample.h"

// Folds `x` into the span from `low` to `low + length`, as between two mirrors.
__device__ inline REAL reflected(REAL x, REAL low, REAL length) {
  if (length == 0)
    return 0;
  x = fabs(x - low);
  REAL rest = fmod(x, length);
  return low + (int(floor(x / length)) % 2 ? length - rest : rest);
}

// Where along dimension `dim` of the input the element `at` lies.
__device__ inline REAL coordinate(const char *grid, const aotp_grid_plan &plan, Place at, int dim) {
  at.c = AOTP_WIDTH - dim;
  REAL x = image_load(grid, plan.grid, at) + 1, size = plan.input.sizes[dim];
  x = plan.align_corners ? x / 2 * (size - 1) : (x * size - 1) / 2;
  if (plan.padding == AOTP_GRID_REFLECTION)
    x = reflected(x, plan.align_corners ? 0 : REAL(-0.5), plan.align_corners ? size - 1 : size);
  if (plan.padding != AOTP_GRID_ZEROS)
    x = fmin(size - 1, fmax(x, REAL(0)));
  return plan.mode == AOTP_GRID_NEAREST ? rint(x) : x;
}

__device__ inline bool is_inside(REAL x, const aotp_image &image, int dim) {
  return x >= 0 && x < image.sizes[dim];
}

extern "C" __global__ void grid_sample(char *out, const char *input, const char *grid,
                                       aotp_grid_plan plan) {
  Place at = image_place(plan.out);
  if (at.n >= plan.out.sizes[AOTP_BATCH])
    return;
  bool is_volume = plan.grid.sizes[AOTP_CHANNELS] == 3;
  REAL x = coordinate(grid, plan, at, AOTP_WIDTH), y = coordinate(grid, plan, at, AOTP_HEIGHT);
  REAL z = is_volume ? coordinate(grid, plan, at, AOTP_DEPTH) : 0, front = floor(z), total = 0;
  if (plan.mode == AOTP_GRID_NEAREST) {
    if (is_inside(z, plan.input, AOTP_DEPTH) && is_inside(y, plan.input, AOTP_HEIGHT) &&
        is_inside(x, plan.input, AOTP_WIDTH))
      total = image_load(input, plan.input, {at.n, at.c, int64_t(z), int64_t(y), int64_t(x)});
  } else {
#pragma unroll 1
    for (int back = 0; back <= is_volume; back++)
      if (is_inside(front + back, plan.input, AOTP_DEPTH))
        total += (back ? z - front : front + 1 - z) *
                 image_bilinear(input, plan.input, {at.n, at.c, int64_t(front) + back}, y, x);
  }
  real_store(out + image_offset(plan.out, at), plan.out.dtype, total);
}
