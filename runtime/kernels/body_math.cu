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
