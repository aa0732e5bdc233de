// Depthwise convolutions of channels-last images. A thread computes a chunk of channels for a strip
// of neighbouring pixels, which share the weights and most inputs in its registers.
#include "runtime/kernels/gemm_output.cuh"
#include "runtime/ops/depthwise_params.h"

constexpr int ELEMENT_BYTES = element_bytes(DTYPE), LANES = AOTP_CHUNK_BYTES / ELEMENT_BYTES;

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

  __device__ uint4 chunk() const {
    const float *v = values, *high = values + LANES - 4;
    return to_chunk(DTYPE, {v[0], v[1], v[2], v[3]}, {high[0], high[1], high[2], high[3]});
  }
};

// Zeros unless `wanted`, with no branch, so that the loads of all lines can be on their way at
// once.
DEVICE uint4 load_chunk_if(bool wanted, const char *from) {
  uint4 v = {};
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %5, 0; @p ld.global.v4.b32 {%0, %1, %2, %3}, [%4]; }"
               : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w)
               : "l"(from), "r"((int)wanted));
  return v;
}

template <int TAPS, int STRIDE, int PIXELS> struct Line {
  static constexpr int INPUTS = (PIXELS - 1) * STRIDE + TAPS;
  uint4 inputs[INPUTS], weights[TAPS];

  __device__ void load(const aotp_depthwise_params &p, const char *image, uint32_t y, uint32_t x,
                       const char *taps) {
    const bool is_inside = y < (uint32_t)p.input_height;
    const uint32_t first = y * p.input.line + x * p.input.pixel;
#pragma unroll
    for (int i = 0; i < INPUTS; i++)
      inputs[i] = load_chunk_if(is_inside && x + i < (uint32_t)p.input_width,
                                image + (first + i * p.input.pixel));
#pragma unroll
    for (int i = 0; i < TAPS; i++)
      weights[i] = load_chunk(taps + i * p.tap_bytes);
  }

  __device__ void add_to(Channels (&sums)[PIXELS]) const {
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++) {
      const Channels weight = Channels::of(weights[tap]);
#pragma unroll
      for (int i = 0; i < PIXELS; i++) {
        const Channels input = Channels::of(inputs[i * STRIDE + tap]);
#pragma unroll
        for (int c = 0; c < LANES; c++)
          sums[i].values[c] = fmaf(input.values[c], weight.values[c], sums[i].values[c]);
      }
    }
  }
};

template <int TAPS, int STRIDE, int PIXELS>
DEVICE void strip(char *out, const char *input, const char *weight, const char *bias,
                  const aotp_depthwise_params &p) {
  uint32_t image = blockIdx.x * AOTP_PLAIN_THREADS + threadIdx.x;
  const uint32_t chunk = take_remainder(image, p.chunks), channel = chunk * LANES;
  const uint32_t x = take_remainder(image, p.strips) * PIXELS, y = take_remainder(image, p.lines);
  input += image * p.input.image + chunk * AOTP_CHUNK_BYTES;
  weight += chunk * AOTP_CHUNK_BYTES;
  launch_dependents();
  // The first threads bring the weights nearer while the kernels before this one still run.
  const uint32_t tap = (blockIdx.x * AOTP_PLAIN_THREADS + threadIdx.x - chunk) / p.chunks.value;
  if (p.weight_is_constant && tap < TAPS * TAPS)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(weight + tap * p.tap_bytes));
  wait_for_predecessors();
  if (image >= p.images)
    return;

  Channels sums[PIXELS] = {};
  if (bias) {
#pragma unroll
    for (int c = 0; c < LANES; c++) {
      const float value = to_float(DTYPE, load_bits(DTYPE, bias + (channel + c) * p.bias_bytes));
      for (Channels &sum : sums)
        sum.values[c] = value;
    }
  }
  Line<TAPS, STRIDE, PIXELS> line;
  constexpr int UNROLL = TAPS < 7 ? TAPS : 1;
#pragma unroll UNROLL
  for (int i = 0; i < TAPS; i++) {
    line.load(p, input, y * STRIDE + i - p.top, x * STRIDE - p.left,
              weight + i * TAPS * p.tap_bytes);
    line.add_to(sums);
  }

  const uint32_t row = (image * p.lines.value + y) * p.out_width + x;
  const int count = p.out_width - x;
  if (has_epilogue()) {
    for_slots<PIXELS>([&](auto i) {
      if (i.value == 0 || i.value < count)
        epilogue_fetch<i.value>(0, row + i.value, channel);
    });
    epilogue_columns(0, channel);
    for_slots<PIXELS>([&](auto i) {
      if (i.value == 0 || i.value < count)
        epilogue_store<i.value>(0, row + i.value, channel, sums[i.value].chunk());
    });
    return;
  }
  out += image * p.out.image + (y * p.out.line + x * p.out.pixel + chunk * AOTP_CHUNK_BYTES);
#pragma unroll
  for (int i = 0; i < PIXELS; i++)
    if (i < count)
      *(uint4 *)(out + i * p.out.pixel) = sums[i].chunk();
}

// A project gets each entry by itself.
#define STRIPS(taps, stride, pixels)                                                               \
  extern "C" __global__ void __launch_bounds__(AOTP_PLAIN_THREADS, 3)                              \
      strips_##taps##_##stride##_##pixels(char *out, const char *input, const char *weight,        \
                                          const char *bias, const aotp_depthwise_params p) {       \
    strip<taps, stride, pixels>(out, input, weight, bias, p);                                      \
  }

STRIPS(3, 1, 4)
STRIPS(3, 2, 2)
STRIPS(5, 1, 4)
STRIPS(5, 2, 2)
STRIPS(7, 1, 4)
STRIPS(7, 2, 2)
