// Finishes a product or convolution whose depth was split among blocks: adds the partial sums in a
// fixed order, a quad per thread.
#include "runtime/kernels/tile_output.cuh"

extern "C" __global__ void __launch_bounds__(AOTP_PLAIN_THREADS)
    tile_sum(char *out, const float4 *partials, const char *bias, const aotp_tile_params p) {
  const uint32_t quads = (p.columns + 3) / 4;
  const uint32_t index = blockIdx.x * AOTP_PLAIN_THREADS + threadIdx.x;
  const Quad at = {blockIdx.y, (int)(index / quads), (int)(index % quads * 4)};
  const int64_t batch_quads = (int64_t)p.rows * quads, split_quads = batch_quads * gridDim.y;
  out += out_offset<true>(p, at) * element_bytes(out_dtype(p.dtype, p));
  partials += at.batch * batch_quads + index;
  launch_dependents();
  wait_for_predecessors();
  if (at.row >= p.rows)
    return;

  const QuadBias loaded = load_bias(p.dtype, p, bias, at);
  constexpr int IN_FLIGHT = 8;
  float4 sum = {};
#pragma unroll 1
  for (int first = 0; first < p.splits; first += IN_FLIGHT) {
    uint4 parts[IN_FLIGHT] = {};
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      if (first + i < p.splits)
        parts[i] = load_chunk(partials + (first + i) * split_quads);
#pragma unroll
    for (const uint4 &part : parts)
      add_quad(sum, {__uint_as_float(part.x), __uint_as_float(part.y), __uint_as_float(part.z),
                     __uint_as_float(part.w)});
  }
  store_quad(p.dtype, p, out, at, finish_quad(p.dtype, p, sum, loaded));
}
