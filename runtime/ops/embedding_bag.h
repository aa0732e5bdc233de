// The sum, mean or maximum of each bag of a table's rows, and the limit on the norms of rows.
#ifndef AOTP_OPS_EMBEDDING_BAG_H
#define AOTP_OPS_EMBEDDING_BAG_H

#include "runtime/ops/iterator.h"

enum { AOTP_BAG_SUM, AOTP_BAG_MEAN, AOTP_BAG_MAX }; // PyTorch's numbers.

typedef struct {
  int64_t bags, columns, rows, index_count;
  int64_t row_bytes, column_bytes, index_bytes, offset_bytes, factor_bytes; // Strides.
  int64_t padding_row;
  int32_t dtype, index_dtype, offset_dtype, mode;
} aotp_bag_plan;

// `out` is row-major. Bag i starts at `offsets[i]` of `indices`; `factors` may be NULL.
void aotp_embedding_bag(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *table,
                        const aotp_view *indices, const aotp_view *offsets,
                        const aotp_view *factors, int64_t mode, int64_t padding_row);

typedef struct {
  aotp_iterator indices;
  aotp_iterator_dim rows, columns; // Of the output and the table.
  double most, power;
  int32_t dtype, index_dtype;
} aotp_renorm_plan;

// `out` is a copy of `table`. Scales each row that `indices` names down to a norm of `most`.
void aotp_renorm(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *table,
                 const aotp_view *indices, double most, double power);

#endif
