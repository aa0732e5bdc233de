// Distances between the rows of matrices.
#include "compiler/frontend/aten/linalg.h"

// (x1, x2, p, compute_mode). The mode lets ATen go through a matmul, which is only less exact.
bool lower_cdist(Builder *b, Call *call) {
  const Tensor *x = call->args[0].tensor, *y = call->args[1].tensor;
  if (!linalg_broadcast_both(b, &x, &y) ||
      !build_require_equal(b, matrix_columns(x), matrix_columns(y), "the lengths of the rows"))
    return false;
  call->results[0] = build_matrices(b, x, matrix_rows(x), matrix_rows(y), ROW_MAJOR);
  add_distances(b,
                (DistancesOp){.out = call->results[0], .x = x, .y = y, .p = call->args[2].scalar});
  return true;
}

// (self, p)
bool lower_pdist(Builder *b, Call *call) {
  const Tensor *x = call->args[0].tensor;
  if (!linalg_check_type(b, x))
    return false;
  if (x->rank != 2)
    return build_refuse(b, "it takes one matrix, not %d dimensions", x->rank);
  Syms *syms = b->syms;
  Sym twice = sym_mul(syms, matrix_rows(x), sym_plus(syms, matrix_rows(x), -1));
  Sym pairs = sym_binary(syms, SYM_FLOOR_DIV, twice, sym_int(syms, 2));
  call->results[0] = build_dense(b, x->dtype, 1, &pairs, NULL);
  add_distances(b, (DistancesOp){.out = call->results[0], .x = x, .p = call->args[1].scalar});
  return true;
}
