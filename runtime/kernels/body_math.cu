// The functions that bodies call. These kernels never run: compiler/ir/body_ptx.c splices their
// code into others, with moves in place of the marks. So none may use a table or local memory.
#include "runtime/kernels/powers.cuh"
#include "runtime/kernels/sine.cuh"

template <int INDEX> static __device__ __forceinline__ float argument() {
  float x;
  asm volatile("// aotp:move %0, %%aotp_%1;" : "=f"(x) : "n"(INDEX));
  return x;
}

#define FUNCTION(name, expression)                                                                 \
  extern "C" __global__ void math_##name() {                                                       \
    [[maybe_unused]] const float x = argument<0>(), y = argument<1>(), z = argument<2>();          \
    asm volatile("// aotp:move %%aotp_0, %0;" ::"f"(expression));                                  \
  }

FUNCTION(abs, fabsf(x))
FUNCTION(atan, atanf(x))
FUNCTION(ceil, ceilf(x))
FUNCTION(copysign, copysignf(x, y))
FUNCTION(cos, sine<1>(x))
FUNCTION(div_rn, __fdiv_rn(x, y))
FUNCTION(erf, erff(x))
FUNCTION(erfc, erfcf(x))
FUNCTION(exp, expf(x))
FUNCTION(exp2, exp2f(x))
FUNCTION(expm1, expm1f(x))
FUNCTION(fast_exp, __expf(x))
FUNCTION(floor, floorf(x))
FUNCTION(fma, fmaf(x, y, z))
FUNCTION(log, logf(x))
FUNCTION(log10, log10f(x))
FUNCTION(log1p, log1pf(x))
FUNCTION(log2, log2f(x))
FUNCTION(nearbyint, nearbyintf(x))
FUNCTION(pow, powf(x, y))
FUNCTION(rsqrt, rsqrtf(x))
FUNCTION(sin, sine<0>(x))
FUNCTION(sqrt, __fsqrt_rn(x))
FUNCTION(tanh, tanhf(x))
FUNCTION(trunc, truncf(x))

static __device__ __forceinline__ float full_divide(float a, float b) {
  asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
FUNCTION(sigmoid, full_divide(1, 1 + __expf(-x)))

// ---- For results that are rounded to 16 bits: each errs by less than 1e-6 ----

static __device__ __forceinline__ float over_one_plus_two_to(float x) {
  x = 1 + power_of_2(x);
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// erfc(u) / 2, for u = t * scale from 0 to 6. The polynomial is fitted to log2(erfc(u)) / u.
static __device__ __forceinline__ float half_erfc(float t, double scale) {
  const double factors[] = {-1.62793397,  -0.918056779,   -0.150099125,
                            0.0314960883, -0.00404922289, 0.000229076895};
  double power = scale * scale * scale * scale * scale * scale;
  float sum = float(factors[5] * power);
#pragma unroll
  for (int i = 4; i >= 0; i--)
    sum = fmaf(sum, t, float(factors[i] * (power /= scale)));
  return power_of_2(fmaf(sum, t, -1));
}

static __device__ __forceinline__ float magnitude_up_to(float x, float most) {
  asm("min.NaN.f32 %0, %1, %2;" : "=f"(x) : "f"(fabsf(x)), "f"(most));
  return x;
}

static __device__ __forceinline__ float erf_plus_one(float x) {
  const float tail = 2 * half_erfc(magnitude_up_to(x, 6), 1);
  return x < 0 ? tail : 2 - tail;
}

static __device__ __forceinline__ float gelu(float x) {
  const float t = magnitude_up_to(x, 6 * M_SQRT2);
  return fmaf(-t, half_erfc(t, M_SQRT1_2), fmaxf(x, 0));
}

FUNCTION(quick_gelu, gelu(x))
FUNCTION(quick_erf_plus_one, erf_plus_one(x))
FUNCTION(quick_over_exp_plus_one, over_one_plus_two_to(x *LOG2_E))
FUNCTION(quick_sigmoid, over_one_plus_two_to(x * -LOG2_E))
FUNCTION(quick_tanh_plus_one, 2 * over_one_plus_two_to(x * (-2 * LOG2_E)))
