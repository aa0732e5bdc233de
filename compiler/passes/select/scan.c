// Gives a scan scratch for the totals of its segments, unless no row can have more than one.
#include "runtime/ops/scan.h"
#include "compiler/passes/select/select.h"

void select_scan(Builder *b, const Op *op) {
  ScanOp s = op_scan(op);
  Tensor totals = *s.input;
  Sym *length = &totals.shape[s.dim->value];
  if ((*length)->max > AOTP_SCAN_SEGMENT) {
    *length = sym_ceil_div(b->syms, *length, AOTP_SCAN_SEGMENT);
    Sym shape[] = {tensor_elements(b->syms, &totals), sym_int(b->syms, AOTP_SCAN_TOTAL_BYTES)};
    s.scratch = build_dense(b, AOTP_UINT8, COUNT(shape), shape, NULL);
  }
  add_scan(b, s);
}
