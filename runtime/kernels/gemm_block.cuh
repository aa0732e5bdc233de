// How a block computes its tile, with several stages of its operands on their way to shared memory
// while it multiplies another.
#pragma once

#include "runtime/kernels/gemm_fetch.cuh"
#include "runtime/kernels/gemm_multiply.cuh"
#include "runtime/kernels/gemm_output.cuh"

constexpr int ROW_VEC4S = COLUMNS / 4, VEC4S = ROWS * ROW_VEC4S;

DEVICE Vec4 locate_vec4(const aotp_gemm_params &p, Vec4 corner, uint32_t index) {
  const bool by_rows = p.flags & AOTP_GEMM_OUT_BY_ROWS;
  return {corner.batch, corner.row + (int)(by_rows ? index % ROWS : index / ROW_VEC4S),
          corner.column + 4 * (int)(by_rows ? index / ROWS : index % ROW_VEC4S)};
}

DEVICE float4 gather_sums(int row, int column) {
  const float *from = (const float *)shared + row * SUM_PITCH + column;
  float4 sum = *(const float4 *)from;
#pragma unroll
  for (int layer = 1; layer < DEPTH_WARPS; layer++)
    add_vec4(sum, *(const float4 *)(from + layer * ROWS * SUM_PITCH));
  return sum;
}

// What a thread can find out about its first vec4 while it waits for operands.
struct FirstVec4 {
  Vec4 at;
  char *to;
  Vec4Bias bias;
};

DEVICE char *out_address(const aotp_gemm_params &p, char *out, Vec4 at) {
  return out + out_offset<FORM == CONVOLUTION>(p, at) * element_bytes(out_dtype(DTYPE, p));
}

// The usual case: this thread's vec4s are vectors, evenly spaced, with one bias.
DEVICE void store_column_of_vec4s(const aotp_gemm_params &p, const FirstVec4 &first) {
  constexpr int ROW_STEP = THREADS / ROW_VEC4S, COUNT = (ROWS + ROW_STEP - 1) / ROW_STEP;
  const int64_t step_bytes = p.out.row * ROW_STEP * element_bytes(out_dtype(DTYPE, p));
#pragma unroll 4
  for (int i = 0; i < COUNT; i++) {
    const float4 sum =
        gather_sums(threadIdx.x / ROW_VEC4S + i * ROW_STEP, threadIdx.x % ROW_VEC4S * 4);
    if (first.at.row + i * ROW_STEP < p.rows)
      store_vector(DTYPE, p, first.to + i * step_bytes, finish_vec4(DTYPE, p, sum, first.bias));
  }
}

DEVICE void store_tile(const aotp_gemm_params &p, Vec4 corner, char *out, const char *bias,
                       const FirstVec4 &first) {
  if (threadIdx.x >= VEC4S || first.at.column >= p.columns)
    return;
  if (p.flags & AOTP_GEMM_OUT_EVEN && is_vector(p, first.at) && p.bias.row == 0)
    return store_column_of_vec4s(p, first);
#pragma unroll 1
  for (uint32_t index = threadIdx.x; index < VEC4S; index += THREADS) {
    const Vec4 at = locate_vec4(p, corner, index);
    if (at.row >= p.rows || at.column >= p.columns)
      break; // So are this thread's later vec4s.
    const Vec4Bias loaded = index < THREADS ? first.bias : load_bias(DTYPE, p, bias, at);
    const float4 sum = gather_sums(at.row - corner.row, at.column - corner.column);
    store_vec4(DTYPE, p, out_address(p, out, at), at, finish_vec4(DTYPE, p, sum, loaded));
  }
}

// A thread's share of the tile for an epilogue: the same chunk of every ROW_STEP-th row.
struct Chunks {
  static constexpr int ROW_STEP = THREADS / COLUMN_CHUNKS, COUNT = (ROWS + ROW_STEP - 1) / ROW_STEP;
  static constexpr int SLOTS = COUNT < 4 ? COUNT : 4, PARTS = CHUNK_ELEMENTS / 4;
  // Where registers are free, its operands arrive while the tile is multiplied.
  static constexpr bool STARTS_EARLY = COUNT <= 4;

  const aotp_gemm_params &p;
  const char *bias;
  Vec4 corner;
  int row = threadIdx.x / COLUMN_CHUNKS, column = threadIdx.x % COLUMN_CHUNKS * CHUNK_ELEMENTS;
  int rows = corner.column + column < p.columns ? min(ROWS, p.rows - corner.row) : 0;
  Vec4Bias biases[PARTS] = {};

  __device__ void load_biases(int of_row) {
#pragma unroll
    for (int i = 0; i < PARTS; i++)
      biases[i] = load_bias(DTYPE, p, bias,
                            {corner.batch, corner.row + of_row, corner.column + column + 4 * i});
  }

  template <int SLOT> __device__ void fetch(int of_row) const {
    if (of_row < rows)
      epilogue_fetch<SLOT>(corner.batch, corner.row + of_row, corner.column + column);
  }

  __device__ void start() {
    if (row >= rows)
      return;
    load_biases(row);
    for_slots<SLOTS>([&](auto slot) { fetch<slot.value>(row + slot.value * ROW_STEP); });
    epilogue_columns(corner.batch, corner.column + column);
  }

  template <int SLOT> __device__ void store(int of_row) {
    if (of_row >= rows)
      return;
    if (COUNT > 1 && p.bias.row != 0)
      load_biases(of_row);
    float4 parts[PARTS];
#pragma unroll
    for (int i = 0; i < PARTS; i++)
      parts[i] = finish_vec4(DTYPE, p, gather_sums(of_row, column + 4 * i), biases[i]);
    epilogue_store<SLOT>(corner.batch, corner.row + of_row, corner.column + column,
                         to_chunk(DTYPE, parts[0], parts[PARTS - 1]));
    if (COUNT > SLOTS)
      fetch<SLOT>(of_row + SLOTS * ROW_STEP);
  }

  __device__ void finish() {
#pragma unroll 1
    for (int first = 0; first < COUNT; first += SLOTS)
      for_slots<SLOTS>(
          [&](auto slot) { store<slot.value>(row + (first + slot.value) * ROW_STEP); });
  }
};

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
      fetch_stage<B>(fetcher, p, slots + i * SLOT_BYTES, first + i);
    wait_for_predecessors();
#pragma unroll 1
    for (int i = 0; i < STAGES; i++) {
      if (i < count)
        fetch_stage<A>(fetcher, p, slots + i * SLOT_BYTES, first + i);
      commit_copies();
    }
  }

  // Once every warp has come to a stage, the slot of the stage before it is filled again.
  template <bool SPLIT = false> __device__ void drain(Warp &warp) const {
    uint32_t full = 0, spent = 0;
    wait_for_copies<STAGES - 1>();
#pragma unroll 1
    for (int i = 0; i < count; i++) {
      const auto refill = [&] {
        if (i > 0 && i + STAGES - 1 < count)
          fetch_stage<A_AND_B>(fetcher, p, slots + spent, first + i + STAGES - 1);
        if (i > 0)
          commit_copies();
      };
      __syncthreads();
      if constexpr (SPLIT) {
        warp.multiply_split_floats(slots + full, refill);
      } else if (TENSOR_CORES && (EXACT_STAGES == 0 || count > EXACT_STAGES)) {
        warp.multiply_on_tensor_cores(slots + full, refill);
      } else {
        refill();
        warp.multiply_floats(shared + full);
      }
      wait_for_copies<STAGES - 2>();
      spent = full;
      full = full == (STAGES - 1) * SLOT_BYTES ? 0 : full + SLOT_BYTES;
    }
  }
};
