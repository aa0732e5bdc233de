// Launches the GEMM kernels, for matmuls and convolutions alike.
#ifndef AOTP_GEMM_H
#define AOTP_GEMM_H

#include "runtime/ops/epilogue.h"
#include "runtime/ops/gemm_params.h"

// Sizes above this are refused, which leaves the kernels' 32-bit indices room for a tile more.
#define AOTP_GEMM_MAX_SIZE (INT32_MAX - 65536)

// A kernel that a call may use, and its row in gemm_variants.h.
typedef struct {
  size_t kernel;
  int32_t row, splits; // Of the depth, among blocks.
} aotp_variant;

// A variant with no splits ends the list, and one of them runs on every GPU. Those that split the
// depth write `partials`: float32 [splits, batches, rows, columns rounded up to 4], which `sum`
// adds.
typedef struct {
  const aotp_variant *variants;
  size_t sum;
  const aotp_view *partials;
  aotp_gemm_arithmetic arithmetic;
} aotp_gemm_kernels;

// The caller sets the sizes, strides, scalars and axes of `params`; the launch sets the rest.
typedef struct {
  aotp_gemm_params params;
  aotp_ptr out, a, b, bias;
  const aotp_epilogue *epilogue; // Takes the result in place of `out`; or NULL.
  int share;                     // See AOTP_WHOLE_GPU.
} aotp_gemm_job;

aotp_divisor aotp_divisor_of(int64_t value);
// 0 along a dimension of size 1, where PyTorch's strides are arbitrary.
int64_t aotp_stride_of(const aotp_view *view, int dim);
aotp_strides aotp_matrix_strides(const aotp_view *view); // Of rank 2 or 3.
// In elements, from the first to the last, of the dimensions from `first_dim` on.
int64_t aotp_span_of(const aotp_view *view, int first_dim);

// A job of that many matmuls, whose axes make each row an image of one pixel. False, with the run
// failed, if a size is too large.
bool aotp_gemm_job_init(aotp_run *run, aotp_gemm_job *job, aotp_dtype dtype, int64_t batches,
                        int64_t rows, int64_t columns, int64_t depth);
// Sets the flags on how `out` is written. aotp_gemm_launch does so itself.
void aotp_gemm_plan_output(const aotp_run *run, aotp_gemm_job *job);
void aotp_gemm_launch(aotp_run *run, aotp_gemm_job *job, const aotp_gemm_kernels *kernels);
// For a kernel with the GEMM kernels' parameters that takes one thread per item.
void aotp_gemm_launch_plain(aotp_run *run, const aotp_gemm_job *job, size_t kernel, int64_t items);

#endif
