// The constants of the one GEMM kernel being compiled, from these definitions:
//   DTYPE  an aotp_dtype      TILE  one of AOTP_TILES      FORM  one of the forms below
#pragma once

#include "runtime/kernels/gemm_instructions.cuh"

// A is dense along the depth in all of them.
enum Form {
  MATMUL,         // So is B, as the weight of a linear layer is.
  MATMUL_BY_ROWS, // B is dense along its columns.
  CONVOLUTION,    // A is gathered from the pixels of the input.
};

constexpr aotp_tile tiles[] = {AOTP_TILES(AOTP_TILE_ROW)};
constexpr int ROWS = tiles[TILE].rows, COLUMNS = tiles[TILE].columns;
constexpr int ROW_WARPS = tiles[TILE].row_warps, COLUMN_WARPS = tiles[TILE].column_warps;
constexpr int DEPTH_WARPS = tiles[TILE].depth_warps;
constexpr int STAGE_BYTES = tiles[TILE].stage_bytes, STAGES = tiles[TILE].stages;
constexpr int THREADS = 32 * ROW_WARPS * COLUMN_WARPS * DEPTH_WARPS;
constexpr int WARP_ROWS = ROWS / ROW_WARPS, WARP_COLUMNS = COLUMNS / COLUMN_WARPS;

constexpr int ELEMENT_BYTES = element_bytes(DTYPE);
constexpr int CHUNK_ELEMENTS = AOTP_CHUNK_BYTES / ELEMENT_BYTES;
constexpr int STAGE_DEPTH = STAGE_BYTES / ELEMENT_BYTES;
constexpr int DEPTH_CHUNKS = STAGE_BYTES / AOTP_CHUNK_BYTES;
constexpr int COLUMN_CHUNKS = COLUMNS / CHUNK_ELEMENTS;

// A slot of shared memory holds one stage: A, then B.
constexpr int B_START = ROWS * STAGE_BYTES, SLOT_BYTES = (ROWS + COLUMNS) * STAGE_BYTES;

#ifndef EXACT
#define EXACT 0
#endif

// float32 matmuls keep every bit, as PyTorch's do, which tensor cores cannot.
constexpr bool TENSOR_CORES = DTYPE != AOTP_FLOAT32 || (FORM == CONVOLUTION && !EXACT);
// So do float32 convolutions in the smallest tile, up to this many stages, where waiting for
// operands takes longer than multiplying them. A narrow network has few terms to average out TF32.
constexpr int EXACT_STAGES = DTYPE == AOTP_FLOAT32 && TILE == AOTP_TILE_16x16 ? 4 : 0;

// A lane's sums are whole chunks of the output, which it can store with no help from other lanes.
constexpr bool HOLDS_CHUNKS = ELEMENT_BYTES == 2 && FORM != MATMUL_BY_ROWS && DEPTH_WARPS == 1;
static_assert(!HOLDS_CHUNKS || (DEPTH_CHUNKS == 8 && WARP_COLUMNS % 32 == 0));

static_assert(WARP_ROWS % 16 == 0 && WARP_COLUMNS % 16 == 0 &&
              DEPTH_CHUNKS % (2 * DEPTH_WARPS) == 0);

extern __shared__ __align__(128) char shared[];

// Where a chunk lies in a matrix of `CHUNKS` chunks to the line. Lines are permuted so that one
// chunk of eight neighbouring lines touches every bank once.
template <int CHUNKS> DEVICE uint32_t chunk_offset(uint32_t line, uint32_t chunk) {
  constexpr uint32_t PERIOD = CHUNKS < 8 ? CHUNKS : 8;
  return (line * CHUNKS + (chunk ^ line / (8 / PERIOD) % PERIOD)) * AOTP_CHUNK_BYTES;
}

// Of B in the other forms. With HOLDS_CHUNKS, a fragment has two lines from each of four eights.
DEVICE uint32_t by_columns_offset(uint32_t line, uint32_t chunk) {
  if (!HOLDS_CHUNKS)
    return chunk_offset<DEPTH_CHUNKS>(line, chunk);
  return (line * DEPTH_CHUNKS + (chunk ^ (line / 8 % 4 * 2 + line % 2))) * AOTP_CHUNK_BYTES;
}

// Of B in MATMUL_BY_ROWS. Without tensor cores a warp reads one line at a time.
DEVICE uint32_t by_rows_offset(uint32_t depth, uint32_t chunk) {
  return TENSOR_CORES ? chunk_offset<COLUMN_CHUNKS>(depth, chunk)
                      : (depth * COLUMN_CHUNKS + chunk) * AOTP_CHUNK_BYTES;
}
