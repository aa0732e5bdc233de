// LSTMCell and GRUCell. Whole RNNs never arrive: PyTorch unrolls them into matmuls and kernels of
// Inductor's own. The workspace that only a backward pass reads is not made.
#include "compiler/frontend/aten/lower.h"
#include "compiler/support/text.h"

// (input_gates, hidden_gates, state, input_bias, hidden_bias)
bool lower_rnn_cell(Builder *b, Call *call) {
  const Tensor *state = call->args[2].tensor, *parts[5] = {0};
  bool is_lstm = equal(call->name, "_thnn_fused_lstm_cell");
  if (state->rank != 2)
    return build_refuse(b, "its state must be a matrix");
  Sym shape[] = {state->shape[0], sym_times(b->syms, state->shape[1], is_lstm ? 4 : 3)};
  for (size_t i = 0; i < COUNT(parts); i++) {
    const Tensor *part = call->args[i].tensor;
    if (part && part->dtype != state->dtype)
      return build_refuse(b, "its tensors differ in type; convert one with .to()");
    parts[i] = part && i != 2 ? build_broadcast(b, part, 2, shape) : part;
  }
  if (b->diag->failed || !argument_real(b, state))
    return false;
  for (int i = 0; i <= is_lstm; i++)
    call->results[i] = build_dense(b, state->dtype, 2, state->shape, NULL);
  add_rnn_cell(b, (RnnCellOp){.hidden = call->results[0],
                              .cell = call->results[1],
                              .state = state,
                              .input_gates = parts[0],
                              .hidden_gates = parts[1],
                              .input_bias = parts[3],
                              .hidden_bias = parts[4]});
  return true;
}
