// The rules on the types and shapes of scans and of statistics of rows.
#include "compiler/ir/verify/verify.h"

const char *verify_scan(const Op *op) {
  ScanOp s = op_scan(op);
  bool agree = s.out->dtype == s.input->dtype && shapes_agree(s.out, s.input) &&
               shapes_agree(s.out, s.indices) && is_dim_of(s.dim, s.input);
  return agree ? NULL : "its results or its dim do not fit its input";
}

const char *verify_pick_sorted(const Op *op) {
  PickSortedOp p = op_pick_sorted(op);
  bool agree = p.sorted->rank == 2 && p.values->rank == 1 && p.values->dtype == p.sorted->dtype &&
               shapes_agree(p.sorted, p.order) && shapes_agree(p.values, p.indices) &&
               sizes_agree(p.values->shape[0], p.sorted->shape[0]);
  return agree ? NULL : "it lacks a value and an index for each row";
}

const char *verify_histogram(const Op *op) {
  HistogramOp h = op_histogram(op);
  bool agree = h.input->rank == 1 && h.counts->rank == 1 && h.counts->dtype == AOTP_INT64 &&
               h.low->dtype == h.input->dtype && h.high->dtype == h.input->dtype;
  return agree ? NULL : "its range or its counts do not fit its input";
}

const char *verify_reduce_segments(const Op *op) {
  ReduceSegmentsOp r = op_reduce_segments(op);
  bool agree = r.out->rank == 3 && r.input->rank == 3 && r.bounds->rank == 2 &&
               r.out->dtype == r.input->dtype && sizes_agree(r.out->shape[0], r.input->shape[0]) &&
               sizes_agree(r.out->shape[0], r.bounds->shape[0]) &&
               sizes_agree(r.out->shape[2], r.input->shape[2]);
  return agree ? NULL : "its output does not fit its input and its bounds";
}
