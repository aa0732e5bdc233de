#include "compiler/ir/matrices.h"

Sym matrix_rows(const Tensor *matrices) {
  return matrices->shape[matrices->rank - 2];
}

Sym matrix_columns(const Tensor *matrices) {
  return matrices->shape[matrices->rank - 1];
}

Sym matrix_diagonal(Syms *syms, const Tensor *matrices) {
  return sym_binary(syms, SYM_MIN, matrix_rows(matrices), matrix_columns(matrices));
}

const Tensor *matrices_transposed(Builder *b, const Tensor *matrices) {
  return matrices ? tensor_transposed(b->arena, matrices, matrices->rank - 2, matrices->rank - 1)
                  : NULL;
}

const Tensor *build_matrices(Builder *b, const Tensor *like, Sym rows, Sym columns,
                             MatrixOrder order) {
  Tensor shape = *like;
  int rank = like->rank, dims[AOTP_MAX_RANK];
  shape.shape[rank - 2] = rows;
  shape.shape[rank - 1] = columns;
  for (int d = 0; d < rank; d++)
    dims[d] = order == COLUMN_MAJOR && d >= rank - 2 ? 2 * rank - 3 - d : d;
  return build_dense(b, like->dtype, rank, shape.shape, dims);
}

const Tensor *build_matrices_like(Builder *b, const Tensor *like, MatrixOrder order) {
  return build_matrices(b, like, matrix_rows(like), matrix_columns(like), order);
}

const Tensor *build_vectors(Builder *b, const Tensor *like, aotp_dtype dtype, Sym length) {
  Tensor shape = *like;
  shape.shape[like->rank - 2] = length;
  return build_dense(b, dtype, like->rank - 1, shape.shape, NULL);
}

const Tensor *build_scalars(Builder *b, const Tensor *like, aotp_dtype dtype) {
  return build_dense(b, dtype, like->rank - 2, like->shape, NULL);
}
