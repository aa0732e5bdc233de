// Sines and cosines for code that is spliced into other kernels. CUDA's own keep a table in memory
// and an array on the stack, for large arguments.
#pragma once

#include <stdint.h>

// What a finite angle of at least 1 leaves of whole turns, in 2^-64 of one.
static __device__ __forceinline__ uint64_t turn_fraction(float angle) {
  const uint32_t bits = __float_as_uint(angle), shift = (bits >> 23 & 0xFF) - 150 + 32;
  // 1 / (2 pi), from the word before the point. The digits that give whole turns are shifted out.
  uint32_t words[] = {0,          0x28BE60DB, 0x9391054A, 0x7F09D5F4,
                      0x7D4D3770, 0x36D8A566, 0x4F10E410, 0x7F9458EA};
#pragma unroll
  for (int step = 4; step > 0; step /= 2)
#pragma unroll
    for (int i = 0; i + step < 8; i++)
      words[i] = __byte_perm(words[i], words[i + step], shift & 32 * step ? 0x7654 : 0x3210);
  const uint64_t digits = (bits & 0x7FFFFF) | 0x800000;
  const auto times = [&](int i) { return digits * __funnelshift_l(words[i + 1], words[i], shift); };
  const uint64_t size = (times(0) << 32) + times(1) + (times(2) >> 32);
  return angle < 0 ? -size : size;
}

// The sine of `angle` plus so many quarters of a turn, which are 0 or 1.
template <int QUARTERS> static __device__ __forceinline__ float sine(float angle) {
  constexpr uint64_t QUARTER = 1ULL << 62;
  constexpr float HALF_TURNS = 0.318309886F;
  const uint64_t turns = turn_fraction(angle) + QUARTERS * QUARTER;
  const int64_t mirrored = turns + QUARTER >= 2 * QUARTER ? 2 * QUARTER - turns : turns;
  const float direct = QUARTERS ? fmaf(fabsf(angle), -HALF_TURNS, 0.5F) : angle * HALF_TURNS;
  return sinpif(fabsf(angle) >= 1 && !isinf(angle) ? (float)mirrored * 0x1p-63F : direct);
}
