// Stems: a convolution with fewer channels than fill a chunk, as a network's first has, takes each
// line of its filter as one tap of that many more channels. Its kernel then fetches whole chunks of
// useful values. The input is copied with its padding written out, and with each pixel just wide
// enough that all windows start on a chunk; windows overlap in that copy.
//
// It is sound because the products are the same, apart from zeros in the input that meet zeros in
// the weight. Where a launch made the input by copying a tensor that has not changed since, and
// nothing else uses it, the new copy reads that tensor and the launch goes.
#include "compiler/passes/edits.h"
#include "compiler/passes/epilogues/epilogues.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/select/select.h"

#include <assert.h>

enum {
  IMAGES,
  GROUPS,
  CHANNELS,
  AXES
}; // The input's dimensions; the weight's channels and axes too.

static bool is_plain_float(aotp_dtype type) {
  return type == AOTP_FLOAT32 || type == AOTP_FLOAT16 || type == AOTP_BFLOAT16;
}

// The copy counts in 32 bits, and each run checks that its own elements can be.
static bool is_countable(Syms *syms, const Tensor *source) {
  return tensor_is_dense(syms, source) || tensor_span_bytes(syms, source)->max <= INT32_MAX;
}

// The stride in `load` of a dimension that lies within one of the space; or NULL.
static Sym stride_trace(Syms *syms, const BodySpace *space, const BodyStrides *store,
                        const BodyStrides *load, Sym size, Sym stride) {
  for (int d = 0; !sym_is(size, 1) && d < space->rank; d++) {
    Sym steps = exact_quotient(syms, stride, store->strides[d]);
    if (steps && exact_quotient(syms, space->shape[d], sym_mul(syms, steps, size)))
      return sym_mul(syms, steps, load->strides[d]);
  }
  return sym_is(size, 1) ? sym_int(syms, 0) : NULL;
}

// Where the elements of `tensor` come from, if the body does nothing but copy them; or NULL.
static const Tensor *source_of(const Body *body, const Tensor *tensor) {
  if (!body || body->is_reduction || body->assertions.count || body->stores.count != 1)
    return NULL;
  Syms *syms = body->syms;
  const BodyStore *store = body->stores.items;
  const BodyNode *load = store->value->op == BODY_CAST ? store->value->a : store->value;
  BodySpace space = body_space(body);
  BodyStrides to, from;
  Sym points =
      sym_mul(syms, body->sizes[AXIS_X], sym_mul(syms, body->sizes[AXIS_Y], body->sizes[AXIS_Z]));
  if (load->op != BODY_LOAD || load->b || !is_plain_float(load->type) || store->mask ||
      store->tensor->dtype != tensor->dtype ||
      store->tensor->offset_bytes != tensor->offset_bytes || !tensor_is_dense(syms, tensor) ||
      tensor_elements(syms, tensor) != points || !body_space_refine(body, &space, store->index) ||
      !body_space_refine(body, &space, load->a) || !body_strides(body, &space, store->index, &to) ||
      !body_strides(body, &space, load->a, &from) || !sym_is(to.offset, 0) ||
      !sym_is(from.offset, 0))
    return NULL;
  Tensor *source = tensor_clone(body->arena, tensor);
  source->buffer = load->tensor->buffer;
  source->offset_bytes = load->tensor->offset_bytes;
  source->dtype = load->type;
  for (int d = 0; d < tensor->rank; d++) {
    source->strides[d] =
        stride_trace(syms, &space, &to, &from, tensor->shape[d], tensor->strides[d]);
    if (!source->strides[d])
      return NULL;
  }
  return is_countable(syms, source) ? source : NULL;
}

// The launch that made it goes, if its source will do.
static const Tensor *input_trace(const Edits *edits, size_t at, const Tensor *input) {
  size_t maker = producer_find(edits, input, at);
  const Tensor *source = source_of(launch_body(edits->program, &edits->ops[maker]), input);
  edits->dropped[maker] |= source != NULL;
  return source ? source : input;
}

static const BodyNode *with(Body *body, const BodyNode *a, BodyOp op, Sym size) {
  return body_binary(body, op, a, body_integer(body, AOTP_INT32, size));
}

// X runs along a line of `to`, which holds pixels of `width` channels, and Y through the lines.
static void lines_copy(Builder *b, const Tensor *to, const Tensor *from, int64_t width,
                       Sym padding) {
  Syms *syms = b->syms;
  int last = from->rank - 1;
  Body *body = body_new(b->program);
  body->sizes[AXIS_Y] = to->shape[0];
  body->sizes[AXIS_X] = to->shape[1];
  const BodyNode *x = body_index(body, AXIS_X), *y = body_index(body, AXIS_Y);
  const BodyNode *channel = with(body, x, BODY_REMAINDER, sym_int(syms, width));
  const BodyNode *place = with(body, x, BODY_DIVIDE, sym_int(syms, width));
  const BodyNode *pixel = with(body, place, BODY_SUBTRACT, padding);
  const BodyNode *inside =
      body_binary(body, BODY_AND, with(body, channel, BODY_LESS, from->shape[CHANNELS]),
                  body_binary(body, BODY_AND,
                              body_binary(body, BODY_LESS_EQUAL,
                                          body_integer(body, AOTP_INT32, padding), place),
                              with(body, pixel, BODY_LESS, from->shape[last])));
  const BodyNode *line = y, *start = body_integer(body, AOTP_INT32, sym_int(syms, 0));
  for (int d = last - 1; d >= AXES; d--) {
    const BodyNode *along = with(body, line, BODY_REMAINDER, from->shape[d]);
    start = body_binary(body, BODY_ADD, start, with(body, along, BODY_MULTIPLY, from->strides[d]));
    line = with(body, line, BODY_DIVIDE, from->shape[d]);
  }
  start =
      body_binary(body, BODY_ADD, start, with(body, line, BODY_MULTIPLY, from->strides[IMAGES]));
  const BodyNode *in_line =
      body_binary(body, BODY_ADD, with(body, pixel, BODY_MULTIPLY, from->strides[last]),
                  with(body, channel, BODY_MULTIPLY, from->strides[CHANNELS]));
  const BodyNode *zero =
      body_cast(body, from->dtype, body_integer(body, AOTP_INT32, sym_int(syms, 0)));
  const BodyNode *load = body_node(body, (BodyNode){BODY_LOAD, from->dtype,
                                                    body_binary(body, BODY_ADD, start, in_line),
                                                    inside, zero, .tensor = from});
  const BodyNode *index =
      body_binary(body, BODY_ADD, x, with(body, y, BODY_MULTIPLY, to->shape[1]));
  PUSH(b->arena, &body->stores, (BodyStore){to, index, body_cast(body, to->dtype, load), NULL});
  body_prune(body);
  bool fits = add_body(b, body);
  assert(fits);
  (void)fits;
}

static const Tensor *windows_build(Builder *b, const ConvolutionOp *c, const Tensor *source,
                                   int64_t width) {
  Syms *syms = b->syms;
  int last = source->rank - 1;
  Sym padding = c->padding.list[last - AXES];
  Sym pixels = sym_add(syms, source->shape[last], sym_times(syms, padding, 2));
  Sym pitch =
      sym_round_up(syms, sym_times(syms, pixels, width), gemm_chunk_elements(c->out->dtype));
  Tensor *windows = tensor_clone(b->arena, c->input);
  Sym lines = sym_int(syms, 1);
  for (int d = last - 1; d >= 0; d--)
    if (d != CHANNELS) {
      windows->strides[d] = sym_mul(syms, lines, pitch);
      lines = sym_mul(syms, lines, source->shape[d]);
    }
  const Tensor *copy = build_dense(b, c->out->dtype, 2, (Sym[]){lines, pitch}, NULL);
  lines_copy(b, copy, source, width, padding);
  windows->buffer = copy->buffer;
  windows->offset_bytes = copy->offset_bytes;
  windows->shape[CHANNELS] = sym_times(syms, c->weight->shape[last], width);
  windows->strides[CHANNELS] = sym_int(syms, 1);
  windows->shape[last] = c->out->shape[last - 1];
  windows->strides[last] = sym_times(syms, c->stride.list[last - AXES], width);
  return windows;
}

static const Tensor *filters_build(Builder *b, const Tensor *weight, int64_t width) {
  Syms *syms = b->syms;
  int last = weight->rank - 1, order[AOTP_MAX_RANK];
  for (int d = 0; d <= last; d++)
    order[d] = d < CHANNELS ? d : d < last ? d + 1 : CHANNELS;
  Sym channels = sym_times(syms, weight->shape[last], width);
  Tensor padded = *weight;
  padded.shape[CHANNELS] = sym_round_up(syms, channels, gemm_chunk_elements(weight->dtype));
  padded.shape[last] = sym_int(syms, 1);
  const Tensor *all = build_dense(b, weight->dtype, weight->rank, padded.shape, order);
  add_fill_float(b, (FillFloatOp){.to = all, .value = sym_float(syms, 0)});
  Tensor *taps = tensor_clone(b->arena, all), *filters = tensor_clone(b->arena, all);
  taps->shape[CHANNELS] = weight->shape[CHANNELS];
  taps->shape[last] = weight->shape[last];
  taps->strides[last] = sym_int(syms, width);
  add_copy(b, (CopyOp){.to = taps, .from = weight});
  filters->shape[CHANNELS] = channels;
  return filters;
}

static Operand last_replaced(Builder *b, Operand list, int64_t value) {
  Sym *items = arena_copy(b->arena, list.list, list.count * sizeof(Sym));
  items[list.count - 1] = sym_int(b->syms, value);
  list.list = items;
  return list;
}

// The channels of a pixel in the copy; or 0 if the convolution stays as it is.
static int64_t pixel_width(Syms *syms, const ConvolutionOp *c) {
  size_t axis = c->stride.count - 1;
  Sym taps = c->weight->shape[AXES + axis], stride = c->stride.list[axis];
  Sym channels = c->weight->shape[CHANNELS];
  int64_t chunk = gemm_chunk_elements(c->out->dtype);
  if (!is_plain_float(c->out->dtype) || !is_countable(syms, c->input) ||
      !sym_is(c->transposed, 0) || !sym_is(c->input->shape[GROUPS], 1) ||
      !sym_is(c->dilation.list[axis], 1) || taps->min < 2 || !sym_is_constant(stride) ||
      channels->min < 1 || channels->max >= chunk ||
      sym_estimate(syms, tensor_elements(syms, c->input)) > INT32_MAX / (4 * chunk))
    return 0;
  int64_t width = channels->value;
  while (width * stride->value % chunk != 0)
    width++;
  return width;
}

bool pass_stems(Program *program, Diag *diag) {
  Edits edits = edits_start(program, diag);
  for (size_t i = 0; i < edits.count; i++) {
    if (edits.ops[i].kind != OP_CONVOLUTION)
      continue;
    ConvolutionOp c = op_convolution(&edits.ops[i]);
    int64_t width = pixel_width(program->syms, &c);
    if (!width)
      continue;
    Builder b = edits_builder(&edits, i);
    c.input = windows_build(&b, &c, input_trace(&edits, i, c.input), width);
    c.weight = filters_build(&b, c.weight, width);
    c.stride = last_replaced(&b, c.stride, 1);
    c.padding = last_replaced(&b, c.padding, 0);
    add_convolution(&b, c);
    edits.dropped[i] = true;
    if (b.syms->fault)
      return diag_error(diag, b.loc, "%s", b.syms->fault);
  }
  edits_apply(&edits);
  return true;
}
