// Products that are more than one matmul.
#include "compiler/frontend/aten/lower.h"

// inductor::_mm_plus_mm(out, a, b, c, d) = a b + c d
bool lower_mm_plus_mm(Builder *b, Call *call) {
  const Operand *args = call->args;
  Operand one = operand_scalar(sym_float(b->syms, 1));
  Call first = {.name = "mm_out", .args = {args[0], args[1], args[2]}};
  Call second = {.name = "addmm_out", .args = {args[0], args[0], args[3], args[4], one, one}};
  return lower_mm(b, &first) && lower_addmm(b, &second);
}

// (self, mat1, mat2, beta, alpha, use_gelu)
bool lower_addmm_activation(Builder *b, Call *call) {
  const Operand *args = call->args;
  const Tensor *left = args[1].tensor, *right = args[2].tensor;
  if (left->rank != 2 || right->rank != 2)
    return build_refuse(b, "it takes matrices");
  const Tensor *out = call->results[0] =
      build_dense(b, left->dtype, 2, (Sym[]){left->shape[0], right->shape[1]}, NULL);
  Call addmm = {.name = "addmm_out",
                .args = {operand_read(out), args[0], args[1], args[2], args[3], args[4]}};
  if (!lower_addmm(b, &addmm))
    return false;
  add_activate(b, (ActivateOp){.values = out, .gelu = args[5].scalar});
  return true;
}
