#include "runtime/ops/embedding_bag.h"

void aotp_embedding_bag(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *table,
                        const aotp_view *indices, const aotp_view *offsets,
                        const aotp_view *factors, int64_t mode, int64_t padding_row) {
  aotp_bag_plan plan = {
      .bags = out->shape[0],
      .columns = out->shape[1],
      .rows = table->shape[0],
      .index_count = indices->shape[0],
      .row_bytes = aotp_stride_bytes(table, 0),
      .column_bytes = aotp_stride_bytes(table, 1),
      .index_bytes = aotp_stride_bytes(indices, 0),
      .offset_bytes = aotp_stride_bytes(offsets, 0),
      .factor_bytes = aotp_stride_bytes(factors, 0),
      .padding_row = padding_row,
      .dtype = (int32_t)table->dtype,
      .index_dtype = (int32_t)indices->dtype,
      .offset_dtype = (int32_t)offsets->dtype,
      .mode = (int32_t)mode,
  };
  aotp_arg args[] = {AOTP_WRITES(out->data),
                     AOTP_READS(table->data),
                     AOTP_READS(indices->data),
                     AOTP_READS(offsets->data),
                     AOTP_READS(factors ? factors->data : 0),
                     AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, aotp_iterator_launch(plan.bags * plan.columns), args, AOTP_COUNT(args));
}

void aotp_renorm(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *table,
                 const aotp_view *indices, double most, double power) {
  enum { WARP = 32 };
  aotp_renorm_plan plan = {
      .indices = aotp_iterator_views(indices, NULL, NULL, -1),
      .rows = {out->shape[0], {aotp_stride_bytes(out, 0), aotp_stride_bytes(table, 0)}},
      .columns = {out->shape[1], {aotp_stride_bytes(out, 1), aotp_stride_bytes(table, 1)}},
      .most = most,
      .power = power,
      .dtype = (int32_t)out->dtype,
      .index_dtype = (int32_t)indices->dtype,
  };
  aotp_arg args[] = {AOTP_UPDATES(out->data), AOTP_READS(table->data), AOTP_READS(indices->data),
                     AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, aotp_iterator_launch(plan.indices.count * WARP), args, AOTP_COUNT(args));
}
