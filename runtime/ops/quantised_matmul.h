// Products with a weight of int8, int4 or float8, which is unpacked inside the kernel.
#ifndef AOTP_QUANTISED_MATMUL_H
#define AOTP_QUANTISED_MATMUL_H

#include "runtime/ops/streaming.h"

// The operands are those of an aotp_streamed_product and of aotp_streaming_init. `matvec` takes up
// to `matvec_rows` rows, and `kernel` more.
void aotp_quantised_matmul(aotp_run *run, const aotp_view *out, const aotp_view *a,
                           const aotp_view *a_scales, const aotp_view *weight,
                           const aotp_view *scales, const aotp_view *bias, int64_t group,
                           size_t kernel, size_t matvec, int64_t matvec_rows);

#endif
