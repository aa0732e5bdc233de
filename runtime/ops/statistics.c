#include "runtime/ops/statistics.h"

#include "runtime/arithmetic.h"

enum { MOST_THREADS = 1024 };

// A block for each row. Only the mode has work for more than a thread.
void aotp_pick_sorted(aotp_run *run, size_t kernel, const aotp_view *values,
                      const aotp_view *indices, const aotp_view *sorted, const aotp_view *order,
                      int64_t rule) {
  int64_t length = sorted->shape[1];
  uint32_t threads = rule == AOTP_PICK_MODE ? (uint32_t)aotp_min(length, MOST_THREADS) : 1;
  aotp_arg args[] = {AOTP_WRITES(values->data),    AOTP_WRITES(indices->data),
                     AOTP_READS(sorted->data),     AOTP_READS(order->data),
                     AOTP_VALUE(uint32_t, length), AOTP_VALUE(int32_t, sorted->dtype),
                     AOTP_VALUE(int32_t, rule)};
  aotp_launch(run, kernel, (aotp_launch_shape){{sorted->shape[0], 1, 1}, {threads, 1, 1}, 0}, args,
              AOTP_COUNT(args));
}

void aotp_histogram(aotp_run *run, size_t kernel, const aotp_view *input, const aotp_view *low,
                    const aotp_view *high, const aotp_view *counts) {
  aotp_arg args[] = {AOTP_UPDATES(counts->data),
                     AOTP_READS(input->data),
                     AOTP_READS(low->data),
                     AOTP_READS(high->data),
                     AOTP_VALUE(int64_t, input->shape[0]),
                     AOTP_VALUE(int32_t, counts->shape[0]),
                     AOTP_VALUE(int32_t, input->dtype)};
  aotp_launch(run, kernel, aotp_iterator_launch(input->shape[0]), args, AOTP_COUNT(args));
}

void aotp_reduce_segments(aotp_run *run, size_t kernel, const aotp_view *out,
                          const aotp_view *input, const aotp_view *bounds, int64_t reduction,
                          double initial, int64_t has_initial) {
  aotp_segments_plan plan = {.rows = out->shape[0],
                             .length = input->shape[1],
                             .segments = out->shape[1],
                             .columns = out->shape[2],
                             .bounds = bounds->shape[1],
                             .initial = initial,
                             .dtype = (int32_t)out->dtype,
                             .bound_dtype = (int32_t)bounds->dtype,
                             .reduction = (int32_t)reduction,
                             .has_initial = has_initial != 0};
  aotp_arg args[] = {AOTP_WRITES(out->data), AOTP_READS(input->data), AOTP_READS(bounds->data),
                     AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, aotp_iterator_launch(plan.rows * plan.segments * plan.columns), args,
              AOTP_COUNT(args));
}
