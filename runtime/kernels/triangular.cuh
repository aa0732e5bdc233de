// Substitution in one column, by one group.
#ifndef KERNELS_TRIANGULAR_CUH
#define KERNELS_TRIANGULAR_CUH

#include "runtime/kernels/team.cuh"

// x = inverse(a) x. Only the triangle is read, and its diagonal only if that is not `unit`.
__device__ inline void triangle_solve(const Group &group, Matrix a, Matrix x, bool upper,
                                      bool unit) {
  if (upper) {
    a = a.reversed();
    x = x.reversed();
  }
#pragma unroll 1
  for (int k = 0; k < x.rows; k++) {
    Real solved = unit ? x[k] : x[k] / a(k, k);
    group.subtract(x.from_row(k + 1), solved, a.column(k).from_row(k + 1));
    group.sync();
    if (group.lane == 0)
      x[k] = solved;
  }
  group.sync();
}

#endif
