// What the host and the kernels of matrix-vector and quantised products agree on. Compiled as C and
// as CUDA.
//
// Both multiply rows of activations by a weight that has a line for each column of the result. They
// fetch it in pieces: two strips of 8 lines, over 128 bytes of depth, or 256 codes of int4.
#ifndef AOTP_STREAMING_PARAMS_H
#define AOTP_STREAMING_PARAMS_H

#include "runtime/aotp.h"

#ifdef __CUDACC__
#define AOTP_BOTH_SIDES static constexpr __host__ __device__
#else
#define AOTP_BOTH_SIDES static inline
#endif

// A weight of this type holds int4 codes, eight to a word, in the order in which tensor cores take
// them: [columns / 8, depth / 128, 32 lanes, 4].
#define AOTP_PACKED_INT4 AOTP_INT32
#define AOTP_STRIP_COLUMNS 8
#define AOTP_UNIT_COLUMNS 16 // Two strips.

#define AOTP_MATVEC_ROWS 8     // Of one block.
#define AOTP_MATVEC_PRODUCTS 3 // Of one launch.
#define AOTP_MATVEC_WARPS 8    // That share the depth. Those that finish the sums come after them.
#define AOTP_MATVEC_MOST_STAGES 6
#define AOTP_MATVEC_PROLOGUE_BYTES 256 // Where the warps of a prologue meet.

#define AOTP_QUANTISED_TILE 64 // Rows and columns of a block, where rows are many.
#define AOTP_QUANTISED_WARPS (AOTP_QUANTISED_TILE / AOTP_UNIT_COLUMNS)
#define AOTP_QUANTISED_STAGES 2

AOTP_BOTH_SIDES int aotp_factor_bytes(int dtype) {
  return dtype == AOTP_FLOAT32 ? 4 : dtype == AOTP_FLOAT16 || dtype == AOTP_BFLOAT16 ? 2 : 1;
}

AOTP_BOTH_SIDES int aotp_piece_depth(int weight) {
  return weight == AOTP_PACKED_INT4 ? 256 : 128 / aotp_factor_bytes(weight);
}

// In shared memory. That of int4 ends in a scale and an offset for each 32 codes of a line.
AOTP_BOTH_SIDES int aotp_piece_bytes(int weight) {
  return weight == AOTP_PACKED_INT4 ? 2560 : 2048;
}

// From one row of activations to the next in shared memory, padded against bank conflicts.
AOTP_BOTH_SIDES int aotp_staged_pitch(int weight, int input, int pieces) {
  return pieces * aotp_piece_depth(weight) * aotp_factor_bytes(input) + (weight == input ? 64 : 16);
}

AOTP_BOTH_SIDES int aotp_quantised_stage_bytes(int weight, int input) {
  return AOTP_QUANTISED_WARPS * aotp_piece_bytes(weight) +
         AOTP_QUANTISED_TILE * aotp_staged_pitch(weight, input, 1);
}

// One weight and its result. Strides are in elements.
typedef struct {
  int64_t weight_pitch; // In bytes: of a line, or of a strip of int4.
  int64_t out_row, out_column, bias_row, bias_column;
  int64_t scale_stride; // From column to column; of int4, from group to group.
  int32_t columns;
  int32_t group_shift;                        // Of int4: the logarithm of a group's depth.
  int32_t out_dtype, scale_dtype, bias_dtype; // Each an aotp_dtype.
  int32_t distance;                           // In strips, between the two of a unit.
  uint32_t reciprocal;                        // 2^31 / distance, rounded up.
  int32_t first_block, blocks, units;         // Of a matrix-vector launch.
} aotp_streamed_weight;

typedef struct {
  int64_t a_pitch; // In bytes.
  int64_t a_scale_stride;
  int32_t rows, depth;
  int32_t block_rows, pieces, stages;
  int32_t batch;                   // Units whose sums are finished together.
  int32_t rows_start, rings_start; // In shared memory.
  int32_t padding;
  int32_t is_constant; // The weights may be fetched before the kernel's predecessors end.
  int32_t is_paired;   // A unit is the same strip of the first two weights.
  aotp_streamed_weight weights[AOTP_MATVEC_PRODUCTS];
} aotp_streaming_params;

#endif
