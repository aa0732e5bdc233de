// Depthwise convolutions of channels-last images by square filters. The operands are as in
// convolution.h, with two axes; channels are dense and start on chunks, and the weight is dense
// with its channels last. The filter's size and the stride must be the kernel's.
#ifndef AOTP_DEPTHWISE_H
#define AOTP_DEPTHWISE_H

#include "runtime/ops/epilogue.h"

// With an epilogue that sums, the dense `sums` gets [images, parts, channels] of float32.
void aotp_depthwise(aotp_run *run, const aotp_view *out, const aotp_view *input,
                    const aotp_view *weight, const aotp_view *bias, int64_t stride,
                    const int64_t *padding, const aotp_view *sums, const aotp_epilogue *epilogue,
                    size_t kernel);

#endif
