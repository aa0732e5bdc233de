// The p-norms of the differences between rows. A team is one group: it has one row of `y`, and its
// lanes share the rows of `x`.
#include "runtime/kernels/team.cuh"

__device__ inline Real distance(Matrix x, Matrix y, Real p) {
  Real total = 0;
#pragma unroll 1
  for (int k = 0; k < x.rows; k++) {
    Real gap = fabs(x[k] - y[k]);
    if (p == INFINITY)
      total = gap > total ? gap : total;
    else if (p == 0)
      total += gap != gap ? gap : gap != 0;
    else
      total += p == 2 ? gap * gap : p == 1 ? gap : pow(gap, p);
  }
  return p == 2 ? sqrt(total) : p == 0 || p == 1 || p == INFINITY ? total : pow(total, 1 / p);
}

// With a mode, `y` is `x`, and `out` is a vector: the triangle of pairs,
// row by row.
TEAM_KERNEL distances(Real *out_at, Real *x_at, Real *y_at, Real *scratch, aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  Matrix out = team.next(out_at), x = team.next(x_at).transposed();
  Matrix y = team.next(y_at).transposed();
  int64_t j = team.column;
  int first = plan.mode ? j + 1 : 0;
  out = plan.mode ? out.from_row(j * x.columns - j * (j + 1) / 2) : out.column(j);
  team.each(x.columns - first,
            [&](int i) { out[i] = distance(x.column(first + i), y.column(j), plan.real); });
}
