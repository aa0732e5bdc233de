// field::limit gives clamp(x * gain, -limit, limit), and the sum of |x| over each row.
#include "runtime/program.h"

#define THREADS 128

void operator_field_limit(aotp_run *run, const aotp_view *x, const aotp_view *gain, double limit,
                          const aotp_view *limited, const aotp_view *effort) {
  if (x->dtype != AOTP_FLOAT32 || gain->dtype != AOTP_FLOAT32 || x->rank != 2 || gain->rank != 1 ||
      gain->shape[0] != x->shape[1]) {
    aotp_fail(run, AOTP_ERROR_ARGUMENT,
              "field::limit takes a float32 matrix and a gain per column");
    return;
  }
  const aotp_arg args[] = {AOTP_READS(x->data),
                           AOTP_READS(gain->data),
                           AOTP_WRITES(limited->data),
                           AOTP_WRITES(effort->data),
                           AOTP_VALUE(float, limit),
                           AOTP_VALUE(int64_t, x->shape[0]),
                           AOTP_VALUE(int64_t, x->shape[1]),
                           AOTP_VALUE(int64_t, x->strides[0]),
                           AOTP_VALUE(int64_t, x->strides[1]),
                           AOTP_VALUE(int64_t, gain->strides[0]),
                           AOTP_VALUE(int64_t, limited->strides[0]),
                           AOTP_VALUE(int64_t, limited->strides[1])};
  const aotp_launch_shape shape = {.grid = {(x->shape[0] + THREADS - 1) / THREADS, 1, 1},
                                   .block = {THREADS, 1, 1}};
  aotp_launch(run, aotp_kernel_named(run, "limit_rows"), shape, args, AOTP_COUNT(args));
}
