// Gives a convolution the depthwise kernel or GEMM kernels, and operands that they can fetch.
#include "compiler/passes/select/select.h"
#include "runtime/dtype.h"
#include "runtime/ops/hopper_tiles.h"

enum { GROUPS, FILTERS, CHANNELS, TAPS }; // The weight's dimensions.

// Packs a grouped view with its first three dimensions in the order of `dims`, and the axes in
// front of dims[before].
static const Tensor *pack_around_axes(Builder *b, const Tensor *tensor, const int dims[3],
                                      int before) {
  int order[AOTP_MAX_RANK], count = 0;
  for (int i = 0; i < 3; i++) {
    for (int axis = 3; i == before && axis < tensor->rank; axis++)
      order[count++] = axis;
    order[count++] = dims[i];
  }
  return gemm_pack(b, tensor, order);
}

bool convolution_is_depthwise(const ConvolutionOp *c) {
  return sym_is(c->weight->shape[CHANNELS], 1) && !sym_is(c->weight->shape[GROUPS], 1);
}

bool depthwise_takes_chunks(const ConvolutionOp *c) {
  return sym_is(c->weight->shape[FILTERS], 1) && gemm_can_fetch(c->input, 1) &&
         sym_divisible(c->weight->shape[GROUPS], gemm_chunk_elements(c->out->dtype));
}

static void choose_depthwise(Builder *b, ConvolutionOp *c) {
  aotp_dtype dtype = c->out->dtype;
  int64_t width = gemm_chunk_elements(dtype);
  if (depthwise_takes_chunks(c) && (c->epilogue || gemm_can_fetch(c->out, 1)))
    c->weight = pack_around_axes(b, c->weight, (const int[]){FILTERS, CHANNELS, GROUPS}, 2);
  else
    width = 1;
  const char *name =
      arena_format(b->arena, "depthwise_%s%s", aotp_dtype_name(dtype), width > 1 ? "_chunked" : "");
  c->kernel = kernel_fused(b, kernel_named(b, name, name, 0), c->epilogue);
  c->depthwise_width = sym_int(b->syms, width);
}

static void choose_gemm(Builder *b, ConvolutionOp *c) {
  static const int in_order[] = {0, 1, 2};
  c->input = pack_around_axes(b, c->input, in_order, 1);
  c->weight = pack_around_axes(b, c->weight, in_order, 2);
  const Sym *weight = c->weight->shape;
  const bool exact = c->out->dtype == AOTP_FLOAT32 && b->program->model->exact_float32;
  const bool can_store = sym_is(c->out->strides[1], 1) || c->epilogue
                             ? hopper_can_store(c->out, 1, c->epilogue)
                             : sym_divisible(weight[FILTERS], gemm_chunk_elements(c->out->dtype));
  GemmWork work = {.form = exact ? "convolution_exact" : "convolution",
                   .dtype = c->out->dtype,
                   .arithmetic = exact ? AOTP_GEMM_FLOATS : AOTP_GEMM_TENSOR_CORES,
                   .suits_hopper = !exact && sym_is(c->transposed, 0) &&
                                   sym_is(weight[GROUPS], 1) && c->stride.count <= 2 && can_store,
                   .taps = 1,
                   .may_split = sym_is(c->transposed, 0),
                   .batches = weight[GROUPS],
                   .rows = c->out->shape[0],
                   .columns = weight[FILTERS],
                   .depth =
                       sym_round_up(b->syms, weight[CHANNELS], gemm_chunk_elements(c->out->dtype)),
                   .phases = 1,
                   .epilogue = c->epilogue};
  for (size_t axis = 0; axis < c->stride.count; axis++) {
    work.rows = sym_mul(b->syms, work.rows, c->out->shape[2 + axis]);
    work.depth = sym_mul(b->syms, work.depth, weight[TAPS + axis]);
    work.suits_hopper &= c->stride.list[axis]->min <= AOTP_HOPPER_MOST_STEP;
    work.taps *= sym_estimate(b->syms, weight[TAPS + axis]);
    work.phases *= sym_is(c->transposed, 0) ? 1 : c->stride.list[axis]->value;
  }
  GemmKernels chosen = gemm_choose(b, &work);
  c->variants = chosen.variants;
  c->arithmetic = chosen.arithmetic;
  c->sum = chosen.sum;
  c->partials = chosen.partials;
}

void select_convolution(Builder *b, const Op *op) {
  ConvolutionOp c = op_convolution(op);
  if (c.out->dtype == AOTP_FLOAT64) {
    add_direct_convolution(b, (DirectConvolutionOp){NULL, c.out, c.input, c.weight, c.bias,
                                                    c.stride, c.padding, c.dilation, c.transposed});
    return;
  }
  if (convolution_takes_strips(b->syms, &c)) {
    add_depthwise(b, (DepthwiseOp){c.out, c.input, c.weight, c.bias, c.stride.list[0], c.padding,
                                   .epilogue = c.epilogue});
    return;
  }
  (convolution_is_depthwise(&c) ? choose_depthwise : choose_gemm)(b, &c);
  add_convolution(b, c);
}
