// Matmuls by cuBLASLt, in projects configured with AOTP_USE_CUBLAS.
#ifndef AOTP_VENDOR_MATMUL_H
#define AOTP_VENDOR_MATMUL_H

#include "runtime/ops/gemm.h"

// False if the library cannot do this matmul, which is then left to the built-in kernel.
bool aotp_vendor_matmul(aotp_run *run, const aotp_gemm_job *job);

#endif
