// From finished sums to the output: scales them, adds the bias, rounds once and stores. A thread
// works on a vec4, which is four neighbouring columns of one row.
#pragma once

#include "runtime/kernels/epilogue.cuh"
#include "runtime/kernels/gemm_instructions.cuh"

struct Vec4 {
  uint32_t batch;
  int row, column;
};

// As loaded, so that nothing waits for the load before the values are used.
struct Vec4Bias {
  uint32_t bits[4];
};

DEVICE Vec4Bias load_bias(int dtype, const aotp_gemm_params &p, const char *bias, Vec4 at) {
  Vec4Bias loaded = {};
  if (!bias || at.row >= p.rows)
    return loaded;
  const int64_t first = at.batch * p.bias.batch + at.row * p.bias.row + at.column * p.bias.column;
#pragma unroll
  for (int i = 0; i < 4; i++)
    if (at.column + i < p.columns)
      loaded.bits[i] = load_bits(dtype, bias + (first + i * p.bias.column) * element_bytes(dtype));
  return loaded;
}

template <bool PIXELS> DEVICE int64_t out_offset(const aotp_gemm_params &p, Vec4 at) {
  uint32_t row = at.row, in_image = 0;
  if (PIXELS && !(p.flags & AOTP_GEMM_OUT_EVEN)) {
#pragma unroll
    for (int axis = AOTP_SPATIAL_AXES - 1; axis >= 0; axis--)
      in_image += take_remainder(row, p.axes[axis].outputs) * p.axes[axis].out_stride;
  }
  return at.batch * p.out.batch + row * p.out.row + in_image + at.column * p.out.column;
}

DEVICE void add_vec4(float4 &sum, float4 more) {
  sum = {sum.x + more.x, sum.y + more.y, sum.z + more.z, sum.w + more.w};
}

DEVICE int out_dtype(int dtype, const aotp_gemm_params &p) {
  return p.flags & AOTP_GEMM_OUT_FLOAT ? AOTP_FLOAT32 : dtype;
}

DEVICE float4 finish_vec4(int dtype, const aotp_gemm_params &p, float4 sum, const Vec4Bias &bias) {
  const auto finish = [&](float value, int i) {
    return fmaf(p.alpha, value, p.beta * to_float(dtype, bias.bits[i]));
  };
  return {finish(sum.x, 0), finish(sum.y, 1), finish(sum.z, 2), finish(sum.w, 3)};
}

// Rows of partial sums are padded to whole vec4s.
DEVICE bool is_vector(const aotp_gemm_params &p, Vec4 at) {
  return p.flags & AOTP_GEMM_OUT_VECTORS && (at.column + 4 <= p.columns || p.split_stride);
}

DEVICE void store_vector(int dtype, const aotp_gemm_params &p, char *to, float4 v) {
  if (out_dtype(dtype, p) == AOTP_FLOAT32)
    *(float4 *)to = v;
  else
    *(uint2 *)to = {to_pair(dtype, v.x, v.y), to_pair(dtype, v.z, v.w)};
}

DEVICE void store_vec4(int dtype, const aotp_gemm_params &p, char *to, Vec4 at, float4 v) {
  if (is_vector(p, at))
    return store_vector(dtype, p, to, v);
  const float values[] = {v.x, v.y, v.z, v.w};
  const int stored = out_dtype(dtype, p);
#pragma unroll
  for (int i = 0; i < 4; i++)
    if (at.column + i < p.columns)
      store_element(stored, to + i * p.out.column * element_bytes(stored), values[i]);
}

// For an epilogue. A chunk of float32 is `low` alone.
DEVICE uint4 to_chunk(int dtype, float4 low, float4 high) {
  if (dtype == AOTP_FLOAT32)
    return {__float_as_uint(low.x), __float_as_uint(low.y), __float_as_uint(low.z),
            __float_as_uint(low.w)};
  return {to_pair(dtype, low.x, low.y), to_pair(dtype, low.z, low.w),
          to_pair(dtype, high.x, high.y), to_pair(dtype, high.z, high.w)};
}
