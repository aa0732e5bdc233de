#include "compiler/ir/verify/verify.h"

#include "runtime/ops/matvec.h"

// Any but the weight may be NULL.
static const char *product_verify(Sym rows, Sym depth, const Tensor *out, const Tensor *weight,
                                  const Tensor *scales, const Tensor *bias) {
  bool is_int4 = weight->dtype == AOTP_PACKED_INT4;
  if (weight->rank != (is_int4 ? 4 : 2) || (out && out->rank != 2) || (bias && bias->rank != 2) ||
      (scales ? scales->rank != (is_int4 ? 3 : 1) : is_int4))
    return "an operand has the wrong rank";
  Sym columns = is_int4 ? scales->shape[1] : weight->shape[0];
  bool agree =
      shapes_agree(out, bias) &&
      (!out || (sizes_agree(out->shape[0], rows) && sizes_agree(out->shape[1], columns))) &&
      (is_int4 || (sizes_agree(weight->shape[1], depth) &&
                   (!scales || sizes_agree(scales->shape[0], columns))));
  return agree ? NULL : "its sizes do not multiply";
}

const char *verify_quantised_matmul(const Op *op) {
  QuantisedMatmulOp q = op_quantised_matmul(op);
  if (q.a->rank != 2 ||
      (q.a_scales && (q.a_scales->rank != 1 || q.a_scales->dtype != AOTP_FLOAT32)))
    return "its activations are no scaled rows";
  return product_verify(q.a->shape[0], q.a->shape[1], q.out, q.weight, q.scales, q.bias);
}

const char *verify_matvec(const Op *op) {
  MatvecOp m = op_matvec(op);
  const Operand *lists[] = {&m.outs, &m.weights, &m.scales, &m.biases, &m.distances};
  for (size_t i = 0; i < COUNT(lists); i++)
    if (lists[i]->count != AOTP_MATVEC_PRODUCTS)
      return "a list has not one item for each product";
  const char *wrong = m.weights.tensors[0] ? NULL : "it has no weight";
  for (size_t i = 0; !wrong && i < AOTP_MATVEC_PRODUCTS && m.weights.tensors[i]; i++)
    wrong = m.weights.tensors[i]->dtype != m.weights.tensors[0]->dtype
                ? "its weights differ in type"
                : product_verify(m.rows, m.depth, m.outs.tensors[i], m.weights.tensors[i],
                                 m.scales.tensors[i], m.biases.tensors[i]);
  return wrong;
}
