#include "runtime/ops/rnn_cell.h"

static aotp_cell_strides strides_of(const aotp_view *view) {
  return (aotp_cell_strides){aotp_stride_bytes(view, 0), aotp_stride_bytes(view, 1)};
}

void aotp_rnn_cell(aotp_run *run, size_t kernel, const aotp_view *hidden, const aotp_view *cell,
                   const aotp_view *state, const aotp_view *input_gates,
                   const aotp_view *hidden_gates, const aotp_view *input_bias,
                   const aotp_view *hidden_bias) {
  aotp_cell_plan plan = {.rows = state->shape[0],
                         .size = state->shape[1],
                         .state = strides_of(state),
                         .gates = {strides_of(input_gates), strides_of(hidden_gates)},
                         .biases = {strides_of(input_bias), strides_of(hidden_bias)},
                         .dtype = state->dtype};
  aotp_arg args[] = {AOTP_WRITES(hidden->data),
                     AOTP_WRITES(cell ? cell->data : 0),
                     AOTP_READS(state->data),
                     AOTP_READS(input_gates->data),
                     AOTP_READS(hidden_gates->data),
                     AOTP_READS(input_bias ? input_bias->data : 0),
                     AOTP_READS(hidden_bias ? hidden_bias->data : 0),
                     AOTP_STRUCT(plan)};
  aotp_launch(run, kernel, aotp_iterator_launch(plan.rows * plan.size), args, AOTP_COUNT(args));
}
