// a = factor factor^T, from the lower triangle. From a pivot that is not positive on, the factor is
// NaN, so that a model that does not look at `info` cannot take it for an answer.
#include "runtime/kernels/team.cuh"

TEAM_KERNEL cholesky(Real *factor_at, int *info_at, Real *a_at, Real *scratch,
                     aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  Matrix factor = team.next(factor_at);
  View<int> info = team.next(info_at);
  Matrix a = team.next(a_at), work = team.take(a.rows, a.rows);
  team.set(work, [&](int i, int j) { return i >= j ? a(i, j) : 0; });
  int failed = 0;
#pragma unroll 1
  for (int k = 0; k < a.rows; k++) {
    Real root = work(k, k) > 0 ? sqrt(work(k, k)) : Real(NAN);
    failed = failed || root == root ? failed : k + 1;
    team.sync();
    Matrix column = work.column(k).from_row(k);
    team.each(column.rows, [&](int i) { column[i] = i ? column[i] / root : root; });
    team.each_column(k + 1, a.rows, [&](int j) {
      team.group.subtract(work.column(j).from_row(j), work(j, k), work.column(k).from_row(j));
    });
  }
  team.copy(factor, work);
  if (team.rank == 0)
    info[0] = failed;
}
