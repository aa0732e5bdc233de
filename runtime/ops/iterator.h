// An index space that a kernel steps through in up to three tensors at once. Kernels include this
// file too, and take the struct by value.
#ifndef AOTP_OPS_ITERATOR_H
#define AOTP_OPS_ITERATOR_H

#include "runtime/program.h"

#define AOTP_ITERATOR_TENSORS 3
#define AOTP_ITERATOR_THREADS 256

typedef struct {
  int64_t size;
  int64_t stride_bytes[AOTP_ITERATOR_TENSORS];
} aotp_iterator_dim;

typedef struct {
  int64_t count; // Of places.
  int64_t rank;
  aotp_iterator_dim dims[AOTP_MAX_RANK]; // The innermost first.
} aotp_iterator;

// Iterates over the shape of `a`, other than dimension `skip` (or -1), in the order of its memory.
// `b` and `c` have the same rank, or are NULL. Dimensions merge wherever all the tensors allow.
aotp_iterator aotp_iterator_views(const aotp_view *a, const aotp_view *b, const aotp_view *c,
                                  int skip);
void aotp_iterator_remove(aotp_iterator *iterator, int64_t dim);
// A thread for each of `count` places.
aotp_launch_shape aotp_iterator_launch(int64_t count);
int64_t aotp_stride_bytes(const aotp_view *view, int dim);

#endif
