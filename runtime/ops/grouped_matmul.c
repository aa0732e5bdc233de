#include "runtime/ops/grouped_matmul.h"

#include "runtime/ops/gemm_cost.h"

void aotp_grouped_matmul(aotp_run *run, const aotp_view *out, const aotp_view *a,
                         const aotp_view *b, const aotp_view *ends, size_t kernel,
                         int64_t tile_id) {
  const bool along_depth = out->rank == 3;
  const int64_t groups = ends->shape[0], rows = a->shape[0], depth = a->shape[1];
  const int64_t columns = out->shape[out->rank - 1];
  aotp_gemm_job job;
  if (aotp_failed(run) || groups == 0 || rows == 0 || columns == 0 ||
      !aotp_gemm_job_init(run, &job, a->dtype, groups, rows, columns, depth))
    return;

  aotp_gemm_params *p = &job.params;
  job.out = out->data;
  p->out = aotp_matrix_strides(out);
  p->a = aotp_matrix_strides(a);
  p->b = aotp_matrix_strides(b);
  const int64_t chunk = AOTP_CHUNK_BYTES / (a->dtype == AOTP_FLOAT32 ? 4 : 2);
  if (along_depth || depth % chunk != 0 || (p->b.column <= 1 && columns % chunk != 0))
    p->flags = AOTP_GEMM_RAGGED;
  aotp_gemm_plan_output(run, &job);

  // Each group of rows, and what follows the last, may start one tile more.
  const aotp_tile tile = aotp_tile_at((int)tile_id);
  const int64_t across = aotp_ceil_div(columns, tile.columns),
                down = aotp_ceil_div(rows, tile.rows);
  const int64_t tiles = along_depth ? down * groups : rows / tile.rows + groups + 1;
  p->inner_tiles = aotp_divisor_of(across);
  p->outer_tiles = aotp_divisor_of(down);
  const int warps = tile.row_warps * tile.column_warps * tile.depth_warps;
  const aotp_launch_shape shape = {{aotp_min(tiles, (int64_t)INT32_MAX + 1) * across, 1, 1},
                                   {32 * (uint32_t)warps, 1, 1},
                                   aotp_tile_shared_bytes(tile, tile.stages)};
  const aotp_arg args[] = {AOTP_WRITES(out->data),
                           AOTP_READS(a->data),
                           AOTP_READS(b->data),
                           AOTP_READS(ends->data),
                           AOTP_STRUCT(job.params),
                           AOTP_VALUE(int64_t, aotp_stride_of(ends, 0)),
                           AOTP_VALUE(int32_t, along_depth)};
  aotp_launch(run, kernel, shape, args, AOTP_COUNT(args));
}
