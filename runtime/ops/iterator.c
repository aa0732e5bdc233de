#include "runtime/ops/iterator.h"

#include "runtime/dtype.h"

int64_t aotp_stride_bytes(const aotp_view *view, int dim) {
  return view ? view->strides[dim] * (int64_t)aotp_dtype_bytes(view->dtype) : 0;
}

static void iterator_insert(aotp_iterator *iterator, aotp_iterator_dim dim) {
  int64_t at = iterator->rank++;
  for (; at > 0 && iterator->dims[at - 1].stride_bytes[0] > dim.stride_bytes[0]; at--)
    iterator->dims[at] = iterator->dims[at - 1];
  iterator->dims[at] = dim;
  iterator->count *= dim.size;
}

static bool dim_continues(const aotp_iterator_dim *inner, const aotp_iterator_dim *outer) {
  for (int i = 0; i < AOTP_ITERATOR_TENSORS; i++)
    if (outer->stride_bytes[i] != inner->stride_bytes[i] * inner->size)
      return false;
  return true;
}

void aotp_iterator_remove(aotp_iterator *iterator, int64_t dim) {
  iterator->rank--;
  for (; dim < iterator->rank; dim++)
    iterator->dims[dim] = iterator->dims[dim + 1];
  iterator->dims[iterator->rank] = (aotp_iterator_dim){0};
}

aotp_iterator aotp_iterator_views(const aotp_view *a, const aotp_view *b, const aotp_view *c,
                                  int skip) {
  aotp_iterator iterator = {.count = 1};
  for (int d = a->rank - 1; d >= 0; d--) {
    aotp_iterator_dim dim = {
        a->shape[d], {aotp_stride_bytes(a, d), aotp_stride_bytes(b, d), aotp_stride_bytes(c, d)}};
    if (d != skip && dim.size != 1)
      iterator_insert(&iterator, dim);
  }
  for (int64_t d = iterator.rank - 1; d > 0; d--) {
    if (dim_continues(&iterator.dims[d - 1], &iterator.dims[d])) {
      iterator.dims[d - 1].size *= iterator.dims[d].size;
      aotp_iterator_remove(&iterator, d);
    }
  }
  return iterator;
}

aotp_launch_shape aotp_iterator_launch(int64_t count) {
  return (aotp_launch_shape){{(count + AOTP_ITERATOR_THREADS - 1) / AOTP_ITERATOR_THREADS, 1, 1},
                             {AOTP_ITERATOR_THREADS, 1, 1},
                             0};
}
