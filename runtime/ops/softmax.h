// The softmax between the two matmuls of attention with large heads.
#ifndef AOTP_OPS_SOFTMAX_H
#define AOTP_OPS_SOFTMAX_H

#include "runtime/ops/iterator.h"

// Each row of weights adds up to this, so that those of a long row are not subnormal in float16.
#define AOTP_SOFTMAX_TOTAL 16384

typedef struct {
  aotp_iterator rows; // Of the weights, the scores and the mask.
  int64_t queries, keys, diagonal, mask_column_bytes;
  int32_t dtype, mask_dtype;
} aotp_softmax_plan;

// All are [batch, heads, queries, keys]. `weights` and the float32 `scores` are row-major, maybe
// with padded rows; `mask`, or NULL, is added to the scores. Query i sees the keys up to
// i + diagonal, and gets zeros if it sees none.
void aotp_softmax(aotp_run *run, size_t kernel, const aotp_view *weights, const aotp_view *scores,
                  const aotp_view *mask, int64_t diagonal);

#endif
