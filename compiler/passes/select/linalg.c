// Gives the factorisations the memory that a team works in: the sum of what its kernel takes.
#include "runtime/ops/linalg.h"
#include "compiler/ir/matrices.h"
#include "compiler/passes/select/select.h"
#include "runtime/dtype.h"
#include "runtime/ops/teams.h"

// Up to here one kernel both factors and solves. Past it, the columns of the right side are better
// spread over the GPU.
enum { LARGEST_FUSED = 32 };

// NULL where shared memory is enough at every size.
static const Tensor *build_scratch(Builder *b, const Tensor *a, Sym work_size) {
  if (work_size->max <= AOTP_TEAM_SHARED_BYTES / (int64_t)aotp_dtype_bytes(a->dtype))
    return NULL;
  return build_vectors(b, a, a->dtype, work_size);
}

static Sym matrix_elements(Builder *b, const Tensor *a) {
  return a ? sym_mul(b->syms, matrix_rows(a), matrix_columns(a)) : sym_int(b->syms, 0);
}

// `size` is a formula of `named`, the op's operands.
#define SELECT_WITH_WORK(name, Type, size)                                                         \
  void select_##name(Builder *b, const Op *op) {                                                   \
    Type named = op_##name(op);                                                                    \
    named.work_size = size;                                                                        \
    named.scratch = build_scratch(b, named.a, named.work_size);                                    \
    add_##name(b, named);                                                                          \
  }

// The matrix, its vectors, and four numbers for each pair of columns.
static Sym eigh_size(Builder *b, EighOp e) {
  Syms *syms = b->syms;
  return sym_add(syms, sym_add(syms, matrix_elements(b, e.a), matrix_elements(b, e.vectors)),
                 sym_times(syms, sym_plus(syms, matrix_rows(e.a), 1), 2));
}

// The matrix, the vectors of its shorter side, and the values.
static Sym svd_size(Builder *b, SvdOp s) {
  Sym count = matrix_diagonal(b->syms, s.a);
  return sym_add(b->syms, matrix_elements(b, s.a),
                 s.u ? sym_mul(b->syms, count, sym_plus(b->syms, count, 1)) : count);
}

// The matrix and its balance; for vectors, also the Schur vectors and a complex matrix.
static Sym eig_size(Builder *b, EigOp e) {
  return sym_add(b->syms, sym_times(b->syms, matrix_elements(b, e.a), e.vectors ? 4 : 1),
                 matrix_rows(e.a));
}

SELECT_WITH_WORK(lu, LuOp, matrix_elements(b, named.a))
SELECT_WITH_WORK(determinant, DeterminantOp, matrix_elements(b, named.a))
SELECT_WITH_WORK(cholesky, CholeskyOp, matrix_elements(b, named.a))
SELECT_WITH_WORK(ldl, LdlOp, matrix_elements(b, named.a))
SELECT_WITH_WORK(qr, QrOp, matrix_elements(b, named.a))
SELECT_WITH_WORK(eigh, EighOp, eigh_size(b, named))
SELECT_WITH_WORK(svd, SvdOp, svd_size(b, named))
SELECT_WITH_WORK(eig, EigOp, eig_size(b, named))
SELECT_WITH_WORK(matrix_exp, MatrixExpOp, sym_times(b->syms, matrix_elements(b, named.a), 3))

void select_solve(Builder *b, const Op *op) {
  SolveOp s = op_solve(op);
  if (matrix_rows(s.a)->max <= LARGEST_FUSED && matrix_columns(s.x)->max <= LARGEST_FUSED) {
    Sym n = matrix_rows(s.a);
    s.work_size = sym_mul(b->syms, n, sym_add(b->syms, n, matrix_columns(s.x)));
    add_solve(b, s);
    return;
  }
  LuOp lu = {.factors = build_matrices_like(b, s.a, COLUMN_MAJOR),
             .pivots = build_vectors(b, s.a, AOTP_INT32, matrix_rows(s.a)),
             .info = s.info,
             .a = s.a,
             .pivoting = sym_int(b->syms, 1)};
  add_lu(b, lu);
  add_substitute(b, (SubstituteOp){.x = s.x,
                                   .a = lu.factors,
                                   .pivots = lu.pivots,
                                   .b = s.b,
                                   .steps = sym_int(b->syms, AOTP_LU_STEPS)});
}
