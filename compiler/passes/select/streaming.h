// Making matrix-vector ops, for selection and for the pass that fuses them.
#ifndef SELECT_STREAMING_H
#define SELECT_STREAMING_H

#include "compiler/passes/select/select.h"
#include "runtime/ops/matvec.h"

// A weight that no run writes.
bool tensor_is_constant(const Program *program, const Tensor *tensor);
// False unless the op is a matmul of two matrices of one type, with at most a plain bias.
bool matmul_as_streamed(Builder *b, const Op *op, QuantisedMatmulOp *product);
// Whether the matrix-vector kernels have room for a row of these activations.
bool matvec_has_room(const Tensor *a);
// With operands that the kernels can fetch, after any copies that this takes.
QuantisedMatmulOp streaming_pack(Builder *b, QuantisedMatmulOp product);
// One launch for packed products of the same activations, with nothing else fused into it.
MatvecOp matvec_of(Builder *b, const QuantisedMatmulOp *products, size_t count);
// A copy of `count` tensors, and then NULL up to `size`.
Operand operand_tensors(Builder *b, const Tensor *const *tensors, size_t count, size_t size);

#endif
