#include "runtime/ops/direct.h"

#include "runtime/arithmetic.h"
#include "runtime/ops/iterator.h"

static aotp_direct_strides matrix_strides(const aotp_view *view) {
  if (!view)
    return (aotp_direct_strides){0};
  return (aotp_direct_strides){view->rank == 3 ? view->strides[0] : 0,
                               view->strides[view->rank - 2], view->strides[view->rank - 1]};
}

// A term whose factor is 0 is not read, so that a NaN in it stays out of the result.
void aotp_direct_matmul(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *a,
                        const aotp_view *b, const aotp_view *bias, double alpha, double beta) {
  int64_t rows = out->shape[out->rank - 2], columns = out->shape[out->rank - 1];
  aotp_direct_matmul_plan plan = {.out = matrix_strides(out),
                                  .a = matrix_strides(a),
                                  .b = matrix_strides(b),
                                  .bias = matrix_strides(bias),
                                  .rows = rows,
                                  .columns = columns,
                                  .depth = alpha == 0 ? 0 : a->shape[a->rank - 1],
                                  .row_tiles = aotp_ceil_div(rows, AOTP_DIRECT_TILE),
                                  .column_tiles = aotp_ceil_div(columns, AOTP_DIRECT_TILE),
                                  .alpha = alpha,
                                  .beta = beta};
  int64_t blocks = (out->rank == 3 ? out->shape[0] : 1) * plan.row_tiles * plan.column_tiles;
  aotp_arg args[] = {AOTP_WRITES(out->data), AOTP_READS(a->data), AOTP_READS(b->data),
                     AOTP_READS(bias && beta != 0 ? bias->data : 0), AOTP_STRUCT(plan)};
  aotp_launch(run, kernel,
              (aotp_launch_shape){{blocks, 1, 1}, {AOTP_DIRECT_SIDE, AOTP_DIRECT_SIDE, 1}, 0}, args,
              AOTP_COUNT(args));
}

void aotp_direct_convolution(aotp_run *run, size_t kernel, const aotp_view *out,
                             const aotp_view *input, const aotp_view *weight, const aotp_view *bias,
                             const int64_t *stride, const int64_t *padding, const int64_t *dilation,
                             int64_t transposed) {
  aotp_direct_convolution_plan plan = {
      .out = {out->strides[0], out->strides[1]},
      .input = {input->strides[0], input->strides[1], input->strides[2]},
      .weight = {weight->strides[0], weight->strides[1], weight->strides[2]},
      .bias = bias ? bias->strides[0] : 0,
      .count = out->shape[0] * out->shape[1],
      .groups = weight->shape[0],
      .filters = weight->shape[1],
      .channels = weight->shape[2],
      .transposed = transposed};
  for (int i = 0, axis = out->rank - 3; i < AOTP_DIRECT_AXES; i++, axis--) {
    plan.axes[i] = axis < 0 ? (aotp_direct_axis){.outputs = 1, .inputs = 1, .taps = 1, .stride = 1}
                            : (aotp_direct_axis){.outputs = out->shape[2 + axis],
                                                 .inputs = input->shape[3 + axis],
                                                 .taps = weight->shape[3 + axis],
                                                 .stride = stride[axis],
                                                 .padding = padding[axis],
                                                 .dilation = dilation[axis],
                                                 .out_stride = out->strides[2 + axis],
                                                 .input_stride = input->strides[3 + axis],
                                                 .weight_stride = weight->strides[3 + axis]};
    plan.count *= plan.axes[i].outputs;
  }
  aotp_arg args[] = {AOTP_WRITES(out->data), AOTP_READS(input->data), AOTP_READS(weight->data),
                     AOTP_READS(bias ? bias->data : 0), AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, aotp_iterator_launch(plan.count), args, AOTP_COUNT(args));
}
