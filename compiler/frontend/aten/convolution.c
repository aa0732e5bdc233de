// aten.convolution. runtime/ops/convolution.h describes the op's views, which have the groups as a
// dimension of their own.
#include "compiler/frontend/aten/lower.h"
#include "runtime/ops/gemm_params.h"

#include <inttypes.h>

// Of a stride, a padding, a dilation and each size of the weight.
#define MAX_PARAMETER (1 << 24)
// A transposed convolution takes a launch for each phase.
#define MAX_PHASES 4096

typedef struct {
  int64_t stride[AOTP_SPATIAL_AXES], padding[AOTP_SPATIAL_AXES], dilation[AOTP_SPATIAL_AXES];
  int64_t output_padding[AOTP_SPATIAL_AXES];
  const Tensor *input, *weight, *bias, *out;
  int axes;
  bool transposed;
  int64_t groups, filters, channels; // The last two of one group.
} Convolution;

static bool check_parameter(Builder *b, Sym value, int64_t least, const char *what) {
  if (sym_is_constant(value) && value->value >= least && value->value <= MAX_PARAMETER)
    return true;
  return build_refuse(b, "%s is %s, but must be a fixed number from %" PRId64 " to %d", what,
                      sym_text(b->arena, value), least, MAX_PARAMETER);
}

// A list of one item stands for all axes.
static bool read_list(Builder *b, int64_t *items, int axes, const Operand *given, int64_t least,
                      const char *what) {
  if (given->count != 1 && given->count != (size_t)axes)
    return build_refuse(b, "%s has %zu items for %d axes", what, given->count, axes);
  for (int axis = 0; axis < axes; axis++) {
    Sym item = given->list[given->count == 1 ? 0 : axis];
    if (!check_parameter(b, item, least, what))
      return false;
    items[axis] = item->value;
  }
  return true;
}

static Operand list_of(Builder *b, const int64_t *items, int axes) {
  Sym list[AOTP_SPATIAL_AXES];
  for (int axis = 0; axis < axes; axis++)
    list[axis] = sym_int(b->syms, items[axis]);
  return operand_list(b, list, (size_t)axes);
}

static bool read_channels(Builder *b, Convolution *c, Sym groups) {
  const Tensor *weight = c->weight;
  for (int d = 0; d < weight->rank; d++)
    if (!check_parameter(b, weight->shape[d], 1, "a size of the weight"))
      return false;
  if (!check_parameter(b, groups, 1, "the number of groups"))
    return false;
  c->groups = groups->value;
  if (weight->shape[0]->value % c->groups != 0)
    return build_refuse(b, "a weight of shape %s does not divide into %" PRId64 " groups",
                        sizes_text(b->arena, weight->shape, weight->rank), c->groups);
  int64_t outer = weight->shape[0]->value / c->groups, inner = weight->shape[1]->value;
  c->filters = c->transposed ? inner : outer;
  c->channels = c->transposed ? outer : inner;
  if (c->bias && (c->bias->rank != 1 || !sym_is(c->bias->shape[0], c->groups * c->filters)))
    return build_refuse(b, "the bias has shape %s, but there are %" PRId64 " output channels",
                        sizes_text(b->arena, c->bias->shape, c->bias->rank),
                        c->groups * c->filters);
  return build_require_equal(b, c->input->shape[1], sym_int(b->syms, c->groups * c->channels),
                             "the input's channels");
}

static bool check_phases(Builder *b, const Convolution *c) {
  int64_t phases = 1;
  for (int axis = 0; c->transposed && axis < c->axes; axis++) {
    phases *= c->stride[axis];
    if (phases > MAX_PHASES)
      return build_refuse(b, "the strides %s of a transposed convolution multiply to more than %d",
                          sizes_text(b->arena, list_of(b, c->stride, c->axes).list, c->axes),
                          MAX_PHASES);
  }
  return true;
}

// (input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)
static bool read_arguments(Builder *b, Convolution *c, const Operand *args) {
  *c = (Convolution){.input = args[0].tensor,
                     .weight = args[1].tensor,
                     .bias = args[2].tensor,
                     .axes = args[1].tensor->rank - 2,
                     .transposed = !sym_is(args[6].scalar, 0)};
  if (c->axes < 1 || c->axes > AOTP_SPATIAL_AXES || c->input->rank != c->weight->rank)
    return build_refuse(b, "the input %s and the weight %s must both have 3, 4 or 5 dimensions",
                        sizes_text(b->arena, c->input->shape, c->input->rank),
                        sizes_text(b->arena, c->weight->shape, c->weight->rank));
  return argument_factors(b, c->input, c->weight) && argument_factors(b, c->input, c->bias) &&
         check_parameter(b, args[6].scalar, 0, "transposed") &&
         read_list(b, c->stride, c->axes, &args[3], 1, "the stride") &&
         read_list(b, c->padding, c->axes, &args[4], 0, "the padding") &&
         read_list(b, c->dilation, c->axes, &args[5], 1, "the dilation") &&
         read_list(b, c->output_padding, c->axes, &args[7], 0, "the output padding") &&
         read_channels(b, c, args[8].scalar) && check_phases(b, c);
}

static Sym output_size(Syms *syms, const Convolution *c, int axis) {
  Sym inputs = c->input->shape[2 + axis];
  int64_t extent = c->dilation[axis] * (c->weight->shape[2 + axis]->value - 1) + 1;
  int64_t overhang = extent - 2 * c->padding[axis];
  if (c->transposed)
    return sym_plus(syms, sym_times(syms, sym_plus(syms, inputs, -1), c->stride[axis]),
                    overhang + c->output_padding[axis]);
  Sym steps = sym_binary(syms, SYM_FLOOR_DIV, sym_plus(syms, inputs, -overhang),
                         sym_int(syms, c->stride[axis]));
  return sym_plus(syms, steps, 1);
}

// cuDNN takes no output padding as large as the stride.
static bool is_channels_last(Syms *syms, const Convolution *c) {
  for (int axis = 0; axis < c->axes; axis++)
    if (c->output_padding[axis] >= c->stride[axis])
      return false;
  return convolution_is_channels_last(syms, c->input, c->weight);
}

static bool build_output(Builder *b, Convolution *c) {
  Syms *syms = b->syms;
  Sym shape[AOTP_MAX_RANK] = {c->input->shape[0], sym_int(syms, c->groups * c->filters)};
  int order[AOTP_MAX_RANK] = {0};
  for (int axis = 0; axis < c->axes; axis++) {
    order[1 + axis] = 2 + axis;
    shape[2 + axis] = output_size(syms, c, axis);
    if (!build_require(b, sym_binary(syms, SYM_LESS, sym_int(syms, 0), shape[2 + axis]),
                       "an input of shape %s is too small for a weight of shape %s",
                       sizes_text(b->arena, c->input->shape, c->input->rank),
                       sizes_text(b->arena, c->weight->shape, c->weight->rank)))
      return false;
  }
  order[1 + c->axes] = 1;
  c->out =
      build_dense(b, c->input->dtype, 2 + c->axes, shape, is_channels_last(syms, c) ? order : NULL);
  return true;
}

Tensor *convolution_groups_split(Builder *b, const Tensor *tensor, int dim, Sym groups, Sym size) {
  Tensor *split = tensor_clone(b->arena, tensor);
  for (int d = split->rank++; d > dim; d--) {
    split->shape[d] = tensor->shape[d - 1];
    split->strides[d] = tensor->strides[d - 1];
  }
  split->shape[dim] = groups;
  split->shape[dim + 1] = size;
  split->strides[dim] = sym_mul(b->syms, tensor->strides[dim], size);
  return split;
}

bool lower_convolution(Builder *b, Call *call) {
  Convolution c;
  if (!read_arguments(b, &c, call->args) || !build_output(b, &c))
    return false;
  call->results[0] = c.out;
  c.out->buffer->has_assumed_layout =
      !call->states_strides && !tensor_is_dense_in(b->syms, c.out, NULL);
  Sym groups = sym_int(b->syms, c.groups), channels = sym_int(b->syms, c.channels);
  Tensor *weight = convolution_groups_split(b, c.weight, 0, groups,
                                            c.transposed ? channels : sym_int(b->syms, c.filters));
  add_convolution(
      b, (ConvolutionOp){.out = c.out,
                         .input = convolution_groups_split(b, c.input, 1, groups, channels),
                         .weight = tensor_transposed(b->arena, weight, 1, c.transposed ? 2 : 1),
                         .bias = c.bias,
                         .stride = list_of(b, c.stride, c.axes),
                         .padding = list_of(b, c.padding, c.axes),
                         .dilation = list_of(b, c.dilation, c.axes),
                         .transposed = sym_int(b->syms, c.transposed)});
  return true;
}
