// One step of a reduction that runtime/ops/scatter.h names. A NaN stays.
#ifndef KERNELS_REDUCTION_CUH
#define KERNELS_REDUCTION_CUH

#include "runtime/ops/scatter.h"

template <typename Number> __device__ inline Number combine(Number a, Number b, int reduction) {
  if (reduction == AOTP_SCATTER_MAX)
    return b > a || b != b ? b : a;
  if (reduction == AOTP_SCATTER_MIN)
    return b < a || b != b ? b : a;
  return reduction == AOTP_SCATTER_PRODUCT ? a * b : a + b;
}

#endif
