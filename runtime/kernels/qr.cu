// The QR factorisation, and products with its Q.
#include "runtime/kernels/householder.cuh"

#if defined(KERNEL_qr)
TEAM_KERNEL qr(Real *factors_at, Real *taus_at, Real *r_at, Real *a_at, Real *scratch,
               aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  Matrix factors = team.next(factors_at), taus = team.next(taus_at), r = team.next(r_at);
  Matrix a = team.next(a_at), work = team.take(a.rows, a.columns);
  team.copy(work, a);
  householder_factor(team, work, taus);
  team.copy(factors, work);
  team.set(r, [&](int i, int j) { return i <= j ? work(i, j) : 0; });
}
#else
// A team is one group, with one column.
TEAM_KERNEL reflect(Real *x_at, Real *reflectors_at, Real *taus_at, Real *b_at, Real *scratch,
                    aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  Matrix x = team.next(x_at).column(team.column);
  Matrix reflectors = team.next(reflectors_at), taus = team.next(taus_at);
  team.group.load(x, team.next(b_at), team.column);
#pragma unroll 1
  for (int step = 0; step < taus.rows; step++) {
    int k = plan.mode ? step : taus.rows - 1 - step;
    column_reflect(team.group, x, reflectors, k, taus[k]);
  }
}
#endif
