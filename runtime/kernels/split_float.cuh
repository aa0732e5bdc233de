// float32 products on tensor cores. Each operand is the sum of two TF32 values, and all but the
// product of the two lower ones are taken.
#pragma once

#include <stdint.h>

template <int COUNT> struct SplitFloats { uint32_t upper[COUNT], lower[COUNT]; };

// The upper part is rounded, so that the lower one is small and leans neither way.
template <int COUNT>
__device__ inline SplitFloats<COUNT> split_floats(const uint32_t (&bits)[COUNT]) {
  SplitFloats<COUNT> parts;
#pragma unroll
  for (int i = 0; i < COUNT; i++) {
    parts.upper[i] = (bits[i] + 0x1000) & 0xffffe000;
    parts.lower[i] = __float_as_uint(__uint_as_float(bits[i]) - __uint_as_float(parts.upper[i]));
  }
  return parts;
}

// 16 rows by 8 columns, over a depth of 8. Tensor cores round sums towards zero, which would add up
// over the depth, so each product starts from 0 and is added to the sums outside of them.
__device__ inline void add_split_product(float (&sums)[4], const SplitFloats<4> &a,
                                         const SplitFloats<2> &b) {
  float part[4] = {};
  const auto add = [&](const uint32_t(&x)[4], const uint32_t(&y)[2]) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(part[0]), "+f"(part[1]), "+f"(part[2]), "+f"(part[3])
        : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
  };
  add(a.lower, b.upper);
  add(a.upper, b.lower);
  add(a.upper, b.upper);
#pragma unroll
  for (int i = 0; i < 4; i++)
    sums[i] += part[i];
}
