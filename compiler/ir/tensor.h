// Layout arithmetic on the IR's tensors. A symbolic size counts as more than 1, as it did when
// PyTorch chose the strides that the kernels assume.
#ifndef IR_TENSOR_H
#define IR_TENSOR_H

#include "compiler/ir/program.h"

// A copy to change into another view of the same buffer.
Tensor *tensor_clone(Arena *arena, const Tensor *tensor);
Tensor *tensor_transposed(Arena *arena, const Tensor *tensor, int dim, int other);
// `size` elements from its first, with no gaps.
Tensor *tensor_row(Syms *syms, const Tensor *tensor, Sym size);
Sym tensor_elements(Syms *syms, const Tensor *tensor);
// From its first element to the end of its last. Meaningless, and maybe negative, when empty.
Sym tensor_span_bytes(Syms *syms, const Tensor *tensor);

// An order lists the dimensions from the outermost to the innermost; NULL is row-major.
void tensor_set_dense(Syms *syms, Tensor *tensor, const int *order);
// Ignores the strides of dimensions of size 1.
bool tensor_is_dense_in(Syms *syms, const Tensor *tensor, const int *order);
// Sorts the dimensions by falling stride, keeping the order of equals.
void tensor_order(Syms *syms, const Tensor *tensor, int order[AOTP_MAX_RANK]);
// In some order, with no gap and no overlap.
bool tensor_is_dense(Syms *syms, const Tensor *tensor);
bool tensor_same_layout(const Tensor *a, const Tensor *b);

// Such as "[s0, 64]".
const char *sizes_text(Arena *arena, const Sym *sizes, int rank);

#endif
