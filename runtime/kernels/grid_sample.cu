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

// Where along dimension `dim` of the input the element `at` lies, before padding.
__device__ inline REAL coordinate(const char *grid, const aotp_grid_plan &plan, Place at, int dim) {
  at.c = AOTP_WIDTH - dim;
  if (at.c == plan.grid.sizes[AOTP_CHANNELS])
    return 0;
  REAL x = image_load(grid, plan.grid, at) + 1, size = plan.input.sizes[dim];
  return plan.align_corners ? x / 2 * (size - 1) : (x * size - 1) / 2;
}

__device__ inline REAL padded(REAL x, const aotp_grid_plan &plan, int dim) {
  REAL size = plan.input.sizes[dim];
  if (plan.padding == AOTP_GRID_REFLECTION)
    x = reflected(x, plan.align_corners ? 0 : REAL(-0.5), plan.align_corners ? size - 1 : size);
  return plan.padding == AOTP_GRID_ZEROS ? x : fmin(size - 1, fmax(x, REAL(0)));
}

__device__ inline bool is_inside(REAL x, const aotp_image &image, int dim) {
  return x >= 0 && x < image.sizes[dim];
}

__device__ inline REAL nearest(const char *input, const aotp_image &image, Place at, REAL z, REAL y,
                               REAL x) {
  z = rint(z), y = rint(y), x = rint(x);
  bool inside = is_inside(z, image, AOTP_DEPTH) && is_inside(y, image, AOTP_HEIGHT) &&
                is_inside(x, image, AOTP_WIDTH);
  return inside ? image_load(input, image, {at.n, at.c, int64_t(z), int64_t(y), int64_t(x)}) : 0;
}

__device__ inline REAL linear(const char *input, const aotp_image &image, Place at, REAL z, REAL y,
                              REAL x) {
  REAL front = floor(z), total = 0;
#pragma unroll 1
  for (int back = 0; back < 2; back++)
    if (is_inside(front + back, image, AOTP_DEPTH))
      total += (back ? z - front : front + 1 - z) *
               image_bilinear(input, image, {at.n, at.c, int64_t(front) + back}, y, x);
  return total;
}

// Sums `read` at the four pixels around `x`, each padded by itself, with Keys's cubic for a =
// -0.75.
template <typename Read>
__device__ inline REAL cubic_along(const aotp_grid_plan &plan, int dim, REAL x, Read read) {
  REAL total = 0;
#pragma unroll 1
  for (int tap = -1; tap <= 2; tap++) {
    REAL pixel = floor(x) + tap, d = fabs(x - pixel);
    REAL weight = d < 1 ? (5 * d - 9) * d * d / 4 + 1 : 3 * (1 - d) * (d - 2) * (d - 2) / 4;
    total += weight * read(padded(pixel, plan, dim));
  }
  return total;
}

__device__ inline REAL cubic(const char *input, const aotp_grid_plan &plan, Place at, REAL z,
                             REAL y, REAL x) {
  return cubic_along(plan, AOTP_DEPTH, z, [&](REAL slice) {
    return cubic_along(plan, AOTP_HEIGHT, y, [&](REAL row) {
      return cubic_along(plan, AOTP_WIDTH, x, [&](REAL column) {
        return nearest(input, plan.input, at, slice, row, column);
      });
    });
  });
}

extern "C" __global__ void grid_sample(char *out, const char *input, const char *grid,
                                       aotp_grid_plan plan) {
  Place at = image_place(plan.out);
  if (at.n >= plan.out.sizes[AOTP_BATCH])
    return;
  REAL z = coordinate(grid, plan, at, AOTP_DEPTH), y = coordinate(grid, plan, at, AOTP_HEIGHT);
  REAL x = coordinate(grid, plan, at, AOTP_WIDTH), value;
  if (plan.mode == AOTP_GRID_CUBIC) {
    value = cubic(input, plan, at, z, y, x);
  } else {
    z = padded(z, plan, AOTP_DEPTH), y = padded(y, plan, AOTP_HEIGHT),
    x = padded(x, plan, AOTP_WIDTH);
    value = plan.mode == AOTP_GRID_NEAREST ? nearest(input, plan.input, at, z, y, x)
                                           : linear(input, plan.input, at, z, y, x);
  }
  real_store(out + image_offset(plan.out, at), plan.out.dtype, value);
}
