#include "runtime/ops/pointwise.h"

#include "runtime/arithmetic.h"
#include "runtime/ops/gemm.h"
#include "runtime/ops/pointwise_params.h"

void aotp_pointwise(aotp_run *run, int64_t rows, int64_t chunks, int64_t lanes,
                    const aotp_epilogue *epilogue, size_t kernel) {
  if (rows <= 0 || chunks <= 0)
    return;
  if (rows > INT32_MAX / lanes / chunks) {
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "a tensor overflows a 32-bit index; use smaller inputs");
    return;
  }
  const int64_t groups = aotp_ceil_div(rows, AOTP_POINTWISE_ROWS);
  const aotp_pointwise_params params = {aotp_divisor_of(chunks), (uint32_t)lanes, (uint32_t)rows,
                                        (uint32_t)groups};
  const aotp_launch_shape shape = {{aotp_ceil_div(groups * chunks, AOTP_POINTWISE_THREADS), 1, 1},
                                   {AOTP_POINTWISE_THREADS, 1, 1},
                                   0};
  aotp_launch_fused(run, kernel, shape, &AOTP_STRUCT(params), 1, epilogue);
}
