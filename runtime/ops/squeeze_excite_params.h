// What the host and the kernels of squeeze_excite.cu agree on. Compiled as C and as CUDA. Strides
// are in elements.
#ifndef AOTP_SQUEEZE_EXCITE_PARAMS_H
#define AOTP_SQUEEZE_EXCITE_PARAMS_H

#include "runtime/ops/gemm_params.h"

#define AOTP_SQUEEZE_MOST_THREADS 1024 // Each takes four channels.
#define AOTP_EXCITE_THREADS 256

typedef struct {
  int32_t depth, output_stride, depth_stride, bias_stride;
  int32_t is_constant; // The weight and the bias are.
} aotp_layer_params;

// A block computes one output of one image. Its threads count through quads of channels, then
// through `groups` that share out the parts.
typedef struct {
  aotp_layer_params layer;
  aotp_divisor quads, outputs;
  uint32_t groups, parts, part_stride, image_stride, out_image_stride, out_stride;
  float count;
} aotp_squeeze_params;

// Blocks count through slices of `chunks` chunks of columns, bands of rows, and images. Threads
// count through those chunks and `row_step` rows.
typedef struct {
  aotp_layer_params layer;
  aotp_divisor chunks, slices, bands;
  uint32_t columns, rows, row_step, band_rows, image_stride, input_stride;
} aotp_excite_params;

#endif
