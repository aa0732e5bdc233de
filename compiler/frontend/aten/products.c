// Products that are more than one matmul.
#include "compiler/frontend/aten/elementwise.h"
#include "compiler/support/text.h"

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

// addmm and baddbmm (self, mat1, mat2, beta, alpha). With a beta of 0, `self` is not read.
bool lower_complex_addmm(Builder *b, Call *call) {
  const Operand *args = call->args;
  Call product = {.name = equal(call->name, "addmm") ? "mm" : "bmm", .args = {args[1], args[2]}};
  if (!lower_complex_matmul(b, &product))
    return false;
  const Tensor *out = call->results[0] = product.results[0];
  if (args[4].kind != OPERAND_NONE &&
      !build_complex_function(b, "mul", out, out, build_number(b, args[4])))
    return false;
  Sym beta = args[3].scalar;
  if (beta && sym_is_constant(beta) && (beta->is_float ? beta->real == 0 : beta->value == 0))
    return true;
  Call sum = {.name = "add_Tensor", .args = {operand_read(out), args[0], args[3]}, .arg_count = 3};
  bool added = lowering_find(sum.name)->lower(b, &sum);
  call->results[0] = sum.results[0];
  return added;
}
