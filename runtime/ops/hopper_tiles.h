// What the tool, the host and Hopper's GEMM kernels agree on. Compiled as C and as CUDA.
#ifndef AOTP_HOPPER_TILES_H
#define AOTP_HOPPER_TILES_H

#include "runtime/ops/gemm_params.h"

// A stage of the pipeline holds this much of the depth.
#define AOTP_HOPPER_STAGE_BYTES 128
#define AOTP_HOPPER_MOST_STEP 8 // A convolution's stride, as a map of pixels holds it.
#define AOTP_HOPPER_SHARED_BYTES (228 * 1024) // Of a multiprocessor, with 1 KiB for each block.

// A block has a warpgroup that multiplies for each 64 rows, two warps that fetch, and `writers`
// warps that store. The blocks of a cluster lie below each other and share their fetches of B.
// A tile whose rows are no multiple of 64 is "turned": it is multiplied as its transpose, with a
// warpgroup for each 64 columns. Such tiles divide the rows more evenly among the multiprocessors.
//   name, rows, columns, writers, blocks in a cluster, blocks on a multiprocessor, and the forms
//   that are built besides half precision with B dense along the depth
enum { AOTP_HOPPER_BY_ROWS = 1, AOTP_HOPPER_FLOATS = 2 };
#define AOTP_HOPPER_TILES(X)                                                                       \
  X(64x64, 64, 64, 4, 1, 2, AOTP_HOPPER_BY_ROWS | AOTP_HOPPER_FLOATS)                              \
  X(64x128, 64, 128, 8, 1, 1, AOTP_HOPPER_FLOATS)                                                  \
  X(128x64, 128, 64, 8, 1, 1, AOTP_HOPPER_FLOATS)                                                  \
  X(128x96, 128, 96, 8, 1, 1, 0)                                                                   \
  X(128x128, 128, 128, 8, 1, 1, AOTP_HOPPER_BY_ROWS | AOTP_HOPPER_FLOATS)                          \
  X(128x160, 128, 160, 4, 1, 1, 0)                                                                 \
  X(128x192, 128, 192, 4, 1, 1, AOTP_HOPPER_BY_ROWS)                                               \
  X(128x256, 128, 256, 4, 1, 1, AOTP_HOPPER_BY_ROWS)                                               \
  X(144x128, 144, 128, 4, 1, 1, 0)                                                                 \
  X(256x256, 128, 256, 2, 2, 1, 0)

typedef struct {
  int rows, columns, writers, cluster, residents, forms;
} aotp_hopper_tile;

#define AOTP_HOPPER_TILE_ID(name, ...) AOTP_HOPPER_##name,
enum { AOTP_HOPPER_TILES(AOTP_HOPPER_TILE_ID) AOTP_HOPPER_TILE_COUNT };

// Each block gets its whole share of shared memory, and as many stages as fit in that.
#define AOTP_HOPPER_BLOCK_BYTES(tile) (AOTP_HOPPER_SHARED_BYTES / (tile).residents - 1024)
#define AOTP_HOPPER_IS_TURNED(tile) ((tile).rows % 64 != 0)
#define AOTP_HOPPER_MULTIPLIERS(tile)                                                              \
  ((AOTP_HOPPER_IS_TURNED(tile) ? (tile).columns : (tile).rows) / 64)
#define AOTP_HOPPER_THREADS(tile) (128 * (AOTP_HOPPER_MULTIPLIERS(tile) + (tile).writers / 4 + 1))

// A cluster takes tiles in turn. They are numbered along the rows of a band of columns, then by
// band, then by batch, so that those in work at one time share their operands in the cache.
typedef struct {
  aotp_divisor band_tiles, row_tiles, bands;
  uint32_t tiles;
  int32_t tap_stages; // Of a matmul, all its stages.
  int32_t gathers;    // A is a map of pixels, and B's last coordinate the tap.
} aotp_hopper_plan;

#endif
