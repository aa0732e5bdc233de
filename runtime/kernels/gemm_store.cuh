// How a block stores the sums that its warps have left in shared memory.
#pragma once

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
  float4 layers[DEPTH_WARPS];
#pragma unroll
  for (int layer = 0; layer < DEPTH_WARPS; layer++)
    layers[layer] = *(const float4 *)(from + layer * ROWS * SUM_PITCH);
  return sum_in_pairs<DEPTH_WARPS>(layers);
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

DEVICE FirstVec4 first_vec4(const aotp_gemm_params &p, Vec4 corner, char *out, const char *bias) {
  const Vec4 at = locate_vec4(p, corner, threadIdx.x);
  return {at, out_address(p, out, at), load_bias(DTYPE, p, bias, at)};
}

// The usual case: this thread's vec4s are vectors, evenly spaced, with one bias.
template <int STORED>
DEVICE void store_column_of_vec4s(const aotp_gemm_params &p, const FirstVec4 &first) {
  constexpr int ROW_STEP = THREADS / ROW_VEC4S, COUNT = (ROWS + ROW_STEP - 1) / ROW_STEP;
  const int64_t step_bytes = p.out.row * ROW_STEP * element_bytes(STORED);
  const float4 bias = scale_bias(DTYPE, p, first.bias);
  const int rows_left = p.rows - first.at.row;
  char *to = first.to;
#pragma unroll 8
  for (int i = 0; i < COUNT; i++, to += step_bytes) {
    const float4 sum =
        gather_sums(threadIdx.x / ROW_VEC4S + i * ROW_STEP, threadIdx.x % ROW_VEC4S * 4);
    store_vector_if(i * ROW_STEP < rows_left, STORED, to, finish_vec4(p, sum, bias));
  }
}

// For images whose channels lie apart: this thread keeps to one pixel.
DEVICE void store_row_of_vec4s(const aotp_gemm_params &p, Vec4 corner, const char *bias,
                               const FirstVec4 &first) {
  constexpr int COLUMN_STEP = THREADS / ROWS * 4;
  const int64_t column_bytes = p.out.column * ELEMENT_BYTES;
  char *to = first.to;
  Vec4 at = first.at;
#pragma unroll 2
  for (; at.column < min(corner.column + COLUMNS, p.columns);
       at.column += COLUMN_STEP, to += COLUMN_STEP * column_bytes) {
    const float4 v =
        finish_vec4(DTYPE, p, gather_sums(at.row - corner.row, at.column - corner.column),
                    load_bias(DTYPE, p, bias, at));
    const float values[] = {v.x, v.y, v.z, v.w};
#pragma unroll
    for (int i = 0; i < 4; i++)
      store_element(DTYPE, to + i * column_bytes, values[i]);
  }
}

DEVICE void store_tile(const aotp_gemm_params &p, Vec4 corner, char *out, const char *bias,
                       const FirstVec4 &first) {
  if (threadIdx.x >= VEC4S || first.at.column >= p.columns)
    return;
  if (p.flags & AOTP_GEMM_OUT_EVEN && is_vector(p, first.at) && p.bias.row == 0)
    return out_dtype(DTYPE, p) == DTYPE ? store_column_of_vec4s<DTYPE>(p, first)
                                        : store_column_of_vec4s<AOTP_FLOAT32>(p, first);
  if (FORM == CONVOLUTION && VEC4S > THREADS && p.flags & AOTP_GEMM_OUT_BY_ROWS &&
      p.columns % 4 == 0 && first.at.row < p.rows)
    return store_row_of_vec4s(p, corner, bias, first);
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
  float4 scaled[PARTS];

  __device__ void load_biases(int of_row) {
#pragma unroll
    for (int i = 0; i < PARTS; i++)
      biases[i] = load_bias(DTYPE, p, bias,
                            {corner.batch, corner.row + of_row, corner.column + column + 4 * i});
  }

  __device__ void scale_biases() {
#pragma unroll
    for (int i = 0; i < PARTS; i++)
      scaled[i] = scale_bias(DTYPE, p, biases[i]);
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
    if (COUNT > 1 && p.bias.row != 0) {
      load_biases(of_row);
      scale_biases();
    }
    float4 parts[PARTS];
#pragma unroll
    for (int i = 0; i < PARTS; i++)
      parts[i] = finish_vec4(p, gather_sums(of_row, column + 4 * i), scaled[i]);
    epilogue_store<SLOT>(corner.batch, corner.row + of_row, corner.column + column,
                         {parts[0], parts[PARTS - 1]});
    if (COUNT > SLOTS)
      fetch<SLOT>(of_row + SLOTS * ROW_STEP);
  }

  __device__ void finish() {
    scale_biases();
#pragma unroll 1
    for (int first = 0; first < COUNT; first += SLOTS)
      for_slots<SLOTS>(
          [&](auto slot) { store<slot.value>(row + (first + slot.value) * ROW_STEP); });
  }
};
