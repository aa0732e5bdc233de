// Puts the operands of matmuls and convolutions into a layout that the GEMM kernels can fetch.
#include "compiler/passes/select/select.h"

#include "runtime/dtype.h"
#include "runtime/ops/gemm_params.h"

int64_t gemm_chunk_elements(aotp_dtype dtype) {
  return AOTP_CHUNK_BYTES / (int64_t)aotp_dtype_bytes(dtype);
}

bool gemm_can_fetch(const Tensor *tensor, int dim) {
  bool can = sym_divisible(tensor->offset_bytes, AOTP_CHUNK_BYTES);
  for (int d = 0; d < tensor->rank; d++) {
    if (sym_is(tensor->shape[d], 0))
      return true;
    if (!sym_is(tensor->shape[d], 1))
      can =
          can && (d == dim ? sym_is(tensor->strides[d], 1)
                           : sym_divisible(tensor->strides[d], gemm_chunk_elements(tensor->dtype)));
  }
  return can;
}

bool gemm_lies_by_rows(const Tensor *right) {
  int depth = right->rank - 2, columns = right->rank - 1;
  if (gemm_can_fetch(right, depth))
    return false;
  return gemm_can_fetch(right, columns) ||
         (sym_is(right->strides[columns], 1) && !sym_is(right->shape[columns], 1));
}

const Tensor *gemm_pack(Builder *b, const Tensor *tensor, const int *order) {
  int line = order[tensor->rank - 1];
  if (gemm_can_fetch(tensor, line))
    return tensor;

  // What is broadcast is copied once.
  Tensor *from = tensor_clone(b->arena, tensor);
  for (int d = 0; d < tensor->rank; d++)
    if (d != line && sym_is(tensor->strides[d], 0))
      from->shape[d] = sym_binary(b->syms, SYM_MIN, tensor->shape[d], sym_int(b->syms, 1));
  Tensor padded = *from;
  padded.shape[line] = sym_round_up(b->syms, from->shape[line], gemm_chunk_elements(from->dtype));
  Tensor *to = tensor_clone(b->arena, build_dense(b, from->dtype, from->rank, padded.shape, order));
  to->shape[line] = from->shape[line];
  add_copy(b, (CopyOp){.to = to, .from = from});

  Tensor *packed = tensor_clone(b->arena, to);
  for (int d = 0; d < tensor->rank; d++) {
    packed->shape[d] = tensor->shape[d];
    if (d != line && sym_is(tensor->strides[d], 0))
      packed->strides[d] = tensor->strides[d];
  }
  return packed;
}
