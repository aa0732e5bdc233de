// Eigenvalues, singular values, and functions of a matrix.
#include "compiler/frontend/aten/copy.h"
#include "compiler/frontend/aten/linalg.h"
#include "compiler/support/text.h"
#include "runtime/ops/linalg.h"

static EighOp build_eigh(Builder *b, const Tensor *a, bool with_vectors) {
  EighOp eigh = {.values = build_vectors(b, a, a->dtype, matrix_rows(a)),
                 .vectors = with_vectors ? build_matrices_like(b, a, COLUMN_MAJOR) : NULL,
                 .a = a};
  add_eigh(b, eigh);
  return eigh;
}

// (A, UPLO, compute_v) -> (eigenvalues, eigenvectors)
bool lower_eigh(Builder *b, Call *call) {
  const Tensor *a = call->args[0].tensor;
  const char *triangle = call->args[1].string;
  if (!linalg_check_square(b, a))
    return false;
  if (!is_one_of(triangle, "L", "l", "U", "u"))
    return build_refuse(b, "UPLO is '%s', but must be 'L' or 'U'", triangle);
  EighOp eigh = build_eigh(b, is_one_of(triangle, "U", "u") ? matrices_transposed(b, a) : a,
                           linalg_flag(call->args[2], true));
  call->results[0] = eigh.values;
  call->results[1] = eigh.vectors ? eigh.vectors : linalg_nothing(b, a);
  return true;
}

// (A) -> (eigenvalues, eigenvectors), or the eigenvalues alone
bool lower_eig(Builder *b, Call *call) {
  const Tensor *a = call->args[0].tensor;
  if (!linalg_check_square(b, a))
    return false;
  aotp_dtype complex = a->dtype == AOTP_FLOAT64 ? AOTP_COMPLEX128 : AOTP_COMPLEX64;
  call->results[0] = build_vectors(b, a, complex, matrix_rows(a));
  if (equal(call->name, "linalg_eig"))
    call->results[1] = build_dense(b, complex, a->rank, a->shape, NULL);
  add_eig(b, (EigOp){.a = a, .values = call->results[0], .vectors = call->results[1]});
  return true;
}

static SvdOp build_svd(Builder *b, const Tensor *a, bool with_vectors, bool full) {
  Sym rows = matrix_rows(a), columns = matrix_columns(a), count = matrix_diagonal(b->syms, a);
  SvdOp svd = {.values = build_vectors(b, a, a->dtype, count), .a = a};
  if (with_vectors) {
    svd.u = build_matrices(b, a, rows, full ? rows : count, COLUMN_MAJOR);
    svd.v = build_matrices(b, a, columns, full ? columns : count, COLUMN_MAJOR);
  }
  add_svd(b, svd);
  return svd;
}

// (A, full_matrices, compute_uv, driver) -> (U, S, Vh). A driver names one of cuSOLVER's methods
// for the same result.
bool lower_svd(Builder *b, Call *call) {
  const Tensor *a = call->args[0].tensor;
  if (!linalg_check(b, a))
    return false;
  SvdOp svd = build_svd(b, a, linalg_flag(call->args[2], true), linalg_flag(call->args[1], false));
  call->results[0] = svd.u ? svd.u : linalg_nothing(b, a);
  call->results[1] = svd.values;
  call->results[2] = svd.v ? matrices_transposed(b, svd.v) : linalg_nothing(b, a);
  return true;
}

// Adds `op` with a new result, which it returns.
static const Tensor *build_function(Builder *b, SpectralOp op, int function) {
  op.out = build_matrices(b, op.left, matrix_rows(op.left), matrix_rows(op.right), ROW_MAJOR);
  op.function = sym_int(b->syms, function);
  add_spectral(b, op);
  return op.out;
}

// One for each matrix, in their type; or still NULL.
static bool tolerance_fit(Builder *b, const Tensor **tolerance, const Tensor *a) {
  const Tensor *given = *tolerance;
  if (!given)
    return true;
  if (given->dtype != a->dtype &&
      !build_copy(b, *tolerance = build_like(b, given, a->dtype), given))
    return false;
  *tolerance = linalg_broadcast(b, *tolerance, 0, a);
  return *tolerance != NULL;
}

// (A, atol, rtol, hermitian)
bool lower_pinv(Builder *b, Call *call) {
  const Tensor *a = call->args[0].tensor;
  bool symmetric = linalg_flag(call->args[3], false);
  SpectralOp op = {.absolute = call->args[1].tensor, .relative = call->args[2].tensor};
  if (!(symmetric ? linalg_check_square : linalg_check)(b, a) ||
      !tolerance_fit(b, &op.absolute, a) || !tolerance_fit(b, &op.relative, a))
    return false;
  if (symmetric) {
    EighOp eigh = build_eigh(b, a, true);
    op.values = eigh.values;
    op.left = op.right = eigh.vectors;
  } else {
    SvdOp svd = build_svd(b, a, true, false);
    op.values = svd.values;
    op.left = svd.v;
    op.right = svd.u;
  }
  call->results[0] = build_function(b, op, AOTP_SPECTRAL_INVERSE);
  return true;
}

// (A) -> (U, H)
bool lower_linalg_polar(Builder *b, Call *call) {
  if (!linalg_check(b, call->args[0].tensor))
    return false;
  SvdOp svd = build_svd(b, call->args[0].tensor, true, false);
  call->results[0] = build_function(
      b, (SpectralOp){.left = svd.u, .values = svd.values, .right = svd.v}, AOTP_SPECTRAL_ONE);
  call->results[1] = build_function(
      b, (SpectralOp){.left = svd.v, .values = svd.values, .right = svd.v}, AOTP_SPECTRAL_SAME);
  return true;
}

bool lower_matrix_sqrth(Builder *b, Call *call) {
  if (!linalg_check_square(b, call->args[0].tensor))
    return false;
  EighOp eigh = build_eigh(b, call->args[0].tensor, true);
  SpectralOp op = {.left = eigh.vectors, .values = eigh.values, .right = eigh.vectors};
  call->results[0] = build_function(b, op, AOTP_SPECTRAL_ROOT);
  return true;
}

// ATen takes 16-bit floats here too.
bool lower_matrix_exp(Builder *b, Call *call) {
  const Tensor *given = call->args[0].tensor, *a = given;
  if (given->dtype == AOTP_FLOAT16 || given->dtype == AOTP_BFLOAT16) {
    a = build_like(b, given, AOTP_FLOAT32);
    add_convert(b, (ConvertOp){.to = a, .from = given});
  }
  if (!linalg_check_square(b, a))
    return false;
  const Tensor *out = call->results[0] = build_matrices_like(b, a, ROW_MAJOR);
  add_matrix_exp(b, (MatrixExpOp){.out = out, .a = a});
  if (a != given) {
    call->results[0] = build_matrices_like(b, given, ROW_MAJOR);
    add_convert(b, (ConvertOp){.to = call->results[0], .from = out});
  }
  return true;
}
