#include "runtime/ops/quantised_matmul.h"

#include "runtime/arithmetic.h"
#include "runtime/ops/matvec.h"

#define ONLY(view) ((const aotp_view *const[AOTP_MATVEC_PRODUCTS]){view})

void aotp_quantised_matmul(aotp_run *run, const aotp_view *out, const aotp_view *a,
                           const aotp_view *a_scales, const aotp_view *weight,
                           const aotp_view *scales, const aotp_view *bias, int64_t group,
                           size_t kernel, size_t matvec, int64_t matvec_rows) {
  const int64_t rows = a->shape[0], depth = a->shape[1];
  if (rows <= matvec_rows) {
    aotp_matvec(run, matvec, rows, depth, a->dtype, a, a_scales, ONLY(out), ONLY(weight),
                ONLY(scales), ONLY(bias), out->dtype, group, (int64_t[AOTP_MATVEC_PRODUCTS]){1},
                ONLY(NULL), ONLY(NULL), ONLY(NULL));
    return;
  }
  aotp_streaming_params p;
  const aotp_streamed_product product = {out, weight, scales, bias};
  if (!aotp_streaming_init(run, &p, rows, depth, a, a_scales) ||
      !aotp_streaming_add(run, &p, 0, &product, out->dtype, group))
    return;
  const aotp_launch_shape shape = {
      {aotp_ceil_div(rows, AOTP_QUANTISED_TILE), aotp_ceil_div(out->shape[1], AOTP_QUANTISED_TILE),
       1},
      {32 * AOTP_QUANTISED_WARPS, 1, 1},
      AOTP_QUANTISED_STAGES * (uint32_t)aotp_quantised_stage_bytes(weight->dtype, a->dtype)};
  const aotp_arg args[] = {AOTP_STRUCT(p),
                           AOTP_READS(a->data),
                           AOTP_READS(aotp_data_of(a_scales)),
                           AOTP_WRITES(out->data),
                           AOTP_READS(weight->data),
                           AOTP_READS(aotp_data_of(scales)),
                           AOTP_READS(aotp_data_of(bias))};
  aotp_streaming_work(run, &p, weight->dtype, a->dtype);
  aotp_launch(run, kernel, shape, args, AOTP_COUNT(args));
}
