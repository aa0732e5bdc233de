// The factors of a symmetric matrix with Bunch and Kaufman's pivoting, stored as LAPACK's sytrf
// stores them for the lower triangle, and the solution from them.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/team.cuh"

// The inverse of the diagonal block at `k`, of 2 x 2, times (x, y).
__device__ inline void block_solve(Matrix a, int k, Real &x, Real &y) {
  Real off = a(k + 1, k), first = a(k, k) / off, second = a(k + 1, k + 1) / off;
  Real divisor = (first * second - 1) * off;
  Real solved = (second * x - y) / divisor;
  y = (first * y - x) / divisor;
  x = solved;
}

#if defined(KERNEL_ldl)
struct Pivot {
  int row, size; // The row that moves to the block's last, and the block's size.
};

__device__ inline Pivot pivot_choose(const Group &group, Matrix a, int k) {
  constexpr Real BOUND = 0.6403882032022076; // (1 + sqrt(17)) / 8 gives the least growth.
  Real diagonal = fabs(a(k, k));
  Largest below = group.largest_magnitude(a.column(k).from_row(k + 1));
  if (!(diagonal < BOUND * below.value))
    return {k, 1};
  int row = k + 1 + below.index;
  auto beside = [&](int j) { return k + j == row ? 0 : fabs(a.lower(row, k + j)); };
  Real across = group.largest(a.rows - k, beside).value;
  if (diagonal >= BOUND * below.value * (below.value / across))
    return {k, 1};
  return {row, fabs(a(row, row)) >= BOUND * across ? 1 : 2};
}

__device__ inline void block_eliminate(const Team &team, Matrix a, int k, int size) {
  auto multipliers = [&](int i, Real &x, Real &y) {
    x = a(i, k);
    y = a(i, k + size - 1);
    if (size == 2)
      block_solve(a, k, x, y);
    else
      x = y = x / a(k, k);
  };
  team.each_column(k + size, a.rows, [&](int j) {
    Real by[2];
    multipliers(j, by[0], by[1]);
#pragma unroll 1
    for (int c = 0; c < size; c++)
      team.group.subtract(a.column(j).from_row(j), c ? by[1] : by[0], a.column(k + c).from_row(j));
  });
  team.each(a.rows - k - size, [&](int below) {
    Real x, y;
    multipliers(k + size + below, x, y);
    a(k + size + below, k) = x;
    a(k + size + below, k + size - 1) = y;
  });
}

TEAM_KERNEL ldl(Real *factors_at, int *pivots_at, int *info_at, Real *a_at, Real *scratch,
                aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  Matrix factors = team.next(factors_at);
  View<int> pivots = team.next(pivots_at), info = team.next(info_at);
  Matrix given = team.next(a_at), a = team.take(given.rows, given.rows);
  team.set(a, [&](int i, int j) { return i >= j ? given(i, j) : 0; });
  int failed = 0;
#pragma unroll 1
  for (int k = 0; k < a.rows;) {
    Pivot pivot = pivot_choose(team.group, a, k);
    int last = k + pivot.size - 1;
    bool is_zero = pivot.row == k && !(fabs(a(k, k)) > 0);
    failed = failed || !is_zero ? failed : k + 1;
    if (team.rank == 0)
      pivots[k] = pivots[last] = pivot.size == 1 ? pivot.row + 1 : -pivot.row - 1;
    team.sync();
    team.each(pivot.row == last ? 0 : a.rows - k, [&](int step) {
      int i = k + step;
      if (i != pivot.row)
        swap(a.lower(i, last), a.lower(i == last ? pivot.row : i, pivot.row));
    });
    if (!is_zero)
      block_eliminate(team, a, k, pivot.size);
    k += pivot.size;
  }
  team.copy(factors, a);
  if (team.rank == 0)
    info[0] = failed;
}
#else
// A team is one group, with one column.
TEAM_KERNEL ldl_solve(Real *x_at, Real *a_at, int *pivots_at, Real *b_at, Real *scratch,
                      aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  const Group &group = team.group;
  Matrix out = team.next(x_at), a = team.next(a_at);
  View<int> pivots = team.next(pivots_at);
  int n = a.rows;
  Matrix x = team.take(n);
  group.load(x, team.next(b_at), team.column);
  auto exchange = [&](int k) {
    team.each(1, [&](int) { swap(x[k], x[index_checked(abs(pivots[k]) - 1, 0, n)]); });
  };
#pragma unroll 1
  for (int k = 0, last; k < n; k = last + 1) {
    last = index_checked(k + (pivots[k] < 0), 0, n);
    exchange(last);
#pragma unroll 1
    for (int c = k; c <= last; c++)
      group.subtract(x.from_row(last + 1), x[c], a.column(c).from_row(last + 1));
    group.sync();
    team.each(1, [&](int) {
      if (last == k)
        x[k] /= a(k, k);
      else
        block_solve(a, k, x[k], x[last]);
    });
  }
#pragma unroll 1
  for (int last = n - 1, k; last >= 0; last = k - 1) {
    k = index_checked(last - (pivots[last] < 0), 0, n);
#pragma unroll 1
    for (int c = k; c <= last; c++) {
      auto term = [&](int i) { return a(last + 1 + i, c) * x[last + 1 + i]; };
      Real known = group.sum(n - last - 1, term);
      team.each(1, [&](int) { x[c] -= known; });
    }
    exchange(last);
  }
  team.copy(out.column(team.column), x);
}
#endif
