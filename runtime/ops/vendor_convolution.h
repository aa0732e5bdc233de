// Convolutions by cuDNN, in projects configured with AOTP_USE_CUDNN.
#ifndef AOTP_VENDOR_CONVOLUTION_H
#define AOTP_VENDOR_CONVOLUTION_H

#include "runtime/ops/convolution.h"

// False if the library cannot do this convolution, which is then left to the built-in kernel.
bool aotp_vendor_convolution(aotp_run *run, const aotp_convolution_args *c);

#endif
