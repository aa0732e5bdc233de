// Finishes a matmul or convolution whose depth was split among blocks: adds the partial sums in a
// fixed order, a vec4 per thread.
#include "runtime/kernels/gemm_output.cuh"

extern "C" __global__ void __launch_bounds__(AOTP_PLAIN_THREADS)
    tile_sum(char *out, const float4 *partials, const char *bias, const aotp_gemm_params p) {
  const uint32_t vec4s = (p.columns + 3) / 4;
  const uint32_t index = blockIdx.x * AOTP_PLAIN_THREADS + threadIdx.x;
  const Vec4 at = {blockIdx.y, (int)(index / vec4s), (int)(index % vec4s * 4)};
  const int64_t batch_vec4s = (int64_t)p.rows * vec4s, split_vec4s = batch_vec4s * gridDim.y;
  out += out_offset<true>(p, at) * element_bytes(out_dtype(p.dtype, p));
  partials += at.batch * batch_vec4s + index;
  launch_dependents();
  wait_for_predecessors();
  if (at.row >= p.rows)
    return;

  // Two neighbouring threads hold a chunk of halves, which the first takes.
  const bool has_chunk = has_epilogue() && (p.dtype == AOTP_FLOAT32 || index % 2 == 0);
  if (has_chunk) {
    epilogue_columns(at.batch, at.column);
    epilogue_fetch<0>(at.batch, at.row, at.column);
  }
  const Vec4Bias loaded = load_bias(p.dtype, p, bias, at);
  constexpr int IN_FLIGHT = 8;
  float4 sum = {};
#pragma unroll 1
  for (int first = 0; first < p.splits; first += IN_FLIGHT) {
    float4 parts[IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      parts[i] = from_chunk(AOTP_FLOAT32, load_chunk_if(first + i < p.splits,
                                                        partials + (first + i) * split_vec4s))
                     .low;
    sum = add_vec4(sum, sum_in_pairs<IN_FLIGHT>(parts));
  }
  sum = finish_vec4(p.dtype, p, sum, loaded);
  if (!has_epilogue())
    return store_vec4(p.dtype, p, out, at, sum);
  Lanes lanes = {sum};
  if (p.dtype != AOTP_FLOAT32) {
    const auto next = [](float own) { return __shfl_down_sync(3U << (threadIdx.x & 30), own, 1); };
    lanes.high = {next(sum.x), next(sum.y), next(sum.z), next(sum.w)};
  }
  if (has_chunk)
    epilogue_store<0>(at.batch, at.row, at.column, lanes);
}
