#include "runtime/ops/walk.h"

#include "runtime/dtype.h"

int64_t aotp_stride_bytes(const aotp_view *view, int dim) {
  return view ? view->strides[dim] * (int64_t)aotp_dtype_bytes(view->dtype) : 0;
}

static void walk_insert(aotp_walk *walk, aotp_walk_dim dim) {
  int64_t at = walk->rank++;
  for (; at > 0 && walk->dims[at - 1].stride_bytes[0] > dim.stride_bytes[0]; at--)
    walk->dims[at] = walk->dims[at - 1];
  walk->dims[at] = dim;
  walk->count *= dim.size;
}

static bool dim_continues(const aotp_walk_dim *inner, const aotp_walk_dim *outer) {
  for (int i = 0; i < AOTP_WALK_TENSORS; i++)
    if (outer->stride_bytes[i] != inner->stride_bytes[i] * inner->size)
      return false;
  return true;
}

void aotp_walk_remove(aotp_walk *walk, int64_t dim) {
  walk->rank--;
  for (; dim < walk->rank; dim++)
    walk->dims[dim] = walk->dims[dim + 1];
  walk->dims[walk->rank] = (aotp_walk_dim){0};
}

aotp_walk aotp_walk_views(const aotp_view *a, const aotp_view *b, const aotp_view *c, int skip) {
  aotp_walk walk = {.count = 1};
  for (int d = a->rank - 1; d >= 0; d--) {
    aotp_walk_dim dim = {
        a->shape[d], {aotp_stride_bytes(a, d), aotp_stride_bytes(b, d), aotp_stride_bytes(c, d)}};
    if (d != skip && dim.size != 1)
      walk_insert(&walk, dim);
  }
  for (int64_t d = walk.rank - 1; d > 0; d--) {
    if (dim_continues(&walk.dims[d - 1], &walk.dims[d])) {
      walk.dims[d - 1].size *= walk.dims[d].size;
      aotp_walk_remove(&walk, d);
    }
  }
  return walk;
}

aotp_launch_shape aotp_walk_launch(int64_t count) {
  return (aotp_launch_shape){
      {(count + AOTP_WALK_THREADS - 1) / AOTP_WALK_THREADS, 1, 1}, {AOTP_WALK_THREADS, 1, 1}, 0};
}
