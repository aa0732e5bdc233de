// The memory format in which ATen returns a convolution on a GPU. The wrapper does not state it,
// and the kernels that follow assume it.
#ifndef ATEN_MEMORY_FORMAT_H
#define ATEN_MEMORY_FORMAT_H

#include "compiler/ir/tensor.h"

// For a convolution that cuDNN can do; ATen's other kernels always give row-major results. Both
// tensors have the same rank, from 3 to 5.
bool convolution_is_channels_last(Syms *syms, const Tensor *input, const Tensor *weight);
// Tensor.suggest_memory_format(), for a rank of 4 or 5.
bool tensor_suggests_channels_last(Syms *syms, const Tensor *tensor);

#endif
