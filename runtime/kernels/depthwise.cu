// Convolutions whose groups have one input channel. They have no depth for tensor cores to work on,
// so a thread sums the taps of one output. With CHUNKED it does so for a chunk of neighbouring
// channels, which must be dense and aligned in all operands but the bias, one to a group.
#include "runtime/kernels/gemm_output.cuh"

constexpr int ELEMENT_BYTES = element_bytes(DTYPE);
constexpr int WIDTH = CHUNKED ? AOTP_CHUNK_BYTES / ELEMENT_BYTES : 1;
constexpr int TAPS_IN_FLIGHT = 4;

DEVICE uint4 load_channels(const char *from) {
  return CHUNKED ? load_chunk(from) : uint4{load_bits(DTYPE, from)};
}

DEVICE float channel_of(uint4 loaded, int i) {
  const uint32_t words[] = {loaded.x, loaded.y, loaded.z, loaded.w};
  return to_float(DTYPE, ELEMENT_BYTES == 4 ? words[i] : words[i / 2] >> i % 2 * 16);
}

// The taps along the innermost axis.
DEVICE void add_line(float (&sums)[WIDTH], const aotp_axis &axis, uint32_t corner,
                     const char *input, const char *weight) {
#pragma unroll 1
  for (uint32_t first = 0; first < axis.taps.value; first += TAPS_IN_FLIGHT) {
    uint4 x[TAPS_IN_FLIGHT] = {}, w[TAPS_IN_FLIGHT] = {};
#pragma unroll
    for (int i = 0; i < TAPS_IN_FLIGHT; i++) {
      const uint32_t tap = first + i, at = corner + tap * axis.tap_step;
      if (tap < axis.taps.value && at < (uint32_t)axis.inputs) {
        x[i] = load_channels(input + (uint64_t)(at * axis.input_stride) * ELEMENT_BYTES);
        w[i] = load_channels(weight + (uint64_t)(tap * axis.weight_stride) * ELEMENT_BYTES);
      }
    }
#pragma unroll
    for (int i = 0; i < TAPS_IN_FLIGHT; i++)
#pragma unroll
      for (int c = 0; c < WIDTH; c++)
        sums[c] = fmaf(channel_of(x[i], c), channel_of(w[i], c), sums[c]);
  }
}

DEVICE Lanes lanes_of(const float (&v)[WIDTH]) {
  return {{v[0], v[1 % WIDTH], v[2 % WIDTH], v[3 % WIDTH]},
          {v[4 % WIDTH], v[5 % WIDTH], v[6 % WIDTH], v[7 % WIDTH]}};
}

DEVICE void store_channels(char *to, const float (&v)[WIDTH]) {
  if constexpr (CHUNKED)
    *(uint4 *)to = to_chunk(DTYPE, lanes_of(v));
  else
    store_element(DTYPE, to, v[0]);
}

// Threads count through pixels and channels, inner_tiles of the one and outer_tiles of the other,
// in the order in which the output lies in memory.
extern "C" __global__ void __launch_bounds__(AOTP_PLAIN_THREADS)
    ENTRY(char *out, const char *input, const char *weight, const char *bias,
          const aotp_gemm_params p) {
  uint32_t outer = blockIdx.x * AOTP_PLAIN_THREADS + threadIdx.x;
  const uint32_t inner = take_remainder(outer, p.inner_tiles);
  const bool by_rows = p.flags & AOTP_GEMM_OUT_BY_ROWS;
  const uint32_t channel = (by_rows ? outer : inner) * WIDTH;
  const Vec4 at = {CHUNKED ? channel : channel / p.columns, (int)(by_rows ? inner : outer),
                   CHUNKED ? 0 : (int)(channel % p.columns)};
  uint32_t image = at.row, corner[AOTP_SPATIAL_AXES];
#pragma unroll
  for (int i = AOTP_SPATIAL_AXES - 1; i >= 0; i--)
    corner[i] = p.axes[i].origin + take_remainder(image, p.axes[i].outputs) * p.axes[i].step;
  input += (image * p.a.row + at.batch * p.a.batch) * ELEMENT_BYTES;
  weight += (at.batch * p.b.batch + at.column * p.b.column) * ELEMENT_BYTES;
  out += out_offset<true>(p, at) * ELEMENT_BYTES;
  wait_for_predecessors();
  launch_dependents();
  if (outer >= p.outer_tiles.value)
    return;

  float sums[WIDTH] = {};
  if (bias) {
#pragma unroll
    for (int c = 0; c < WIDTH; c++)
      sums[c] =
          to_float(DTYPE, load_bits(DTYPE, bias + (channel + c) * p.bias.column * ELEMENT_BYTES));
  }
  const aotp_axis &slow = p.axes[0], &fast = p.axes[1];
#pragma unroll 1
  for (uint32_t i = 0; p.depth && i < slow.taps.value; i++) {
#pragma unroll 1
    for (uint32_t j = 0; j < fast.taps.value; j++) {
      const uint32_t z = corner[0] + i * slow.tap_step, y = corner[1] + j * fast.tap_step;
      const uint64_t line = z * slow.input_stride + y * fast.input_stride;
      const uint64_t taps = i * slow.weight_stride + j * fast.weight_stride;
      if (z < (uint32_t)slow.inputs && y < (uint32_t)fast.inputs)
        add_line(sums, p.axes[2], corner[2], input + line * ELEMENT_BYTES,
                 weight + taps * ELEMENT_BYTES);
    }
  }
  if (!CHUNKED || !has_epilogue())
    return store_channels(out, sums);
  epilogue_columns(0, channel);
  epilogue_fetch<0>(0, at.row, channel);
  epilogue_store<0>(0, at.row, channel, lanes_of(sums));
}
