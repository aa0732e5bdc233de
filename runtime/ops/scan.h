// Running totals along one dimension. A warp takes a segment of a row. Where a row has several, a
// first launch finds their totals; the order of operations is fixed, and so are the bits.
#ifndef AOTP_OPS_SCAN_H
#define AOTP_OPS_SCAN_H

#include "runtime/ops/iterator.h"

#define AOTP_SCAN_SEGMENT 1024
#define AOTP_SCAN_TOTAL_BYTES 16

enum {
  AOTP_SCAN_SUM,
  AOTP_SCAN_PRODUCT,
  AOTP_SCAN_XOR,
  AOTP_SCAN_LOG_SUM_EXP,
  AOTP_SCAN_MAX,
  AOTP_SCAN_MIN
};

typedef struct {
  aotp_iterator rows;    // Of the input, the output and the indices.
  aotp_iterator_dim row; // Likewise.
  int64_t segments;      // Of a row.
  int32_t dtype, operation;
} aotp_scan_plan;

// `indices` is for a maximum or a minimum, and otherwise NULL. `scratch` has room for a total for
// each segment, and is used only where a row has more than one.
void aotp_scan(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *indices,
               const aotp_view *input, const aotp_view *scratch, int64_t dim, int64_t operation);

#endif
