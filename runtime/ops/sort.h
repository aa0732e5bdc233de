// A stable sort along one dimension that keeps the first `values->shape[dim]` elements of each row:
// all for sort, k for topk. Blocks sort tiles, then passes merge pairs of runs.
#ifndef AOTP_OPS_SORT_H
#define AOTP_OPS_SORT_H

#include "runtime/ops/iterator.h"

#define AOTP_SORT_TILE 2048
// An item is an element's key with its index.
#define AOTP_SORT_ITEM_BYTES(element_bytes) ((element_bytes) > 4 ? 16 : 8)

typedef struct {
  aotp_iterator rows;    // Of the input, the values and the indices.
  aotp_iterator_dim row; // Likewise.
  int64_t kept;
  int64_t row_items; // Between rows in scratch.
  int64_t width;     // Of the runs that a kernel makes: a power of two.
  int32_t dtype, descending;
} aotp_sort_plan;

// `scratch` is [2, rows, items of a row, bytes of an item], with room for what each tile of a row
// keeps. It and `merge_kernel` are used only where a row is longer than a tile.
void aotp_sort(aotp_run *run, size_t tile_kernel, size_t merge_kernel, const aotp_view *values,
               const aotp_view *indices, const aotp_view *input, const aotp_view *scratch,
               int64_t dim, int64_t descending);

#endif
