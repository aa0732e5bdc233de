// A convolution in float64, with a thread for each output.
#include "runtime/kernels/iterator.cuh"
#include "runtime/ops/direct.h"

// Calls `visit` with the offsets of the input and the weight, for each tap that reaches an input.
template <typename Visit>
__device__ inline void taps_visit(const aotp_direct_axis &axis, int64_t output, bool transposed,
                                  Visit visit) {
#pragma unroll 1
  for (int64_t tap = 0; tap < axis.taps; tap++) {
    int64_t shift = tap * axis.dilation - axis.padding;
    int64_t input = transposed ? (output - shift) / axis.stride : output * axis.stride + shift;
    if (input >= 0 && input < axis.inputs && (!transposed || input * axis.stride + shift == output))
      visit(input * axis.input_stride, tap * axis.weight_stride);
  }
}

extern "C" __global__ void direct_convolution(double *out, const double *input,
                                              const double *weight, const double *bias,
                                              aotp_direct_convolution_plan plan) {
  int64_t place = thread_place(), at[AOTP_DIRECT_AXES];
  if (place >= plan.count)
    return;
  for (int i = 0; i < AOTP_DIRECT_AXES; i++) {
    at[i] = place % plan.axes[i].outputs;
    place /= plan.axes[i].outputs;
    out += at[i] * plan.axes[i].out_stride;
  }
  int64_t channel = place % (plan.groups * plan.filters), group = channel / plan.filters;
  int64_t image = place / (plan.groups * plan.filters);
  input += image * plan.input[0] + group * plan.input[1];
  weight += group * plan.weight[0] + (channel - group * plan.filters) * plan.weight[1];
  double sum = 0;
  taps_visit(plan.axes[2], at[2], plan.transposed, [&](int64_t input_z, int64_t weight_z) {
    taps_visit(plan.axes[1], at[1], plan.transposed, [&](int64_t input_y, int64_t weight_y) {
      taps_visit(plan.axes[0], at[0], plan.transposed, [&](int64_t input_x, int64_t weight_x) {
        const double *inputs = input + input_z + input_y + input_x;
        const double *weights = weight + weight_z + weight_y + weight_x;
#pragma unroll 4
        for (int64_t c = 0; c < plan.channels; c++)
          sum += inputs[c * plan.input[2]] * weights[c * plan.weight[2]];
      });
    });
  });
  out[image * plan.out[0] + channel * plan.out[1]] = sum + (bias ? bias[channel * plan.bias] : 0);
}
