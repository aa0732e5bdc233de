// The kernels of depthwise_strips.cu.
#include "compiler/passes/select/select.h"
#include "runtime/dtype.h"
#include "runtime/ops/depthwise_params.h"

enum { GROUPS, FILTERS, CHANNELS, TAPS }; // The weight's dimensions.

// They count an image's bytes in 32 bits.
bool convolution_takes_strips(Syms *syms, const ConvolutionOp *c) {
  if (!convolution_is_depthwise(c) || c->stride.count != 2 || !sym_is(c->transposed, 0) ||
      c->out->dtype == AOTP_FLOAT64 || !depthwise_takes_chunks(c) ||
      !sym_is_constant(c->out->shape[1]) || !(c->epilogue || gemm_can_fetch(c->out, 1)))
    return false;
  Sym taps = c->weight->shape[TAPS], stride = c->stride.list[0];
  return (sym_is(taps, 3) || sym_is(taps, 5) || sym_is(taps, 7)) &&
         c->weight->shape[TAPS + 1] == taps && (sym_is(stride, 1) || sym_is(stride, 2)) &&
         c->stride.list[1] == stride && sym_is(c->dilation.list[0], 1) &&
         sym_is(c->dilation.list[1], 1) &&
         sym_estimate(syms, tensor_span_bytes(syms, c->input)) <= INT32_MAX / 2;
}

Sym depthwise_parts(Syms *syms, const ConvolutionOp *c) {
  const Sym *shape = c->out->shape;
  int64_t width = aotp_slice_chunks(shape[1]->value / gemm_chunk_elements(c->out->dtype));
  Sym strips = sym_ceil_div(syms, shape[3], AOTP_STRIP_PIXELS(c->stride.list[0]->value));
  return sym_ceil_div(syms, sym_mul(syms, shape[2], strips), AOTP_STRIP_THREADS / width);
}

void select_depthwise(Builder *b, const Op *op) {
  static const int order[] = {FILTERS, CHANNELS, TAPS, TAPS + 1, GROUPS};
  DepthwiseOp d = op_depthwise(op);
  const Tensor *weight = d.weight;
  if (!gemm_can_fetch(weight, GROUPS) || !tensor_is_dense_in(b->syms, weight, order)) {
    d.weight = build_dense(b, weight->dtype, weight->rank, weight->shape, order);
    add_copy(b, (CopyOp){.to = d.weight, .from = weight});
  }
  const char *module = arena_format(b->arena, "depthwise_%s", aotp_dtype_name(weight->dtype));
  const char *entry = arena_format(b->arena, "strips_%dx%d_by_%d", (int)weight->shape[TAPS]->value,
                                   (int)weight->shape[TAPS]->value, (int)d.stride->value);
  d.kernel = kernel_fused(b, kernel_alone(b, arena_format(b->arena, "%s_strips", module), entry),
                          d.epilogue);
  add_depthwise(b, d);
}
