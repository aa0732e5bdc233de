// Gives a grouped matmul the tile that suits an average group, and operands that it can fetch.
#include "compiler/passes/select/select.h"
#include "runtime/dtype.h"
#include "runtime/ops/gemm_cost.h"

// One of those that runtime/kernels/grouped_matmul.cmake builds.
static int tile_choose(Syms *syms, const GroupedMatmulOp *g) {
  int64_t rows = sym_estimate(syms, g->a->shape[0]);
  int64_t columns = sym_estimate(syms, g->out->shape[g->out->rank - 1]);
  if (g->out->rank == 2)
    rows = aotp_div(rows, sym_estimate(syms, g->ends->shape[0]));
  if (rows <= 16)
    return AOTP_TILE_16x32;
  return rows >= 128 && columns >= 128 ? AOTP_TILE_128x128 : AOTP_TILE_64x64;
}

void select_grouped_matmul(Builder *b, const Op *op) {
  static const int row_major[] = {0, 1, 2}, column_major[][3] = {{1, 0}, {0, 2, 1}};
  GroupedMatmulOp g = op_grouped_matmul(op);
  bool by_rows = g.b->rank == 3 && gemm_lies_by_rows(g.b);
  g.a = gemm_pack(b, g.a, row_major);
  g.b = gemm_pack(b, g.b, by_rows ? row_major : column_major[g.b->rank - 2]);
  int id = tile_choose(b->syms, &g);
  aotp_tile tile = aotp_tile_at(id);
  const char *name = arena_format(b->arena, "grouped_matmul%s_%s_%dx%d", by_rows ? "_by_rows" : "",
                                  aotp_dtype_name(g.a->dtype), tile.rows, tile.columns);
  g.kernel = kernel_named(b, name, name, aotp_tile_shared_bytes(tile, tile.stages));
  g.tile = sym_int(b->syms, id);
  add_grouped_matmul(b, g);
}
