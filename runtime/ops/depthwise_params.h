// What the tool, the host and the kernels of depthwise_strips.cu agree on. Compiled as C and as
// CUDA.
#ifndef AOTP_DEPTHWISE_PARAMS_H
#define AOTP_DEPTHWISE_PARAMS_H

#include "runtime/ops/gemm_params.h"

#define AOTP_STRIP_THREADS 128
#define AOTP_STRIP_PIXELS(stride) (4 / (stride))

// In bytes.
typedef struct {
  int64_t image;
  int32_t line, pixel;
} aotp_image_strides;

// Blocks count through slices of `chunks` chunks of channels, parts of an image, and images.
// Threads count through those chunks and the `part_strips` strips of a part, which run down the
// lines first.
typedef struct {
  aotp_divisor chunks, slices, parts, lines;
  uint32_t channels, part_strips;
  int32_t input_height, input_width, out_width;
  int32_t top, left; // The padding.
  int32_t bias_bytes;
  int32_t is_constant; // The weight and the bias are.
  int32_t unused;
  aotp_image_strides input, out;
} aotp_depthwise_params;

#endif
