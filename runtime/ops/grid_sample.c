#include "runtime/ops/grid_sample.h"

void aotp_grid_sample(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *input,
                      const aotp_view *grid, int64_t mode, int64_t padding, int64_t align_corners) {
  aotp_grid_plan plan = {
      aotp_image_of(out), aotp_image_of(input), aotp_image_of(grid), mode, padding, align_corners};
  aotp_arg args[] = {AOTP_WRITES(out->data), AOTP_READS(input->data), AOTP_READS(grid->data),
                     AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, aotp_image_launch(&plan.out), args, AOTP_COUNT(args));
}
