// Pools windows, computing in REAL: their maxima where `indices` is given, otherwise their
// averages.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/iterator.cuh"
#include "runtime/ops/pool.h"

enum { OUT, INPUT, INDICES };

struct Span {
  int first, size, padded_size;
};

__device__ inline Span span_of(const aotp_pool_axis &axis, int64_t at) {
  if (axis.window == 0) {
    int first = at * axis.input_size / axis.dim.size;
    int size = ((at + 1) * axis.input_size + axis.dim.size - 1) / axis.dim.size - first;
    return {first, size, size};
  }
  int64_t start = at * axis.step - axis.padding;
  int64_t end = min(start + axis.window, axis.input_size + axis.padding);
  int first = max(start, int64_t(0));
  return {first, int(min(end, axis.input_size) - first), int(end - start)};
}

// PyTorch picks the first of equal maxima, and the last NaN. A negative index marks no element.
__device__ inline void keep_greater(REAL &value, int64_t &index, REAL other, int64_t other_index) {
  bool wins = other != other ? value == value || other_index > index
                             : other > value || (other == value && other_index < index);
  if (other_index >= 0 && (index < 0 || wins)) {
    value = other;
    index = other_index;
  }
}

extern "C" __global__ void pool(char *out, char *indices, const char *input, aotp_pool_plan plan) {
  uint64_t place = uint64_t(thread_place()) / plan.lanes;
  if (place >= plan.count)
    return;
  Offsets at = iterator_offsets(plan.inner, place % plan.inner.count);
  place /= plan.inner.count;
  Span spans[AOTP_POOL_AXES];
  int64_t inside = 1, padded = 1;
#pragma unroll
  for (int a = AOTP_POOL_AXES - 1; a >= 0; a--) {
    int64_t position = place % plan.axes[a].dim.size;
    place /= plan.axes[a].dim.size;
    spans[a] = span_of(plan.axes[a], position);
    at.bytes[OUT] += position * plan.axes[a].dim.stride_bytes[OUT];
    at.bytes[INDICES] += position * plan.axes[a].dim.stride_bytes[INDICES];
    inside *= spans[a].size;
    padded *= spans[a].padded_size;
  }
  Offsets plane = iterator_offsets(plan.outer, place);
  input += plane.bytes[INPUT] + at.bytes[INPUT];

  int lane = threadIdx.x % plan.lanes, bytes = element_bytes(plan.dtype);
  REAL value = 0;
  int64_t index = -1;
#pragma unroll 1
  for (uint32_t i = lane; i < inside; i += plan.lanes) {
    uint32_t row = i / spans[2].size;
    int64_t x = spans[2].first + i % spans[2].size;
    int64_t y = spans[1].first + row % spans[1].size, z = spans[0].first + row / spans[1].size;
    uint64_t bits = bits_load(input + z * plan.axes[0].dim.stride_bytes[INPUT] +
                                  y * plan.axes[1].dim.stride_bytes[INPUT] +
                                  x * plan.axes[2].dim.stride_bytes[INPUT],
                              bytes);
    REAL element = real_from_bits<REAL>(bits, plan.dtype);
    if (indices)
      keep_greater(value, index, element,
                   (z * plan.axes[1].input_size + y) * plan.axes[2].input_size + x);
    else
      value += element;
  }
#pragma unroll 1
  for (int gap = plan.lanes / 2; gap > 0; gap /= 2) {
    REAL other = __shfl_xor_sync(~0u, value, gap);
    if (indices)
      keep_greater(value, index, other, __shfl_xor_sync(~0u, index, gap));
    else
      value += other;
  }
  if (lane != 0)
    return;
  if (indices)
    bits_store(indices + plane.bytes[INDICES] + at.bytes[INDICES], 8, index);
  else if (plan.divisor > 0)
    value /= plan.divisor;
  else
    value /= plan.divisor == AOTP_POOL_COUNT_PADDED ? padded : inside;
  bits_store(out + plane.bytes[OUT] + at.bytes[OUT], bytes, double_to_bits(value, plan.dtype));
}
