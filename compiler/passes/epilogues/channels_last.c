// An epilogue stores neighbouring channels, so it cannot write an image whose channels lie apart.
// But where only a convolution reads that image, the two can agree on channels-last, which also
// saves the reader its copy.
//
// It is sound because the store's index and the reader's strides are permuted alike, and nothing
// else sees the new image or misses the old one.
#include "compiler/passes/epilogues/epilogues.h"

#include "compiler/passes/select/select.h"
#include "runtime/dtype.h"

enum { IMAGES, GROUPS, CHANNELS, AXES }; // The dimensions of a convolution's input.

// The one use of the buffer after the launch, if that is a convolution's input; or NULL. The
// launch, or the product that it works on in place, must be the first to use it.
static const Use *only_reader(const Edits *edits, const Buffer *buffer, const Use *written,
                              size_t launch) {
  const Use *use = edits->uses.of_buffer[buffer->id];
  if (use != written && use->op != launch)
    return NULL;
  while (use && use->op <= launch)
    use = use->next;
  if (!use || use->next || buffer->kind != BUFFER_WORKSPACE ||
      edits->ops[use->op].kind != OP_CONVOLUTION || !ops_are_plain(edits, launch, use->op))
    return NULL;
  const ConvolutionOp c = op_convolution(&edits->ops[use->op]);
  return use->tensor == c.input && sym_is(c.input->shape[GROUPS], 1) &&
                 !gemm_can_fetch(c.input, CHANNELS)
             ? use
             : NULL;
}

// Whether the image is all of its buffer, and the store replaces all that the buffer held.
static bool store_fills(const Body *body, const Tensor *image) {
  Syms *syms = body->syms;
  const BodyStore *store = body->stores.items;
  Sym elements = tensor_elements(syms, image);
  for (size_t i = 0; i < body->nodes.count; i++) {
    const BodyNode *node = body->nodes.items[i];
    if (node->op == BODY_LOAD && tensors_share_buffer(node->tensor, image) &&
        (node->a != store->index || node->type != image->dtype ||
         !sym_is(node->tensor->offset_bytes, 0)))
      return false;
  }
  return store->tensor->dtype == image->dtype && sym_is(store->tensor->offset_bytes, 0) &&
         sym_is(image->offset_bytes, 0) && tensor_is_dense_in(syms, image, NULL) &&
         buffer_resolve(image->buffer)->size_bytes ==
             sym_times(syms, elements, (int64_t)aotp_dtype_bytes(image->dtype)) &&
         elements == sym_mul(syms, body->sizes[AXIS_X],
                             sym_mul(syms, body->sizes[AXIS_Y], body->sizes[AXIS_Z]));
}

static const BodyNode *index_permuted(Body *body, const BodyNode *index, const Tensor *image) {
  Sym pixels = sym_int(body->syms, 1), channels = image->shape[CHANNELS];
  for (int d = AXES; d < image->rank; d++)
    pixels = sym_mul(body->syms, pixels, image->shape[d]);
  const BodyNode *p = body_integer(body, index->type, pixels),
                 *c = body_integer(body, index->type, channels);
  const BodyNode *plane = body_binary(body, BODY_DIVIDE, index, p);
  const BodyNode *first_row =
      body_binary(body, BODY_MULTIPLY, body_binary(body, BODY_DIVIDE, plane, c), p);
  const BodyNode *row =
      body_binary(body, BODY_ADD, first_row, body_binary(body, BODY_REMAINDER, index, p));
  return body_binary(body, BODY_ADD, body_binary(body, BODY_MULTIPLY, row, c),
                     body_binary(body, BODY_REMAINDER, plane, c));
}

bool channels_last_store(const Edits *edits, const Use *written, size_t launch, Body *body,
                         ChannelsLast *change) {
  if (body->stores.count != 1)
    return false;
  BodyStore *store = body->stores.items;
  const Use *reader = only_reader(edits, buffer_resolve(store->tensor->buffer), written, launch);
  if (!reader || !store_fills(body, reader->tensor))
    return false;
  const Tensor *old = reader->tensor;
  int order[AOTP_MAX_RANK];
  for (int d = 0; d < old->rank; d++)
    order[d] = d < CHANNELS ? d : d + 1 < old->rank ? d + 1 : CHANNELS;
  Builder b = edits_builder(edits, launch);
  *change = (ChannelsLast){reader->op, reader->buffer,
                           build_dense(&b, old->dtype, old->rank, old->shape, order)};
  store->tensor = change->image;
  store->index = index_permuted(body, store->index, old);
  return true;
}

void channels_last_read(const Edits *edits, ChannelsLast change) {
  Op *reader = &edits->program->run.items[change.reader];
  ConvolutionOp c = op_convolution(reader);
  c.input = change.image;
  Ops made = {0};
  Builder b = edits_builder(edits, change.reader);
  b.ops = &made;
  add_convolution(&b, c);
  reader->operands = made.items->operands;
}
