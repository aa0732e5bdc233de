// The rules on the types and shapes of the ops that sample images and select boxes.
#include "compiler/ir/verify/verify.h"

static bool is_like(const Tensor *tensor, const Tensor *other, int rank) {
  return tensor->rank == rank && tensor->dtype == other->dtype;
}

// In the dimensions whose bits are set.
static bool dims_agree(const Tensor *a, const Tensor *b, unsigned dims) {
  for (int d = 0; d < a->rank && d < b->rank; d++)
    if (dims >> d & 1 && !sizes_agree(a->shape[d], b->shape[d]))
      return false;
  return true;
}

enum { BATCH = 1, CHANNELS = 2 };

const char *verify_resize(const Op *op) {
  ResizeOp r = op_resize(op);
  bool agree = is_like(r.out, r.input, r.input->rank) && is_dim_of(r.dim, r.input) &&
               dims_agree(r.out, r.input, ~(1U << r.dim->value));
  return agree ? NULL : "its output and its input differ in more than the resized dimension";
}

const char *verify_grid_sample(const Op *op) {
  GridSampleOp g = op_grid_sample(op);
  int rank = g.out->rank;
  bool agree = (rank == 4 || rank == 5) && is_like(g.input, g.out, rank) &&
               is_like(g.grid, g.out, rank) && sym_is(g.grid->shape[1], rank - 2) &&
               dims_agree(g.out, g.input, BATCH | CHANNELS) &&
               dims_agree(g.out, g.grid, ~(unsigned)CHANNELS);
  return agree ? NULL : "its output does not fit its input and its grid";
}

const char *verify_pool_regions(const Op *op) {
  PoolRegionsOp p = op_pool_regions(op);
  bool agree = is_like(p.out, p.input, 4) && p.input->rank == 4 && is_like(p.regions, p.input, 2) &&
               dims_agree(p.out, p.regions, BATCH) && shapes_agree(p.out, p.sources);
  return agree ? NULL : "its results do not fit its input and its regions";
}

const char *verify_deform_columns(const Op *op) {
  DeformColumnsOp d = op_deform_columns(op);
  bool agree = is_like(d.columns, d.input, 5) && d.input->rank == 4 && d.axes.count == 8 &&
               is_like(d.offsets, d.input, 4) && (!d.mask || is_like(d.mask, d.input, 4)) &&
               dims_agree(d.columns, d.input, BATCH | CHANNELS);
  return agree ? NULL : "its columns, offsets or mask do not fit its input";
}

const char *verify_nms(const Op *op) {
  NmsOp n = op_nms(op);
  bool agree = n.boxes->rank == 2 && n.count->dtype == AOTP_INT64 && is_like(n.order, n.count, 1) &&
               is_like(n.kept, n.count, 1) && shapes_agree(n.kept, n.order) &&
               dims_agree(n.boxes, n.order, BATCH);
  return agree ? NULL : "it lacks an int64 index for each box";
}
