// What complex tensors need beyond functions of single elements, as Inductor has no kernels for
// them.
#ifndef AOTP_OPS_COMPLEX_MATH_H
#define AOTP_OPS_COMPLEX_MATH_H

#include "runtime/ops/iterator.h"

typedef enum {
  AOTP_REDUCE_SUM,
  AOTP_REDUCE_MEAN,
  AOTP_REDUCE_PRODUCT,
} aotp_complex_reduction;

// Reduces the dimensions in which `out` has size 1. Real tensors are taken too.
void aotp_complex_reduce(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *input,
                         int64_t reduction);
// The running sum or product along `dim`.
void aotp_complex_scan(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *input,
                       int64_t dim, int64_t reduction);
// Copies with the dimensions reversed whose bits are set in `dims`.
void aotp_complex_flip(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *input,
                       int64_t dims);

#endif
