// The PTX instructions that matmuls and convolutions are made of. All exist from sm_80 on.
#pragma once

#include "runtime/aotp.h"
#include "runtime/ops/gemm_params.h"

#define DEVICE static __device__ __forceinline__

// The tool turns these comments into griddepcontrol where the GPU has it.
DEVICE void wait_for_predecessors() {
  asm volatile("// aotp:wait" ::: "memory");
}
DEVICE void launch_dependents() {
  asm volatile("// aotp:launch_dependents" ::: "memory");
}

DEVICE constexpr int element_bytes(int dtype) {
  return dtype == AOTP_FLOAT32 ? 4 : 2;
}

// Returns the remainder, and leaves the quotient in `n`.
DEVICE uint32_t take_remainder(uint32_t &n, const aotp_divisor &divisor) {
  const uint32_t quotient = (__umulhi(n, divisor.multiplier) + n) >> divisor.shift;
  const uint32_t remainder = n - quotient * divisor.value;
  n = quotient;
  return remainder;
}

// ---- Global memory. Loads are spelled out so that none becomes a non-coherent one. ----

DEVICE uint32_t load_bits(int dtype, const char *from) {
  uint32_t bits;
  if (dtype == AOTP_FLOAT32)
    asm volatile("ld.global.b32 %0, [%1];" : "=r"(bits) : "l"(from));
  else
    asm volatile("ld.global.u16 %0, [%1];" : "=r"(bits) : "l"(from));
  return bits;
}

DEVICE uint4 load_chunk(const void *from) {
  uint4 v;
  asm volatile("ld.global.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
               : "l"(from));
  return v;
}

// With no branch, so that many loads can be on their way at once.
DEVICE uint4 load_chunk_if(bool wanted, const void *from, uint4 v = {}) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %5, 0; @p ld.global.v4.b32 {%0, %1, %2, %3}, [%4]; }"
               : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w)
               : "l"(from), "r"((int)wanted));
  return v;
}

DEVICE void store_chunk_if(bool wanted, void *to, uint4 v) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global.v4.b32 [%1], {%2, %3, %4, %5}; }" ::"r"(
          (int)wanted),
      "l"(to), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w));
}

// If `wanted`, reads the first `bytes` of a chunk and fills the rest with zeros. Unless RAGGED,
// that is all of the chunk or none, which takes a third of the instructions.
template <bool RAGGED>
DEVICE void copy_chunk_async(bool wanted, uint32_t to_shared, const char *from, int bytes) {
  if constexpr (RAGGED)
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0;"
                 " @p cp.async.cg.shared.global [%1], [%2], 16, %3; }" ::"r"((int)wanted),
                 "r"(to_shared), "l"(from), "r"(bytes));
  else
    asm volatile("{ .reg .pred p, q; setp.ne.b32 p, %0, 0; setp.eq.b32 q, %3, 0;"
                 " @p cp.async.cg.shared.global [%1], [%2], 16, q; }" ::"r"((int)wanted),
                 "r"(to_shared), "l"(from), "r"(bytes));
}

DEVICE void commit_copies() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int PENDING> DEVICE void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

DEVICE uint32_t load_shared_word(uint32_t from) {
  uint32_t bits;
  asm volatile("ld.shared.b32 %0, [%1];" : "=r"(bits) : "r"(from));
  return bits;
}

// ---- Conversions ----

// Of the low half, for the 16-bit types.
DEVICE float to_float(int dtype, uint32_t bits) {
  if (dtype != AOTP_FLOAT16)
    return __uint_as_float(dtype == AOTP_BFLOAT16 ? bits << 16 : bits);
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((uint16_t)bits));
  return value;
}

DEVICE uint32_t to_pair(int dtype, float low, float high) {
  uint32_t bits;
  if (dtype == AOTP_FLOAT16)
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  else
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
}

DEVICE void store_element(int dtype, char *to, float value) {
  if (dtype == AOTP_FLOAT32)
    *(float *)to = value;
  else
    *(uint16_t *)to = (uint16_t)to_pair(dtype, value, 0);
}

// ---- Tensor cores ----

// Four 8 x 16-byte matrices, each lane naming one row. float32 is rounded to TF32.
template <int TYPE, bool TRANSPOSE> DEVICE void load_fragment(uint32_t (&r)[4], uint32_t shared) {
  if constexpr (TRANSPOSE)
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(shared));
  else
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(shared));
  if constexpr (TYPE == AOTP_FLOAT32)
    for (uint32_t &bits : r)
      asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
}

#define MMA(shape, type)                                                                           \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 "                              \
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                            \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                 \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

// 16 rows by 8 columns, over 32 bytes of depth.
template <int TYPE>
DEVICE void multiply_fragments(float (&sums)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  if constexpr (TYPE == AOTP_FLOAT16)
    MMA("m16n8k16", "f16");
  else if constexpr (TYPE == AOTP_BFLOAT16)
    MMA("m16n8k16", "bf16");
  else
    MMA("m16n8k8", "tf32");
}
