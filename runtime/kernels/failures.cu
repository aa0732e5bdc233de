// Whether any of a batch's `info` results is not 0. One block.
#include "runtime/kernels/iterator.cuh"

extern "C" __global__ void failures(int64_t *any, const char *info, aotp_iterator iterator) {
  bool failed = false;
#pragma unroll 1
  for (int64_t i = threadIdx.x; i < iterator.count; i += blockDim.x)
    failed |= *reinterpret_cast<const int *>(info + iterator_offsets(iterator, i).bytes[0]) != 0;
  failed = __syncthreads_or(failed);
  if (threadIdx.x == 0)
    *any = failed;
}
