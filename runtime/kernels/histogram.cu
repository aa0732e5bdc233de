// A thread for each element to count. Bins are found as in ATen's CUDA kernel: in REAL, or in int64
// for integers. The counts are integers, so the order of the additions does not show.
#include "runtime/kernels/iterator.cuh"
#include "runtime/kernels/real.cuh"

// Negative for an element outside the range.
template <typename Number>
__device__ inline int bin_of(Number x, Number low, Number high, int bins) {
  if (low == high) {
    low--;
    high++;
  }
  if (!(low < high && isfinite(double(low)) && isfinite(double(high))))
    __trap();
  return x >= low && x <= high ? min(int((x - low) * bins / (high - low)), bins - 1) : -1;
}

extern "C" __global__ void histogram(unsigned long long *counts, const char *input, const char *low,
                                     const char *high, int64_t size, int bins, int dtype) {
  if (thread_place() >= size)
    return;
  const char *x = input + thread_place() * element_bytes(dtype);
  int bin = element_is_float(dtype)
                ? bin_of(real_load(x, dtype), real_load(low, dtype), real_load(high, dtype), bins)
                : bin_of(integer_load(x, dtype), integer_load(low, dtype),
                         integer_load(high, dtype), bins);
  if (bin >= 0)
    atomicAdd(&counts[bin], 1);
}
