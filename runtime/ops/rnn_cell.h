// The gates of one step of an LSTM or a GRU, after its two matmuls.
#ifndef AOTP_OPS_RNN_CELL_H
#define AOTP_OPS_RNN_CELL_H

#include "runtime/ops/iterator.h"

typedef struct {
  int64_t row_bytes, column_bytes;
} aotp_cell_strides;

typedef struct {
  int64_t rows, size;
  aotp_cell_strides state, gates[2], biases[2]; // The input's, then the hidden state's.
  int64_t dtype;
} aotp_cell_plan;

// `hidden` and `cell` are row-major, and [rows, size] as `state` is. Gates and biases are
// [rows, 4 x size] for an LSTM, whose `state` is its last cell. A GRU has no `cell`, 3 x size, and
// its last hidden state. A bias may be NULL.
void aotp_rnn_cell(aotp_run *run, size_t kernel, const aotp_view *hidden, const aotp_view *cell,
                   const aotp_view *state, const aotp_view *input_gates,
                   const aotp_view *hidden_gates, const aotp_view *input_bias,
                   const aotp_view *hidden_bias);

#endif
