// Statistics of rows: one element picked from each once it is sorted, a histogram, and reductions
// of segments. Every view here is row-major.
#ifndef AOTP_OPS_STATISTICS_H
#define AOTP_OPS_STATISTICS_H

#include "runtime/ops/iterator.h"

enum {
  AOTP_PICK_LAST,
  AOTP_PICK_MEDIAN,     // The lower one; or the first NaN.
  AOTP_PICK_NAN_MEDIAN, // Of the others, unless all are NaN.
  AOTP_PICK_MODE,       // The last of the first longest run.
};

// `sorted` and `order` are [rows, length], from a rising sort; no row is empty.
void aotp_pick_sorted(aotp_run *run, size_t kernel, const aotp_view *values,
                      const aotp_view *indices, const aotp_view *sorted, const aotp_view *order,
                      int64_t rule);

// Adds to `counts`, of int64, the elements of `input` in even bins from `low` to `high`, which are
// scalars of its type. Equal ends move apart by 1 each; ends that are not finite fault.
void aotp_histogram(aotp_run *run, size_t kernel, const aotp_view *input, const aotp_view *low,
                    const aotp_view *high, const aotp_view *counts);

typedef struct {
  int64_t rows, length, segments, columns;
  int64_t bounds; // In a row.
  double initial;
  int32_t dtype, bound_dtype, reduction, has_initial;
} aotp_segments_plan;

// `input` is [rows, length, columns], and `out` is [rows, segments, columns]. A row of `bounds` has
// where each segment ends, after where the first starts unless that is 0. `reduction` is one of
// AOTP_SCATTER_*, and starts from `initial`; an empty mean is NaN unless `has_initial`.
void aotp_reduce_segments(aotp_run *run, size_t kernel, const aotp_view *out,
                          const aotp_view *input, const aotp_view *bounds, int64_t reduction,
                          double initial, int64_t has_initial);

#endif
