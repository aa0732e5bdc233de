// Depthwise convolutions of channels-last images by square filters. The operands are as in
// convolution.h, with two axes; channels are dense and start on chunks, and the taps follow each
// other evenly. The filter's size and the stride are the kernel's.
#ifndef AOTP_DEPTHWISE_H
#define AOTP_DEPTHWISE_H

#include "runtime/ops/epilogue.h"

// A thread of `kernel` computes `pixels` neighbours in a line.
void aotp_depthwise(aotp_run *run, const aotp_view *out, const aotp_view *input,
                    const aotp_view *weight, const aotp_view *bias, const int64_t *padding,
                    int64_t pixels, size_t kernel, const aotp_epilogue *epilogue);

#endif
