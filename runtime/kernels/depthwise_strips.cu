// Depthwise convolutions of channels-last images. A thread computes a chunk of channels for a strip
// of neighbouring pixels, which share most inputs in its registers. The block's strips lie below
// each other, so the cache serves most lines, and its weights lie in shared memory.
#include "runtime/kernels/gemm_output.cuh"
#include "runtime/ops/depthwise_params.h"

constexpr int ELEMENT_BYTES = element_bytes(DTYPE), LANES = AOTP_CHUNK_BYTES / ELEMENT_BYTES;
constexpr int QUADS = LANES / 4;

struct Channels {
  float values[LANES];

  DEVICE Channels of(uint4 chunk) {
    const uint32_t words[] = {chunk.x, chunk.y, chunk.z, chunk.w};
    Channels all;
#pragma unroll
    for (int i = 0; i < LANES; i++)
      all.values[i] = to_float(DTYPE, LANES == 4 ? words[i] : words[i / 2] >> i % 2 * 16);
    return all;
  }

  __device__ float4 quad(int index) const {
    const float *v = values + 4 * index;
    return {v[0], v[1], v[2], v[3]};
  }
  __device__ Lanes lanes() const {
    return {quad(0), quad(QUADS - 1)};
  }
};

// One value for each channel of a slice, with no bank conflicts between its chunks.
struct Slice {
  float4 quads[QUADS][AOTP_SLICE_CHUNKS];

  __device__ void put(uint32_t chunk, const Channels &all) {
#pragma unroll
    for (int i = 0; i < QUADS; i++)
      quads[i][chunk] = all.quad(i);
  }
  __device__ Channels get(uint32_t chunk) const {
    Channels all;
#pragma unroll
    for (int i = 0; i < QUADS; i++) {
      const float4 quad = quads[i][chunk];
      float *v = all.values + 4 * i;
      v[0] = quad.x, v[1] = quad.y, v[2] = quad.z, v[3] = quad.w;
    }
    return all;
  }
};

template <int TAPS, int STRIDE> struct Strip {
  static constexpr int PIXELS = AOTP_STRIP_PIXELS(STRIDE), INPUTS = (PIXELS - 1) * STRIDE + TAPS;

  const aotp_depthwise_params &p;
  uint32_t image = blockIdx.x, index = threadIdx.x; // In the end, the strip's within the block.
  const uint32_t chunk = take_remainder(index, p.chunks);
  const uint32_t start = take_remainder(image, p.slices) * p.chunks.value * LANES;
  const uint32_t channel = start + chunk * LANES, part = take_remainder(image, p.parts);
  uint32_t across = part * p.part_strips + index;
  const int y = take_remainder(across, p.lines), x = across * PIXELS;
  const bool has_channels = index < p.part_strips && channel < p.channels;
  Channels sums[PIXELS];

  // The bias follows the taps.
  __device__ void share_weights(Slice *weights, const char *weight, const char *bias) const {
    constexpr int TURNS = (TAPS * TAPS - 1) / (AOTP_STRIP_THREADS / AOTP_SLICE_CHUNKS) + 1;
    uint4 taps[TURNS];
#pragma unroll
    for (int i = 0; i < TURNS; i++) {
      const uint32_t tap = index + i * p.part_strips;
      taps[i] = load_chunk_if(has_channels && tap < TAPS * TAPS,
                              weight + (tap * p.channels + channel) * ELEMENT_BYTES);
    }
    if (threadIdx.x < AOTP_SLICE_CHUNKS * LANES) {
      const uint32_t own = start + threadIdx.x, lane = threadIdx.x % LANES;
      const uint32_t bits =
          bias && own < p.channels ? load_bits(DTYPE, bias + own * p.bias_bytes) : 0;
      (&weights[TAPS * TAPS].quads[lane / 4][threadIdx.x / LANES].x)[lane % 4] =
          to_float(DTYPE, bits);
    }
#pragma unroll
    for (int i = 0; i < TURNS; i++)
      if (has_channels && index + i * p.part_strips < TAPS * TAPS)
        weights[index + i * p.part_strips].put(chunk, Channels::of(taps[i]));
  }

  // A line is on its way while the one above it is multiplied. Those of the padding are left out.
  __device__ void multiply(const Slice *weights, const char *input) {
    const int top = y * STRIDE - p.top, left = x * STRIDE - p.left;
    const int first = max(0, -top), end = min(TAPS, p.input_height - top);
    const char *from = input + image * p.input.image + (top + first) * p.input.line +
                       (left * p.input.pixel + (int)channel * ELEMENT_BYTES);
    uint4 next[INPUTS] = {};
    const auto load_line = [&](bool wanted) {
#pragma unroll
      for (int i = 0; i < INPUTS; i++)
        next[i] = load_chunk_if(wanted && (uint32_t)(left + i) < (uint32_t)p.input_width,
                                from + i * p.input.pixel, next[i]);
      from += p.input.line;
    };
    load_line(first < end);
    for (Channels &sum : sums)
      sum = weights[TAPS * TAPS].get(chunk);
#pragma unroll 1
    for (int line = first; line < end; line++) {
      Channels inputs[INPUTS];
#pragma unroll
      for (int i = 0; i < INPUTS; i++)
        inputs[i] = Channels::of(next[i]);
      load_line(line + 1 < end);
#pragma unroll
      for (int tap = 0; tap < TAPS; tap++) {
        const Channels weight = weights[line * TAPS + tap].get(chunk);
#pragma unroll
        for (int i = 0; i < PIXELS * LANES; i++) {
          float &sum = sums[i / LANES].values[i % LANES];
          sum = fmaf(inputs[i / LANES * STRIDE + tap].values[i % LANES], weight.values[i % LANES],
                     sum);
        }
      }
    }
  }

  __device__ void store(char *out) const {
    const uint32_t row = (image * p.lines.value + y) * p.out_width + x;
    const int count = p.out_width - x;
    out += image * p.out.image + (y * p.out.line + x * p.out.pixel + channel * ELEMENT_BYTES);
    for_slots<PIXELS>([&](auto i) {
      if (has_epilogue() && (i.value == 0 || i.value < count))
        epilogue_fetch<i.value>(0, row + i.value, channel);
    });
    for_slots<PIXELS>([&](auto i) {
      if (i.value > 0 && i.value >= count)
        return;
      if (has_epilogue())
        epilogue_store<i.value>(0, row + i.value, channel, sums[i.value].lanes());
      else
        *(uint4 *)(out + i.value * p.out.pixel) = to_chunk(DTYPE, sums[i.value].lanes());
    });
  }

  // Two threads add up each channel of the block, in a fixed order.
  __device__ void store_totals(float *to) const {
    __shared__ __align__(16) Channels totals[AOTP_STRIP_THREADS];
    Channels own;
    for_slots<LANES>([&](auto lane) { own.values[lane.value] = epilogue_sum<lane.value>(); });
    totals[threadIdx.x] = own;
    __syncthreads();
    const uint32_t column = threadIdx.x / 2, width = p.chunks.value * LANES;
    float total = 0;
#pragma unroll 4
    for (uint32_t i = threadIdx.x % 2; column < width && i < p.part_strips; i += 2)
      total += ((const float *)totals)[i * width + column];
    total += __shfl_xor_sync(~0u, total, 1);
    if (threadIdx.x % 2 == 0 && column < width && start + column < p.channels)
      to[((uint64_t)image * p.parts.value + part) * p.channels + start + column] = total;
  }

  __device__ void run(char *out, const char *input, const char *weight, const char *bias,
                      float *totals) {
    __shared__ Slice weights[TAPS * TAPS + 1];
    launch_dependents();
    if (!p.is_constant)
      wait_for_predecessors();
    share_weights(weights, weight, bias);
    __syncthreads();
    wait_for_predecessors();
    if (has_channels && x < p.out_width) {
      if (has_epilogue())
        epilogue_columns(0, channel);
      multiply(weights, input);
      store(out);
    }
    if (has_epilogue() && totals)
      store_totals(totals);
  }
};

// A project gets each entry by itself.
#define STRIPS(taps, stride, blocks)                                                               \
  extern "C" __global__ void __launch_bounds__(AOTP_STRIP_THREADS, blocks)                         \
      strips_##taps##x##taps##_by_##stride(char *out, const char *input, const char *weight,       \
                                           const char *bias, float *sums,                          \
                                           const aotp_depthwise_params p) {                        \
    Strip<taps, stride>{p}.run(out, input, weight, bias, sums);                                    \
  }

STRIPS(3, 1, 4)
STRIPS(3, 2, 4)
STRIPS(5, 1, 3)
STRIPS(5, 2, 3)
STRIPS(7, 1, 2)
STRIPS(7, 2, 3)
