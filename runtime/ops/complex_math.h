// The arithmetic of rotary embeddings written with complex numbers, for which Inductor has no
// kernels. All views have the shape of `out`.
#ifndef AOTP_OPS_COMPLEX_MATH_H
#define AOTP_OPS_COMPLEX_MATH_H

#include "runtime/ops/iterator.h"

// One of `a` and `b` may be real.
void aotp_complex_multiply(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *a,
                           const aotp_view *b);
void aotp_polar(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *abs,
                const aotp_view *angle);

#endif
