// Solutions of linear systems, and inverses. x a = b is solved as a^T x^T = b^T, on views.
#include "compiler/frontend/aten/copy.h"
#include "compiler/frontend/aten/linalg.h"
#include "runtime/ops/linalg.h"

// a x = b, all with one batch. Without `b`, x is the inverse.
typedef struct {
  const Tensor *x, *a, *b;
  const Tensor *result; // `x` as the caller sees it.
} System;

static bool system_make(Builder *b, System *s, const Tensor *a, const Tensor *right_side, bool left,
                        MatrixOrder order) {
  if (!linalg_check_square(b, a) || (right_side && !linalg_broadcast_both(b, &a, &right_side)))
    return false;
  const Tensor *x = build_matrices_like(b, right_side ? right_side : a, order);
  *s = left ? (System){x, a, right_side, x}
            : (System){matrices_transposed(b, x), matrices_transposed(b, a),
                       matrices_transposed(b, right_side), x};
  return build_require_equal(b, matrix_rows(s->a), matrix_rows(s->x), "the number of equations");
}

static void system_substitute(Builder *b, const System *s, const Tensor *pivots, int steps) {
  add_substitute(
      b, (SubstituteOp){
             .x = s->x, .a = s->a, .pivots = pivots, .b = s->b, .steps = sym_int(b->syms, steps)});
}

static bool is_vectors(const Tensor *a, const Tensor *right_side) {
  bool fits = right_side->rank == a->rank - 1;
  for (int d = 0; fits && d < right_side->rank; d++)
    fits = right_side->shape[d] == a->shape[d];
  return fits || right_side->rank == 1;
}

// PyTorch takes the right side for vectors whenever its sizes allow, which would change the result.
static bool require_matrices(Builder *b, const Tensor *a, const Tensor *right_side) {
  Syms *syms = b->syms;
  Sym fits = sym_int(syms, right_side->rank == a->rank - 1);
  for (int d = 0; d < right_side->rank && d < a->rank; d++)
    fits = sym_binary(syms, SYM_AND, fits,
                      sym_binary(syms, SYM_EQUAL, right_side->shape[d], a->shape[d]));
  return build_require(b, sym_unary(syms, SYM_NOT, fits),
                       "at these sizes B is a batch of vectors, but it was exported as matrices; "
                       "give it as many dimensions as A");
}

// ATen lays a batch of solutions out as if its last two dimensions were a matrix.
static const Tensor *build_solution_vectors(Builder *b, const Tensor *columns, MatrixOrder order) {
  Tensor vectors = *columns;
  return --vectors.rank < 2 ? build_vectors(b, columns, columns->dtype, matrix_rows(columns))
                            : build_matrices_like(b, &vectors, order);
}

static const Tensor *as_columns(Builder *b, const Tensor *vectors) {
  Tensor *columns = tensor_clone(b->arena, vectors);
  columns->shape[columns->rank] = columns->strides[columns->rank] = sym_int(b->syms, 1);
  columns->rank++;
  return columns;
}

// Where `a` is broadcast, each of its matrices is still factored once.
static bool system_solve(Builder *b, System *s, const Tensor *a, const Tensor *info) {
  bool same_batch = a->rank == s->a->rank;
  for (int d = 0; same_batch && d < a->rank - 2; d++)
    same_batch = a->shape[d] == s->a->shape[d];
  if (same_batch) {
    add_solve(b, (SolveOp){.x = s->x, .info = info, .a = s->a, .b = s->b});
    return true;
  }
  LuOp lu = {.factors = build_matrices_like(b, a, COLUMN_MAJOR),
             .pivots = build_vectors(b, a, AOTP_INT32, matrix_rows(a)),
             .info = info,
             .a = a,
             .pivoting = sym_int(b->syms, 1)};
  add_lu(b, lu);
  const Tensor *pivots = linalg_broadcast(b, lu.pivots, 1, s->x);
  s->a = linalg_broadcast(b, lu.factors, 2, s->x);
  if (pivots && s->a)
    system_substitute(b, s, pivots, AOTP_LU_STEPS);
  return pivots && s->a;
}

// (A, B, left, check_errors) -> (result, LU, pivots, info). Only gradients use the factors.
bool lower_linalg_solve(Builder *b, Call *call) {
  const Tensor *a = call->args[0].tensor, *right_side = call->args[1].tensor;
  bool left = linalg_flag(call->args[2], true), vectors = is_vectors(a, right_side);
  if (!vectors && !require_matrices(b, a, right_side))
    return false;
  MatrixOrder order = left ? COLUMN_MAJOR : ROW_MAJOR;
  System s;
  if (!linalg_check_type(b, a) ||
      !system_make(b, &s, a, vectors ? as_columns(b, right_side) : right_side, left, order))
    return false;
  if (vectors) {
    s.result = build_solution_vectors(b, s.result, order);
    s.x = left ? as_columns(b, s.result) : matrices_transposed(b, as_columns(b, s.result));
  }
  call->results[0] = s.result;
  call->results[3] = build_scalars(b, a, AOTP_INT32);
  return system_solve(b, &s, left ? a : matrices_transposed(b, a), call->results[3]) &&
         (!linalg_flag(call->args[3], false) ||
          linalg_check_info(b, call->results[3], "torch.linalg.solve_ex"));
}

// (A, check_errors) -> (inverse, info)
bool lower_linalg_inv(Builder *b, Call *call) {
  System s;
  if (!system_make(b, &s, call->args[0].tensor, NULL, true, COLUMN_MAJOR))
    return false;
  call->results[0] = s.result;
  call->results[1] = build_scalars(b, s.a, AOTP_INT32);
  return system_solve(b, &s, s.a, call->results[1]) &&
         (!linalg_flag(call->args[1], false) ||
          linalg_check_info(b, call->results[1], "torch.linalg.inv_ex"));
}

static int triangle_steps(bool upper, bool unit) {
  return upper ? AOTP_UPPER | (unit ? AOTP_UPPER_IS_UNIT : 0)
               : AOTP_LOWER | (unit ? AOTP_LOWER_IS_UNIT : 0);
}

// (A, B, upper, left, unitriangular)
bool lower_solve_triangular(Builder *b, Call *call) {
  bool upper = linalg_flag(call->args[2], false), left = linalg_flag(call->args[3], true);
  System s;
  if (!system_make(b, &s, call->args[0].tensor, call->args[1].tensor, left, COLUMN_MAJOR))
    return false;
  call->results[0] = s.result;
  system_substitute(b, &s, NULL, triangle_steps(upper == left, linalg_flag(call->args[4], false)));
  return true;
}

// (B, A, upper, transpose, unitriangular) -> (solution, a copy of A)
bool lower_triangular_solve(Builder *b, Call *call) {
  bool upper = linalg_flag(call->args[2], true), transposed = linalg_flag(call->args[3], false);
  System s;
  if (!system_make(b, &s, call->args[1].tensor, call->args[0].tensor, true, COLUMN_MAJOR))
    return false;
  call->results[0] = s.result;
  call->results[1] = build_matrices_like(b, s.a, COLUMN_MAJOR);
  add_copy(b, (CopyOp){.to = call->results[1], .from = s.a});
  s.a = transposed ? matrices_transposed(b, s.a) : s.a;
  system_substitute(b, &s, NULL,
                    triangle_steps(upper != transposed, linalg_flag(call->args[4], false)));
  return true;
}

// (LU, pivots, B, left, adjoint)
bool lower_lu_solve(Builder *b, Call *call) {
  enum { TRANSPOSED = AOTP_LOWER | AOTP_UPPER | AOTP_UPPER_IS_UNIT | AOTP_EXCHANGE_LAST };
  bool left = linalg_flag(call->args[3], true), adjoint = linalg_flag(call->args[4], false);
  System s;
  if (!system_make(b, &s, call->args[0].tensor, call->args[2].tensor, left,
                   left ? COLUMN_MAJOR : ROW_MAJOR))
    return false;
  const Tensor *pivots = linalg_vectors(b, call->args[1].tensor, AOTP_INT32, matrix_rows(s.a), s.a);
  if (!pivots)
    return false;
  call->results[0] = s.result;
  s.a = adjoint ? matrices_transposed(b, s.a) : s.a;
  system_substitute(b, &s, pivots, left == adjoint ? TRANSPOSED : AOTP_LU_STEPS);
  return true;
}

static bool cholesky_substitute(Builder *b, Call *call, const Tensor *factor,
                                const Tensor *right_side, Operand upper) {
  System s;
  if (!system_make(b, &s, factor, right_side, true, COLUMN_MAJOR))
    return false;
  call->results[0] = s.result;
  s.a = linalg_flag(upper, false) ? matrices_transposed(b, s.a) : s.a;
  system_substitute(b, &s, NULL, AOTP_LOWER | AOTP_UPPER | AOTP_UPPER_MIRRORS);
  return true;
}

// (B, factor, upper)
bool lower_cholesky_solve(Builder *b, Call *call) {
  return cholesky_substitute(b, call, call->args[1].tensor, call->args[0].tensor, call->args[2]);
}

// (factor, upper)
bool lower_cholesky_inverse(Builder *b, Call *call) {
  return cholesky_substitute(b, call, call->args[0].tensor, NULL, call->args[1]);
}

// (LD, pivots, B, hermitian)
bool lower_ldl_solve(Builder *b, Call *call) {
  System s;
  if (!system_make(b, &s, call->args[0].tensor, call->args[2].tensor, true, COLUMN_MAJOR))
    return false;
  const Tensor *pivots = call->args[1].tensor;
  if (pivots->dtype != AOTP_INT32) {
    pivots = build_like(b, pivots, AOTP_INT32);
    if (!build_copy(b, pivots, call->args[1].tensor))
      return false;
  }
  pivots = linalg_vectors(b, pivots, AOTP_INT32, matrix_rows(s.a), s.a);
  if (!pivots)
    return false;
  call->results[0] = s.result;
  add_ldl_solve(b, (LdlSolveOp){.x = s.x, .a = s.a, .pivots = pivots, .b = s.b});
  return true;
}
