// The rules on the types and shapes of random numbers, FFTs and reductions of complex numbers.
#include "compiler/ir/verify/verify.h"

const char *verify_random(const Op *op) {
  RandomOp r = op_random(op);
  if (r.generator->buffer->kind != BUFFER_GENERATOR)
    return "it does not draw from the generator";
  return shapes_agree(r.out, r.a) && shapes_agree(r.out, r.b) ? NULL
                                                              : "its tensors differ in shape";
}

const char *verify_categorical(const Op *op) {
  CategoricalOp c = op_categorical(op);
  if (c.generator->buffer->kind != BUFFER_GENERATOR)
    return "it does not draw from the generator";
  bool fits = c.out->rank == 2 && c.weights->rank == 2 && c.out->dtype == AOTP_INT64 &&
              sizes_agree(c.out->shape[0], c.weights->shape[0]);
  return fits ? NULL : "it does not give a row of int64 for each row of weights";
}

const char *verify_complex_reduce(const Op *op) {
  ComplexReduceOp r = op_complex_reduce(op);
  bool fits = r.out->rank == r.input->rank;
  for (int d = 0; fits && d < r.out->rank; d++)
    fits = sym_is(r.out->shape[d], 1) || sizes_agree(r.out->shape[d], r.input->shape[d]);
  return fits ? NULL : "its result is not its input with some sizes of 1";
}

const char *verify_fft(const Op *op) {
  FftOp f = op_fft(op);
  if (!sym_is_constant(f.dim) || f.dim->value < 0 || f.dim->value >= f.out->rank)
    return "it has no such dimension";
  Tensor others = *f.input;
  others.shape[f.dim->value] = f.out->shape[f.dim->value];
  if (f.out->dtype < AOTP_COMPLEX64 && f.input->dtype < AOTP_COMPLEX64)
    return "neither side is complex";
  return shapes_agree(f.out, &others) ? NULL : "its tensors differ in their other dimensions";
}

const char *verify_rnn_cell(const Op *op) {
  RnnCellOp c = op_rnn_cell(op);
  bool agree = c.state->rank == 2 && shapes_agree(c.state, c.hidden) &&
               shapes_agree(c.state, c.cell) && shapes_agree(c.input_gates, c.hidden_gates) &&
               shapes_agree(c.input_gates, c.input_bias) &&
               shapes_agree(c.input_gates, c.hidden_bias);
  return agree ? NULL : "its states, or its gates, differ in shape";
}
