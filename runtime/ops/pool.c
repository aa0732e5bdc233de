#include "runtime/ops/pool.h"

#include "runtime/dtype.h"

enum { INPUT = 1, WARP = 32, SMALLEST_SHARED_WINDOW = 64 };

static aotp_pool_plan plan_of(const aotp_view *out, const aotp_view *indices,
                              const aotp_view *input, int axis_count) {
  aotp_view planes = *out;
  planes.rank -= axis_count;
  aotp_pool_plan plan = {.inner = {.count = 1},
                         .outer = aotp_iterator_views(&planes, input, indices, -1),
                         .dtype = (int32_t)out->dtype};
  plan.count = plan.outer.count;
  for (int axis = 0; axis < AOTP_POOL_AXES; axis++) {
    int d = out->rank - AOTP_POOL_AXES + axis;
    plan.axes[axis] = (aotp_pool_axis){.dim = {.size = 1}, .input_size = 1};
    if (d < planes.rank)
      continue;
    plan.axes[axis].dim = (aotp_iterator_dim){
        out->shape[d],
        {aotp_stride_bytes(out, d), aotp_stride_bytes(input, d), aotp_stride_bytes(indices, d)}};
    plan.axes[axis].input_size = input->shape[d];
    plan.count *= out->shape[d];
  }
  return plan;
}

// Neighbouring threads read neighbouring memory: they take channels where those are innermost, and
// otherwise share a window if it is large.
static void pool(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *indices,
                 const aotp_view *input, aotp_pool_plan plan) {
  if (plan.count == 0)
    return;
  int64_t window = 1;
  for (const aotp_pool_axis *axis = plan.axes; axis < plan.axes + AOTP_POOL_AXES; axis++)
    window *= axis->window ? axis->window : (axis->input_size - 1) / axis->dim.size + 1;
  plan.lanes = window >= SMALLEST_SHARED_WINDOW ? WARP : 1;
  aotp_iterator_dim channels = plan.outer.dims[0];
  if (channels.stride_bytes[INPUT] == (int64_t)aotp_dtype_bytes(input->dtype)) {
    plan.inner = (aotp_iterator){channels.size, 1, {channels}};
    plan.outer.count /= channels.size;
    aotp_iterator_remove(&plan.outer, 0);
    plan.lanes = 1;
  }
  aotp_arg args[] = {AOTP_WRITES(out->data), AOTP_WRITES(indices ? indices->data : 0),
                     AOTP_READS(input->data), AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, aotp_iterator_launch(plan.count * plan.lanes), args, AOTP_COUNT(args));
}

void aotp_average_pool(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *input,
                       int64_t axis_count, const int64_t *windows, int64_t divisor) {
  aotp_pool_plan plan = plan_of(out, NULL, input, (int)axis_count);
  for (int64_t axis = AOTP_POOL_AXES - axis_count; axis < AOTP_POOL_AXES; axis++, windows += 3) {
    plan.axes[axis].window = windows[0];
    plan.axes[axis].step = windows[1];
    plan.axes[axis].padding = windows[2];
  }
  plan.divisor = divisor;
  pool(run, kernel, out, NULL, input, plan);
}

void aotp_adaptive_pool(aotp_run *run, size_t kernel, const aotp_view *out,
                        const aotp_view *indices, const aotp_view *input, int64_t axis_count) {
  pool(run, kernel, out, indices, input, plan_of(out, indices, input, (int)axis_count));
}
