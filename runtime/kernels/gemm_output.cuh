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

DEVICE float4 add_vec4(float4 a, float4 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

// Errs less than a chain of additions.
template <int COUNT> DEVICE float4 sum_in_pairs(const float4 *terms) {
  if constexpr (COUNT == 1)
    return *terms;
  else
    return add_vec4(sum_in_pairs<COUNT / 2>(terms),
                    sum_in_pairs<COUNT - COUNT / 2>(terms + COUNT / 2));
}

DEVICE int out_dtype(int dtype, const aotp_gemm_params &p) {
  return p.flags & AOTP_GEMM_OUT_FLOAT ? AOTP_FLOAT32 : dtype;
}

DEVICE float4 scale_bias(int dtype, const aotp_gemm_params &p, const Vec4Bias &bias) {
  const auto scale = [&](int i) { return p.beta * to_float(dtype, bias.bits[i]); };
  return {scale(0), scale(1), scale(2), scale(3)};
}

DEVICE float4 finish_vec4(const aotp_gemm_params &p, float4 sum, float4 bias) {
  return {fmaf(p.alpha, sum.x, bias.x), fmaf(p.alpha, sum.y, bias.y), fmaf(p.alpha, sum.z, bias.z),
          fmaf(p.alpha, sum.w, bias.w)};
}

DEVICE float4 finish_vec4(int dtype, const aotp_gemm_params &p, float4 sum, const Vec4Bias &bias) {
  return finish_vec4(p, sum, scale_bias(dtype, p, bias));
}

// Rows of partial sums are padded to whole vec4s.
DEVICE bool is_vector(const aotp_gemm_params &p, Vec4 at) {
  return p.flags & AOTP_GEMM_OUT_VECTORS && (at.column + 4 <= p.columns || p.split_stride);
}

// With no branch, so that the loads of many vec4s can come before their stores.
DEVICE void store_vector_if(bool wanted, int stored, char *to, float4 v) {
  if (stored == AOTP_FLOAT32)
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global.v4.f32 [%1], {%2, %3, %4, %5}; }" ::"r"(
            (int)wanted),
        "l"(to), "f"(v.x), "f"(v.y), "f"(v.z), "f"(v.w));
  else
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global.v2.b32 [%1], {%2, %3}; }" ::"r"(
            (int)wanted),
        "l"(to), "r"(to_pair(stored, v.x, v.y)), "r"(to_pair(stored, v.z, v.w)));
}

DEVICE void store_vec4(int dtype, const aotp_gemm_params &p, char *to, Vec4 at, float4 v) {
  if (is_vector(p, at))
    return store_vector_if(true, out_dtype(dtype, p), to, v);
  const float values[] = {v.x, v.y, v.z, v.w};
  const int stored = out_dtype(dtype, p);
#pragma unroll
  for (int i = 0; i < 4; i++)
    if (at.column + i < p.columns)
      store_element(stored, to + i * p.out.column * element_bytes(stored), values[i]);
}

DEVICE uint4 to_chunk(int dtype, Lanes lanes) {
  const auto [low, high] = lanes;
  if (dtype == AOTP_FLOAT32)
    return {__float_as_uint(low.x), __float_as_uint(low.y), __float_as_uint(low.z),
            __float_as_uint(low.w)};
  return {to_pair(dtype, low.x, low.y), to_pair(dtype, low.z, low.w),
          to_pair(dtype, high.x, high.y), to_pair(dtype, high.z, high.w)};
}

DEVICE Lanes from_chunk(int dtype, uint4 chunk) {
  const auto four = [&](uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return float4{to_float(dtype, a), to_float(dtype, b), to_float(dtype, c), to_float(dtype, d)};
  };
  const auto [x, y, z, w] = chunk;
  if (dtype == AOTP_FLOAT32)
    return {four(x, y, z, w)};
  return {four(x, x >> 16, y, y >> 16), four(z, z >> 16, w, w >> 16)};
}
