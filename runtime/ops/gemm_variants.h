// The GEMM kernels as one list of variants, and how long each takes. The tool uses it to pick those
// that a project gets, and a run to pick among those for its sizes and its GPU. It bears on speed
// alone.
#ifndef AOTP_GEMM_VARIANTS_H
#define AOTP_GEMM_VARIANTS_H

#include "runtime/ops/gemm_cost.h"
#include "runtime/ops/hopper_tiles.h"

// The rows of AOTP_TILES, then those of AOTP_HOPPER_TILES.
enum { AOTP_GEMM_ROWS = AOTP_TILE_COUNT + AOTP_HOPPER_TILE_COUNT };
enum { AOTP_MOST_VARIANTS = 12 }; // Of one call.

static inline bool aotp_row_is_hopper(int row) {
  return row >= AOTP_TILE_COUNT;
}

static inline aotp_hopper_tile aotp_hopper_tile_at(int row) {
  static const aotp_hopper_tile tiles[] = {AOTP_HOPPER_TILES(AOTP_TILE_ROW)};
  return tiles[row - AOTP_TILE_COUNT];
}

static inline int aotp_share_of(int multiprocessors, int64_t share) {
  return share ? (int)aotp_max(1, multiprocessors * share / AOTP_WHOLE_GPU) : multiprocessors;
}

static inline double aotp_larger(double a, double b) {
  return a > b ? a : b;
}

// In nanoseconds, fitted to an H100, which slows down as more of it is at work. Writing a tile
// overlaps with multiplying the next, so only the last one's writing always counts.
static inline double aotp_hopper_cost(aotp_gemm_work work, aotp_hopper_tile tile,
                                      int multiprocessors) {
  const int64_t down = aotp_ceil_div(work.rows, (int64_t)tile.rows * tile.cluster) * tile.cluster;
  const double tiles =
      (double)work.batches * (double)down * (double)aotp_ceil_div(work.columns, tile.columns);
  const double turns = tiles > INT32_MAX ? tiles / multiprocessors
                                         : (double)aotp_ceil_div((int64_t)tiles, multiprocessors);
  const double load = tiles / turns / aotp_share_of(132, work.share),
               area = (double)tile.rows * tile.columns;
  // Gathering pixels is slower, and far slower where one does not fill a stage.
  const bool is_narrow = work.depth_bytes / work.taps < AOTP_HOPPER_STAGE_BYTES;
  const double per_row = work.taps == 1 ? 0.64 : is_narrow ? 4.7 : 1.02;
  const double fetching = per_row * tile.rows + 0.28 * tile.columns / tile.cluster;
  const double stage = aotp_larger(0.0139 * area, 135) + load * (fetching + 0.0035 * area);
  const double multiplying =
      stage * (double)work.taps *
      (double)aotp_ceil_div(work.depth_bytes / work.taps, AOTP_HOPPER_STAGE_BYTES);
  const double lanes = tile.writers > 4 ? 170 : 30.0 * tile.writers; // Instructions a nanosecond.
  const double computing = area * (double)work.epilogue_instructions / lanes;
  const double turn = aotp_larger(multiplying + 4.2 * tile.columns,
                                  aotp_larger(0.114 * area, computing + 0.02 * area));
  return 3200 + (turns - 1) * turn + multiplying + aotp_larger(0.041 * area, computing) +
         2000 * (tile.cluster - 1);
}

static inline double aotp_variant_cost(aotp_gemm_work work, int row, int64_t splits,
                                       int multiprocessors) {
  return aotp_row_is_hopper(row) ? aotp_hopper_cost(work, aotp_hopper_tile_at(row), multiprocessors)
                                 : aotp_gemm_cost(work, aotp_tile_at(row), splits, multiprocessors);
}

#endif
