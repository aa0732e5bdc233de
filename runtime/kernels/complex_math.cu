// Functions, reductions and scans of complex numbers whose parts are REAL.
#include "runtime/kernels/complex.cuh"
#include "runtime/ops/complex_math.h"

__device__ inline Complex real(Real x) {
  return {x, 0};
}

__device__ inline bool is_zero(Complex z) {
  return z.re == 0 && z.im == 0;
}

// Smith's way, which overflows only where the quotient does.
__device__ __noinline__ Complex operator/(Complex a, Complex b) {
  if (is_zero(b))
    return {a.re / fabs(b.re), a.im / fabs(b.im)};
  if (fabs(b.re) < fabs(b.im))
    a = over_i(a), b = over_i(b);
  Real ratio = b.im / b.re, size = b.re + b.im * ratio;
  return {(a.re + a.im * ratio) / size, (a.im - a.re * ratio) / size};
}

__device__ __noinline__ Complex unit(Real angle) {
  Complex z;
  sincos(angle, &z.im, &z.re);
  return z;
}

__device__ __noinline__ Complex exp_of(Complex z) {
  return z.im == 0 ? Complex{exp(z.re), z.im} : unit(z.im) * exp(z.re);
}

__device__ inline Complex expm1_of(Complex z) {
  Complex half = unit(z.im / 2);
  Real versine = 2 * half.im * half.im;
  return {expm1(z.re) * (1 - versine) - versine, exp(z.re) * 2 * half.re * half.im};
}

__device__ __noinline__ Complex log_of(Complex z) {
  return {log(hypot(z.re, z.im)), atan2(z.im, z.re)};
}

__device__ __noinline__ Complex log1p_of(Complex z) {
  if (!(fabs(z.re) < Real(0.5) && fabs(z.im) < Real(0.5)))
    return log_of({1 + z.re, z.im});
  return {log1p(z.re * (2 + z.re) + z.im * z.im) / 2, atan2(z.im, 1 + z.re)};
}

__device__ __noinline__ Complex sqrt_of(Complex z) {
  if (is_zero(z) || isinf(z.im))
    return {fabs(z.im), z.im};
  Real large = sqrt(fabs(z.re) / 2 + hypot(z.re, z.im) / 2), small = fabs(z.im) / (2 * large);
  return z.re >= 0 ? Complex{large, copysign(small, z.im)} : Complex{small, copysign(large, z.im)};
}

__device__ inline Complex pow_of(Complex z, Complex power) {
  if (power.im == 0 && fabs(power.re) <= 8 && power.re == rint(power.re)) {
    Complex product = power.re == 0 ? real(1) : z;
    for (int i = 1; i < fabs(power.re); i++)
      product = product * z;
    return power.re < 0 ? real(1) / product : product;
  }
  return is_zero(z) && power.re > 0 ? real(0) : exp_of(power * log_of(z));
}

__device__ inline Complex sinh_of(Complex z) {
  Complex turn = unit(z.im);
  return {sinh(z.re) * turn.re, cosh(z.re) * turn.im};
}

__device__ inline Complex cosh_of(Complex z) {
  Complex turn = unit(z.im);
  return {cosh(z.re) * turn.re, sinh(z.re) * turn.im};
}

// Divided through by cosh², so that a large real part gives ±1.
__device__ __noinline__ Complex tanh_of(Complex z) {
  Complex turn = unit(z.im);
  Real t = tanh(z.re), sech = 1 / cosh(z.re);
  Real size = t * t + turn.re * turn.re * sech * sech;
  return {t / size, turn.re * turn.im * sech * sech / size};
}

// The inverse functions are in Kahan's forms, which keep the side of each branch cut.
__device__ __noinline__ Complex asin_of(Complex z) {
  Complex below = sqrt_of({1 - z.re, -z.im}), above = sqrt_of({1 + z.re, z.im});
  return {atan2(z.re, (below * above).re), asinh((conjugate(below) * above).im)};
}

__device__ __noinline__ Complex acos_of(Complex z) {
  Complex below = sqrt_of({1 - z.re, -z.im}), above = sqrt_of({1 + z.re, z.im});
  return {2 * atan2(below.re, above.re), asinh((conjugate(above) * below).im)};
}

__device__ inline Complex acosh_of(Complex z) {
  Complex angle = acos_of(z);
  return {fabs(angle.im), copysign(angle.re, z.im)};
}

__device__ inline Complex atanh_of(Complex z) {
  return (log1p_of(z) - log1p_of({-z.re, -z.im})) * Real(0.5);
}

#define FUNCTION(name, operands, ...) ELEMENTWISE(name, Complex, operands, (__VA_ARGS__))
FUNCTION(copy, 1, a)
FUNCTION(complex, 2, Complex{a.re, b.re})
FUNCTION(polar, 2, unit(b.re) * a.re)
FUNCTION(abs, 1, real(hypot(a.re, a.im)))
FUNCTION(angle, 1, real(atan2(a.im, a.re)))
FUNCTION(conj, 1, conjugate(a))
FUNCTION(times_i, 1, times_i(a))
FUNCTION(neg, 1, Complex{-a.re, -a.im})
FUNCTION(sgn, 1, is_zero(a) ? a : a / real(hypot(a.re, a.im)))
FUNCTION(isnan, 1, real(isnan(a.re) || isnan(a.im)))
FUNCTION(eq, 2, real(a.re == b.re && a.im == b.im))
FUNCTION(ne, 2, real(a.re != b.re || a.im != b.im))
FUNCTION(where, 3, a.re != 0 ? b : c)
FUNCTION(add, 3, a + b * c)
FUNCTION(sub, 3, a - b * c)
FUNCTION(rsub, 3, b - a * c)
FUNCTION(mul, 2, (a * b))
FUNCTION(div, 2, a / b)
FUNCTION(reciprocal, 1, real(1) / a)
FUNCTION(pow, 2, pow_of(a, b))
FUNCTION(sqrt, 1, sqrt_of(a))
FUNCTION(rsqrt, 1, real(1) / sqrt_of(a))
FUNCTION(exp, 1, exp_of(a))
FUNCTION(exp2, 1, exp_of(a *Real(M_LN2)))
FUNCTION(expm1, 1, expm1_of(a))
FUNCTION(sigmoid, 1, real(1) / (real(1) + exp_of({-a.re, -a.im})))
FUNCTION(log, 1, log_of(a))
FUNCTION(log2, 1, log_of(a) * Real(M_LOG2E))
FUNCTION(log10, 1, log_of(a) * Real(M_LOG10E))
FUNCTION(log1p, 1, log1p_of(a))
FUNCTION(sinh, 1, sinh_of(a))
FUNCTION(cosh, 1, cosh_of(a))
FUNCTION(tanh, 1, tanh_of(a))
FUNCTION(sin, 1, over_i(sinh_of(times_i(a))))
FUNCTION(cos, 1, cosh_of(times_i(a)))
FUNCTION(tan, 1, over_i(tanh_of(times_i(a))))
FUNCTION(asin, 1, asin_of(a))
FUNCTION(acos, 1, acos_of(a))
FUNCTION(atan, 1, over_i(atanh_of(times_i(a))))
FUNCTION(asinh, 1, over_i(asin_of(times_i(a))))
FUNCTION(acosh, 1, acosh_of(a))
FUNCTION(atanh, 1, atanh_of(a))

__device__ inline Complex combined(Complex a, Complex b, int reduction) {
  return reduction == AOTP_REDUCE_PRODUCT ? a * b : a + b;
}

// `lanes` neighbouring threads, a power of two, make each result.
extern "C" __global__ void reduce(char *out, const char *input, aotp_iterator results,
                                  aotp_iterator terms, int out_dtype, int input_dtype,
                                  int reduction, int lanes) {
  __shared__ Complex parts[AOTP_ITERATOR_THREADS];
  int64_t result = thread_place() / lanes;
  int lane = threadIdx.x % lanes;
  Offsets at = iterator_offsets(results, result < results.count ? result : 0);
  Complex part = real(reduction == AOTP_REDUCE_PRODUCT);
  for (int64_t i = lane; result < results.count && i < terms.count; i += lanes) {
    const char *term = input + at.bytes[1] + iterator_offsets(terms, i).bytes[0];
    part = combined(part, complex_load(term, input_dtype), reduction);
  }
  for (int apart = lanes / 2; apart > 0; apart /= 2) {
    if (lane >= apart && lane < 2 * apart)
      parts[threadIdx.x] = part;
    __syncthreads();
    if (lane < apart)
      part = combined(part, parts[threadIdx.x + apart], reduction);
  }
  if (reduction == AOTP_REDUCE_MEAN)
    part = {part.re / terms.count, part.im / terms.count};
  if (lane == 0 && result < results.count)
    complex_store(out + at.bytes[0], out_dtype, part);
}

extern "C" __global__ void scan(char *out, const char *input, aotp_iterator rows,
                                aotp_iterator_dim row, int out_dtype, int input_dtype,
                                int reduction) {
  if (thread_place() >= rows.count)
    return;
  Offsets at = iterator_offsets(rows, thread_place());
  Complex total = real(reduction == AOTP_REDUCE_PRODUCT);
#pragma unroll 1
  for (int64_t i = 0; i < row.size; i++) {
    Complex term = complex_load(input + at.bytes[1] + i * row.stride_bytes[1], input_dtype);
    total = combined(total, term, reduction);
    complex_store(out + at.bytes[0] + i * row.stride_bytes[0], out_dtype, total);
  }
}
