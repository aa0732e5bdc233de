// What the host and the kernels of matmuls and convolutions agree on. Compiled as C and as CUDA.
//
// Both are `batches` matmuls of a rows x depth matrix A and a depth x columns matrix B. In a
// convolution the batches are the groups, a row is an output pixel, a column an output channel, and
// the depth runs over the channels of one tap of the filter after another.
#ifndef AOTP_GEMM_PARAMS_H
#define AOTP_GEMM_PARAMS_H

#include <stdint.h>

// Operands are fetched in aligned chunks of this size.
#define AOTP_CHUNK_BYTES 16
#define AOTP_SPATIAL_AXES 3
// Of the kernels that have no tile.
#define AOTP_PLAIN_THREADS 128

// The share of the output that one block computes. A stage of its pipeline holds `stage_bytes` of
// depth; the warps that lie along the depth add their sums up at the end.
//   name, rows, columns, warps along rows, columns and depth, stage_bytes, stages
#define AOTP_TILES(X)                                                                              \
  X(16x16, 16, 16, 1, 1, 8, 512, 6)                                                                \
  X(16x32, 16, 32, 1, 1, 8, 512, 4)                                                                \
  X(32x32, 32, 32, 1, 1, 4, 256, 6)                                                                \
  X(32x64, 32, 64, 1, 2, 4, 256, 4)                                                                \
  X(64x64, 64, 64, 2, 2, 1, 128, 4)                                                                \
  X(128x128, 128, 128, 2, 2, 1, 128, 3)

typedef struct {
  int rows, columns, row_warps, column_warps, depth_warps, stage_bytes, stages;
} aotp_tile;

#define AOTP_TILE_ID(name, ...) AOTP_TILE_##name,
#define AOTP_TILE_NAME(name, ...) #name,
#define AOTP_TILE_ROW(name, ...) {__VA_ARGS__},
enum { AOTP_TILES(AOTP_TILE_ID) AOTP_TILE_COUNT };

// The most floats added to each row of sums in shared memory, against bank conflicts.
#define AOTP_SUM_PADDING 8

// How many of a pixel's chunks a block takes, in kernels that keep to a slice of the channels. An
// even number keeps to whole sectors of memory.
#define AOTP_SLICE_CHUNKS 8
static inline int64_t aotp_slice_chunks(int64_t chunks) {
  for (int64_t width = AOTP_SLICE_CHUNKS; width >= 4; width -= 2)
    if (chunks % width == 0)
      return width;
  return chunks < AOTP_SLICE_CHUNKS ? chunks : AOTP_SLICE_CHUNKS;
}

// For n below 2^31, n / value is (n + the upper word of n * multiplier) >> shift.
typedef struct {
  uint32_t value, multiplier, shift;
} aotp_divisor;

// Tap t of output o reads the input at origin + o * step + t * tap_step, or 0 outside of it.
typedef struct {
  aotp_divisor outputs, taps;
  int32_t inputs, origin, step, tap_step;
  int32_t input_stride, weight_stride, out_stride;
} aotp_axis;

// In a convolution, `row` leads from one image to the next and the axes do the rest.
typedef struct {
  int64_t batch, row, column;
} aotp_strides;

enum {
  AOTP_GEMM_B_CONSTANT = 1,    // B may be fetched before the kernel's predecessors end.
  AOTP_GEMM_COLUMNS_FIRST = 2, // Neighbouring blocks share rows of A, not columns of B.
  AOTP_GEMM_OUT_BY_ROWS = 4,   // Neighbouring threads write neighbouring rows.
  AOTP_GEMM_OUT_VECTORS = 8,   // Four columns of the output can be written at once.
  AOTP_GEMM_OUT_FLOAT = 16,    // The output is float32 whatever the operands are.
  AOTP_GEMM_OUT_EVEN = 32,     // All rows of the output are `out.row` apart, whatever the axes say.
  AOTP_GEMM_RAGGED = 64,       // Lines of an operand may end within a chunk.
  AOTP_GEMM_OUT_CHUNKS = 128,  // The rows of the output are dense, and start on chunks.
  AOTP_GEMM_SPLITS_FLOATS = 256,
};

// Of the multiprocessors, an op that runs beside others gets a share in these parts. 0 is all.
enum { AOTP_WHOLE_GPU = 120 };

typedef enum {
  AOTP_GEMM_TENSOR_CORES, // On which float32 is rounded to TF32.
  AOTP_GEMM_FLOATS,       // float32's own multiplications and additions.
  AOTP_GEMM_SPLIT_FLOATS, // Three TF32 products of each operand's upper and lower bits.
} aotp_gemm_arithmetic;

// Strides are in elements.
typedef struct {
  int32_t rows, columns, depth; // A convolution's depth counts each tap in whole chunks.
  uint32_t flags;
  aotp_divisor inner_tiles, outer_tiles, batches;
  int32_t split_stages; // The depth that one block covers, in stages.
  int32_t splits;
  int64_t split_stride; // Of a kernel that writes partial sums; else 0.
  float alpha, beta;
  int32_t channels; // Of the input, in one group.
  int32_t dtype;    // An aotp_dtype.
  aotp_strides a, b, bias, out;
  aotp_divisor tap_depth;
  aotp_axis axes[AOTP_SPATIAL_AXES];
} aotp_gemm_params;

#endif
