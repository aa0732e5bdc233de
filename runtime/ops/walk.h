// An index space that a kernel steps through in up to three tensors at once. Kernels include this
// file too, and take the struct by value.
#ifndef AOTP_OPS_WALK_H
#define AOTP_OPS_WALK_H

#include "runtime/program.h"

#define AOTP_WALK_TENSORS 3
#define AOTP_WALK_THREADS 256

typedef struct {
  int64_t size;
  int64_t stride_bytes[AOTP_WALK_TENSORS];
} aotp_walk_dim;

typedef struct {
  int64_t count; // Of places.
  int64_t rank;
  aotp_walk_dim dims[AOTP_MAX_RANK]; // The innermost first.
} aotp_walk;

// Walks the shape of `a`, other than dimension `skip` (or -1), in the order of its memory. `b` and
// `c` have the same rank, or are NULL. Dimensions merge wherever all the tensors allow.
aotp_walk aotp_walk_views(const aotp_view *a, const aotp_view *b, const aotp_view *c, int skip);
void aotp_walk_remove(aotp_walk *walk, int64_t dim);
// A thread for each of `count` places.
aotp_launch_shape aotp_walk_launch(int64_t count);
int64_t aotp_stride_bytes(const aotp_view *view, int dim);

#endif
