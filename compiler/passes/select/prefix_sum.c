// Gives a prefix sum the scratch for several blocks, if its input may be long enough for them.
#include "compiler/passes/select/select.h"
#include "runtime/ops/select.h"

void select_prefix_sum(Builder *b, const Op *op) {
  PrefixSumOp p = op_prefix_sum(op);
  Sym blocks = sym_int(b->syms, AOTP_PREFIX_BLOCKS);
  if (tensor_elements(b->syms, p.input)->max > AOTP_PREFIX_THREADS * AOTP_PREFIX_ITEMS)
    p.partials = build_dense(b, AOTP_INT64, 1, &blocks, NULL);
  add_prefix_sum(b, p);
}
