// The functions of <cmath> for steps that were written for the CPU; compiler/frontend/cpu/math.c
// copies those that a step calls. All work in double, so a float's result is its nearest.
#include <cstdint>

#define EXPORT extern "C" __device__ double
// clang-format off
#define UNARY_AS(name, function) EXPORT cpu_math_##name(double x) { return function(x); }
#define BINARY_AS(name, function) EXPORT cpu_math_##name(double x, double y) { return function(x, y); }
#define UNARY(name) UNARY_AS(name, name)
#define BINARY(name) BINARY_AS(name, name)

UNARY(sqrt) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(round) UNARY(nearbyint)
UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
UNARY(erf) UNARY(erfc) UNARY(erfcx) UNARY(erfinv) UNARY(lgamma) UNARY(normcdf) UNARY(normcdfinv)
UNARY_AS(i0, cyl_bessel_i0) UNARY_AS(i1, cyl_bessel_i1)
BINARY(pow) BINARY(fmod) BINARY(atan2) BINARY(hypot) BINARY(copysign)
BINARY_AS(next_double, nextafter) BINARY_AS(next_float, nextafterf)

EXPORT cpu_math_fma(double x, double y, double z) { return fma(x, y, z); }
// clang-format on

EXPORT cpu_math_ldexp(double x, double exponent) {
  return ldexp(x, (int)exponent);
}

EXPORT cpu_math_frexp_fraction(double x) {
  int exponent;
  return frexp(x, &exponent);
}

EXPORT cpu_math_frexp_exponent(double x) {
  int exponent;
  frexp(x, &exponent);
  return exponent;
}

// Word 0 or 1 of Philox4x32-10, for a key and a counter of 32 bits each.
EXPORT cpu_math_philox(double key, double counter, double word) {
  uint32_t k0 = (uint32_t)key, k1 = 0, c0 = (uint32_t)counter, c1 = 0, c2 = 0, c3 = 0;
  for (int round = 0; round < 10; round++, k0 += 0x9E3779B9, k1 += 0xBB67AE85) {
    uint64_t low = 0xD2511F53ULL * c0, high = 0xCD9E8D57ULL * c2;
    c0 = (uint32_t)(high >> 32) ^ c1 ^ k0;
    c1 = (uint32_t)high;
    c2 = (uint32_t)(low >> 32) ^ c3 ^ k1;
    c3 = (uint32_t)low;
  }
  return word == 0 ? c0 : c1;
}
