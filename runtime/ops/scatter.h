// Writes or reduces elements into places that index tensors choose, with the same result on every
// run. Each element's target is worked out, the targets are sorted, and one thread combines the
// elements of each target in their order.
#ifndef AOTP_OPS_SCATTER_H
#define AOTP_OPS_SCATTER_H

#include "runtime/ops/iterator.h"

enum {
  AOTP_SCATTER_LAST, // The last element wins.
  AOTP_SCATTER_SUM,
  AOTP_SCATTER_PRODUCT,
  AOTP_SCATTER_MEAN,
  AOTP_SCATTER_MAX,
  AOTP_SCATTER_MIN,
};

// `targets` is a row-major int64 view. Sets each to the offset in bytes of its place in
// `unindexed`, a view of the output in the same shape.
void aotp_scatter_start(aotp_run *run, size_t kernel, const aotp_view *targets,
                        const aotp_view *unindexed);
// Moves each target `index` steps along dimension `dim` of `out`. An index is at least `least`.
// With a `divisor`, it is a place in a mask, and its digit of that weight is taken.
void aotp_scatter_index(aotp_run *run, size_t kernel, const aotp_view *targets,
                        const aotp_view *index, const aotp_view *out, int64_t dim, int64_t least,
                        int64_t divisor);
// Faults unless exactly `count` of `flags`, a row sorted with the set ones first, are set.
void aotp_scatter_expect(aotp_run *run, size_t kernel, const aotp_view *flags, int64_t count);
// `targets` is sorted and `order` tells where each came from; or they are distinct and it is NULL.
// With distinct targets, `flags` may be given to leave out the elements where it is clear.
void aotp_scatter(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *targets,
                  const aotp_view *order, const aotp_view *source, const aotp_view *flags,
                  int64_t reduction, int64_t include_self);

#endif
