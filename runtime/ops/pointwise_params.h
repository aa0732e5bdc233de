// What the host and the kernel of pointwise.cu agree on. Compiled as C and as CUDA.
#ifndef AOTP_POINTWISE_PARAMS_H
#define AOTP_POINTWISE_PARAMS_H

#include "runtime/ops/gemm_params.h"

#define AOTP_POINTWISE_THREADS 128
#define AOTP_POINTWISE_ROWS 2 // The most that a thread takes.

typedef struct {
  aotp_divisor chunks; // Of a row.
  uint32_t lanes, rows, groups;
} aotp_pointwise_params;

#endif
