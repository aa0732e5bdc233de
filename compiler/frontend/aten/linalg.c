#include "compiler/frontend/aten/linalg.h"

#include "compiler/frontend/aten/copy.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

#include <string.h>

bool linalg_flag(Operand given, bool otherwise) {
  return given.scalar ? !sym_is(given.scalar, 0) : otherwise;
}

static const char *shape_text(Builder *b, const Tensor *tensor) {
  return sizes_text(b->arena, tensor->shape, tensor->rank);
}

bool linalg_check_type(Builder *b, const Tensor *matrices) {
  aotp_dtype dtype = matrices->dtype;
  if (dtype == AOTP_COMPLEX64 || dtype == AOTP_COMPLEX128)
    return build_refuse(b, "%s is not supported; write X + iY as the real matrix [X -Y; Y X]",
                        aotp_dtype_name(dtype));
  if (dtype != AOTP_FLOAT32 && dtype != AOTP_FLOAT64)
    return build_refuse(b, "%s is not supported; convert it with .float() first",
                        aotp_dtype_name(dtype));
  return matrices->rank >= 2 ||
         build_refuse(b, "a tensor of shape %s is no matrix", shape_text(b, matrices));
}

bool linalg_check(Builder *b, const Tensor *a) {
  if (!linalg_check_type(b, a))
    return false;
  Syms *syms = b->syms;
  Sym side = matrix_diagonal(syms, a), elements = sym_mul(syms, matrix_rows(a), matrix_columns(a));
  return build_require(b,
                       sym_binary(syms, SYM_LESS_EQUAL, side, sym_int(syms, LINALG_LARGEST_SIDE)),
                       "matrices of shape %s are too large: one side must be at most %d; divide "
                       "them into blocks",
                       shape_text(b, a), LINALG_LARGEST_SIDE) &&
         build_require(
             b, sym_binary(syms, SYM_LESS_EQUAL, elements, sym_int(syms, LINALG_MOST_ELEMENTS)),
             "matrices of shape %s are too large: each may have %d elements", shape_text(b, a),
             LINALG_MOST_ELEMENTS);
}

bool linalg_check_square(Builder *b, const Tensor *a) {
  return linalg_check(b, a) &&
         build_require_equal(b, matrix_rows(a), matrix_columns(a), "the sides of a square matrix");
}

const Tensor *linalg_broadcast(Builder *b, const Tensor *tensor, int kept, const Tensor *like) {
  Tensor shape = *like;
  for (int d = 0; d < kept; d++)
    shape.shape[like->rank - 2 + d] = tensor->shape[tensor->rank - kept + d];
  return build_broadcast(b, tensor, like->rank - 2 + kept, shape.shape);
}

bool linalg_broadcast_both(Builder *b, const Tensor **x, const Tensor **y) {
  if ((*x)->dtype != (*y)->dtype)
    return build_refuse(b, "it mixes %s with %s; convert one with .to()",
                        aotp_dtype_name((*x)->dtype), aotp_dtype_name((*y)->dtype));
  if (!linalg_check_type(b, *x) || !linalg_check_type(b, *y))
    return false;
  Tensor batch = **x;
  shape_include(&batch, *y);
  *x = linalg_broadcast(b, *x, 2, &batch);
  *y = *x ? linalg_broadcast(b, *y, 2, &batch) : NULL;
  return *y != NULL;
}

const Tensor *linalg_vectors(Builder *b, const Tensor *given, aotp_dtype dtype, Sym length,
                             const Tensor *like) {
  if (given->dtype != dtype || given->rank == 0) {
    build_refuse(b, "it needs vectors of %s, not %s of shape %s", aotp_dtype_name(dtype),
                 aotp_dtype_name(given->dtype), shape_text(b, given));
    return NULL;
  }
  return build_require_equal(b, given->shape[given->rank - 1], length, "the vectors' length")
             ? linalg_broadcast(b, given, 1, like)
             : NULL;
}

const Tensor *linalg_nothing(Builder *b, const Tensor *like) {
  return build_dense(b, like->dtype, 1, (Sym[]){sym_int(b->syms, 0)}, NULL);
}

bool linalg_check_info(Builder *b, const Tensor *info, const char *name) {
  if (info->dtype != AOTP_INT32)
    return build_refuse(b, "info must be int32, not %s", aotp_dtype_name(info->dtype));
  const Tensor *any = build_dense(b, AOTP_INT64, 0, NULL, NULL);
  add_failures(b, (FailuresOp){.any = any, .info = info});
  Sym failed = build_read(b, any, "failed");
  build_op(b, (Op){.kind = OP_CHECK,
                   .value = sym_unary(b->syms, SYM_NOT, failed),
                   .message = arena_format(b->arena, "%s: a matrix is %s", name,
                                           strstr(name, "cholesky") ? "not positive-definite"
                                                                    : "singular")});
  return true;
}

// (info, api_name, is_matrix)
bool lower_check_errors(Builder *b, Call *call) {
  return linalg_check_info(b, call->args[0].tensor, call->args[1].string);
}
