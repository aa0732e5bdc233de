// The exponential by scaling and squaring: a Taylor series of a / 2^s, whose 1-norm is below 1.
#include "runtime/kernels/team.cuh"

constexpr int DEGREE = sizeof(Real) == 8 ? 18 : 11; // The next term is below a rounding error.

// to = a b / divisor + diagonal I
__device__ inline void multiply(const Team &team, Matrix to, Matrix a, Matrix b, Real divisor,
                                Real diagonal) {
  team.set(to, [&](int i, int j) {
    Real sum = 0;
#pragma unroll 4
    for (int k = 0; k < a.columns; k++)
      sum += a(i, k) * b(k, j);
    return sum / divisor + (i == j ? diagonal : 0);
  });
}

TEAM_KERNEL matrix_exp(Real *out_at, Real *a_at, Real *scratch, aotp_team_plan plan) {
  Team team(plan, scratch);
  if (team.is_idle())
    return;
  Matrix out = team.next(out_at), given = team.next(a_at);
  int n = given.rows, squarings = 0;
  Matrix a = team.take(n, n), power = team.take(n, n), next = team.take(n, n);
  team.each_column(0, n, [&](int j) {
    Real sum = team.group.sum(n, [&](int i) { return fabs(given(i, j)); });
    if (team.group.lane == 0)
      next[j] = sum;
  });
  Real norm = team.group.largest_magnitude(next.column(0)).value;
  frexp(norm >= 1 && norm < INFINITY ? norm : 0, &squarings);
  team.set(a, [&](int i, int j) {
    return norm < INFINITY ? ldexp(given(i, j), -squarings) : Real(NAN);
  });
  team.set(power, [](int i, int j) { return i == j; });
#pragma unroll 1
  for (int k = DEGREE; k > -squarings; k--) {
    multiply(team, next, k > 0 ? a : power, power, max(k, 1), k > 0);
    swap(power, next);
  }
  team.copy(out, power);
}
