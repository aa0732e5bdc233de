// The arithmetic of rotary embeddings written with complex numbers, for which Inductor has no
// kernels. All views have the shape of `out`.
#ifndef AOTP_OPS_COMPLEX_MATH_H
#define AOTP_OPS_COMPLEX_MATH_H

#include "runtime/ops/iterator.h"

// The kernel decides what becomes of `a` and `b`.
void aotp_complex_math(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *a,
                       const aotp_view *b);

#endif
