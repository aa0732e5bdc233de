// Floats of any type, for a kernel that computes in REAL.
#ifndef KERNELS_REAL_CUH
#define KERNELS_REAL_CUH

#include "runtime/kernels/element.cuh"

__device__ inline REAL real_load(const char *at, int dtype) {
  if (sizeof(REAL) == 8 || dtype == AOTP_FLOAT32)
    return *reinterpret_cast<const REAL *>(at);
  return float_from_bits(*reinterpret_cast<const uint16_t *>(at), dtype);
}

__device__ inline void real_store(char *at, int dtype, REAL value) {
  if (sizeof(REAL) == 8 || dtype == AOTP_FLOAT32)
    *reinterpret_cast<REAL *>(at) = value;
  else
    *reinterpret_cast<uint16_t *>(at) = float_to_bits(value, dtype);
}

// What arithmetic in the type itself would give.
__device__ inline REAL real_round(REAL value, int dtype) {
  if (sizeof(REAL) == 8 || dtype == AOTP_FLOAT32)
    return value;
  return float_from_bits(float_to_bits(value, dtype), dtype);
}

#endif
