// A warp's share of a tile: its sums, and how a stage in shared memory adds to them.
#pragma once

#include "runtime/kernels/gemm_shape.cuh"
#include "runtime/kernels/split_float.cuh"

constexpr int ROW_FRAGMENTS = WARP_ROWS / 16, COLUMN_FRAGMENTS = WARP_COLUMNS / 8;
constexpr int WARP_CHUNKS = DEPTH_CHUNKS / DEPTH_WARPS, WARP_STEPS = WARP_CHUNKS / 2;
constexpr bool IS_LARGE_WARP =
    ROW_FRAGMENTS * COLUMN_FRAGMENTS > 8; // It has few registers to spare.
// The lanes of a row that hold chunks take every other four banks, and the next row the rest.
constexpr int SUM_PITCH = COLUMNS + (HOLDS_CHUNKS ? 4 : AOTP_SUM_PADDING);

// A warp's operands for 32 bytes of depth.
struct Fragments {
  uint32_t a[ROW_FRAGMENTS][4], b[COLUMN_FRAGMENTS / 2][4];
};

// Laid out as tensor cores do: of each 16 x 8 fragment, a lane holds the rows lane / 4 and 8
// further, and of those the columns 2 * (lane % 4) and the next. With HOLDS_CHUNKS, four fragments
// share out their 32 columns so that a lane's eight are neighbours.
using Sums = float[ROW_FRAGMENTS][COLUMN_FRAGMENTS][4];

// The first of the two columns that a lane holds of a fragment, within the warp's.
DEVICE uint32_t column_held(uint32_t lane, int fragment) {
  return HOLDS_CHUNKS ? lane % 4 * 8 + fragment / 4 * 32 + fragment % 4 * 2
                      : lane % 4 * 2 + fragment * 8;
}

template <typename F> DEVICE void for_sums(F f) {
#pragma unroll
  for (int i = 0; i < 4 * ROW_FRAGMENTS * COLUMN_FRAGMENTS; i++)
    f(i / 4 / COLUMN_FRAGMENTS, i / 4 % COLUMN_FRAGMENTS, i % 4);
}

struct Warp {
  Sums sums = {};
  const uint32_t lane = threadIdx.x % 32;
  const uint32_t row = threadIdx.x / 32 % ROW_WARPS * WARP_ROWS;
  const uint32_t column = threadIdx.x / (32 * ROW_WARPS) % COLUMN_WARPS * WARP_COLUMNS;
  const uint32_t layer = DEPTH_WARPS == 1 ? 0 : threadIdx.x / (32 * ROW_WARPS * COLUMN_WARPS);

  __device__ void load_step(Fragments &to, uint32_t slot, int step) const {
    const uint32_t chunk = layer * WARP_CHUNKS + 2 * step;
    const uint32_t a_at = slot + chunk_offset<DEPTH_CHUNKS>(row + lane % 16, chunk + lane / 16);
#pragma unroll
    for (int i = 0; i < ROW_FRAGMENTS; i++)
      load_fragment<DTYPE, false>(to.a[i], a_at + i * 16 * STAGE_BYTES);
#pragma unroll
    for (int j = 0; j < COLUMN_FRAGMENTS / 2; j++)
      load_fragment<DTYPE, FORM == MATMUL_BY_ROWS>(to.b[j], slot + B_START + b_offset(j, chunk));
  }

  __device__ void multiply_step(const Fragments &f) {
#pragma unroll
    for (int i = 0; i < ROW_FRAGMENTS; i++)
#pragma unroll
      for (int k = 0; k < COLUMN_FRAGMENTS; k++) {
        const int j = i % 2 ? COLUMN_FRAGMENTS - 1 - k : k; // Each shares an operand with the last.
        multiply_fragments<DTYPE>(sums[i][j], f.a[i], f.b[j / 2][j % 2 * 2],
                                  f.b[j / 2][j % 2 * 2 + 1]);
      }
  }

  // Calls `meanwhile` while the first fragments are on their way.
  template <typename F> __device__ void multiply_on_tensor_cores(uint32_t slot, F meanwhile) {
#pragma unroll
    for (int step = 0; step < WARP_STEPS; step++) {
      Fragments fragments;
      load_step(fragments, slot, step);
      if (step == 0)
        meanwhile();
      multiply_step(fragments);
    }
  }

  __device__ void multiply_split_floats(uint32_t slot) {
#pragma unroll
    for (int step = 0; step < WARP_STEPS; step++) {
      const uint32_t chunk = layer * WARP_CHUNKS + 2 * step;
      const uint32_t a_at = slot + chunk_offset<DEPTH_CHUNKS>(row + lane % 16, chunk + lane / 16);
      SplitFloats<2> b[COLUMN_FRAGMENTS];
#pragma unroll
      for (int j = 0; j < COLUMN_FRAGMENTS; j += 2) {
        uint32_t bits[4];
        load_float_columns(bits, slot + B_START, j / 2, chunk);
        b[j] = split_floats({bits[0], bits[1]});
        b[j + 1] = split_floats({bits[2], bits[3]});
      }
#pragma unroll
      for (int i = 0; i < ROW_FRAGMENTS; i++) {
        uint32_t bits[4];
        load_fragment<AOTP_UINT32, false>(bits, a_at + i * 16 * STAGE_BYTES);
        const SplitFloats<4> a = split_floats(bits);
#pragma unroll
        for (int j = 0; j < COLUMN_FRAGMENTS; j++)
          add_split_product(sums[i][j], a, b[j]);
      }
    }
  }

  // Moves the sums into `totals`, and may keep what rounding left out of those.
  template <bool COMPENSATES> __device__ void carry_into(Sums &totals) {
    for_sums([&](int i, int j, int k) {
      const float total = totals[i][j][k] + sums[i][j][k];
      sums[i][j][k] = COMPENSATES ? sums[i][j][k] - (total - totals[i][j][k]) : 0;
      totals[i][j][k] = total;
    });
  }

  __device__ void add(const Sums &totals) {
    for_sums([&](int i, int j, int k) { sums[i][j][k] += totals[i][j][k]; });
  }

  // Two fragments of B, unrounded.
  __device__ void load_float_columns(uint32_t (&b)[4], uint32_t tile, int pair,
                                     uint32_t chunk) const {
    if constexpr (FORM == MATMUL_BY_ROWS) {
      const uint32_t at = tile + ((chunk * 4 + lane % 4) * COLUMNS + column + lane / 4) * 4;
#pragma unroll
      for (int i = 0; i < 4; i++)
        b[i] = load_shared_word(at + (i % 2 * 4 * COLUMNS + pair * 16 + i / 2 * 8) * 4);
    } else {
      load_fragment<AOTP_UINT32, false>(b, tile + b_offset(pair, chunk));
    }
  }

  // Among the sums that lie in the first `rows` and `columns` of the tile.
  __device__ bool has_only_finite_sums(int rows, int columns) const {
    bool finite = true;
#pragma unroll
    for (int i = 0; i < 4 * ROW_FRAGMENTS; i++)
#pragma unroll
      for (int j = 0; j < COLUMN_FRAGMENTS; j++)
        finite &= (int)(row + lane / 4) + i / 2 * 8 >= rows ||
                  (int)(column + lane % 4 * 2) + j * 8 + i % 2 >= columns ||
                  isfinite(sums[i / 4][j][i % 4]);
    return finite;
  }

  __device__ void clear() {
    for_sums([&](int i, int j, int k) { sums[i][j][k] = 0; });
  }

  // The line that this lane names when the `pair`-th two fragments of B are loaded.
  __device__ uint32_t b_offset(int pair, uint32_t chunk) const {
    if (FORM == MATMUL_BY_ROWS)
      return by_rows_offset(chunk * 8 + lane % 16, column / 8 + 2 * pair + lane / 16);
    const uint32_t line =
        column + column_held(lane / 2, 0) + lane / 16 * column_held(0, 1) + lane % 2;
    return by_columns_offset(line, chunk + lane / 8 % 2) + column_held(0, 2 * pair) * STAGE_BYTES;
  }

  __device__ void multiply_floats(const char *slot) {
    constexpr int UNROLL = ROW_FRAGMENTS * COLUMN_FRAGMENTS > 4 ? 1 : 2;
#pragma unroll UNROLL
    for (int step = 0; step < WARP_CHUNKS; step++) {
      const uint32_t chunk = layer * WARP_CHUNKS + step;
      const char *a_at = slot + chunk_offset<DEPTH_CHUNKS>(row + lane / 4, chunk);
      float4 a[2 * ROW_FRAGMENTS];
#pragma unroll
      for (int i = 0; i < 2 * ROW_FRAGMENTS; i++)
        a[i] = *(const float4 *)(a_at + i * 8 * STAGE_BYTES);
#pragma unroll
      for (int j = 0; j < COLUMN_FRAGMENTS; j++) {
        float4 b[2];
        load_columns(b, slot + B_START, j, chunk);
#pragma unroll
        for (int i = 0; i < 4 * ROW_FRAGMENTS; i++) {
          const float4 x = a[i / 2], y = b[i % 2];
          float &sum = sums[i / 4][j][i % 4];
          sum = fmaf(x.w, y.w, fmaf(x.z, y.z, fmaf(x.y, y.y, fmaf(x.x, y.x, sum))));
        }
      }
    }
  }

  // One chunk of depth of this lane's two columns in a fragment.
  __device__ void load_columns(float4 (&b)[2], const char *tile, int fragment,
                               uint32_t chunk) const {
    const uint32_t first = column + lane % 4 * 2;
    if (FORM == MATMUL_BY_ROWS) {
      constexpr int PITCH = COLUMNS / 2;
      const float2 *at = (const float2 *)tile + chunk * 4 * PITCH + first / 2 + fragment * 4;
      const float2 x = at[0], y = at[PITCH], z = at[2 * PITCH], w = at[3 * PITCH];
      b[0] = {x.x, y.x, z.x, w.x};
      b[1] = {x.y, y.y, z.y, w.y};
    } else {
      tile += fragment * 8 * STAGE_BYTES;
      b[0] = *(const float4 *)(tile + chunk_offset<DEPTH_CHUNKS>(first, chunk));
      b[1] = *(const float4 *)(tile + chunk_offset<DEPTH_CHUNKS>(first + 1, chunk));
    }
  }

  // Into shared memory, as [DEPTH_WARPS][ROWS][SUM_PITCH].
  __device__ void share_sums() const {
    float *to = (float *)shared + (layer * ROWS + row + lane / 4) * SUM_PITCH + column +
                column_held(lane, 0);
#pragma unroll
    for (int i = 0; i < 2 * ROW_FRAGMENTS; i++)
#pragma unroll
      for (int j = 0; j < COLUMN_FRAGMENTS; j++)
        *(float2 *)(to + i * 8 * SUM_PITCH + column_held(0, j)) = {sums[i / 2][j][i % 2 * 2],
                                                                   sums[i / 2][j][i % 2 * 2 + 1]};
  }
};
