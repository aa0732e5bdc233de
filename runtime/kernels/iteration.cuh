// What the iterations for eigenvalues and singular values share.
#ifndef KERNELS_ITERATION_CUH
#define KERNELS_ITERATION_CUH

#include "runtime/kernels/team.cuh"

// Brings the largest element near 1, exactly, and returns the exponent that undoes that. `vectors`
// starts as the identity. If any element is not finite, both become NaN.
__device__ inline int iteration_start(const Team &team, Matrix a, Matrix vectors) {
  Real largest = team.group.largest_magnitude({a.data, a.rows * a.columns, 1, 1, 0}).value;
  bool finite = largest < INFINITY;
  int exponent = 0;
  frexp(finite && largest > 0 ? largest : 0, &exponent);
  team.sync();
  team.set(a, [&](int i, int j) { return finite ? ldexp(a(i, j), -exponent) : Real(NAN); });
  team.set(vectors, [&](int i, int j) { return finite ? Real(i == j) : Real(NAN); });
  return exponent;
}

#endif
