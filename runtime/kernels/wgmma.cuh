// The warpgroup products of sm_90a. A warpgroup adds 64 rows by N columns, over 32 bytes of depth,
// to its sums: a thread has those of rows lane / 4 and 8 more, of its warp's 16, at the columns
// 8 * (i / 4) + 2 * (lane % 4) + i % 2, where sums[i] is of the lower row if i % 4 < 2.
#pragma once

#include "runtime/aotp.h"

#ifndef DEVICE
#define DEVICE static __device__ __forceinline__
#endif

// Describes a matrix in shared memory as a tensor copy with the 128-byte swizzle leaves it: lines
// of 128 bytes from a multiple of 1,024 on. If the lines run along the depth, 32 bytes more of
// `address` give the next step. If they run across it (the operand is "transposed"), 2,048 bytes
// do, and `panel_bytes` lead from one 64 columns to the next.
DEVICE uint64_t matrix_descriptor(uint32_t address, uint32_t panel_bytes = 16) {
  constexpr uint32_t EIGHT_LINES = 1024 >> 4, SWIZZLE_128 = 1u << 30;
  return (uint64_t)(EIGHT_LINES | SWIZZLE_128) << 32 | (address & 0x3ffff) >> 4 | panel_bytes << 12;
}
DEVICE uint64_t descriptor_plus(uint64_t descriptor, uint32_t bytes) {
  return descriptor + (bytes >> 4);
}

// Before the first product, and after other instructions have touched its registers.
DEVICE void wgmma_fence() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}
DEVICE void wgmma_commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
template <int PENDING> DEVICE void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}
// Keeps the compiler from moving uses of the sums across a fence or a wait.
template <int COUNT> DEVICE void pin_sums(float (&sums)[COUNT]) {
#pragma unroll
  for (int i = 0; i < COUNT; i++)
    asm volatile("" : "+f"(sums[i])::"memory");
}

// clang-format off
#define SUMS_OF_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_AT(i) SUMS_OF_4(i), SUMS_OF_4(i + 4)
#define PLACES_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define PLACES_24 PLACES_16 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define PLACES_32 PLACES_24 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define PLACES_40 PLACES_32 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define PLACES_48 PLACES_40 ", %40, %41, %42, %43, %44, %45, %46, %47"
#define PLACES_56 PLACES_48 ", %48, %49, %50, %51, %52, %53, %54, %55"
#define PLACES_64 PLACES_56 ", %56, %57, %58, %59, %60, %61, %62, %63"
#define PLACES_72 PLACES_64 ", %64, %65, %66, %67, %68, %69, %70, %71"
#define PLACES_80 PLACES_72 ", %72, %73, %74, %75, %76, %77, %78, %79"
#define PLACES_88 PLACES_80 ", %80, %81, %82, %83, %84, %85, %86, %87"
#define PLACES_96 PLACES_88 ", %88, %89, %90, %91, %92, %93, %94, %95"
#define PLACES_104 PLACES_96 ", %96, %97, %98, %99, %100, %101, %102, %103"
#define PLACES_112 PLACES_104 ", %104, %105, %106, %107, %108, %109, %110, %111"
#define PLACES_120 PLACES_112 ", %112, %113, %114, %115, %116, %117, %118, %119"
#define PLACES_128 PLACES_120 ", %120, %121, %122, %123, %124, %125, %126, %127"
#define SUMS_16 SUMS_AT(0), SUMS_AT(8)
#define SUMS_24 SUMS_16, SUMS_AT(16)
#define SUMS_32 SUMS_24, SUMS_AT(24)
#define SUMS_40 SUMS_32, SUMS_AT(32)
#define SUMS_48 SUMS_40, SUMS_AT(40)
#define SUMS_56 SUMS_48, SUMS_AT(48)
#define SUMS_64 SUMS_56, SUMS_AT(56)
#define SUMS_72 SUMS_64, SUMS_AT(64)
#define SUMS_80 SUMS_72, SUMS_AT(72)
#define SUMS_88 SUMS_80, SUMS_AT(80)
#define SUMS_96 SUMS_88, SUMS_AT(88)
#define SUMS_104 SUMS_96, SUMS_AT(96)
#define SUMS_112 SUMS_104, SUMS_AT(104)
#define SUMS_120 SUMS_112, SUMS_AT(112)
#define SUMS_128 SUMS_120, SUMS_AT(120)
#define WGMMA_CASES \
  WGMMA_CASE(32, PLACES_16, SUMS_16, "%16", "%17", "%18", "%19", "%20", "%21", "%22") \
  WGMMA_CASE(48, PLACES_24, SUMS_24, "%24", "%25", "%26", "%27", "%28", "%29", "%30") \
  WGMMA_CASE(64, PLACES_32, SUMS_32, "%32", "%33", "%34", "%35", "%36", "%37", "%38") \
  WGMMA_CASE(80, PLACES_40, SUMS_40, "%40", "%41", "%42", "%43", "%44", "%45", "%46") \
  WGMMA_CASE(96, PLACES_48, SUMS_48, "%48", "%49", "%50", "%51", "%52", "%53", "%54") \
  WGMMA_CASE(112, PLACES_56, SUMS_56, "%56", "%57", "%58", "%59", "%60", "%61", "%62") \
  WGMMA_CASE(128, PLACES_64, SUMS_64, "%64", "%65", "%66", "%67", "%68", "%69", "%70") \
  WGMMA_CASE(144, PLACES_72, SUMS_72, "%72", "%73", "%74", "%75", "%76", "%77", "%78") \
  WGMMA_CASE(160, PLACES_80, SUMS_80, "%80", "%81", "%82", "%83", "%84", "%85", "%86") \
  WGMMA_CASE(176, PLACES_88, SUMS_88, "%88", "%89", "%90", "%91", "%92", "%93", "%94") \
  WGMMA_CASE(192, PLACES_96, SUMS_96, "%96", "%97", "%98", "%99", "%100", "%101", "%102") \
  WGMMA_CASE(208, PLACES_104, SUMS_104, "%104", "%105", "%106", "%107", "%108", "%109", "%110") \
  WGMMA_CASE(224, PLACES_112, SUMS_112, "%112", "%113", "%114", "%115", "%116", "%117", "%118") \
  WGMMA_CASE(240, PLACES_120, SUMS_120, "%120", "%121", "%122", "%123", "%124", "%125", "%126") \
  WGMMA_CASE(256, PLACES_128, SUMS_128, "%128", "%129", "%130", "%131", "%132", "%133", "%134")
#define WGMMA_START(n, form, places, add) \
  "{ .reg .pred p; setp.ne.b32 p, " add ", 0;" \
  " wgmma.mma_async.sync.aligned.m64n" #n form " {" places "}, "

// Both operands in shared memory. Unless `add`, the sums are overwritten. N is a multiple of 16.
template <int TYPE, int N, bool B_TRANSPOSED = false>
DEVICE void wgmma(float (&sums)[N / 2], uint64_t a, uint64_t b, bool add = true) {
#define WGMMA_TYPE(n, form, places, outputs, p0, p1, p2, tail) \
  asm volatile(WGMMA_START(n, form, places, p0) p1 ", " p2 ", p, 1, 1" tail "; }" \
               : outputs : "r"((int)add), "l"(a), "l"(b), "n"((int)B_TRANSPOSED))
#define WGMMA_CASE(n, places, outputs, p0, p1, p2, p3, ...) \
  if constexpr (N == n && TYPE == AOTP_FLOAT16) \
    WGMMA_TYPE(n, "k16.f32.f16.f16", places, WHOLE(outputs), p0, p1, p2, ", 0, " p3); \
  if constexpr (N == n && TYPE == AOTP_BFLOAT16) \
    WGMMA_TYPE(n, "k16.f32.bf16.bf16", places, WHOLE(outputs), p0, p1, p2, ", 0, " p3); \
  if constexpr (N == n && TYPE == AOTP_FLOAT32) \
    WGMMA_TYPE(n, "k8.f32.tf32.tf32", places, WHOLE(outputs), p0, p1, p2, "");
#define WHOLE(...) __VA_ARGS__
  static_assert(N % 16 == 0 && N >= 32 && N <= 256 && !(TYPE == AOTP_FLOAT32 && B_TRANSPOSED));
  WGMMA_CASES
#undef WGMMA_TYPE
#undef WGMMA_CASE
}

// The same with A in registers, laid out as for mma.sync.
template <int TYPE, int N, bool B_TRANSPOSED = false>
DEVICE void wgmma(float (&sums)[N / 2], const uint32_t (&a)[4], uint64_t b, bool add = true) {
#define WGMMA_TYPE(n, form, places, outputs, p0, operands, tail) \
  asm volatile(WGMMA_START(n, form, places, p0) operands ", p, 1, 1" tail "; }" \
               : outputs : "r"((int)add), "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), \
                 "n"((int)B_TRANSPOSED))
#define WGMMA_CASE(n, places, outputs, p0, p1, p2, p3, p4, p5, p6) \
  if constexpr (N == n && TYPE == AOTP_FLOAT16) \
    WGMMA_TYPE(n, "k16.f32.f16.f16", places, WHOLE(outputs), p0, \
               "{" p1 ", " p2 ", " p3 ", " p4 "}, " p5, ", " p6); \
  if constexpr (N == n && TYPE == AOTP_BFLOAT16) \
    WGMMA_TYPE(n, "k16.f32.bf16.bf16", places, WHOLE(outputs), p0, \
               "{" p1 ", " p2 ", " p3 ", " p4 "}, " p5, ", " p6); \
  if constexpr (N == n && TYPE == AOTP_FLOAT32) \
    WGMMA_TYPE(n, "k8.f32.tf32.tf32", places, WHOLE(outputs), p0, \
               "{" p1 ", " p2 ", " p3 ", " p4 "}, " p5, "");
  static_assert(N % 16 == 0 && N >= 32 && N <= 256 && !(TYPE == AOTP_FLOAT32 && B_TRANSPOSED));
  WGMMA_CASES
#undef WGMMA_TYPE
#undef WGMMA_CASE
}
// clang-format on
