// Exponentials as the hardware takes them.
#pragma once

constexpr float LOG2_E = 1.44269504f;

static __device__ __forceinline__ float power_of_2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
