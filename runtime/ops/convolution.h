// Convolutions over 1 to 3 axes, transposed or not. The groups are a dimension of their own:
//   out     [images, groups * filters, outputs...]
//   input   [images, groups, channels, inputs...]
//   weight  [groups, filters, channels, taps...]
//   bias    [groups * filters], or NULL
// `stride`, `padding` and `dilation` have an item for each axis.
#ifndef AOTP_CONVOLUTION_H
#define AOTP_CONVOLUTION_H

#include "runtime/ops/gemm.h"

// The channels of `input` and `weight` are dense and start aligned. The faster kernel runs.
void aotp_convolution(aotp_run *run, const aotp_view *out, const aotp_view *input,
                      const aotp_view *weight, const aotp_view *bias, const int64_t *stride,
                      const int64_t *padding, const int64_t *dilation, int64_t transposed,
                      size_t kernel, size_t other_kernel);
// The same, where `kernel` splits the depth among blocks: see aotp_gemm_kernels.
void aotp_convolution_split(aotp_run *run, const aotp_view *out, const aotp_view *input,
                            const aotp_view *weight, const aotp_view *bias, const int64_t *stride,
                            const int64_t *padding, const int64_t *dilation, int64_t transposed,
                            size_t kernel, size_t other_kernel, size_t sum,
                            const aotp_view *partials);

// For one channel to a group. A thread of `kernel` computes `width` neighbouring channels.
void aotp_depthwise(aotp_run *run, const aotp_view *out, const aotp_view *input,
                    const aotp_view *weight, const aotp_view *bias, const int64_t *stride,
                    const int64_t *padding, const int64_t *dilation, int64_t transposed,
                    size_t kernel, int64_t width);

// The arguments that both take.
typedef struct {
  const aotp_view *out, *input, *weight, *bias;
  const int64_t *stride, *padding, *dilation;
  bool transposed;
} aotp_convolution_args;

#endif
