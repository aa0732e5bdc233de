#include "runtime/ops/resize.h"

static double step_of(int64_t from, int64_t to, bool align_corners, double scale) {
  if (align_corners)
    return to > 1 ? (double)(from - 1) / (double)(to - 1) : 0;
  return scale > 0 ? 1 / scale : (double)from / (double)to;
}

void aotp_resize(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *input,
                 int64_t dim, int64_t radius, int64_t align_corners, double scale) {
  aotp_view rows = *input;
  aotp_view positions = {.dtype = AOTP_UINT8};
  rows.strides[dim] = 0;
  positions.strides[dim] = 1;
  aotp_resize_plan plan = {
      .places = aotp_iterator_views(out, &rows, &positions, -1),
      .input_size = input->shape[dim],
      .input_stride_bytes = aotp_stride_bytes(input, (int)dim),
      .step = step_of(input->shape[dim], out->shape[dim], align_corners, scale),
      .radius = (int32_t)radius,
      .dtype = (int32_t)out->dtype,
  };
  aotp_arg args[] = {AOTP_WRITES(out->data), AOTP_READS(input->data), AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, aotp_iterator_launch(plan.places.count), args, AOTP_COUNT(args));
}
