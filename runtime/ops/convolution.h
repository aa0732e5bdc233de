// Convolutions over 1 to 3 axes, transposed or not. The groups are a dimension of their own:
//   out     [images, groups * filters, outputs...]
//   input   [images, groups, channels, inputs...]
//   weight  [groups, filters, channels, taps...]
//   bias    [groups * filters], or NULL
// `stride`, `padding` and `dilation` have an item for each axis.
#ifndef AOTP_CONVOLUTION_H
#define AOTP_CONVOLUTION_H

#include "runtime/ops/gemm.h"

// With a `depthwise_width`, a group has one channel, and a thread of `kernel` computes that many
// neighbouring channels. Otherwise the kernels are an aotp_gemm_kernels, and the channels of
// `input` and `weight` are dense and start aligned.
void aotp_convolution(aotp_run *run, const aotp_view *out, const aotp_view *input,
                      const aotp_view *weight, const aotp_view *bias, const int64_t *stride,
                      const int64_t *padding, const int64_t *dilation, int64_t transposed,
                      const aotp_variant *variants, size_t sum, const aotp_view *partials,
                      int64_t arithmetic, size_t kernel, int64_t depthwise_width,
                      const aotp_epilogue *epilogue);

typedef struct {
  const aotp_view *out, *input, *weight, *bias;
  const int64_t *stride, *padding, *dilation;
  bool transposed;
  const aotp_epilogue *epilogue;
} aotp_convolution_args;

#endif
