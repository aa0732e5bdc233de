// The first half of a deformable convolution: what each tap of its window reads at each output
// place. A matmul with the weight is the second.
#ifndef AOTP_OPS_DEFORM_H
#define AOTP_OPS_DEFORM_H

#include "runtime/ops/image.h"

typedef struct {
  int64_t window, step, padding, dilation;
} aotp_deform_axis;

typedef struct {
  aotp_image columns, input, offsets, mask;
  aotp_deform_axis down, across;
  int64_t group_channels; // That share their offsets.
} aotp_deform_plan;

// `columns` is [batch, channels, taps, height, width]. The channels of `offsets` are [groups, taps,
// y and x], and those of `mask`, which may be NULL, are [groups, taps]. `axes` has the members of
// an aotp_deform_axis for the height, then for the width.
void aotp_deform_columns(aotp_run *run, size_t kernel, const aotp_view *columns,
                         const aotp_view *input, const aotp_view *offsets, const aotp_view *mask,
                         const int64_t *axes, int64_t group_channels);

#endif
