// Gives non-maximum suppression the scratch for one panel of boxes.
#include "runtime/ops/nms.h"
#include "compiler/passes/select/select.h"

void select_nms(Builder *b, const Op *op) {
  NmsOp n = op_nms(op);
  n.scratch =
      build_dense(b, AOTP_UINT8, 1, (Sym[]){sym_int(b->syms, sizeof(aotp_nms_scratch))}, NULL);
  add_nms(b, n);
}
