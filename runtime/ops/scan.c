#include "runtime/ops/scan.h"

#include "runtime/arithmetic.h"

enum { WARP = 32 };

void aotp_scan(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *indices,
               const aotp_view *input, const aotp_view *scratch, int64_t dim, int64_t operation) {
  int d = (int)dim;
  aotp_scan_plan plan = {
      .rows = aotp_iterator_views(input, out, indices, d),
      .row = {input->shape[d],
              {aotp_stride_bytes(input, d), aotp_stride_bytes(out, d),
               aotp_stride_bytes(indices, d)}},
      .segments = aotp_ceil_div(input->shape[d], AOTP_SCAN_SEGMENT),
      .dtype = (int32_t)input->dtype,
      .operation = (int32_t)operation,
  };
  aotp_launch_shape shape = aotp_iterator_launch(plan.rows.count * plan.segments * WARP);
  aotp_ptr totals = plan.segments > 1 ? scratch->data : 0;
  aotp_arg first[] = {AOTP_WRITES(0), AOTP_WRITES(0), AOTP_WRITES(totals), AOTP_READS(input->data),
                      AOTP_STRUCT(plan)};
  if (totals)
    aotp_launch(run, kernel, shape, first, AOTP_COUNT(first));
  aotp_arg args[] = {AOTP_WRITES(out->data), AOTP_WRITES(indices ? indices->data : 0),
                     AOTP_READS(totals), AOTP_READS(input->data), AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, shape, args, AOTP_COUNT(args));
}
