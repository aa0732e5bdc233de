// A matmul for each group. Group g runs from where the one before it ends to before `ends[g]`, an
// int32 that only the GPU reads, along
//   the rows:   out[group] = a[group] @ b[g]             where `b` has rank 3; later rows are 0
//   the depth:  out[g] = a[:, group] @ b[group]          where `out` has rank 3
#ifndef AOTP_OPS_GROUPED_MATMUL_H
#define AOTP_OPS_GROUPED_MATMUL_H

#include "runtime/ops/gemm.h"

// `a` and `b` lie as for aotp_matmul; for groups along the depth, both are dense along it.
// `tile_id` is the one of AOTP_TILES that the kernel was built for.
void aotp_grouped_matmul(aotp_run *run, const aotp_view *out, const aotp_view *a,
                         const aotp_view *b, const aotp_view *ends, size_t kernel, int64_t tile_id);

#endif
