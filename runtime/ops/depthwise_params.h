// What the host and the kernels of depthwise_strips.cu agree on. Compiled as C and as CUDA.
#ifndef AOTP_DEPTHWISE_PARAMS_H
#define AOTP_DEPTHWISE_PARAMS_H

#include "runtime/ops/gemm_params.h"

// In bytes.
typedef struct {
  int64_t image;
  int32_t line, pixel;
} aotp_image_strides;

// Threads count through chunks of channels, strips of a line, lines and images.
typedef struct {
  aotp_divisor chunks, strips, lines;
  uint32_t images;
  int32_t input_height, input_width, out_width;
  int32_t top, left; // The padding.
  int32_t tap_bytes, bias_bytes;
  int32_t weight_is_constant;
  int32_t unused;
  aotp_image_strides input, out;
} aotp_depthwise_params;

#endif
