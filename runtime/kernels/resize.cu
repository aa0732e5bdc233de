// A thread for each element of a tensor resized along one dimension, computing in REAL.
#include "runtime/kernels/iterator.cuh"
#include "runtime/kernels/real.cuh"
#include "runtime/ops/resize.h"

enum { OUT, ROW, POSITION };

// A tent, or Keys's cubic with a = -0.5.
__device__ inline REAL filter(REAL distance, int radius) {
  REAL x = fabs(distance);
  if (x >= radius)
    return 0;
  if (radius == 1)
    return 1 - x;
  return x < 1 ? (3 * x - 5) * x * x / 2 + 1 : (1 - x) * (x - 2) * (x - 2) / 2;
}

extern "C" __global__ void resize(char *out, const char *input, aotp_resize_plan plan) {
  if (thread_place() >= plan.places.count)
    return;
  Offsets at = iterator_offsets(plan.places, thread_place());
  const REAL half = 0.5, step = plan.step, widening = fmax(step, REAL(1));
  REAL centre = step * (at.bytes[POSITION] + half), reach = plan.radius * widening;
  int first = max(int(centre - reach + half), 0);
  int end = min(int(centre + reach + half), int(plan.input_size));
  REAL total = 0, weights = 0, narrowing = 1 / widening;
#pragma unroll 4
  for (int i = first; i < end; i++) {
    REAL weight = filter((i - centre + half) * narrowing, plan.radius);
    total += weight * real_load(input + at.bytes[ROW] + i * plan.input_stride_bytes, plan.dtype);
    weights += weight;
  }
  real_store(out + at.bytes[OUT], plan.dtype, weights != 0 ? total / weights : total);
}
