// A warp's share of a tile: its sums, and how a stage in shared memory adds to them.
#pragma once

#include "runtime/kernels/gemm_shape.cuh"

constexpr int ROW_FRAGMENTS = WARP_ROWS / 16, COLUMN_FRAGMENTS = WARP_COLUMNS / 8;
constexpr int WARP_CHUNKS = DEPTH_CHUNKS / DEPTH_WARPS;
constexpr int SUM_PITCH = COLUMNS + AOTP_SUM_PADDING;

// A fragment of float32 as the sum of two of TF32.
struct SplitFragment {
  uint32_t upper[4], lower[4];

  __device__ void split() {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const float whole = __uint_as_float(upper[i]);
      upper[i] = (upper[i] + 0x1000) & 0xffffe000;
      lower[i] = __float_as_uint(whole - __uint_as_float(upper[i]));
    }
  }
};

// With the fragment of B that starts at its register `first`.
DEVICE void add_split_product(float (&sums)[4], const SplitFragment &a, const SplitFragment &b,
                              int first) {
  float part[4] = {};
  multiply_fragments<AOTP_FLOAT32>(part, a.lower, b.upper[first], b.upper[first + 1]);
  multiply_fragments<AOTP_FLOAT32>(part, a.upper, b.lower[first], b.lower[first + 1]);
  multiply_fragments<AOTP_FLOAT32>(part, a.upper, b.upper[first], b.upper[first + 1]);
#pragma unroll
  for (int i = 0; i < 4; i++)
    sums[i] += part[i];
}

struct Warp {
  // Laid out as tensor cores do: of each 16 x 8 fragment, a lane holds the rows lane / 4 and 8
  // further, and of those the columns 2 * (lane % 4) and the next.
  float sums[ROW_FRAGMENTS][COLUMN_FRAGMENTS][4] = {};
  const uint32_t lane = threadIdx.x % 32;
  const uint32_t row = threadIdx.x / 32 % ROW_WARPS * WARP_ROWS;
  const uint32_t column = threadIdx.x / (32 * ROW_WARPS) % COLUMN_WARPS * WARP_COLUMNS;
  const uint32_t layer = DEPTH_WARPS == 1 ? 0 : threadIdx.x / (32 * ROW_WARPS * COLUMN_WARPS);

  // Calls `meanwhile` while the first fragments are on their way.
  template <typename F> __device__ void multiply_on_tensor_cores(uint32_t slot, F meanwhile) {
#pragma unroll
    for (int step = 0; step < WARP_CHUNKS; step += 2) {
      const uint32_t chunk = layer * WARP_CHUNKS + step;
      const uint32_t a_at = slot + chunk_offset<DEPTH_CHUNKS>(row + lane % 16, chunk + lane / 16);
      uint32_t a[ROW_FRAGMENTS][4], b[COLUMN_FRAGMENTS / 2][4];
#pragma unroll
      for (int i = 0; i < ROW_FRAGMENTS; i++)
        load_fragment<DTYPE, false>(a[i], a_at + i * 16 * STAGE_BYTES);
#pragma unroll
      for (int j = 0; j < COLUMN_FRAGMENTS / 2; j++)
        load_fragment<DTYPE, FORM == MATMUL_BY_ROWS>(b[j], slot + B_START + b_offset(j, chunk));
      if (step == 0)
        meanwhile();
#pragma unroll
      for (int i = 0; i < ROW_FRAGMENTS; i++)
#pragma unroll
        for (int j = 0; j < COLUMN_FRAGMENTS; j++)
          multiply_fragments<DTYPE>(sums[i][j], a[i], b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]);
    }
  }

  // Each float32 is split into its upper 11 bits and the rest, and all but the product of the two
  // rests are taken. Tensor cores round sums towards zero, which would add up over the depth, so
  // each step starts from 0 and is added to the sums outside of them.
  template <typename F> __device__ void multiply_split_floats(uint32_t slot, F meanwhile) {
    meanwhile();
#pragma unroll(ROW_FRAGMENTS *COLUMN_FRAGMENTS > 8 ? 1 : 4)
    for (int step = 0; step < WARP_CHUNKS; step += 2) {
      const uint32_t chunk = layer * WARP_CHUNKS + step;
      const uint32_t a_at = slot + chunk_offset<DEPTH_CHUNKS>(row + lane % 16, chunk + lane / 16);
      SplitFragment b[COLUMN_FRAGMENTS / 2];
#pragma unroll
      for (int j = 0; j < COLUMN_FRAGMENTS / 2; j++) {
        load_float_columns(b[j].upper, slot + B_START, j, chunk);
        b[j].split();
      }
#pragma unroll
      for (int i = 0; i < ROW_FRAGMENTS; i++) {
        SplitFragment a;
        load_fragment<AOTP_UINT32, false>(a.upper, a_at + i * 16 * STAGE_BYTES);
        a.split();
#pragma unroll
        for (int j = 0; j < COLUMN_FRAGMENTS; j++)
          add_split_product(sums[i][j], a, b[j / 2], j % 2 * 2);
      }
    }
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
#pragma unroll
    for (int i = 0; i < 4 * ROW_FRAGMENTS * COLUMN_FRAGMENTS; i++)
      sums[i / 4 / COLUMN_FRAGMENTS][i / 4 % COLUMN_FRAGMENTS][i % 4] = 0;
  }

  // The line that this lane names when the `pair`-th two fragments of B are loaded.
  __device__ uint32_t b_offset(int pair, uint32_t chunk) const {
    if (FORM == MATMUL_BY_ROWS)
      return by_rows_offset(chunk * 8 + lane % 16, column / 8 + 2 * pair + lane / 16);
    return chunk_offset<DEPTH_CHUNKS>(column + lane % 8 + lane / 16 * 8, chunk + lane / 8 % 2) +
           pair * 16 * STAGE_BYTES;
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
    float *to =
        (float *)shared + (layer * ROWS + row + lane / 4) * SUM_PITCH + column + lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < 2 * ROW_FRAGMENTS; i++)
#pragma unroll
      for (int j = 0; j < COLUMN_FRAGMENTS; j++)
        *(float2 *)(to + i * 8 * SUM_PITCH + j * 8) = {sums[i / 2][j][i % 2 * 2],
                                                       sums[i / 2][j][i % 2 * 2 + 1]};
  }
};
