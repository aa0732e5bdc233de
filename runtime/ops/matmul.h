// Matrix products.
#ifndef AOTP_MATMUL_H
#define AOTP_MATMUL_H

#include "runtime/ops/tiles.h"

// out = alpha * a @ b + beta * bias, for views that are all of rank 2 or all of rank 3. `bias` has
// the shape of `out`, may be `out` itself, and may be NULL. `a` and `b` lie as the kernels' form
// needs them (see kernels/tile_shape.cuh), in aligned lines. The rest is an aotp_tile_kernels.
void aotp_matmul(aotp_run *run, const aotp_view *out, const aotp_view *a, const aotp_view *b,
                 const aotp_view *bias, double alpha, double beta, size_t kernel, int64_t tile,
                 size_t other_kernel, int64_t other_tile, size_t sum, const aotp_view *partials);

#endif
