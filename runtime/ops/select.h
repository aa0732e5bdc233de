// Selection by data: which elements are kept, where each goes, and the copy of them.
#ifndef AOTP_OPS_SELECT_H
#define AOTP_OPS_SELECT_H

#include "runtime/ops/iterator.h"

#define AOTP_PREFIX_THREADS 1024
#define AOTP_PREFIX_ITEMS 16 // For each thread, before a second block pays for its launch.
#define AOTP_PREFIX_BLOCKS 512

// ends[i] is the sum, up to and with element i in row-major order, of the elements of `input` if
// `adds_values`, or else of 1 for each that is not zero. `ends` is row-major, and `total` a scalar.
// `partials` has room for AOTP_PREFIX_BLOCKS; one block does it all if that is NULL.
void aotp_prefix_sum(aotp_run *run, size_t kernel, size_t partial_kernel, const aotp_view *ends,
                     const aotp_view *total, const aotp_view *input, const aotp_view *partials,
                     int64_t adds_values);
// Row j of `out` gets the coordinates of the first element of `ends` above j, or `fill` if there
// is none. With `exact`, the last of `ends` must be the count of rows.
void aotp_locate(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *ends,
                 int64_t fill, int64_t exact);
// out = `window`, moved by `index` times `stride` elements. All have one shape. An index counts
// from the end of `size` if negative; with a size of -1, it is an offset in bytes.
void aotp_gather(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *window,
                 const aotp_view *index, int64_t size, int64_t stride);
// Marks each row of a matrix that differs from the one before, and the first.
void aotp_boundaries(aotp_run *run, size_t kernel, const aotp_view *flags, const aotp_view *rows);
// From the prefix sum of such flags and their places: the group of each row, which came from
// order[row], and the size of each group. `inverse`, `counts` and `order` may be NULL.
void aotp_groups(aotp_run *run, size_t kernel, const aotp_view *inverse, const aotp_view *counts,
                 const aotp_view *ends, const aotp_view *starts, const aotp_view *order);
// One more than the largest of `input`, and no less than `least`; -1 if any is negative.
void aotp_bin_count(aotp_run *run, size_t kernel, const aotp_view *count, const aotp_view *input,
                    int64_t least);

#endif
