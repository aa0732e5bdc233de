// The LU, Cholesky, LDL and QR factorisations, and determinants.
#include "compiler/frontend/aten/linalg.h"
#include "compiler/support/text.h"

static LuOp build_lu(Builder *b, const Tensor *a, bool pivoting) {
  LuOp lu = {.factors = build_matrices_like(b, a, COLUMN_MAJOR),
             .pivots = build_vectors(b, a, AOTP_INT32, matrix_diagonal(b->syms, a)),
             .info = build_scalars(b, a, AOTP_INT32),
             .a = a,
             .pivoting = sym_int(b->syms, pivoting)};
  add_lu(b, lu);
  return lu;
}

// (A, pivot, check_errors) -> (LU, pivots, info)
bool lower_lu_factor(Builder *b, Call *call) {
  if (!linalg_check(b, call->args[0].tensor))
    return false;
  LuOp lu = build_lu(b, call->args[0].tensor, linalg_flag(call->args[1], true));
  call->results[0] = lu.factors;
  call->results[1] = lu.pivots;
  call->results[2] = lu.info;
  return !linalg_flag(call->args[2], false) ||
         linalg_check_info(b, lu.info, "torch.linalg.lu_factor_ex");
}

// Sets the results P, where there are pivots, and L and U.
static void build_unpacked(Builder *b, Call *call, const Tensor *factors, const Tensor *pivots,
                           bool triangles) {
  Sym rows = matrix_rows(factors), diagonal = matrix_diagonal(b->syms, factors);
  LuUnpackOp unpack = {.factors = factors, .pivots = pivots};
  if (pivots)
    unpack.permutation = build_matrices(b, factors, rows, rows, ROW_MAJOR);
  if (triangles) {
    unpack.lower = build_matrices(b, factors, rows, diagonal, ROW_MAJOR);
    unpack.upper = build_matrices(b, factors, diagonal, matrix_columns(factors), ROW_MAJOR);
  }
  add_lu_unpack(b, unpack);
  call->results[0] = pivots ? unpack.permutation : linalg_nothing(b, factors);
  call->results[1] = triangles ? unpack.lower : linalg_nothing(b, factors);
  call->results[2] = triangles ? unpack.upper : linalg_nothing(b, factors);
}

// (A, pivot)
bool lower_linalg_lu(Builder *b, Call *call) {
  if (!linalg_check(b, call->args[0].tensor))
    return false;
  bool pivoting = linalg_flag(call->args[1], true);
  LuOp lu = build_lu(b, call->args[0].tensor, pivoting);
  build_unpacked(b, call, lu.factors, pivoting ? lu.pivots : NULL, true);
  return true;
}

// (LU, pivots, unpack_data, unpack_pivots)
bool lower_lu_unpack(Builder *b, Call *call) {
  const Tensor *factors = call->args[0].tensor, *pivots = NULL;
  if (!linalg_check_type(b, factors))
    return false;
  if (linalg_flag(call->args[3], true)) {
    Sym count = matrix_diagonal(b->syms, factors);
    pivots = linalg_vectors(b, call->args[1].tensor, AOTP_INT32, count, factors);
    if (!pivots)
      return false;
  }
  build_unpacked(b, call, factors, pivots, linalg_flag(call->args[2], true));
  return true;
}

// The results after these are the factors, which only gradients use.
static bool build_determinant(Builder *b, Call *call, bool as_logarithm) {
  const Tensor *a = call->args[0].tensor;
  if (!linalg_check_square(b, a))
    return false;
  call->results[0] = build_scalars(b, a, a->dtype);
  call->results[1] = as_logarithm ? build_scalars(b, a, a->dtype) : NULL;
  add_determinant(b,
                  (DeterminantOp){.out = call->results[0], .logarithm = call->results[1], .a = a});
  return true;
}

bool lower_det(Builder *b, Call *call) {
  return build_determinant(b, call, false);
}

bool lower_slogdet(Builder *b, Call *call) {
  return build_determinant(b, call, true);
}

// (A, upper, check_errors) -> (factor, info). The older torch.cholesky(A, upper) always checks.
bool lower_cholesky(Builder *b, Call *call) {
  const Tensor *a = call->args[0].tensor;
  if (!linalg_check_square(b, a))
    return false;
  const Tensor *factor = call->results[0] = build_matrices_like(b, a, COLUMN_MAJOR);
  const Tensor *info = call->results[1] = build_scalars(b, a, AOTP_INT32);
  if (linalg_flag(call->args[1], false)) {
    a = matrices_transposed(b, a);
    factor = matrices_transposed(b, factor);
  }
  add_cholesky(b, (CholeskyOp){.factor = factor, .info = info, .a = a});
  bool is_older = equal(call->name, "cholesky");
  return !linalg_flag(call->args[2], is_older) ||
         linalg_check_info(b, info, is_older ? "torch.cholesky" : "torch.linalg.cholesky_ex");
}

// (A, hermitian, check_errors) -> (LD, pivots, info)
bool lower_ldl_factor(Builder *b, Call *call) {
  const Tensor *a = call->args[0].tensor;
  if (!linalg_check_square(b, a))
    return false;
  const Tensor **results = call->results;
  results[0] = build_matrices_like(b, a, COLUMN_MAJOR);
  results[1] = build_vectors(b, a, AOTP_INT32, matrix_rows(a));
  results[2] = build_scalars(b, a, AOTP_INT32);
  add_ldl(b, (LdlOp){.factors = results[0], .pivots = results[1], .info = results[2], .a = a});
  return !linalg_flag(call->args[2], false) ||
         linalg_check_info(b, results[2], "torch.linalg.ldl_factor_ex");
}

static QrOp build_qr(Builder *b, const Tensor *a, const Tensor *r) {
  QrOp qr = {.factors = build_matrices_like(b, a, COLUMN_MAJOR),
             .taus = build_vectors(b, a, a->dtype, matrix_diagonal(b->syms, a)),
             .r = r,
             .a = a};
  add_qr(b, qr);
  return qr;
}

// (A) -> (factors, tau)
bool lower_geqrf(Builder *b, Call *call) {
  if (!linalg_check(b, call->args[0].tensor))
    return false;
  QrOp qr = build_qr(b, call->args[0].tensor, NULL);
  call->results[0] = qr.factors;
  call->results[1] = qr.taus;
  return true;
}

// (A, mode) -> (Q, R)
bool lower_qr(Builder *b, Call *call) {
  const Tensor *a = call->args[0].tensor;
  const char *mode = call->args[1].string;
  if (!linalg_check(b, a))
    return false;
  if (!is_one_of(mode, "reduced", "complete", "r"))
    return build_refuse(b, "the mode '%s' is none of 'reduced', 'complete' and 'r'", mode);
  Sym inner = equal(mode, "complete") ? matrix_rows(a) : matrix_diagonal(b->syms, a);
  call->results[1] = build_matrices(b, a, inner, matrix_columns(a), COLUMN_MAJOR);
  QrOp qr = build_qr(b, a, call->results[1]);
  if (equal(mode, "r")) {
    call->results[0] = linalg_nothing(b, a);
    return true;
  }
  const Tensor *q = call->results[0] = build_matrices(b, a, matrix_rows(a), inner, COLUMN_MAJOR);
  add_reflect(
      b, (ReflectOp){.x = q, .a = qr.factors, .taus = qr.taus, .transposed = sym_int(b->syms, 0)});
  return true;
}

// `op` has the caller's reflectors, which may be fewer than the columns that hold them.
static bool build_reflected(Builder *b, ReflectOp op) {
  Sym count = op.taus->rank ? op.taus->shape[op.taus->rank - 1] : NULL;
  op.taus = linalg_vectors(b, op.taus, op.a->dtype, count, op.a);
  if (!op.taus ||
      !build_require(b, sym_binary(b->syms, SYM_LESS_EQUAL, count, matrix_diagonal(b->syms, op.a)),
                     "tau has more reflectors than their matrix") ||
      !build_require_equal(b, matrix_rows(op.x), matrix_rows(op.a), "the order of Q"))
    return false;
  add_reflect(b, op);
  return true;
}

// (input, tau)
bool lower_householder_product(Builder *b, Call *call) {
  const Tensor *a = call->args[0].tensor;
  if (!linalg_check_type(b, a))
    return false;
  call->results[0] = build_matrices_like(b, a, COLUMN_MAJOR);
  return build_reflected(b, (ReflectOp){.x = call->results[0],
                                        .a = a,
                                        .taus = call->args[1].tensor,
                                        .transposed = sym_int(b->syms, 0)});
}

// (input, tau, other, left, transpose)
bool lower_ormqr(Builder *b, Call *call) {
  const Tensor *a = call->args[0].tensor, *other = call->args[2].tensor;
  if (!linalg_broadcast_both(b, &a, &other))
    return false;
  bool left = linalg_flag(call->args[3], true), transposed = linalg_flag(call->args[4], false);
  const Tensor *x = call->results[0] = build_matrices_like(b, other, COLUMN_MAJOR);
  return build_reflected(b, (ReflectOp){.x = left ? x : matrices_transposed(b, x),
                                        .a = a,
                                        .taus = call->args[1].tensor,
                                        .b = left ? other : matrices_transposed(b, other),
                                        .transposed = sym_int(b->syms, left == transposed)});
}
