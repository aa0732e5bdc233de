// out = left f(values) right^T: functions of a matrix, from its eigenvalues or singular values. A
// team is one group, with one column.
#include "runtime/kernels/team.cuh"
#include "runtime/ops/linalg.h"

__device__ inline Real function_of(int function, Real value, Real negligible) {
  if (function == AOTP_SPECTRAL_INVERSE)
    return fabs(value) <= negligible ? 0 : 1 / value;
  if (function == AOTP_SPECTRAL_ROOT)
    return value < 0 && -value <= negligible ? 0 : sqrt(value);
  return function == AOTP_SPECTRAL_SAME ? value : 1;
}

TEAM_KERNEL spectral(Real *out_at, Real *left_at, Real *values_at, Real *right_at,
                     Real *absolute_at, Real *relative_at, Real *scratch, aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  Matrix out = team.next(out_at), left = team.next(left_at), values = team.next(values_at);
  Matrix right = team.next(right_at), atol = team.next(absolute_at), rtol = team.next(relative_at);
  Real absolute = atol ? atol[0] : 0;
  Real relative = rtol ? rtol[0] : absolute > 0 ? 0 : EPSILON * max(out.rows, out.columns);
  Real negligible = fmax(absolute, relative * team.group.largest_magnitude(values).value);
  Matrix weights = team.take(values.rows);
  team.each(values.rows,
            [&](int k) { weights[k] = function_of(plan.mode, values[k], negligible); });
  team.each(out.rows, [&](int i) {
    Real sum = 0;
#pragma unroll 2
    for (int k = 0; k < values.rows; k++)
      sum += left(i, k) * right(team.column, k) * weights[k];
    out(i, team.column) = sum;
  });
}
