// Solves with a triangular or a factored matrix. A team is one group, with one column.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/triangular.cuh"
#include "runtime/ops/linalg.h"

__device__ inline void rows_exchange(const Group &group, Matrix x, View<int> pivots, bool undo) {
#pragma unroll 1
  for (int step = 0; group.lane == 0 && step < x.rows; step++) {
    int k = undo ? x.rows - 1 - step : step;
    swap(x[k], x[index_checked(pivots[k] - 1, 0, x.rows)]);
  }
  group.sync();
}

TEAM_KERNEL substitute(Real *x_at, Real *a_at, int *pivots_at, Real *b_at, Real *scratch,
                       aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  Matrix out = team.next(x_at), a = team.next(a_at);
  View<int> pivots = team.next(pivots_at);
  Matrix x = team.take(a.rows);
  team.group.load(x, team.next(b_at), team.column);
  int form = plan.mode;
  if (form & AOTP_EXCHANGE_FIRST)
    rows_exchange(team.group, x, pivots, false);
  if (form & AOTP_LOWER)
    triangle_solve(team.group, a, x, false, form & AOTP_LOWER_IS_UNIT);
  if (form & AOTP_UPPER)
    triangle_solve(team.group, form & AOTP_UPPER_MIRRORS ? a.transposed() : a, x, true,
                   form & AOTP_UPPER_IS_UNIT);
  if (form & AOTP_EXCHANGE_LAST)
    rows_exchange(team.group, x, pivots, true);
  team.copy(out.column(team.column), x);
}
