// torchvision's deformable convolution: the columns that its windows read, then one matmul.
#include "compiler/frontend/aten/lower.h"

enum {
  INPUT,
  WEIGHT,
  OFFSETS,
  MASK,
  BIAS,
  STEP,
  PADDING = 7,
  DILATION = 9,
  GROUPS = 11,
  OFFSET_GROUPS,
  USE_MASK
};
enum { AXIS_ITEMS = 4, ROW_MULTIPLE = 8 }; // Rows of such lengths start aligned in any type.

static bool require_shape(Builder *b, const Tensor *tensor, int rank, const Sym *shape,
                          const char *what) {
  bool ok = argument_rank(b, tensor, rank, what);
  for (int d = 0; ok && d < rank; d++)
    ok = build_require_equal(b, tensor->shape[d], shape[d], what);
  return ok;
}

// Fills `items` as runtime/ops/deform.h lists them, and gives the output's size.
static bool axis_read(Builder *b, const Operand *args, int axis, Sym *items, Sym *size) {
  Syms *syms = b->syms;
  Sym window = items[0] = args[WEIGHT].tensor->shape[2 + axis];
  Sym step = items[1] = args[STEP + axis].scalar;
  Sym padding = items[2] = args[PADDING + axis].scalar;
  Sym dilation = items[3] = args[DILATION + axis].scalar;
  if (!argument_count(b, window, "a window") || !argument_count(b, step, "a stride") ||
      !argument_count(b, dilation, "a dilation"))
    return false;
  Sym padded = sym_add(syms, args[INPUT].tensor->shape[2 + axis], sym_times(syms, padding, 2));
  Sym reach = sym_plus(syms, sym_mul(syms, dilation, sym_plus(syms, window, -1)), 1);
  *size = sym_plus(syms, sym_binary(syms, SYM_FLOOR_DIV, sym_sub(syms, padded, reach), step), 1);
  return argument_count(b, *size, "the output's size");
}

// Requires `parts` to divide `whole`. NULL if refused.
static Sym share_of(Builder *b, Sym whole, Sym parts, const char *what) {
  if (!argument_count(b, parts, what))
    return NULL;
  Sym share = sym_binary(b->syms, SYM_FLOOR_DIV, whole, parts);
  Sym exact = sym_binary(b->syms, SYM_EQUAL, sym_mul(b->syms, share, parts), whole);
  return build_require(b, exact, "%s must divide the channels", what) ? share : NULL;
}

// `shape` is the output's. The result is [groups, channels of a group * taps, places in the batch].
static const Tensor *build_columns(Builder *b, const Operand *args, const Sym *shape,
                                   const Sym *axes) {
  Syms *syms = b->syms;
  const Tensor *input = args[INPUT].tensor;
  const Tensor *mask = sym_is(args[USE_MASK].scalar, 0) ? NULL : args[MASK].tensor;
  Sym taps = sym_mul(syms, axes[0], axes[AXIS_ITEMS]);
  Sym points = sym_mul(syms, args[OFFSET_GROUPS].scalar, taps);
  Sym group_channels =
      share_of(b, input->shape[1], args[OFFSET_GROUPS].scalar, "the offset groups");
  if (!group_channels || !argument_factors(b, input, args[OFFSETS].tensor) ||
      !argument_factors(b, input, mask) ||
      !require_shape(b, args[OFFSETS].tensor, 4,
                     (Sym[]){shape[0], sym_times(syms, points, 2), shape[2], shape[3]},
                     "the offset") ||
      (mask &&
       !require_shape(b, mask, 4, (Sym[]){shape[0], points, shape[2], shape[3]}, "the mask")))
    return NULL;
  Sym plane = sym_mul(syms, shape[2], shape[3]), places = sym_mul(syms, shape[0], plane);
  Sym pitch = sym_round_up(syms, places, ROW_MULTIPLE);
  Sym rows[] = {args[GROUPS].scalar, sym_mul(syms, args[WEIGHT].tensor->shape[1], taps), pitch};
  Tensor *matrix = tensor_clone(b->arena, build_dense(b, input->dtype, 3, rows, NULL));
  matrix->shape[2] = places;
  Tensor columns = {matrix->buffer,
                    matrix->offset_bytes,
                    input->dtype,
                    5,
                    {shape[0], input->shape[1], taps, shape[2], shape[3]},
                    {plane, sym_mul(syms, taps, pitch), pitch, shape[3], sym_int(syms, 1)}};
  add_deform_columns(b, (DeformColumnsOp){.columns = tensor_clone(b->arena, &columns),
                                          .input = input,
                                          .offsets = args[OFFSETS].tensor,
                                          .mask = mask,
                                          .axes = operand_list(b, axes, 2 * AXIS_ITEMS),
                                          .group_channels = group_channels});
  return matrix;
}

// The product has the channels outermost, which is row-major only for one image.
static const Tensor *build_product(Builder *b, const Operand *args, const Tensor *columns,
                                   const Sym *shape, Sym group_outputs) {
  Syms *syms = b->syms;
  Sym sizes[] = {columns->shape[0], group_outputs, columns->shape[2]};
  const Tensor *product = build_dense(b, columns->dtype, 3, sizes, NULL);
  Tensor *bias = tensor_clone(b->arena, product);
  bias->buffer = args[BIAS].tensor->buffer;
  bias->offset_bytes = args[BIAS].tensor->offset_bytes;
  bias->strides[1] = args[BIAS].tensor->strides[0];
  bias->strides[0] = sym_mul(syms, group_outputs, bias->strides[1]);
  bias->strides[2] = sym_int(syms, 0);
  const Tensor *weight =
      build_reshaped(b, args[WEIGHT].tensor, 3, (Sym[]){sizes[0], sizes[1], columns->shape[1]});
  add_matmul(b, (MatmulOp){.out = product,
                           .a = weight,
                           .b = columns,
                           .bias = bias,
                           .alpha = sym_float(syms, 1),
                           .beta = sym_float(syms, 1)});
  Tensor *images = build_reshaped(b, product, 4, shape);
  tensor_set_dense(syms, images, (const int[]){1, 0, 2, 3});
  return build_reshaped(b, images, 4, shape);
}

// (input, weight, offset, mask, bias, stride_h, stride_w, pad_h, pad_w, dilation_h, dilation_w,
//  groups, offset_groups, use_mask)
bool lower_deform_conv2d(Builder *b, Call *call) {
  const Operand *args = call->args;
  const Tensor *input = args[INPUT].tensor, *weight = args[WEIGHT].tensor;
  if (!argument_rank(b, input, 4, "the input") || !argument_rank(b, weight, 4, "the weight"))
    return false;
  Sym shape[4] = {input->shape[0], weight->shape[0]}, axes[2 * AXIS_ITEMS];
  Sym group_outputs = share_of(b, weight->shape[0], args[GROUPS].scalar, "the groups");
  if (!group_outputs || !argument_factors(b, input, weight) ||
      !argument_factors(b, input, args[BIAS].tensor) ||
      !require_shape(b, args[BIAS].tensor, 1, weight->shape, "the bias") ||
      !build_require_equal(b, sym_mul(b->syms, weight->shape[1], args[GROUPS].scalar),
                           input->shape[1], "the channels of the weight and of the input") ||
      !axis_read(b, args, 0, axes, &shape[2]) ||
      !axis_read(b, args, 1, axes + AXIS_ITEMS, &shape[3]))
    return false;
  const Tensor *columns = build_columns(b, args, shape, axes);
  call->results[0] = columns ? build_product(b, args, columns, shape, group_outputs) : NULL;
  return columns != NULL;
}
