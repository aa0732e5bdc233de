#include "runtime/ops/softmax.h"

enum { QUERIES = 2, KEYS, WARP = 32 };

void aotp_softmax(aotp_run *run, size_t kernel, const aotp_view *weights, const aotp_view *scores,
                  const aotp_view *mask, int64_t diagonal) {
  aotp_softmax_plan plan = {.rows = aotp_iterator_views(weights, scores, mask, KEYS),
                            .queries = weights->shape[QUERIES],
                            .keys = weights->shape[KEYS],
                            .diagonal = diagonal,
                            .mask_column_bytes = aotp_stride_bytes(mask, KEYS),
                            .dtype = (int32_t)weights->dtype,
                            .mask_dtype = mask ? (int32_t)mask->dtype : 0};
  aotp_arg args[] = {AOTP_WRITES(weights->data), AOTP_READS(scores->data),
                     AOTP_READS(mask ? mask->data : 0), AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, aotp_iterator_launch(plan.keys ? plan.rows.count * WARP : 0), args,
              AOTP_COUNT(args));
}
