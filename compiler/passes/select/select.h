// The select functions of ops.def. Each adds its op again, with the kernels and scratch that it
// chose, between any copies that those need; ops of other kinds are selected in their turn. It
// cannot refuse: the front end has taken only what some kernel runs.
#ifndef SELECT_SELECT_H
#define SELECT_SELECT_H

#include "compiler/ir/ops.h"

#define OP(KIND, name, Type, file, verify, select, fields) void select(Builder *b, const Op *op);
#include "compiler/ir/ops.def"

const BuiltinKernel *kernel_named(Builder *b, const char *module, const char *entry,
                                  uint32_t shared_bytes);
// For a module of many functions: the entry becomes a module of its own.
const BuiltinKernel *kernel_alone(Builder *b, const char *module, const char *entry);

// The kernel with the epilogue at its marks; or as it is, for NULL. The entry keeps its name.
const BuiltinKernel *kernel_fused(Builder *b, const BuiltinKernel *kernel,
                                  const Epilogue *epilogue);
Bytes kernel_text(Builder *b, const BuiltinKernel *kernel); // The PTX of its module.

// Removes their signatures and modules, and tells for each kernel whether it is one of them.
const bool *unused_kernels_drop(Program *program);

// Whether its rows are dense and aligned, so that it needs no copy.
bool attention_can_read(const Tensor *tensor);
// Adds matmuls and softmaxes in its place.
void select_large_heads(Builder *b, const AttentionOp *a);

bool convolution_is_depthwise(const ConvolutionOp *c);
// Whether its kernel can take a chunk of channels at a time, as far as the input goes.
bool depthwise_takes_chunks(const ConvolutionOp *c);
bool convolution_takes_strips(Syms *syms, const ConvolutionOp *c); // It can become a DepthwiseOp.
Sym depthwise_parts(Syms *syms, const ConvolutionOp *c);           // Of that op's `sums`.

// ---- gemm.c ----

typedef struct {
  const char *form; // The start of the kernels' names: see runtime/kernels/gemm.cmake.
  aotp_dtype dtype;
  int arithmetic; // An aotp_gemm_arithmetic.
  bool may_split;
  bool has_matrix_bias;       // One that differs from row to row.
  bool by_rows, suits_hopper; // The run has the last word on that: see aotp_hopper_takes.
  int64_t taps;               // That share the depth.
  Sym batches, rows, columns, depth;
  Sym share;      // NULL for the whole GPU.
  int64_t phases; // Launches that share the rows and the depth between them.
  const Epilogue *epilogue;
} GemmWork;

// See aotp_gemm_kernels.
typedef struct {
  Operand variants;
  const BuiltinKernel *sum;
  const Tensor *partials;
  Sym arithmetic;
} GemmKernels;

int64_t gemm_chunk_elements(aotp_dtype dtype);
// In every run the tensor is dense along `dim`, and each such line starts on a chunk.
bool gemm_can_fetch(const Tensor *tensor, int dim);
// Whether a right operand is best fetched along its rows, not along the depth.
bool gemm_lies_by_rows(const Tensor *right);
// The tensor itself if it can be fetched along the last dimension of `order`, else a copy that lies
// in that order with each line padded. The padding is never read.
const Tensor *gemm_pack(Builder *b, const Tensor *tensor, const int *order);

// ---- variants.c ----

// Whether Hopper's kernels can write a result, whose columns are that dimension.
bool hopper_can_store(const Tensor *out, int dim, const Epilogue *epilogue);
GemmKernels gemm_choose(Builder *b, const GemmWork *work);

#endif
