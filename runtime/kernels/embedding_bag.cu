// A thread for each column of each bag, computing in REAL. An empty bag gives zeros.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/iterator.cuh"
#include "runtime/ops/embedding_bag.h"

// As in PyTorch's CUDA kernel, the last bag ends with the indices even if an offset follows it.
__device__ inline int64_t bag_start(const char *offsets, int64_t bag, const aotp_bag_plan &plan) {
  if (bag == plan.bags)
    return plan.index_count;
  int64_t offset = integer_load(offsets + bag * plan.offset_bytes, plan.offset_dtype);
  return index_checked(offset, 0, plan.index_count + 1);
}

extern "C" __global__ void embedding_bag(char *out, const char *table, const char *indices,
                                         const char *offsets, const char *factors,
                                         aotp_bag_plan plan) {
  int64_t bag = thread_place() / plan.columns;
  if (bag >= plan.bags)
    return;
  table += thread_place() % plan.columns * plan.column_bytes;
  int bytes = element_bytes(plan.dtype);
  int64_t count = 0, end = bag_start(offsets, bag + 1, plan);
  REAL total = 0;
#pragma unroll 1
  for (int64_t i = bag_start(offsets, bag, plan); i < end; i++) {
    int64_t row = integer_load(indices + i * plan.index_bytes, plan.index_dtype);
    if (index_checked(row, 0, plan.rows) == plan.padding_row)
      continue;
    REAL value = real_from_bits<REAL>(bits_load(table + row * plan.row_bytes, bytes), plan.dtype);
    if (factors)
      value *= real_from_bits<REAL>(bits_load(factors + i * plan.factor_bytes, bytes), plan.dtype);
    if (plan.mode != AOTP_BAG_MAX)
      total += value;
    else if (count == 0 || value > total)
      total = value;
    count++;
  }
  if (plan.mode == AOTP_BAG_MEAN && count > 0)
    total /= count;
  bits_store(out + thread_place() * bytes, bytes, double_to_bits(total, plan.dtype));
}
