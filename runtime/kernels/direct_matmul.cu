// out = alpha a b + beta bias, in float64.
#include "runtime/ops/direct.h"

constexpr int SIDE = AOTP_DIRECT_SIDE, TILE = AOTP_DIRECT_TILE, OWN = TILE / SIDE, DEPTH = 16;

using Tile = double[DEPTH][TILE + 1];

// Neighbouring threads take the elements that are closer in memory. Past the edges it gives zeros.
__device__ inline void tile_load(Tile &tile, const double *from, int64_t depth, int64_t lines,
                                 int64_t depth_stride, int64_t line_stride) {
  for (int place = threadIdx.y * SIDE + threadIdx.x; place < DEPTH * TILE; place += SIDE * SIDE) {
    bool along_depth = depth_stride < line_stride;
    int k = along_depth ? place % DEPTH : place / TILE;
    int line = along_depth ? place / DEPTH : place % TILE;
    tile[k][line] = k < depth && line < lines ? from[k * depth_stride + line * line_stride] : 0;
  }
}

extern "C" __global__ void direct_matmul(double *out, const double *a, const double *b,
                                         const double *bias, aotp_direct_matmul_plan plan) {
  __shared__ Tile a_tile, b_tile;
  unsigned above = blockIdx.x / unsigned(plan.column_tiles),
           batch = above / unsigned(plan.row_tiles);
  int64_t row = (above - batch * plan.row_tiles) * TILE;
  int64_t column = (blockIdx.x - above * plan.column_tiles) * TILE;
  a += batch * plan.a.batch + row * plan.a.row;
  b += batch * plan.b.batch + column * plan.b.column;
  double sums[OWN][OWN] = {};
#pragma unroll 1
  for (int64_t done = 0; done < plan.depth; done += DEPTH) {
    tile_load(a_tile, a + done * plan.a.column, plan.depth - done, plan.rows - row, plan.a.column,
              plan.a.row);
    tile_load(b_tile, b + done * plan.b.row, plan.depth - done, plan.columns - column, plan.b.row,
              plan.b.column);
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < DEPTH; k++)
      for (int i = 0; i < OWN; i++)
        for (int j = 0; j < OWN; j++)
          sums[i][j] += a_tile[k][threadIdx.y + i * SIDE] * b_tile[k][threadIdx.x + j * SIDE];
    __syncthreads();
  }
  for (int i = 0; i < OWN; i++) {
    for (int j = 0; j < OWN; j++) {
      int64_t y = row + threadIdx.y + i * SIDE, x = column + threadIdx.x + j * SIDE;
      if (y >= plan.rows || x >= plan.columns)
        continue;
      auto place = [&](aotp_direct_strides s) {
        return batch * s.batch + y * s.row + x * s.column;
      };
      out[place(plan.out)] =
          plan.alpha * sums[i][j] + (bias ? plan.beta * bias[place(plan.bias)] : 0);
    }
  }
}
