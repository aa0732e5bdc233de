#include "compiler/ir/verify/verify.h"

const char *verify_grouped_matmul(const Op *op) {
  GroupedMatmulOp g = op_grouped_matmul(op);
  const Tensor *out = g.out, *batched = out->rank == 3 ? out : g.b;
  if (g.a->rank != 2 || g.ends->rank != 1 || batched->rank != 3 || out->rank + g.b->rank != 5)
    return "neither its rows nor its depth are in groups";
  if (g.a->dtype != out->dtype || g.b->dtype != out->dtype || g.ends->dtype != AOTP_INT32)
    return "its tensors differ in type";
  bool agree = sizes_agree(batched->shape[0], g.ends->shape[0]) &&
               sizes_agree(g.a->shape[1], g.b->shape[g.b->rank - 2]) &&
               sizes_agree(out->shape[out->rank - 2], g.a->shape[0]) &&
               sizes_agree(out->shape[out->rank - 1], g.b->shape[g.b->rank - 1]);
  return agree ? NULL : "its sizes do not multiply";
}
