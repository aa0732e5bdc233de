// An epilogue with nothing before it. A thread takes one chunk of columns in rows that lie
// `groups` apart.
#include "runtime/kernels/epilogue.cuh"
#include "runtime/kernels/gemm_instructions.cuh"
#include "runtime/ops/pointwise_params.h"

extern "C" __global__ void __launch_bounds__(AOTP_POINTWISE_THREADS)
    pointwise(const aotp_pointwise_params p) {
  uint32_t first = blockIdx.x * AOTP_POINTWISE_THREADS + threadIdx.x;
  const uint32_t column = take_remainder(first, p.chunks) * p.lanes;
  launch_dependents();
  wait_for_predecessors();
  if (first >= p.groups)
    return;
  for_slots<AOTP_POINTWISE_ROWS>([&](auto i) {
    if (i.value == 0 || first + i.value * p.groups < p.rows)
      epilogue_fetch<i.value>(0, first + i.value * p.groups, column);
  });
  epilogue_columns(0, column);
  for_slots<AOTP_POINTWISE_ROWS>([&](auto i) {
    if (i.value == 0 || first + i.value * p.groups < p.rows)
      epilogue_store<i.value>(0, first + i.value * p.groups, column, {});
  });
}
