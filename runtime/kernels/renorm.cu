// A warp for each row of an embedding table that an index names, computing in REAL. It reads only
// the old table, so warps of one row write the same bits.
#include "runtime/kernels/iterator.cuh"
#include "runtime/kernels/real.cuh"
#include "runtime/ops/embedding_bag.h"

enum { OUT, TABLE, WARP = 32 };

extern "C" __global__ void renorm(char *out, const char *table, const char *indices,
                                  aotp_renorm_plan plan) {
  if (thread_place() / WARP >= plan.indices.count)
    return;
  indices += iterator_offsets(plan.indices, thread_place() / WARP).bytes[0];
  int64_t row =
      index_checked(integer_load(indices, plan.index_dtype), -plan.rows.size, plan.rows.size);
  out += row * plan.rows.stride_bytes[OUT];
  table += row * plan.rows.stride_bytes[TABLE];
  auto element = [&](int64_t i) {
    return real_load(table + i * plan.columns.stride_bytes[TABLE], plan.dtype);
  };
  REAL p = plan.power, sum = 0;
#pragma unroll 1
  for (int64_t i = threadIdx.x % WARP; i < plan.columns.size; i += WARP) {
    REAL x = fabs(element(i));
    sum += p == 2 ? x * x : p == 1 ? x : pow(x, p);
  }
  for (int gap = WARP / 2; gap > 0; gap /= 2)
    sum += __shfl_xor_sync(~0u, sum, gap);
  REAL norm = pow(sum, 1 / p), factor = REAL(plan.most) / (norm + REAL(1e-7));
#pragma unroll 1
  for (int64_t i = threadIdx.x % WARP; norm > REAL(plan.most) && i < plan.columns.size; i += WARP)
    real_store(out + i * plan.columns.stride_bytes[OUT], plan.dtype, element(i) * factor);
}
