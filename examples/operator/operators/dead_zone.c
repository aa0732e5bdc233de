// example::dead_zone moves each element towards zero by `width`, and stops it there.
#include "runtime/program.h"

#define THREADS 256

void operator_example_dead_zone(aotp_run *run, const aotp_view *x, double width,
                                const aotp_view *result) {
  const int64_t rows = x->shape[0], columns = x->shape[1];
  if (x->dtype != AOTP_FLOAT32 || (rows > 1 && x->strides[0] != columns) || x->strides[1] != 1) {
    aotp_fail(run, AOTP_ERROR_ARGUMENT, "dead_zone takes a row-major matrix of float32");
    return;
  }
  const aotp_arg args[] = {AOTP_READS(x->data), AOTP_WRITES(result->data), AOTP_VALUE(float, width),
                           AOTP_VALUE(uint64_t, rows * columns)};
  const aotp_launch_shape shape = {.grid = {(rows * columns + THREADS - 1) / THREADS, 1, 1},
                                   .block = {THREADS, 1, 1}};
  aotp_launch(run, aotp_kernel_named(run, "dead_zone"), shape, args, AOTP_COUNT(args));
}
