// Gives a sort the kernels for the width of its keys, and scratch for merging long rows.
#include "runtime/ops/sort.h"
#include "compiler/passes/select/select.h"
#include "runtime/dtype.h"

// NULL where no row can be longer than a tile.
static const Tensor *build_scratch(Builder *b, const Tensor *input, int dim, Sym kept) {
  Syms *syms = b->syms;
  Sym length = input->shape[dim];
  if (length->max <= AOTP_SORT_TILE)
    return NULL;
  Sym rows = sym_int(syms, 1);
  for (int d = 0; d < input->rank; d++)
    rows = d == dim ? rows : sym_mul(syms, rows, input->shape[d]);
  Sym tiles = sym_ceil_div(syms, length, AOTP_SORT_TILE);
  Sym items =
      kept == length ? length : sym_binary(syms, SYM_MIN, length, sym_mul(syms, tiles, kept));
  Sym shape[] = {sym_int(syms, 2), rows, items,
                 sym_int(syms, AOTP_SORT_ITEM_BYTES(aotp_dtype_bytes(input->dtype)))};
  return build_dense(b, AOTP_UINT8, COUNT(shape), shape, NULL);
}

void select_sort(Builder *b, const Op *op) {
  SortOp s = op_sort(op);
  const char *module = aotp_dtype_bytes(s.input->dtype) > 4 ? "sort_64" : "sort_32";
  s.kernel = kernel_named(b, module, "sort_tiles", 0);
  s.merge = kernel_named(b, module, "sort_merge", 0);
  s.scratch = build_scratch(b, s.input, (int)s.dim->value, s.values->shape[s.dim->value]);
  add_sort(b, s);
}
