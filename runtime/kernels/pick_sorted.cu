// A block for each sorted row, of which it picks one element.
#include "runtime/kernels/element.cuh"
#include "runtime/ops/statistics.h"

struct Row {
  const char *data;
  int dtype;

  __device__ uint64_t bits(uint32_t i) const {
    return bits_load(data + int64_t(i) * element_bytes(dtype), element_bytes(dtype));
  }
  // A NaN is not the same as itself.
  __device__ bool same(uint32_t i, uint32_t j) const {
    return element_is_float(dtype)
               ? double_from_bits(bits(i), dtype) == double_from_bits(bits(j), dtype)
               : bits(i) == bits(j);
  }
};

// The first place before `end` from which on `holds`; or `end`.
template <typename Test> __device__ inline uint32_t first_where(uint32_t end, Test holds) {
  uint32_t low = 0;
  while (low < end) {
    uint32_t middle = (low + end) / 2;
    if (holds(middle))
      end = middle;
    else
      low = middle + 1;
  }
  return low;
}

// A run's score is its length, then how early it ends.
__device__ inline uint32_t mode_place(Row row, uint32_t length) {
  __shared__ unsigned long long best;
  if (threadIdx.x == 0)
    best = 0;
  __syncthreads();
  unsigned long long own = 0;
  for (uint32_t i = threadIdx.x; i < length; i += blockDim.x) {
    if (i + 1 < length && row.same(i, i + 1))
      continue;
    uint32_t start = i > 0 && row.same(i - 1, i)
                         ? first_where(i, [&](uint32_t j) { return row.same(j, i); })
                         : i;
    own = max(own, (unsigned long long)(i - start) << 32 | ~i);
  }
  atomicMax(&best, own);
  __syncthreads();
  return ~uint32_t(best);
}

__device__ inline uint32_t median_place(Row row, uint32_t length, int rule) {
  uint32_t numbers = first_where(length, [&](uint32_t i) { return !row.same(i, i); });
  return numbers == 0 || (numbers < length && rule == AOTP_PICK_MEDIAN) ? numbers
                                                                        : (numbers - 1) / 2;
}

extern "C" __global__ void pick_sorted(char *values, int64_t *indices, const char *sorted,
                                       const int64_t *order, uint32_t length, int dtype, int rule) {
  int64_t bytes = element_bytes(dtype), start = int64_t(blockIdx.x) * length;
  Row row = {sorted + start * bytes, dtype};
  uint32_t place = rule == AOTP_PICK_LAST   ? length - 1
                   : rule == AOTP_PICK_MODE ? mode_place(row, length)
                                            : median_place(row, length, rule);
  if (threadIdx.x == 0) {
    bits_store(values + blockIdx.x * bytes, bytes, row.bits(place));
    indices[blockIdx.x] = order[start + place];
  }
}
