// How long a matmul takes with each of AOTP_TILES: see gemm_variants.h.
#ifndef AOTP_GEMM_COST_H
#define AOTP_GEMM_COST_H

#include "runtime/arithmetic.h"
#include "runtime/ops/gemm_params.h"

#include <stdbool.h>

typedef struct {
  int64_t batches, rows, columns, depth_bytes;
  int64_t taps; // That share the depth.
  int arithmetic, epilogue_instructions, share;
} aotp_gemm_work;

static inline aotp_tile aotp_tile_at(int id) {
  static const aotp_tile tiles[] = {AOTP_TILES(AOTP_TILE_ROW)};
  return tiles[id];
}

// For a block that covers `stages` stages of depth. The sums reuse the stages' memory.
static inline uint32_t aotp_tile_shared_bytes(aotp_tile tile, int64_t stages) {
  const int64_t slots = stages < tile.stages ? stages : tile.stages;
  const int64_t operands = slots * (tile.rows + tile.columns) * tile.stage_bytes;
  const int64_t sums =
      (int64_t)4 * tile.depth_warps * tile.rows * (tile.columns + AOTP_SUM_PADDING);
  return (uint32_t)(operands > sums ? operands : sums);
}

static inline double aotp_tile_blocks(aotp_gemm_work work, aotp_tile tile) {
  return (double)work.batches * (double)aotp_ceil_div(work.rows, tile.rows) *
         (double)aotp_ceil_div(work.columns, tile.columns);
}

// How many blocks a multiprocessor runs. A last round that few of them take part in goes faster.
static inline double aotp_tile_turns(double blocks, int multiprocessors) {
  const double mean = blocks / multiprocessors;
  if (mean <= 1 || mean > INT32_MAX)
    return mean <= 1 ? 1 : mean;
  return (mean + (double)aotp_ceil_div((int64_t)blocks, multiprocessors)) / 2;
}

// In nanoseconds, with constants fitted to an H100.
static inline double aotp_gemm_cost(aotp_gemm_work work, aotp_tile tile, int64_t splits,
                                    int multiprocessors) {
  const double turns =
      aotp_tile_turns(aotp_tile_blocks(work, tile) * (double)splits, multiprocessors);
  const double stages =
      (double)aotp_ceil_div(aotp_ceil_div(work.depth_bytes, tile.stage_bytes), splits);
  static const double rates[] = {[AOTP_GEMM_TENSOR_CORES] = 0.0001,
                                 [AOTP_GEMM_FLOATS] = 0.0012,
                                 [AOTP_GEMM_SPLIT_FLOATS] = 0.0008};
  const double area = (double)tile.rows * tile.columns;
  const double fetching = 0.0095 * (tile.rows + tile.columns);
  // The largest tile has no registers to split floats in, and multiplies them whole.
  const bool is_whole = work.arithmetic == AOTP_GEMM_SPLIT_FLOATS && area > 64 * 64;
  const double multiplying = rates[is_whole ? AOTP_GEMM_FLOATS : work.arithmetic] * area;
  const double looping = (turns + 0.16) * stages * tile.stage_bytes * (fetching + multiplying);
  const double waiting = 420 * stages / tile.stages;
  const double storing = turns * (490 + 0.18 * area);
  return 1500 + looping + waiting + storing + (splits > 1 ? 2750 : 0);
}

#endif
