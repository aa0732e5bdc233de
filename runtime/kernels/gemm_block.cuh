// How a block computes its tile, with several stages of its operands on their way to shared memory
// while it multiplies another.
#pragma once

#include "runtime/kernels/gemm_fetch.cuh"
#include "runtime/kernels/gemm_store.cuh"

// Smaller tiles wait for their operands anyway. A convolution pays for its copies' addresses in
// every stage, which only the largest tile makes up for.
constexpr bool STREAMS =
    FORM == CONVOLUTION ? HOLDS_CHUNKS && IS_LARGE_WARP : TENSOR_CORES && ROWS * COLUMNS >= 64 * 64;
constexpr int LEAST_STREAMED_STAGES = FORM == CONVOLUTION ? STAGES + 1 : 1;
static_assert(!STREAMS || WARP_STEPS == 4);
constexpr bool SUMS_IN_RUNS = DTYPE == AOTP_FLOAT32 && FORM != CONVOLUTION && !IS_LARGE_WARP;

struct Pipeline {
  const aotp_gemm_params &p;
  Fetcher<FORM> fetcher;
  int first, count; // Of this block's stages.
  uint32_t slots = (uint32_t)__cvta_generic_to_shared(shared);

  // Weights start to arrive while the kernels before this one still run.
  __device__ void fill() const {
    if (!(p.flags & AOTP_GEMM_B_CONSTANT))
      wait_for_predecessors();
#pragma unroll 1
    for (int i = 0; i < min(count, STAGES); i++)
      fetch_stage(fetcher, p, {A_PASSES, PASS_COUNT}, slots + i * SLOT_BYTES, first + i);
    wait_for_predecessors();
#pragma unroll 1
    for (int i = 0; i < STAGES; i++) {
      if (i < count)
        fetch_stage(fetcher, p, {0, A_PASSES}, slots + i * SLOT_BYTES, first + i);
      commit_copies();
    }
  }

  DEVICE uint32_t slot_after(uint32_t slot) {
    return slot == (STAGES - 1) * SLOT_BYTES ? 0 : slot + SLOT_BYTES;
  }

  // Once every warp has come to a stage, the slot of the stage before it is filled again, by
  // `refill` of take(number, slot, refill).
  template <typename F> __device__ void for_stages(F take) const {
    uint32_t full = 0, spent = 0;
    wait_for_copies<STAGES - 1>();
#pragma unroll 1
    for (int i = 0; i < count; i++, spent = full, full = slot_after(full)) {
      __syncthreads();
      take(i, full, [&] {
        if (i > 0 && i + STAGES - 1 < count)
          fetch_stage(fetcher, p, {0, PASS_COUNT}, slots + spent, first + i + STAGES - 1);
        if (i > 0)
          commit_copies();
      });
      wait_for_copies<STAGES - 2>();
    }
  }

  // A warp stalls on many copies in a row, so three steps share a stage's.
  DEVICE constexpr int passes_before(int step) {
    return (step * PASS_COUNT + 2) / 3;
  }

  // The same with no branch, and with each step's fragments loaded during the step before, so that
  // a warp alone keeps its tensor cores at work. The warps meet before a stage's last step. A
  // second loop for the stages that refill nothing saves instructions, but ptxas orders both worse.
  __device__ void stream(Warp &warp) const {
    Fragments fragments[2];
    uint32_t full = 0, spent = 0;
    wait_for_copies<STAGES - 1>();
    __syncthreads();
    warp.load_step(fragments[0], slots, 0);
#pragma unroll 1
    for (int i = 0; i < count; i++) {
      const bool refills = i > 0 && i + STAGES - 1 < count;
#pragma unroll
      for (int step = 1; step <= WARP_STEPS; step++) {
        if (step == WARP_STEPS) {
          commit_copies();
          wait_for_copies<STAGES - 2>();
          __syncthreads();
          spent = full;
          full = i + 1 < count ? slot_after(full) : full;
        }
        if (step < WARP_STEPS)
          fetcher.fetch<false>(p, {passes_before(step - 1), passes_before(step)}, slots + spent,
                               first + i + STAGES - 1, refills);
        warp.load_step(fragments[step % 2], slots + full, step % WARP_STEPS);
        warp.multiply_step(fragments[(step - 1) % 2]);
      }
    }
  }

  __device__ void drain(Warp &warp) const {
    if constexpr (SUMS_IN_RUNS)
      return drain_in_runs<false>(warp);
    if constexpr (STREAMS)
      if (!(p.flags & AOTP_GEMM_RAGGED) && count >= LEAST_STREAMED_STAGES)
        return stream(warp);
    for_stages([&](int, uint32_t slot, auto refill) {
      if (TENSOR_CORES && (EXACT_STAGES == 0 || count > EXACT_STAGES)) {
        warp.multiply_on_tensor_cores(slots + slot, refill);
      } else {
        refill();
        warp.multiply_floats(shared + slot);
      }
    });
  }

  // Runs of 16 steps are summed apart, so the error hardly grows with the depth. Only split floats
  // are compensated too: that would turn an infinite sum into a NaN.
  template <bool SPLITS> __device__ void drain_in_runs(Warp &warp) const {
    constexpr int RUN_STAGES = 16 / WARP_STEPS;
    constexpr bool REFILLS_LAST = SPLITS && DEPTH_WARPS == 1; // Its stages outlast their copies.
    Sums totals = {};
    for_stages([&](int i, uint32_t slot, auto refill) {
      if (!REFILLS_LAST)
        refill();
      if (SPLITS)
        warp.multiply_split_floats(slots + slot);
      else
        warp.multiply_floats(shared + slot);
      if (REFILLS_LAST)
        refill();
      if (i % RUN_STAGES == RUN_STAGES - 1)
        warp.carry_into<SPLITS>(totals);
    });
    warp.add(totals);
  }
};
