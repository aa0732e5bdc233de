// Products of a few rows, which take as long as reading their weights does.
#ifndef AOTP_MATVEC_H
#define AOTP_MATVEC_H

#include "runtime/ops/streaming.h"

// A row of more bytes than this may not fit the shared memory of some GPUs.
#define AOTP_MATVEC_ROW_BYTES (48 * 1024)

// Multiplies `rows` by `depth` activations of `dtype` by up to AOTP_MATVEC_PRODUCTS weights of one
// type. `outs`, `weights`, `scales`, `biases` and `distances` have that many items; the first four
// are the members of an aotp_streamed_product, and NULL past the last weight.
//
// A block finishes two strips of 8 columns at a time, which lie a weight's distance apart, counted
// in strips. With distances of 0 they are the same strip of two weights, which must be laid out
// alike.
//
// A kernel with printed bodies takes the pointers of `reads`, `writes` and `updates` last; each
// list ends in NULL. With a prologue it computes its one row itself, and `a` is NULL.
void aotp_matvec(aotp_run *run, size_t kernel, int64_t rows, int64_t depth, int64_t dtype,
                 const aotp_view *a, const aotp_view *a_scales, const aotp_view *const *outs,
                 const aotp_view *const *weights, const aotp_view *const *scales,
                 const aotp_view *const *biases, int64_t out_dtype, int64_t group,
                 const int64_t *distances, const aotp_view *const *reads,
                 const aotp_view *const *writes, const aotp_view *const *updates);

#define AOTP_MATVEC_BODY_TENSORS 48 // The most in those three lists together.

#endif
