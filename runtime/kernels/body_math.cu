// The functions that bodies call. These kernels never run: compiler/ir/body_ptx.c splices their
// code into others, with moves in place of the marks. So none may use a table or local memory.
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

constexpr float LOG2_E = 1.44269504f;

static __device__ __forceinline__ float two_to(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

static __device__ __forceinline__ float over_one_plus_two_to(float x) {
  x = 1 + two_to(x);
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// The polynomial is fitted to log2(erfc(t)) / t.
static __device__ __forceinline__ float erf_plus_one(float x) {
  float t = fabsf(x), sum = 0.000229076895f;
  asm("min.NaN.f32 %0, %0, 6.0;" : "+f"(t));
  const float factors[] = {-0.00404922289f, 0.0314960883f, -0.150099125f, -0.918056779f,
                           -1.62793397f};
#pragma unroll
  for (const float factor : factors)
    sum = fmaf(sum, t, factor);
  const float tail = two_to(sum * t);
  return x < 0 ? tail : 2 - tail;
}

FUNCTION(quick_erf_plus_one, erf_plus_one(x))
FUNCTION(quick_over_exp_plus_one, over_one_plus_two_to(x *LOG2_E))
FUNCTION(quick_sigmoid, over_one_plus_two_to(x * -LOG2_E))
FUNCTION(quick_tanh_plus_one, 2 * over_one_plus_two_to(x * (-2 * LOG2_E)))
