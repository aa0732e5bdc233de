// From finished sums to the output: scales them, adds the bias, rounds once and stores. A thread
// works on a quad, which is four neighbouring columns of one row.
#pragma once

#include "runtime/kernels/tile_instructions.cuh"

struct Quad {
  uint32_t batch;
  int row, column;
};

// As loaded, so that nothing waits for the load before the values are used.
struct QuadBias {
  uint32_t bits[4];
};

DEVICE QuadBias load_bias(int dtype, const aotp_tile_params &p, const char *bias, Quad at) {
  QuadBias loaded = {};
  if (!bias || at.row >= p.rows)
    return loaded;
  const int64_t first = at.batch * p.bias.batch + at.row * p.bias.row + at.column * p.bias.column;
#pragma unroll
  for (int i = 0; i < 4; i++)
    if (at.column + i < p.columns)
      loaded.bits[i] = load_bits(dtype, bias + (first + i * p.bias.column) * element_bytes(dtype));
  return loaded;
}

template <bool PIXELS> DEVICE int64_t out_offset(const aotp_tile_params &p, Quad at) {
  uint32_t row = at.row, in_image = 0;
  if constexpr (PIXELS) {
#pragma unroll
    for (int axis = AOTP_SPATIAL_AXES - 1; axis >= 0; axis--)
      in_image += take_remainder(row, p.axes[axis].outputs) * p.axes[axis].out_stride;
  }
  return at.batch * p.out.batch + row * p.out.row + in_image + at.column * p.out.column;
}

// Rows of partial sums are padded to whole quads.
DEVICE int64_t partial_index(const aotp_tile_params &p, uint32_t split, Quad at) {
  const int64_t row = (int64_t)(split * p.batches.value + at.batch) * p.rows + at.row;
  return row * ((uint32_t)(p.columns + 3) / 4) + (uint32_t)at.column / 4;
}

DEVICE void add_quad(float4 &sum, float4 more) {
  sum = {sum.x + more.x, sum.y + more.y, sum.z + more.z, sum.w + more.w};
}

DEVICE void store_quad(int dtype, const aotp_tile_params &p, char *out, int64_t offset, int column,
                       float4 sum, const QuadBias &bias) {
  float v[4] = {sum.x, sum.y, sum.z, sum.w};
#pragma unroll
  for (int i = 0; i < 4; i++)
    v[i] = p.alpha * v[i] + p.beta * to_float(dtype, bias.bits[i]);

  const int out_dtype = p.flags & AOTP_TILE_OUT_FLOAT ? AOTP_FLOAT32 : dtype;
  char *to = out + offset * element_bytes(out_dtype);
  if (p.flags & AOTP_TILE_OUT_VECTORS && column + 4 <= p.columns) {
    if (out_dtype == AOTP_FLOAT32)
      *(float4 *)to = {v[0], v[1], v[2], v[3]};
    else
      *(uint2 *)to = {to_pair(dtype, v[0], v[1]), to_pair(dtype, v[2], v[3])};
    return;
  }
#pragma unroll
  for (int i = 0; i < 4; i++)
    if (column + i < p.columns)
      store_element(out_dtype, to + i * p.out.column * element_bytes(out_dtype), v[i]);
}
