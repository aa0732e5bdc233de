// The device's side of runtime/ops/iterator.h.
#ifndef KERNELS_ITERATOR_CUH
#define KERNELS_ITERATOR_CUH

#include "runtime/ops/iterator.h"

struct Offsets {
  int64_t bytes[AOTP_ITERATOR_TENSORS];
};

__device__ inline int64_t thread_place() {
  return int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
}

__device__ inline Offsets iterator_offsets(const aotp_iterator &iterator, uint64_t place) {
  Offsets offsets = {};
#pragma unroll 1
  for (int d = 0; d < iterator.rank; d++) {
    uint64_t outer = d + 1 < iterator.rank ? place / uint64_t(iterator.dims[d].size) : 0;
    int64_t index = place - outer * iterator.dims[d].size;
    for (int i = 0; i < AOTP_ITERATOR_TENSORS; i++)
      offsets.bytes[i] += index * iterator.dims[d].stride_bytes[i];
    place = outer;
  }
  return offsets;
}

#endif
