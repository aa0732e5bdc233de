// The gradients of a convolution, which a model needs when it differentiates itself. Each is a
// convolution too, with a result that may be too large at its far edges.
#include "compiler/frontend/aten/lower.h"

enum { GRADIENT, INPUT, WEIGHT, BIAS_SIZES, STRIDE, PADDING, DILATION };
enum { TRANSPOSED = DILATION + 1, OUTPUT_PADDING, GROUPS, WANTED };

// A new tensor with the shape of `like`, cut from `larger`. NULL if refused.
static const Tensor *build_cropped(Builder *b, const Operand *args, const Tensor *like,
                                   const Tensor *larger) {
  Tensor *view = tensor_clone(b->arena, larger);
  int channels_last[AOTP_MAX_RANK] = {0};
  for (int d = 0; d < like->rank; d++) {
    Sym fits =
        sym_binary(b->syms, d < 2 ? SYM_EQUAL : SYM_LESS_EQUAL, like->shape[d], larger->shape[d]);
    if (!build_require(b, fits, "the gradient's shape is not that of the convolution's result"))
      return NULL;
    view->shape[d] = like->shape[d];
    channels_last[d] = d == 0 ? 0 : d == like->rank - 1 ? 1 : d + 1;
  }
  bool is_last = convolution_is_channels_last(b->syms, args[INPUT].tensor, args[WEIGHT].tensor);
  const Tensor *cropped =
      build_dense(b, like->dtype, like->rank, like->shape, is_last ? channels_last : NULL);
  return build_copy(b, cropped, view) ? cropped : NULL;
}

// The convolution the other way, with as much output padding as a stride can have dropped.
static const Tensor *build_input_gradient(Builder *b, const Operand *args) {
  bool transposed = sym_is(args[TRANSPOSED].scalar, 0);
  Sym *extra = NEW_ARRAY(b->arena, Sym, args[STRIDE].count);
  for (size_t i = 0; i < args[STRIDE].count; i++)
    extra[i] = transposed ? sym_plus(b->syms, args[STRIDE].list[i], -1) : sym_int(b->syms, 0);
  Call call = {.args = {args[GRADIENT], args[WEIGHT], operand_read(NULL), args[STRIDE],
                        args[PADDING], args[DILATION], operand_scalar(sym_int(b->syms, transposed)),
                        operand_list(b, extra, args[STRIDE].count), args[GROUPS]}};
  return lower_convolution(b, &call) ? build_cropped(b, args, args[INPUT].tensor, call.results[0])
                                     : NULL;
}

// [images, groups * channels, ...] as a new [channels, groups * images, ...].
static const Tensor *build_regrouped(Builder *b, const Tensor *images, Sym groups, Sym channels) {
  Syms *syms = b->syms;
  Tensor shape = *images;
  shape.shape[0] = channels;
  shape.shape[1] = sym_mul(syms, groups, images->shape[0]);
  const Tensor *regrouped = build_dense(b, images->dtype, images->rank, shape.shape, NULL);
  const Tensor *from = convolution_groups_split(b, images, 1, groups, channels);
  const Tensor *to = convolution_groups_split(b, regrouped, 1, groups, images->shape[0]);
  add_copy(b, (CopyOp){.to = tensor_transposed(b->arena, to, 0, 2), .from = from});
  return regrouped;
}

// The images take the place of the channels, the smaller of the two tensors that of the weight, and
// the stride that of the dilation.
static const Tensor *build_weight_gradient(Builder *b, const Operand *args) {
  bool transposed = !sym_is(args[TRANSPOSED].scalar, 0);
  const Tensor *weight = args[WEIGHT].tensor, *large = args[transposed ? GRADIENT : INPUT].tensor;
  const Tensor *small = args[transposed ? INPUT : GRADIENT].tensor;
  Sym groups = args[GROUPS].scalar, zero = sym_int(b->syms, 0);
  if (!build_require_equal(b, large->shape[1], sym_mul(b->syms, groups, weight->shape[1]),
                           "the channels"))
    return NULL;
  Call call = {.args = {operand_read(build_regrouped(b, large, groups, weight->shape[1])),
                        operand_read(tensor_transposed(b->arena, small, 0, 1)), operand_read(NULL),
                        args[DILATION], args[PADDING], args[STRIDE], operand_scalar(zero),
                        operand_list(b, &zero, 1), args[GROUPS]}};
  return lower_convolution(b, &call)
             ? build_cropped(b, args, weight, tensor_transposed(b->arena, call.results[0], 0, 1))
             : NULL;
}

// Inductor sums the third result, the gradient of the bias, by itself.
bool lower_convolution_backward(Builder *b, Call *call) {
  const Operand *args = call->args;
  int rank = args[WEIGHT].tensor->rank;
  if (rank < 3 || rank > 5 || args[INPUT].tensor->rank != rank ||
      args[GRADIENT].tensor->rank != rank || args[WANTED].count != 3)
    return build_refuse(b, "its tensors must all have 3, 4 or 5 dimensions, and its mask 3 items");
  return (sym_is(args[WANTED].list[0], 0) || (call->results[0] = build_input_gradient(b, args))) &&
         (sym_is(args[WANTED].list[1], 0) || (call->results[1] = build_weight_gradient(b, args)));
}
