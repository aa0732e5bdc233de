// The marks at which the tool splices an epilogue into a kernel: see docs/fusion.md.
//
// The kernel's result is seen as [batch, row, column], as gemm_params.h has it. A chunk is 16 bytes
// of neighbouring columns of one row, starting at a multiple of that. A fused op has whole chunks
// only, and does not use its `out`.
//
// Call these only after wait_for_predecessors, and only for chunks inside the result. No thread
// waits for another in them. Each call becomes a copy of the code, so keep loops around them
// rolled.
#pragma once

#include <stdint.h>

constexpr int EPILOGUE_SLOTS = 8;

// A chunk's results, with the op's own bias added. They need not be rounded to the operands' type.
// A chunk of float32 has only `low`.
struct Lanes {
  float4 low, high;
};
#define LANES_OPERANDS(v)                                                                          \
  "f"(v.low.x), "f"(v.low.y), "f"(v.low.z), "f"(v.low.w), "f"(v.high.x), "f"(v.high.y),            \
      "f"(v.high.z), "f"(v.high.w)

// A constant to ptxas, which drops the other path. The tool makes it true.
static __device__ __forceinline__ bool has_epilogue() {
  uint32_t flag;
  asm("mov.u32 %0, 0; // aotp:epilogue_flag" : "=r"(flag));
  return flag;
}

// Loads and computes what depends on the batch and the column alone. It holds for this thread's
// fetches and stores until the next call. Batch norm keeps 2 registers for each column.
static __device__ __forceinline__ void epilogue_columns(uint32_t batch, uint32_t column) {
  asm volatile("// aotp:epilogue_columns %0 %1" ::"r"(batch), "r"(column));
}

// The same, of an op whose result is one chunk for all rows.
static __device__ __forceinline__ void epilogue_columns(uint32_t batch, uint32_t column,
                                                        Lanes lanes) {
  asm volatile("// aotp:epilogue_columns %0 %1 %2 %3 %4 %5 %6 %7 %8 %9" ::"r"(batch), "r"(column),
               LANES_OPERANDS(lanes));
}

// Starts the loads of a chunk's other operands into a slot: 4 or 8 registers for each operand.
template <int SLOT>
static __device__ __forceinline__ void epilogue_fetch(uint32_t batch, uint32_t row,
                                                      uint32_t column) {
  static_assert(SLOT < EPILOGUE_SLOTS);
  asm volatile("// aotp:epilogue_fetch %0 %1 %2 %3" ::"n"(SLOT), "r"(batch), "r"(row), "r"(column));
}

// Computes and stores the chunk that was last fetched into this slot.
template <int SLOT>
static __device__ __forceinline__ void epilogue_store(uint32_t batch, uint32_t row, uint32_t column,
                                                      Lanes lanes) {
  static_assert(SLOT < EPILOGUE_SLOTS);
  asm volatile("// aotp:epilogue_store %0 %1 %2 %3 %4 %5 %6 %7 %8 %9 %10 %11" ::"n"(SLOT),
               "r"(batch), "r"(row), "r"(column), LANES_OPERANDS(lanes));
}

// Of an epilogue that sums a value: its total in one column, over this thread's stores so far.
template <int LANE> static __device__ __forceinline__ float epilogue_sum() {
  float sum;
  asm volatile("mov.b32 %0, 0;\n// aotp:epilogue_sum %1 %0" : "=f"(sum) : "n"(LANE));
  return sum;
}

// Calls f(Slot<0>()), f(Slot<1>()) and so on: `epilogue_fetch<slot.value>` needs a constant.
template <int SLOT> struct Slot { static constexpr int value = SLOT; };
template <int COUNT, int SLOT = 0, typename F>
static __device__ __forceinline__ void for_slots(F f) {
  if constexpr (SLOT < COUNT) {
    f(Slot<SLOT>());
    for_slots<COUNT, SLOT + 1>(f);
  }
}
