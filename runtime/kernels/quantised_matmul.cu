// Many rows times a quantised weight: a block computes one tile of the result, and each of its
// warps one unit of the tile's columns. ENTRY names the kernel.
#include "runtime/kernels/streaming_multiply.cuh"

constexpr int TILE = AOTP_QUANTISED_TILE, THREADS = 32 * AOTP_QUANTISED_WARPS;
constexpr int PITCH = aotp_staged_pitch(WEIGHT, INPUT, 1);
constexpr int STAGE_BYTES = aotp_quantised_stage_bytes(WEIGHT, INPUT);
constexpr int ROWS_START = AOTP_QUANTISED_WARPS * PIECE_BYTES; // In a stage.
constexpr int SUM_PITCH = TILE + 4;

static_assert(TILE * SUM_PITCH * sizeof(Sum) <= AOTP_QUANTISED_STAGES * STAGE_BYTES);

// Past the last row and past the depth, the stage holds zeros.
DEVICE void fetch_rows(const aotp_streaming_params &p, uint32_t stage, const char *a, int rows,
                       int piece) {
  constexpr int CHUNKS = PIECE_DEPTH * INPUT_BYTES / AOTP_CHUNK_BYTES, STEP = THREADS / CHUNKS;
  const int place = threadIdx.x % CHUNKS * AOTP_CHUNK_BYTES, first = threadIdx.x / CHUNKS;
  const int bytes = clamp_to_chunk((p.depth - piece * PIECE_DEPTH) * INPUT_BYTES - place);
  a += piece * PIECE_DEPTH * INPUT_BYTES + place;
#pragma unroll 4
  for (int row = first; row < TILE; row += STEP)
    copy_chunk_async<true>(true, stage + ROWS_START + row * PITCH + place, a + row * p.a_pitch,
                           row < rows ? bytes : 0);
}

extern "C" __global__ void __launch_bounds__(THREADS)
    ENTRY(const aotp_streaming_params p, const char *a, const char *a_scales, char *out,
          const char *weight, const char *scales, const char *bias) {
  const aotp_streamed_weight &w = p.weights[0];
  const int warp = threadIdx.x / 32, lane = lane_id();
  const int first_row = blockIdx.x * TILE, rows = min(TILE, p.rows - first_row);
  const int strip = (blockIdx.y * AOTP_QUANTISED_WARPS + warp) * 2;
  const Strip strips[] = {{w, weight, scales, strip}, {w, weight, scales, strip + 1}};
  const int pieces = (p.depth + PIECE_DEPTH - 1) / PIECE_DEPTH;

  Sum sums[TILE / 8][4] = {};
#pragma unroll 1
  for (int piece = -1; piece < pieces; piece++) {
    wait_for_copies<0>();
    __syncthreads();
    const uint32_t full = shared_start() + (piece & 1) * STAGE_BYTES;
    const uint32_t spent = shared_start() + (~piece & 1) * STAGE_BYTES;
    if (piece + 1 < pieces) {
      fetch_piece(spent + warp * PIECE_BYTES, strips, w, p.depth, piece + 1);
      fetch_rows(p, spent, a + first_row * p.a_pitch, rows, piece + 1);
      commit_copies();
    }
    if (piece >= 0)
      multiply_piece(sums, full + warp * PIECE_BYTES, {full + ROWS_START, PITCH, TILE});
  }

  // Through shared memory, so that neighbouring threads store neighbouring columns.
  Sum *tile = (Sum *)shared;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < TILE / 2; i++)
    tile[(i / 4 * 8 + lane % 4 * 2 + i % 2) * SUM_PITCH + warp * AOTP_UNIT_COLUMNS + lane / 4 +
         i % 4 / 2 * 8] = sums[i / 4][i % 4];
  __syncthreads();
  const int column = blockIdx.y * TILE + threadIdx.x % TILE;
  if (column >= w.columns)
    return;
#pragma unroll 1
  for (int row = threadIdx.x / TILE; row < rows; row += THREADS / TILE) {
    const Finish finish(p, w, a_scales, scales, bias, first_row + row, column);
    store_result(w, out, first_row + row, column,
                 finish.bits(w, tile[row * SUM_PITCH + threadIdx.x % TILE]));
  }
}
