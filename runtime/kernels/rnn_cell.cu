// An LSTM's or a GRU's gates, computed in REAL. A thread makes one element of the new state.
#include "runtime/kernels/elementwise.cuh"
#include "runtime/ops/rnn_cell.h"

__device__ inline REAL sigmoid(REAL x) {
  return 1 / (1 + exp(-x));
}

extern "C" __global__ void rnn_cell(char *hidden, char *cell, const char *state,
                                    const char *input_gates, const char *hidden_gates,
                                    const char *input_bias, const char *hidden_bias,
                                    aotp_cell_plan plan) {
  if (thread_place() >= plan.rows * plan.size)
    return;
  int dtype = plan.dtype;
  int64_t row = thread_place() / plan.size, column = thread_place() - row * plan.size;
  auto load = [&](const char *from, aotp_cell_strides strides, int gate) -> REAL {
    int64_t at = row * strides.row_bytes + (gate * plan.size + column) * strides.column_bytes;
    return from ? real_from_bits<REAL>(bits_load(from + at, element_bytes(dtype)), dtype) : 0;
  };
  REAL x[4], h[4], last = load(state, plan.state, 0);
  for (int gate = 0; gate < 4; gate++) {
    if (cell || gate < 3) {
      x[gate] = load(input_gates, plan.gates[0], gate) + load(input_bias, plan.biases[0], gate);
      h[gate] = load(hidden_gates, plan.gates[1], gate) + load(hidden_bias, plan.biases[1], gate);
    }
  }
  int64_t at = thread_place() * element_bytes(dtype);
  REAL first = sigmoid(x[0] + h[0]), kept = sigmoid(x[1] + h[1]);
  if (cell) {
    REAL next = kept * last + first * tanh(x[2] + h[2]);
    real_store(cell + at, dtype, next);
    real_store(hidden + at, dtype, sigmoid(x[3] + h[3]) * tanh(next));
  } else {
    REAL fresh = tanh(x[2] + first * h[2]);
    real_store(hidden + at, dtype, fresh + kept * (last - fresh));
  }
}
