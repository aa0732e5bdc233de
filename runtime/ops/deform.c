#include "runtime/ops/deform.h"

void aotp_deform_columns(aotp_run *run, size_t kernel, const aotp_view *columns,
                         const aotp_view *input, const aotp_view *offsets, const aotp_view *mask,
                         const int64_t *axes, int64_t group_channels) {
  aotp_deform_plan plan = {.columns = aotp_image_of(columns),
                           .input = aotp_image_of(input),
                           .offsets = aotp_image_of(offsets),
                           .mask = aotp_image_of(mask),
                           .down = {axes[0], axes[1], axes[2], axes[3]},
                           .across = {axes[4], axes[5], axes[6], axes[7]},
                           .group_channels = group_channels};
  aotp_arg args[] = {AOTP_WRITES(columns->data), AOTP_READS(input->data), AOTP_READS(offsets->data),
                     AOTP_READS(mask ? mask->data : 0), AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, aotp_image_launch(&plan.columns), args, AOTP_COUNT(args));
}
