#include "runtime/ops/regions.h"

void aotp_pool_regions(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *sources,
                       const aotp_view *input, const aotp_view *regions, double scale,
                       int64_t interpolates, int64_t by_position, int64_t samples,
                       int64_t aligned) {
  aotp_regions_plan plan = {.out = aotp_image_of(out),
                            .input = aotp_image_of(input),
                            .regions = aotp_image_of(regions),
                            .scale = scale,
                            .interpolates = interpolates,
                            .by_position = by_position,
                            .samples = samples,
                            .aligned = aligned};
  aotp_arg args[] = {AOTP_WRITES(out->data), AOTP_WRITES(sources ? sources->data : 0),
                     AOTP_READS(input->data), AOTP_READS(regions->data), AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, aotp_image_launch(&plan.out), args, AOTP_COUNT(args));
}
