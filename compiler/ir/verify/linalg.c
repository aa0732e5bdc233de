// The rules on the ops of runtime/ops/linalg.h.
#include "compiler/ir/verify/verify.h"

#include "compiler/support/text.h"

static const Tensor *operand_named(const Op *op, const char *name) {
  for (size_t i = 0; i < op->operand_count; i++)
    if (equal(op_infos[op->kind].fields[i].name, name))
      return op->operands[i].tensor;
  return NULL;
}

const char *verify_batches(const Op *op) {
  const Tensor *scratch = operand_named(op, "scratch"), *matrices = op->operands[0].tensor;
  for (TensorCursor at = {.op = op}; tensor_next(&at);)
    if (at.tensor != scratch && at.tensor->rank > matrices->rank)
      matrices = at.tensor;
  aotp_dtype dtype = op->operands[0].tensor->dtype;
  if (matrices->rank < 2 || (dtype != AOTP_FLOAT32 && dtype != AOTP_FLOAT64))
    return "it has no matrices of float32 or float64";
  for (TensorCursor at = {.op = op}; tensor_next(&at);) {
    aotp_dtype given = at.tensor->dtype;
    bool counts =
        at.tensor == operand_named(op, "pivots") || at.tensor == operand_named(op, "info");
    if (given != (counts ? AOTP_INT32 : dtype))
      return "its tensors differ in type";
    for (int dim = 0; at.tensor != scratch && dim < matrices->rank - 2; dim++)
      if (dim >= at.tensor->rank || !sizes_agree(at.tensor->shape[dim], matrices->shape[dim]))
        return "its tensors differ in their batch";
  }
  return NULL;
}

const char *verify_factors(const Op *op) {
  return shapes_agree(op->operands[0].tensor, operand_named(op, "a"))
             ? verify_batches(op)
             : "its first result and its matrices differ in shape";
}

const char *verify_system(const Op *op) {
  const Tensor *x = operand_named(op, "x"), *a = operand_named(op, "a");
  bool agree = x->rank >= 2 && x->rank == a->rank && shapes_agree(x, operand_named(op, "b")) &&
               sizes_agree(x->shape[x->rank - 2], a->shape[a->rank - 2]);
  return agree ? verify_batches(op) : "its two sides differ in shape";
}

const char *verify_eig(const Op *op) {
  EigOp e = op_eig(op);
  aotp_dtype complex = e.a->dtype == AOTP_FLOAT64 ? AOTP_COMPLEX128 : AOTP_COMPLEX64;
  bool agree = e.values->dtype == complex && e.values->rank == e.a->rank - 1 &&
               shapes_agree(e.a, e.vectors) && (!e.vectors || e.vectors->dtype == complex);
  return agree ? NULL : "its results do not fit its matrices";
}

const char *verify_distances(const Op *op) {
  DistancesOp d = op_distances(op);
  int last = d.x->rank - 1;
  bool agree = d.y ? d.y->rank == d.x->rank && sizes_agree(d.x->shape[last], d.y->shape[last])
                   : d.x->rank == 2 && d.out->rank == 1;
  return agree ? verify_batches(op) : "its rows differ in length";
}

const char *verify_failures(const Op *op) {
  FailuresOp f = op_failures(op);
  return f.any->dtype == AOTP_INT64 && f.any->rank == 0 && f.info->dtype == AOTP_INT32
             ? NULL
             : "it does not reduce int32 to one int64";
}
