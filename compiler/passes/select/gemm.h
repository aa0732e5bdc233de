// What matmuls and convolutions share: putting operands into a layout that the
// GEMM kernels can fetch, and choosing those kernels.
#ifndef SELECT_GEMM_H
#define SELECT_GEMM_H

#include "compiler/passes/select/select.h"

typedef struct {
  const char *form; // The start of the kernels' names: see runtime/kernels/gemm.cmake.
  aotp_dtype dtype;
  bool tensor_cores, may_split;
  Sym batches, rows, columns, depth;
  int64_t phases; // Launches that share the rows and the depth between them.
} GemmWork;

// See aotp_gemm_kernels.
typedef struct {
  const BuiltinKernel *kernel, *other_kernel, *sum;
  const Tensor *partials;
} GemmKernels;

int64_t gemm_chunk_elements(aotp_dtype dtype);
// In every run the tensor is dense along `dim`, and each such line starts on a chunk.
bool gemm_can_fetch(const Tensor *tensor, int dim);
// The tensor itself if it can be fetched along the last dimension of `order`, else a copy that lies
// in that order with each line padded. The padding is never read.
const Tensor *gemm_pack(Builder *b, const Tensor *tensor, const int *order);
GemmKernels gemm_choose(Builder *b, const GemmWork *work);

#endif
