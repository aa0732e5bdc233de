// What the lowerings of matmuls and convolutions share: putting operands into a layout that the
// GEMM kernels can fetch, and choosing those kernels.
#ifndef ATEN_GEMM_H
#define ATEN_GEMM_H

#include "compiler/ir/builder.h"

// The most operands that make up an aotp_gemm_kernels.
#define GEMM_KERNEL_OPERANDS 4

typedef struct {
  const char *form; // The start of the kernels' names: see runtime/kernels/gemm.cmake.
  aotp_dtype dtype;
  bool tensor_cores, may_split;
  Sym batches, rows, columns, depth;
  int64_t phases; // Launches that share the rows and the depth between them.
} GemmWork;

// Refuses `tensor` unless it has the type of `first`, and the kernels take that type. May be NULL.
bool gemm_check_dtype(Builder *b, const Tensor *first, const Tensor *tensor);
int64_t gemm_chunk_elements(aotp_dtype dtype);
// In every run the tensor is dense along `dim`, and each such line starts on a chunk.
bool gemm_can_fetch(const Tensor *tensor, int dim);
// The tensor itself if it can be fetched along the last dimension of `order`, else a copy that lies
// in that order with each line padded. The padding is never read.
const Tensor *gemm_pack(Builder *b, const Tensor *tensor, const int *order);
// Adds the op aotp_`operation`, or its _split form, with the kernels that suit `work` after the
// `count` operands given. `operands` must have room for GEMM_KERNEL_OPERANDS more.
void gemm_build_call(Builder *b, const char *operation, const GemmWork *work, Operand *operands,
                     size_t count);

#endif
