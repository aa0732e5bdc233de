// Products by cuBLASLt, in projects configured with AOTP_USE_CUBLAS.
#ifndef AOTP_VENDOR_MATMUL_H
#define AOTP_VENDOR_MATMUL_H

#include "runtime/ops/tiles.h"

// False if the library cannot do this product, which is then left to the built-in kernel.
bool aotp_vendor_matmul(aotp_run *run, const aotp_tile_job *job);

#endif
