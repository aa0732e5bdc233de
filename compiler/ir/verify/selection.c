// The types and shapes of the ops that select by data.
#include "compiler/ir/verify/verify.h"

static bool is_list_of(const Tensor *list, aotp_dtype dtype, Sym length) {
  return !list || (list->dtype == dtype && list->rank == 1 && sizes_agree(list->shape[0], length));
}

static bool is_count(const Tensor *tensor) {
  return tensor->dtype == AOTP_INT64 && tensor->rank == 0;
}

const char *verify_prefix_sum(const Op *op) {
  PrefixSumOp p = op_prefix_sum(op);
  return p.ends->dtype == AOTP_INT64 && shapes_agree(p.ends, p.input) && is_count(p.total)
             ? NULL
             : "it needs an int64 for each element, and one for the total";
}

const char *verify_locate(const Op *op) {
  LocateOp l = op_locate(op);
  return l.out->rank == 2 && sym_is(l.out->shape[1], l.ends->rank)
             ? NULL
             : "it needs a column for each dimension";
}

const char *verify_gather(const Op *op) {
  GatherOp g = op_gather(op);
  return g.out->dtype != g.window->dtype ? "its tensors differ in type" : verify_elementwise(op);
}

const char *verify_boundaries(const Op *op) {
  BoundariesOp m = op_boundaries(op);
  return m.rows->rank == 2 && is_list_of(m.flags, AOTP_BOOL, m.rows->shape[0])
             ? NULL
             : "it needs a flag for each row of a matrix";
}

const char *verify_groups(const Op *op) {
  GroupsOp g = op_groups(op);
  return is_list_of(g.inverse, AOTP_INT64, g.ends->shape[0]) &&
                 is_list_of(g.order, AOTP_INT64, g.ends->shape[0]) &&
                 is_list_of(g.counts, AOTP_INT64, g.starts->shape[0])
             ? NULL
             : "it needs an int64 for each row, and one for each group";
}

const char *verify_bin_count(const Op *op) {
  BinCountOp c = op_bin_count(op);
  return is_count(c.count) && c.input->rank == 1 ? NULL : "it takes a list, and gives one int64";
}

const char *verify_result_size(const Op *op) {
  ResultSizeOp r = op_result_size(op);
  return r.size->is_data && r.dim->min >= 0 && r.dim->max < AOTP_MAX_RANK
             ? NULL
             : "it sets a dimension to a size that depends on data";
}
