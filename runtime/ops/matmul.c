#include "runtime/ops/matmul.h"

#include "runtime/ops/vendor_matmul.h"

void aotp_matmul(aotp_run *run, const aotp_view *out, const aotp_view *a, const aotp_view *b,
                 const aotp_view *bias, double alpha, double beta, const aotp_variant *variants,
                 size_t sum, const aotp_view *partials, int64_t arithmetic, int64_t share,
                 const aotp_epilogue *epilogue) {
  const int64_t batches = out->rank == 3 ? out->shape[0] : 1;
  const int64_t rows = out->shape[out->rank - 2], columns = out->shape[out->rank - 1];
  // A term whose factor is 0 is not read, so that a NaN in it stays out of the result.
  const int64_t depth = alpha == 0 ? 0 : a->shape[a->rank - 1];
  aotp_gemm_job job;
  if (aotp_failed(run) || batches == 0 || rows == 0 || columns == 0 ||
      !aotp_gemm_job_init(run, &job, a->dtype, batches, rows, columns, depth))
    return;

  aotp_gemm_params *p = &job.params;
  job.out = out->data;
  job.epilogue = epilogue;
  job.share = (int)share;
  p->out = aotp_matrix_strides(out);
  p->flags = out->dtype != a->dtype ? AOTP_GEMM_OUT_FLOAT : 0;
  if (depth > 0) {
    job.a = a->data;
    job.b = b->data;
    p->a = aotp_matrix_strides(a);
    p->b = aotp_matrix_strides(b);
    p->alpha = (float)alpha;
    const int64_t chunk = AOTP_CHUNK_BYTES / (a->dtype == AOTP_FLOAT32 ? 4 : 2);
    // `b` may be fetched along its rows only if they are dense.
    if (depth % chunk != 0 || (p->b.column <= 1 && columns % chunk != 0))
      p->flags |= AOTP_GEMM_RAGGED;
  }
  if (bias && beta != 0) {
    job.bias = bias->data;
    p->bias = aotp_matrix_strides(bias);
    p->beta = (float)beta;
  }
#ifdef AOTP_USE_CUBLAS
  if (!epilogue && aotp_vendor_matmul(run, &job))
    return;
#endif
  aotp_gemm_launch(run, &job,
                   &(aotp_gemm_kernels){variants, sum, partials, (aotp_gemm_arithmetic)arithmetic});
}
