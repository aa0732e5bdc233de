#include "runtime/ops/nms.h"

#include "runtime/arithmetic.h"

enum { COMPARE_THREADS = 128, MOST_KEPT_GROUPS = 256 };

// A row of blocks for each group of the panel, then rows that share the groups of kept boxes.
static aotp_launch_shape compare_shape(const aotp_nms_plan *plan) {
  int64_t groups = aotp_ceil_div(plan->size, AOTP_NMS_GROUP) +
                   aotp_min(plan->first / AOTP_NMS_GROUP, MOST_KEPT_GROUPS);
  return (aotp_launch_shape){
      {aotp_ceil_div(plan->size, COMPARE_THREADS), groups, 1}, {COMPARE_THREADS, 1, 1}, 0};
}

void aotp_nms(aotp_run *run, size_t compare_kernel, size_t decide_kernel, const aotp_view *boxes,
              const aotp_view *order, const aotp_view *kept, const aotp_view *count,
              const aotp_view *scratch, double threshold) {
  aotp_nms_plan plan = {.box_bytes = aotp_stride_bytes(boxes, 0),
                        .corner_bytes = aotp_stride_bytes(boxes, 1),
                        .threshold = (float)threshold,
                        .dtype = (int32_t)boxes->dtype};
  do { // With no box, an empty panel still sets the count.
    plan.size = aotp_min(boxes->shape[0] - plan.first, AOTP_NMS_PANEL);
    aotp_arg compare[] = {AOTP_UPDATES(scratch->data), AOTP_READS(boxes->data),
                          AOTP_READS(order->data),     AOTP_READS(kept->data),
                          AOTP_READS(count->data),     AOTP_STRUCT(plan)};
    aotp_launch(run, compare_kernel, compare_shape(&plan), compare, AOTP_COUNT(compare));
    aotp_arg decide[] = {AOTP_UPDATES(kept->data), AOTP_UPDATES(count->data),
                         AOTP_UPDATES(scratch->data), AOTP_READS(order->data), AOTP_STRUCT(plan)};
    aotp_launch(run, decide_kernel, (aotp_launch_shape){{1, 1, 1}, {AOTP_NMS_PANEL, 1, 1}, 0},
                decide, AOTP_COUNT(decide));
    plan.first += AOTP_NMS_PANEL;
  } while (plan.first < boxes->shape[0]);
}
