// Gaussian elimination with partial pivoting, and what is taken from its factors.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/triangular.cuh"

struct Elimination {
  int info; // The first zero pivot, counted from 1.
  bool odd; // The number of exchanges.
};

// Factors the first `steps` columns as LAPACK's getrf does. Those after them are carried along.
__device__ inline Elimination eliminate(const Team &team, Matrix a, int steps, bool pivoting,
                                        View<int> pivots) {
  Elimination done = {};
#pragma unroll 1
  for (int k = 0; k < steps; k++) {
    int row = k + (pivoting ? team.group.largest_magnitude(a.column(k).from_row(k)).index : 0);
    Real pivot = a(row, k);
    if (pivots && team.rank == 0)
      pivots[k] = row + 1;
    done = {done.info || pivot != 0 ? done.info : k + 1, done.odd != (row != k)};
    team.sync();
    if (row != k)
      team.each(a.columns, [&](int j) { swap(a(k, j), a(row, j)); });
    Matrix below = a.from_row(k + 1);
    if (pivot != 0)
      team.each(below.rows, [&](int i) { below(i, k) /= pivot; });
    team.each_column(k + 1, a.columns, [&](int j) {
      team.group.subtract(below.column(j), a(k, j), below.column(k));
    });
  }
  return done;
}

#if defined(KERNEL_lu)
TEAM_KERNEL lu(Real *factors_at, int *pivots_at, int *info_at, Real *a_at, Real *scratch,
               aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  Matrix factors = team.next(factors_at);
  View<int> pivots = team.next(pivots_at), info = team.next(info_at);
  Matrix a = team.next(a_at), work = team.take(a.rows, a.columns);
  team.copy(work, a);
  Elimination done = eliminate(team, work, min(a.rows, a.columns), plan.mode, pivots);
  team.copy(factors, work);
  if (team.rank == 0)
    info[0] = done.info;
}
#elif defined(KERNEL_solve)
// Eliminates in [a b], which leaves only the back substitution.
TEAM_KERNEL solve(Real *x_at, int *info_at, Real *a_at, Real *b_at, Real *scratch,
                  aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  Matrix x = team.next(x_at);
  View<int> info = team.next(info_at);
  Matrix a = team.next(a_at), b = team.next(b_at);
  int n = a.rows;
  Matrix work = team.take(n, n + x.columns);
  team.set(work, [&](int i, int j) { return j < n ? a(i, j) : b ? b(i, j - n) : i == j - n; });
  Elimination done = eliminate(team, work, n, true, {});
  team.each_column(n, work.columns, [&](int j) {
    triangle_solve(team.group, work.first_columns(n), work.column(j), true, false);
  });
  team.set(x, [&](int i, int j) { return work(i, n + j); });
  if (team.rank == 0)
    info[0] = done.info;
}
#elif defined(KERNEL_determinant)
// With a logarithm, `out` gets the sign.
TEAM_KERNEL determinant(Real *out_at, Real *logarithm_at, Real *a_at, Real *scratch,
                        aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  Matrix out = team.next(out_at), logarithm = team.next(logarithm_at), a = team.next(a_at);
  Matrix work = team.take(a.rows, a.rows);
  team.copy(work, a);
  Real product = eliminate(team, work, a.rows, true, {}).odd ? -1 : 1;
  Real sum = logarithm ? team.group.sum(a.rows, [&](int k) { return log(fabs(work(k, k))); }) : 0;
  if (team.rank != 0)
    return;
  int exponent = 0; // Kept apart, as a partial product may be far out of range.
#pragma unroll 1
  for (int k = 0; k < a.rows; k++) {
    int more = 0;
    Real factor = logarithm ? (work(k, k) > 0) - (work(k, k) < 0) : work(k, k);
    product = frexp(product * factor, &more);
    exponent += more;
  }
  out[0] = ldexp(product, exponent);
  if (logarithm)
    logarithm[0] = sum;
}
#else
TEAM_KERNEL lu_unpack(Real *permutation_at, Real *lower_at, Real *upper_at, Real *factors_at,
                      int *pivots_at, Real *scratch, aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  Matrix permutation = team.next(permutation_at), lower = team.next(lower_at);
  Matrix upper = team.next(upper_at), factors = team.next(factors_at);
  View<int> pivots = team.next(pivots_at);
  team.set(lower, [&](int i, int j) { return i > j ? factors(i, j) : i == j; });
  team.set(upper, [&](int i, int j) { return i <= j ? factors(i, j) : 0; });
  team.set(permutation, [](int, int) { return 0; });
  team.each(permutation ? permutation.rows : 0, [&](int i) {
    int now = i; // Where the exchanges so far have taken row i.
#pragma unroll 1
    for (int k = 0; k < pivots.rows; k++) {
      int other = index_checked(pivots[k] - 1, 0, permutation.rows);
      now = now == k ? other : now == other ? k : now;
    }
    permutation(i, now) = 1;
  });
}
#endif
