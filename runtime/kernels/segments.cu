// A thread for each column of each segment, computing in REAL.
#include "runtime/kernels/iterator.cuh"
#include "runtime/kernels/real.cuh"
#include "runtime/kernels/reduction.cuh"
#include "runtime/ops/statistics.h"

extern "C" __global__ void reduce_segments(char *out, const char *input, const char *bounds,
                                           aotp_segments_plan plan) {
  if (thread_place() >= plan.rows * plan.segments * plan.columns)
    return;
  int64_t column = thread_place() % plan.columns, segment = thread_place() / plan.columns;
  int64_t row = segment / plan.segments,
          last = segment % plan.segments + plan.bounds - plan.segments;
  auto bound = [&](int64_t i) {
    const char *at = bounds + (row * plan.bounds + i) * element_bytes(plan.bound_dtype);
    return index_checked(integer_load(at, plan.bound_dtype), 0, plan.length + 1);
  };
  int64_t first = last > 0 ? bound(last - 1) : 0, end = bound(last),
          bytes = element_bytes(plan.dtype);
  if (end < first)
    __trap();
  input += (row * plan.length * plan.columns + column) * bytes;
  REAL total = plan.initial;
#pragma unroll 1
  for (int64_t i = first; i < end; i++)
    total = combine(total, real_load(input + i * plan.columns * bytes, plan.dtype), plan.reduction);
  if (plan.reduction == AOTP_SCATTER_MEAN && (end > first || !plan.has_initial))
    total /= end - first;
  real_store(out + thread_place() * bytes, plan.dtype, total);
}
