// The two small linear layers of squeeze-and-excite, each within the step next to it. They wait for
// memory, not for arithmetic, so their weights are loaded while the kernels before them still run.
#include "runtime/kernels/gemm_output.cuh"
#include "runtime/ops/squeeze_excite_params.h"

constexpr int ELEMENT_BYTES = element_bytes(DTYPE), LANES = AOTP_CHUNK_BYTES / ELEMENT_BYTES;

DEVICE uint32_t element_if(bool wanted, const char *tensor, int64_t index) {
  return wanted ? load_bits(DTYPE, tensor + index * ELEMENT_BYTES) : 0;
}

// One output's row of the weight, and its bias.
struct Output {
  const aotp_layer_params &p;
  const char *weight, *bias;
  uint32_t index;

  __device__ uint32_t weight_bits(int at) const {
    return element_if(at < p.depth, weight,
                      (int64_t)index * p.output_stride + (int64_t)at * p.depth_stride);
  }
  __device__ uint32_t bias_bits() const {
    return element_if(bias, bias, (int64_t)index * p.bias_stride);
  }
};

template <int THREADS> DEVICE float sum_over(float value) {
#pragma unroll
  for (int distance = THREADS / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(~0u, value, distance);
  return value;
}

// ---- Squeeze ----

DEVICE float4 sum_parts(const aotp_squeeze_params &p, const float *sums, uint32_t first) {
  constexpr int AT_ONCE = 8;
  float4 sum = {};
#pragma unroll 1
  for (; first < p.parts; first += AT_ONCE * p.groups) {
    uint4 parts[AT_ONCE];
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      const uint32_t part = first + i * p.groups;
      parts[i] = load_chunk_if(part < p.parts, sums + (uint64_t)part * p.part_stride);
    }
    for (const uint4 &part : parts)
      sum = add_vec4(sum, {__uint_as_float(part.x), __uint_as_float(part.y),
                           __uint_as_float(part.z), __uint_as_float(part.w)});
  }
  return sum;
}

extern "C" __global__ void __launch_bounds__(AOTP_SQUEEZE_MOST_THREADS, 1)
    squeeze(char *out, const float *sums, const char *weight, const char *bias,
            const aotp_squeeze_params p) {
  __shared__ float of_warps[32];
  uint32_t image = blockIdx.x, group = threadIdx.x;
  const Output output = {p.layer, weight, bias, take_remainder(image, p.outputs)};
  const uint32_t channel = 4 * take_remainder(group, p.quads);
  launch_dependents();
  if (!p.layer.is_constant)
    wait_for_predecessors();
  const uint32_t bits[] = {output.weight_bits(channel), output.weight_bits(channel + 1),
                           output.weight_bits(channel + 2), output.weight_bits(channel + 3),
                           output.bias_bits()};
  wait_for_predecessors();
  if (has_epilogue() && threadIdx.x == 0)
    epilogue_columns(0, output.index);

  float value = 0;
  if (group < p.groups) {
    const float4 sum = sum_parts(p, sums + (uint64_t)image * p.image_stride + channel, group);
    value = sum.x * to_float(DTYPE, bits[0]) + sum.y * to_float(DTYPE, bits[1]) +
            sum.z * to_float(DTYPE, bits[2]) + sum.w * to_float(DTYPE, bits[3]);
  }
  value = sum_over<32>(value);
  if (threadIdx.x % 32 == 0)
    of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x >= 32)
    return;
  value = sum_over<32>(threadIdx.x < blockDim.x / 32 ? of_warps[threadIdx.x] : 0);
  value = value / p.count + to_float(DTYPE, bits[4]);
  if (threadIdx.x > 0)
    return;
  if (has_epilogue()) {
    epilogue_fetch<0>(0, image, output.index);
    epilogue_store<0>(0, image, output.index, {{value}});
  } else {
    const uint64_t at = (uint64_t)image * p.out_image_stride + output.index * p.out_stride;
    store_element(DTYPE, out + at * ELEMENT_BYTES, value);
  }
}

// ---- Excite ----

constexpr int SLICE = AOTP_SLICE_CHUNKS * LANES, SHARERS = AOTP_EXCITE_THREADS / SLICE;
constexpr int HELD = 48 / SHARERS, SLOTS = 2;

// SHARERS neighbouring threads compute a column, and each holds its first weights.
struct Column {
  const aotp_excite_params &p;
  Output output;
  const int first = threadIdx.x % SHARERS;
  uint32_t held[HELD], bias;

  __device__ void load_weights() {
#pragma unroll
    for (int i = 0; i < HELD; i++)
      held[i] = output.weight_bits(first + i * SHARERS);
    bias = output.bias_bits();
  }

  __device__ float multiply(const char *input) const {
    const auto input_bits = [&](int at) {
      return element_if(at < p.layer.depth, input, (int64_t)at * p.input_stride);
    };
    uint32_t inputs[HELD];
#pragma unroll
    for (int i = 0; i < HELD; i++)
      inputs[i] = input_bits(first + i * SHARERS);
    float sum = 0;
#pragma unroll
    for (int i = 0; i < HELD; i++)
      sum = fmaf(to_float(DTYPE, inputs[i]), to_float(DTYPE, held[i]), sum);
#pragma unroll 4
    for (int at = first + HELD * SHARERS; at < p.layer.depth; at += SHARERS)
      sum = fmaf(to_float(DTYPE, input_bits(at)), to_float(DTYPE, output.weight_bits(at)), sum);
    return sum_over<SHARERS>(sum) + to_float(DTYPE, bias);
  }
};

extern "C" __global__ void __launch_bounds__(AOTP_EXCITE_THREADS, 3)
    excite(const char *input, const char *weight, const char *bias, const aotp_excite_params p) {
  __shared__ float4 results[SLICE / 4];
  uint32_t image = blockIdx.x, row = threadIdx.x;
  const uint32_t start = take_remainder(image, p.slices) * p.chunks.value * LANES;
  const uint32_t top = take_remainder(image, p.bands) * p.band_rows;
  const uint32_t chunk = take_remainder(row, p.chunks), column = start + chunk * LANES;
  const uint32_t end = row < p.row_step && column < p.columns ? min(top + p.band_rows, p.rows) : 0;
  row += top;
  Column own = {p, {p.layer, weight, bias, min(start + threadIdx.x / SHARERS, p.columns - 1)}};
  launch_dependents();
  if (!p.layer.is_constant)
    wait_for_predecessors();
  own.load_weights();
  wait_for_predecessors();

  for_slots<SLOTS>([&](auto slot) {
    if (row + slot.value * p.row_step < end)
      epilogue_fetch<slot.value>(image, row + slot.value * p.row_step, column);
  });
  const float result = own.multiply(input + (uint64_t)image * p.image_stride * ELEMENT_BYTES);
  if (own.first == 0)
    ((float *)results)[threadIdx.x / SHARERS] = result;
  __syncthreads();
  if (row >= end)
    return;
  epilogue_columns(image, column,
                   {results[chunk * LANES / 4], results[(chunk + 1) * LANES / 4 - 1]});
#pragma unroll 1
  for (; row < end; row += SLOTS * p.row_step)
    for_slots<SLOTS>([&](auto slot) {
      const uint32_t here = row + slot.value * p.row_step, next = here + SLOTS * p.row_step;
      if (here < end)
        epilogue_store<slot.value>(image, here, column, {});
      if (next < end)
        epilogue_fetch<slot.value>(image, next, column);
    });
}
