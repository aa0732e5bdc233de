// aotp_prefix_sum and aotp_locate of runtime/ops/select.h. Each block has one stretch of the input.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/iterator.cuh"
#include "runtime/ops/select.h"

struct Input {
  const char *data;
  const aotp_iterator &iterator;
  int dtype, adds_values;

  __device__ int64_t stretch_start(int64_t block) const {
    return min(iterator.count, block * ((iterator.count + gridDim.x - 1) / gridDim.x));
  }

  // As in PyTorch, a negative count of repeats stops the kernel.
  __device__ int64_t term(int64_t place) const {
    uint64_t bits =
        bits_load(data + iterator_offsets(iterator, place).bytes[1], element_bytes(dtype));
    if (!adds_values) // Without its sign, only a zero has no bit set.
      return (element_is_float(dtype) ? bits << (65 - 8 * element_bytes(dtype)) : bits) != 0;
    return index_checked(integer_from_bits(bits, dtype), 0, INT32_MAX);
  }
};

__device__ inline int64_t warp_prefix(int64_t sum) {
  for (int distance = 1; distance < 32; distance *= 2) {
    int64_t before = __shfl_up_sync(~0U, sum, distance);
    sum += threadIdx.x % 32 >= distance ? before : 0;
  }
  return sum;
}

// The sum over this thread and those before it; `total` gets that over all.
__device__ inline int64_t block_prefix(int64_t term, int64_t &total) {
  static_assert(AOTP_PREFIX_THREADS == 32 * 32, "a warp sums the warps");
  __shared__ int64_t warp_sums[32];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  int64_t sum = warp_prefix(term);
  __syncthreads();
  if (lane == 31)
    warp_sums[warp] = sum;
  __syncthreads();
  int64_t through = warp_prefix(warp_sums[lane]);
  total = __shfl_sync(~0U, through, 31);
  return sum + __shfl_sync(~0U, through, warp) - warp_sums[warp];
}

extern "C" __global__ void __launch_bounds__(AOTP_PREFIX_THREADS)
    prefix_partial(const char *data, const __grid_constant__ aotp_iterator iterator, int dtype,
                   int adds_values, int64_t *partials) {
  const Input input = {data, iterator, dtype, adds_values};
  int64_t sum = 0, end = input.stretch_start(blockIdx.x + 1), total;
  for (int64_t i = input.stretch_start(blockIdx.x) + threadIdx.x; i < end; i += blockDim.x)
    sum += input.term(i);
  block_prefix(sum, total);
  if (threadIdx.x == 0)
    partials[blockIdx.x] = total;
}

extern "C" __global__ void __launch_bounds__(AOTP_PREFIX_THREADS)
    prefix_sum(const char *data, const __grid_constant__ aotp_iterator iterator, int dtype,
               int adds_values, const int64_t *partials, int64_t *ends, int64_t *total) {
  const Input input = {data, iterator, dtype, adds_values};
  int64_t carried = 0, end = input.stretch_start(blockIdx.x + 1);
  if (blockIdx.x > 0)
    block_prefix(threadIdx.x < blockIdx.x ? partials[threadIdx.x] : 0, carried);
  for (int64_t first = input.stretch_start(blockIdx.x); first < end; first += blockDim.x) {
    int64_t i = first + threadIdx.x, more;
    int64_t sum = block_prefix(i < end ? input.term(i) : 0, more);
    if (i < end)
      ends[i] = carried + sum;
    carried += more;
  }
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0)
    *total = carried;
}

extern "C" __global__ void locate(char *out, const int64_t *ends, aotp_iterator places,
                                  int64_t rows, int64_t row_bytes, int64_t column_bytes, int bytes,
                                  int64_t fill, int exact) {
  int64_t row = thread_place(), low = 0, high = places.count;
  if (exact && row == 0 && (high ? ends[high - 1] : 0) != rows)
    __trap();
  if (row >= rows)
    return;
  while (low < high) {
    int64_t middle = (low + high) / 2;
    if (ends[middle] > row)
      high = middle;
    else
      low = middle + 1;
  }
  bool found = low < places.count;
#pragma unroll 1
  for (int d = 0; d < places.rank; d++) {
    int64_t size = found ? places.dims[d].size : 1;
    bits_store(out + row * row_bytes + (places.rank - 1 - d) * column_bytes, bytes,
               found ? low % size : fill);
    low /= size;
  }
}
