// What unique and bincount need of runtime/ops/select.h.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/iterator.cuh"
#include "runtime/ops/select.h"

// The two zeros are equal, and a NaN equals nothing.
__device__ inline bool elements_differ(const char *a, const char *b, int dtype) {
  uint64_t x = bits_load(a, element_bytes(dtype)), y = bits_load(b, element_bytes(dtype));
  return element_is_float(dtype) ? double_from_bits(x, dtype) != double_from_bits(y, dtype)
                                 : x != y;
}

extern "C" __global__ void boundaries(bool *flags, const char *data, int dtype, int64_t rows,
                                      int64_t columns, int64_t row_bytes, int64_t column_bytes) {
  int64_t row = thread_place();
  if (row >= rows)
    return;
  bool differs = row == 0;
  for (int64_t column = 0; !differs && column < columns; column++) {
    const char *at = data + row * row_bytes + column * column_bytes;
    differs = elements_differ(at, at - row_bytes, dtype);
  }
  flags[row] = differs;
}

extern "C" __global__ void groups(int64_t *inverse, int64_t *counts, const int64_t *ends,
                                  const int64_t *starts, const int64_t *order, int64_t rows,
                                  int64_t group_count) {
  int64_t i = thread_place();
  if (inverse && i < rows)
    inverse[order ? order[i] : i] = ends[i] - 1;
  if (counts && i < group_count)
    counts[i] = (i + 1 < group_count ? starts[i + 1] : rows) - starts[i];
}

// As unsigned numbers, the negative ones are the largest.
extern "C" __global__ void __launch_bounds__(AOTP_PREFIX_THREADS)
    bin_count(int64_t *count, const char *data, int dtype, int64_t length, int64_t stride_bytes,
              int64_t least) {
  __shared__ unsigned long long largest;
  if (threadIdx.x == 0)
    largest = 0;
  __syncthreads();
  unsigned long long own = 0;
  for (int64_t i = threadIdx.x; i < length; i += blockDim.x)
    own = max(own, (unsigned long long)integer_load(data + i * stride_bytes, dtype));
  atomicMax(&largest, own);
  __syncthreads();
  if (threadIdx.x == 0)
    *count = largest >= INT64_MAX ? -1 : max(least, length ? int64_t(largest) + 1 : int64_t(0));
}
