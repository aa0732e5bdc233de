// segment_reduce, over segments that lengths or offsets give.
#include "compiler/frontend/aten/lower.h"
#include "compiler/support/text.h"
#include "runtime/ops/scan.h"
#include "runtime/ops/scatter.h"

#include <math.h>

typedef struct {
  const char *name;
  int reduction;
  double identity;
} Reduction;

static const Reduction *reduction_find(Builder *b, const char *name) {
  static const Reduction reductions[] = {
      {"sum", AOTP_SCATTER_SUM, 0},          {"mean", AOTP_SCATTER_MEAN, 0},
      {"prod", AOTP_SCATTER_PRODUCT, 1},     {"max", AOTP_SCATTER_MAX, -INFINITY},
      {"amax", AOTP_SCATTER_MAX, -INFINITY}, {"min", AOTP_SCATTER_MIN, INFINITY},
      {"amin", AOTP_SCATTER_MIN, INFINITY}};
  for (size_t i = 0; i < COUNT(reductions); i++)
    if (equal(reductions[i].name, name))
      return &reductions[i];
  build_refuse(b, "the reduction '%s' is not one of sum, prod, mean, max and min", name);
  return NULL;
}

static Sym product_of(Syms *syms, const Tensor *tensor, int first, int end) {
  Sym product = sym_int(syms, 1);
  for (int d = first; d < end; d++)
    product = sym_mul(syms, product, tensor->shape[d]);
  return product;
}

static const Tensor *build_ends(Builder *b, const Tensor *lengths) {
  const Tensor *ends = build_dense(b, lengths->dtype, 2, lengths->shape, NULL);
  add_scan(b, (ScanOp){.out = ends,
                       .input = lengths,
                       .dim = sym_int(b->syms, 1),
                       .operation = sym_int(b->syms, AOTP_SCAN_SUM)});
  return ends;
}

static bool check_bounds(Builder *b, const Tensor *data, const Tensor *bounds, int axis) {
  bool ok = argument_index(b, bounds) && argument_rank(b, bounds, axis + 1, "lengths or offsets");
  for (int d = 0; ok && d < axis; d++)
    ok = build_require_equal(b, bounds->shape[d], data->shape[d], "the sizes before the axis");
  return ok;
}

// (data, reduce, lengths, indices, offsets, axis, unsafe, initial)
bool lower_segment_reduce(Builder *b, Call *call) {
  Syms *syms = b->syms;
  const Operand *args = call->args;
  const Tensor *data = args[0].tensor, *offsets = args[4].tensor;
  const Tensor *given = offsets ? offsets : args[2].tensor;
  if (!given || args[3].tensor || data->rank == 0)
    return build_refuse(b, "segments need a dimension, and lengths or offsets in place of indices");
  const Reduction *reduction = reduction_find(b, args[1].string);
  int axis = 0;
  if (!reduction || !argument_real(b, data) ||
      (args[5].scalar && !argument_dim(b, data, args[5].scalar, &axis)) ||
      !check_bounds(b, data, given, axis) ||
      (offsets && !argument_count(b, offsets->shape[axis], "the number of offsets")))
    return false;
  Tensor reduced = *data;
  reduced.shape[axis] = sym_plus(syms, given->shape[axis], offsets ? -1 : 0);
  call->results[0] = build_dense(b, data->dtype, data->rank, reduced.shape, NULL);
  Sym rows = product_of(syms, data, 0, axis),
      columns = product_of(syms, data, axis + 1, data->rank);
  const Tensor *bounds = build_reshaped(b, given, 2, (Sym[]){rows, given->shape[axis]});
  bounds = offsets ? bounds : build_ends(b, bounds);
  data = build_reshaped(b, data, 3, (Sym[]){rows, data->shape[axis], columns});
  Sym initial = args[7].scalar;
  add_reduce_segments(
      b, (ReduceSegmentsOp){.out = build_reshaped(b, call->results[0], 3,
                                                  (Sym[]){rows, reduced.shape[axis], columns}),
                            .input = data,
                            .bounds = bounds,
                            .reduction = sym_int(syms, reduction->reduction),
                            .initial = initial ? initial : sym_float(syms, reduction->identity),
                            .has_initial = sym_int(syms, initial != NULL)});
  return true;
}
