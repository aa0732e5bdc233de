// The rules on the types and shapes of single ops.
#include "compiler/ir/verify/verify.h"

bool sizes_agree(Sym a, Sym b) {
  return a->min <= b->max && b->min <= a->max;
}

bool shapes_agree(const Tensor *a, const Tensor *b) {
  if (!a || !b)
    return true;
  bool agree = a->rank == b->rank;
  for (int dim = 0; agree && dim < a->rank; dim++)
    agree = sizes_agree(a->shape[dim], b->shape[dim]);
  return agree;
}

bool is_dim_of(Sym dim, const Tensor *tensor) {
  return sym_is_constant(dim) && dim->value >= 0 && dim->value < tensor->rank;
}

const char *verify_elementwise(const Op *op) {
  const Tensor *last = NULL;
  for (TensorCursor at = {.op = op}; tensor_next(&at); last = at.tensor)
    if (!shapes_agree(last, at.tensor))
      return "its tensors differ in shape";
  return NULL;
}

const char *verify_copy(const Op *op) {
  CopyOp c = op_copy(op);
  return c.to->dtype != c.from->dtype ? "its tensors differ in type" : verify_elementwise(op);
}

const char *verify_matmul(const Op *op) {
  MatmulOp m = op_matmul(op);
  int rank = m.out->rank, row = rank - 2, column = rank - 1;
  if ((rank != 2 && rank != 3) || m.a->rank != rank || m.b->rank != rank)
    return "its tensors are not all of rank 2 or all of rank 3";
  if (m.b->dtype != m.a->dtype || (m.bias && m.bias->dtype != m.a->dtype) ||
      (m.out->dtype != m.a->dtype && m.out->dtype != AOTP_FLOAT32))
    return "its tensors differ in type";
  bool agree = sizes_agree(m.a->shape[column], m.b->shape[row]) &&
               sizes_agree(m.out->shape[row], m.a->shape[row]) &&
               sizes_agree(m.out->shape[column], m.b->shape[column]) &&
               shapes_agree(m.out, m.bias) &&
               (rank == 2 || (sizes_agree(m.out->shape[0], m.a->shape[0]) &&
                              sizes_agree(m.out->shape[0], m.b->shape[0])));
  return agree ? NULL : "its sizes do not multiply";
}

const char *verify_pointwise(const Op *op) {
  return op_pointwise(op).epilogue ? NULL : "it has no body";
}

static bool layer_agrees(const Tensor *weight, const Tensor *bias, Sym depth) {
  return weight->rank == 2 && sizes_agree(weight->shape[1], depth) &&
         (!bias || (bias->rank == 1 && sizes_agree(bias->shape[0], weight->shape[0])));
}

const char *verify_squeeze(const Op *op) {
  SqueezeOp s = op_squeeze(op);
  bool agree = s.out->rank == 2 && s.sums->rank == 3 && s.sums->dtype == AOTP_FLOAT32 &&
               layer_agrees(s.weight, s.bias, s.sums->shape[2]) &&
               sizes_agree(s.out->shape[0], s.sums->shape[0]) &&
               sizes_agree(s.out->shape[1], s.weight->shape[0]);
  return agree ? NULL : "its sizes do not multiply";
}

const char *verify_excite(const Op *op) {
  ExciteOp e = op_excite(op);
  if (!e.epilogue)
    return "it has no body";
  return e.input->rank == 2 && layer_agrees(e.weight, e.bias, e.input->shape[1])
             ? NULL
             : "its sizes do not multiply";
}

const char *verify_depthwise(const Op *op) {
  DepthwiseOp d = op_depthwise(op);
  if (d.out->rank != 4 || d.input->rank != 5 || d.weight->rank != 5 || d.padding.count != 2)
    return "its operands do not have two axes";
  bool agree = sizes_agree(d.out->shape[0], d.input->shape[0]) &&
               sizes_agree(d.out->shape[1], d.input->shape[1]) &&
               sizes_agree(d.out->shape[1], d.weight->shape[0]);
  return agree ? NULL : "its tensors differ in images or channels";
}

const char *verify_convolution(const Op *op) {
  ConvolutionOp c = op_convolution(op);
  size_t axes = c.stride.count;
  if (c.padding.count != axes || c.dilation.count != axes || (size_t)c.out->rank != 2 + axes ||
      (size_t)c.input->rank != 3 + axes || (size_t)c.weight->rank != 3 + axes)
    return "its operands differ in their number of axes";
  if (c.input->dtype != c.out->dtype || c.weight->dtype != c.out->dtype ||
      (c.bias && c.bias->dtype != c.out->dtype))
    return "its tensors differ in type";
  bool agree = sizes_agree(c.out->shape[0], c.input->shape[0]) &&
               sizes_agree(c.input->shape[1], c.weight->shape[0]) &&
               sizes_agree(c.input->shape[2], c.weight->shape[2]) &&
               sym_is(c.out->shape[1], c.weight->shape[0]->value * c.weight->shape[1]->value);
  return agree ? NULL : "its tensors differ in images, groups or channels";
}

const char *verify_sort(const Op *op) {
  SortOp s = op_sort(op);
  bool agree = s.values->dtype == s.input->dtype && s.values->rank == s.input->rank &&
               s.indices->dtype == AOTP_INT64 && shapes_agree(s.values, s.indices);
  return agree && is_dim_of(s.dim, s.input) ? NULL : "its results or its dim do not fit its input";
}

const char *verify_scatter_index(const Op *op) {
  ScatterIndexOp s = op_scatter_index(op);
  return shapes_agree(s.targets, s.index) && is_dim_of(s.dim, s.out)
             ? NULL
             : "its index or its dim do not fit";
}

const char *verify_scatter(const Op *op) {
  ScatterOp s = op_scatter(op);
  bool agree = s.source->dtype == s.out->dtype && shapes_agree(s.targets, s.source) &&
               shapes_agree(s.targets, s.flags);
  return agree ? NULL : "its source does not fit its targets and its output";
}

const char *verify_embedding_bag(const Op *op) {
  EmbeddingBagOp e = op_embedding_bag(op);
  bool agree = e.out->rank == 2 && e.table->rank == 2 && e.indices->rank == 1 &&
               e.offsets->rank == 1 && e.out->dtype == e.table->dtype &&
               sizes_agree(e.out->shape[1], e.table->shape[1]) &&
               shapes_agree(e.indices, e.factors);
  return agree ? NULL : "its tensors do not fit its table";
}

const char *verify_renorm(const Op *op) {
  RenormOp r = op_renorm(op);
  bool agree = r.out->rank == 2 && r.out->dtype == r.table->dtype && shapes_agree(r.out, r.table);
  return agree ? NULL : "its output is not a matrix like its table";
}

static const char *pool_verify(const Tensor *out, const Tensor *input, Sym axes) {
  bool agree = out->rank == input->rank && out->dtype == input->dtype && is_dim_of(axes, input);
  for (int dim = 0; agree && dim < input->rank - axes->value; dim++)
    agree = sizes_agree(out->shape[dim], input->shape[dim]);
  return agree ? NULL : "its output and its input differ in more than the pooled axes";
}

const char *verify_average_pool(const Op *op) {
  AveragePoolOp p = op_average_pool(op);
  return p.windows.count != 3 * (size_t)p.axes->value ? "it lacks a window for an axis"
                                                      : pool_verify(p.out, p.input, p.axes);
}

const char *verify_adaptive_pool(const Op *op) {
  AdaptivePoolOp p = op_adaptive_pool(op);
  return !shapes_agree(p.out, p.indices) ? "its results differ in shape"
                                         : pool_verify(p.out, p.input, p.axes);
}
