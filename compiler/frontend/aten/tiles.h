// What the lowerings of products and convolutions share: putting operands into a layout that the
// tile kernels can fetch, and choosing those kernels.
#ifndef ATEN_TILES_H
#define ATEN_TILES_H

#include "compiler/ir/builder.h"

// The most operands that make up an aotp_tile_kernels.
#define TILE_KERNEL_OPERANDS 4

typedef struct {
  const char *form; // The start of the kernels' names: see runtime/kernels/tile.cmake.
  aotp_dtype dtype;
  bool tensor_cores, may_split;
  Sym batches, rows, columns, depth;
  int64_t phases; // Launches that share the rows and the depth between them.
} TileWork;

// Refuses `tensor` unless it has the type of `first`, and the kernels take that type. May be NULL.
bool tile_check_dtype(Builder *b, const Tensor *first, const Tensor *tensor);
int64_t tile_chunk_elements(aotp_dtype dtype);
// In every run the tensor is dense along `dim`, and each such line starts on a chunk.
bool tile_can_fetch(const Tensor *tensor, int dim);
// The tensor itself if it can be fetched along the last dimension of `order`, else a copy that lies
// in that order with each line padded. The padding is never read.
const Tensor *tile_pack(Builder *b, const Tensor *tensor, const int *order);
// Adds the step aotp_`operation`, or its _split form, with the kernels that suit `work` after the
// `count` operands given. `operands` must have room for TILE_KERNEL_OPERANDS more.
void tile_build_call(Builder *b, const char *operation, const TileWork *work, Operand *operands,
                     size_t count);

#endif
