#include "runtime/ops/sort.h"

#include "runtime/arithmetic.h"

enum { FEWEST_BLOCK_ITEMS = 128 };

// A thread for each pair of items; short rows share a block.
static aotp_launch_shape tiles_shape(const aotp_sort_plan *plan) {
  int64_t block_items = plan->width > FEWEST_BLOCK_ITEMS ? plan->width : FEWEST_BLOCK_ITEMS;
  int64_t items = plan->rows.count * aotp_ceil_div(plan->row.size, plan->width) * plan->width;
  return (aotp_launch_shape){
      {aotp_ceil_div(items, block_items), 1, 1}, {(uint32_t)block_items / 2, 1, 1}, 0};
}

// What is left of a row in runs of `width`.
static int64_t items_left(const aotp_sort_plan *plan, int64_t width) {
  int64_t rest = plan->row.size % width;
  return plan->row.size / width * (width < plan->kept ? width : plan->kept) +
         (rest < plan->kept ? rest : plan->kept);
}

void aotp_sort(aotp_run *run, size_t tile_kernel, size_t merge_kernel, const aotp_view *values,
               const aotp_view *indices, const aotp_view *input, const aotp_view *scratch,
               int64_t dim, int64_t descending) {
  int d = (int)dim;
  aotp_sort_plan plan = {
      .rows = aotp_iterator_views(input, values, indices, d),
      .row = {input->shape[d],
              {aotp_stride_bytes(input, d), aotp_stride_bytes(values, d),
               aotp_stride_bytes(indices, d)}},
      .kept = values->shape[d],
      .row_items = scratch ? scratch->shape[2] : 0,
      .width = 1,
      .dtype = (int32_t)input->dtype,
      .descending = descending != 0,
  };
  if (plan.rows.count == 0 || plan.kept == 0)
    return;
  while (plan.width < plan.row.size && plan.width < AOTP_SORT_TILE)
    plan.width *= 2;
  aotp_ptr halves[2] = {0};
  if (scratch && plan.width < plan.row.size) {
    halves[0] = scratch->data;
    halves[1] = scratch->data + (aotp_ptr)aotp_stride_bytes(scratch, 0);
  }
  aotp_arg tile_args[] = {AOTP_WRITES(values->data), AOTP_WRITES(indices->data),
                          AOTP_READS(input->data), AOTP_WRITES(halves[0]), AOTP_STRUCT(plan)};
  aotp_launch(run, tile_kernel, tiles_shape(&plan), tile_args, AOTP_COUNT(tile_args));

  for (int from = 0; plan.width < plan.row.size; from ^= 1) {
    int64_t items = items_left(&plan, plan.width);
    plan.width *= 2;
    aotp_arg args[] = {AOTP_WRITES(values->data), AOTP_WRITES(indices->data),
                       AOTP_READS(input->data),   AOTP_WRITES(halves[from ^ 1]),
                       AOTP_READS(halves[from]),  AOTP_STRUCT(plan),
                       AOTP_VALUE(int64_t, items)};
    aotp_launch(run, merge_kernel, aotp_iterator_launch(plan.rows.count * items), args,
                AOTP_COUNT(args));
  }
}
