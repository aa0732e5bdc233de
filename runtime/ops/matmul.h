// Matrix multiplication.
#ifndef AOTP_MATMUL_H
#define AOTP_MATMUL_H

#include "runtime/ops/gemm.h"

// out = alpha * a @ b + beta * bias, for views that are all of rank 2 or all of rank 3. `bias` has
// the shape of `out`, may be `out` itself, and may be NULL. `a` and `b` lie as the kernels' form
// needs them (see kernels/gemm_shape.cuh), in aligned lines. The arguments from `variants` to
// `arithmetic` are an aotp_gemm_kernels. For `share`, see AOTP_WHOLE_GPU.
void aotp_matmul(aotp_run *run, const aotp_view *out, const aotp_view *a, const aotp_view *b,
                 const aotp_view *bias, double alpha, double beta, const aotp_variant *variants,
                 size_t sum, const aotp_view *partials, int64_t arithmetic, int64_t share,
                 const aotp_epilogue *epilogue);

#endif
