// Tensors as batches of matrices: all but their last two dimensions are the batch.
#ifndef IR_MATRICES_H
#define IR_MATRICES_H

#include "compiler/ir/builder.h"

typedef enum { ROW_MAJOR, COLUMN_MAJOR } MatrixOrder;

Sym matrix_rows(const Tensor *matrices);
Sym matrix_columns(const Tensor *matrices);
Sym matrix_diagonal(Syms *syms, const Tensor *matrices); // The smaller of the two.
// NULL stays NULL.
const Tensor *matrices_transposed(Builder *b, const Tensor *matrices);

// New tensors with the batch of `like`: a matrix of its type, a vector or a scalar for each item.
const Tensor *build_matrices(Builder *b, const Tensor *like, Sym rows, Sym columns,
                             MatrixOrder order);
const Tensor *build_matrices_like(Builder *b, const Tensor *like, MatrixOrder order);
const Tensor *build_vectors(Builder *b, const Tensor *like, aotp_dtype dtype, Sym length);
const Tensor *build_scalars(Builder *b, const Tensor *like, aotp_dtype dtype);

#endif
