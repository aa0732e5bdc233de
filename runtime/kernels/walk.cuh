// The device's side of runtime/ops/walk.h.
#ifndef KERNELS_WALK_CUH
#define KERNELS_WALK_CUH

#include "runtime/ops/walk.h"

struct Offsets {
  int64_t bytes[AOTP_WALK_TENSORS];
};

__device__ inline int64_t thread_place() {
  return int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
}

__device__ inline Offsets walk_offsets(const aotp_walk &walk, uint64_t place) {
  Offsets offsets = {};
#pragma unroll 1
  for (int d = 0; d < walk.rank; d++) {
    uint64_t outer = d + 1 < walk.rank ? place / uint64_t(walk.dims[d].size) : 0;
    int64_t index = place - outer * walk.dims[d].size;
    for (int i = 0; i < AOTP_WALK_TENSORS; i++)
      offsets.bytes[i] += index * walk.dims[d].stride_bytes[i];
    place = outer;
  }
  return offsets;
}

#endif
