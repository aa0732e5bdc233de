// Householder reflectors as LAPACK stores them: H = I - tau v v^T, where v is 1 on the diagonal and
// lies below it.
#ifndef KERNELS_HOUSEHOLDER_CUH
#define KERNELS_HOUSEHOLDER_CUH

#include "runtime/kernels/team.cuh"

// The 2-norm in units of `scale`, which keeps the squares in range.
__device__ inline Real scaled_norm(const Group &group, Matrix x, Real scale) {
  return sqrt(group.sum(x.rows, [&](int i) {
    Real scaled = x[i] / scale;
    return scaled * scaled;
  }));
}

// x = H x, for the reflector in column `k`.
__device__ inline void column_reflect(const Group &group, Matrix x, Matrix reflectors, int k,
                                      Real tau) {
  Matrix v = reflectors.column(k).from_row(k);
  x = x.from_row(k);
  Real amount = tau * group.sum(x.rows, [&](int i) { return i ? v[i] * x[i] : x[0]; });
  group.update(x, v, [&](int i, Real from, Real term) { x[i] = from - amount * (i ? term : 1); });
  group.sync();
}

// Finds the reflector that leaves only the first element of `x`, stores it after that one, and
// returns its tau.
__device__ inline Real reflector_make(const Team &team, Matrix x) {
  Real below = team.group.largest_magnitude(x.from_row(1)).value;
  if (!(below > 0))
    return 0;
  Real scale = fmax(below, fabs(x[0])), alpha = x[0] / scale;
  Real beta = -copysign(scaled_norm(team.group, x, scale), alpha);
  team.sync();
  team.each(x.rows, [&](int i) { x[i] = i ? x[i] / scale / (alpha - beta) : beta * scale; });
  return (beta - alpha) / beta;
}

// Leaves R in the upper triangle of `a`, and the reflectors below it.
__device__ inline void householder_factor(const Team &team, Matrix a, Matrix taus) {
#pragma unroll 1
  for (int k = 0; k < taus.rows; k++) {
    Real tau = reflector_make(team, a.column(k).from_row(k));
    if (team.rank == 0)
      taus[k] = tau;
    team.each_column(k + 1, tau == 0 ? 0 : a.columns,
                     [&](int j) { column_reflect(team.group, a.column(j), a, k, tau); });
  }
}

#endif
