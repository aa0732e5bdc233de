// Matmuls and convolutions in float64, which the GEMM kernels lack. Operands may have any strides.
// Kernels include this file too.
#ifndef AOTP_OPS_DIRECT_H
#define AOTP_OPS_DIRECT_H

#include "runtime/program.h"

#define AOTP_DIRECT_SIDE 16 // A block of a matmul is this many threads each way,
#define AOTP_DIRECT_TILE 32 // and computes this many outputs each way.
#define AOTP_DIRECT_AXES 3

// Here and below, strides are in elements.
typedef struct {
  int64_t batch, row, column;
} aotp_direct_strides;

typedef struct {
  aotp_direct_strides out, a, b, bias;
  int64_t rows, columns, depth, row_tiles, column_tiles;
  double alpha, beta;
} aotp_direct_matmul_plan;

typedef struct {
  int64_t outputs, inputs, taps, stride, padding, dilation;
  int64_t out_stride, input_stride, weight_stride;
} aotp_direct_axis;

typedef struct {
  aotp_direct_axis axes[AOTP_DIRECT_AXES];   // The innermost first; unused ones have size 1.
  int64_t out[2], input[3], weight[3], bias; // The strides before the axes.
  int64_t count, groups, filters, channels, transposed;
} aotp_direct_convolution_plan;

// The operands are those of aotp_matmul and aotp_convolution.
void aotp_direct_matmul(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *a,
                        const aotp_view *b, const aotp_view *bias, double alpha, double beta);
void aotp_direct_convolution(aotp_run *run, size_t kernel, const aotp_view *out,
                             const aotp_view *input, const aotp_view *weight, const aotp_view *bias,
                             const int64_t *stride, const int64_t *padding, const int64_t *dilation,
                             int64_t transposed);

#endif
