// Pooling: where a launch sums a function of a depthwise convolution's output over parts of each
// image, for `squeeze` to add up, the convolution's kernel makes such sums as it stores.
//
// It is sound because the launch's parts cover each pixel once, as the kernel's own do, and only
// their total is used. The function reads nothing else but weights, and the value as it is stored.
#include "compiler/passes/edits.h"
#include "compiler/passes/epilogues/epilogues.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/select/select.h"

#include <assert.h>

#define MAX_NODES 128

enum { IMAGE, PART, CHANNEL, STEP }; // The launch's space.

typedef struct {
  Program *program;
  Body *body; // The launch's, without the mask of a last part that is shorter.
  BodySpace space;
  const BodyNode *value;
  Sym pixels; // Of an image.
} Pool;

static bool has_strides(const Pool *p, const BodyNode *index, Sym image, Sym pixel, int channel) {
  Syms *syms = p->program->syms;
  const Sym wanted[] = {image, sym_mul(syms, pixel, p->space.shape[STEP]), sym_int(syms, channel),
                        pixel};
  BodyStrides found;
  bool has = body_strides(p->body, &p->space, index, &found) && sym_is(found.offset, 0);
  for (int d = 0; has && d < p->space.rank; d++)
    has = sym_is(p->space.shape[d], 1) || found.strides[d] == wanted[d];
  return has;
}

// The sum is of f, or of where(pixel < pixels, f, 0), in which pixel % pixels is then the pixel.
static bool pool_match(Pool *p, const Body *body, const Tensor *sums) {
  Syms *syms = body->syms;
  if (body->nodes.count > MAX_NODES || !body_space_of(body, sums->shape, 3, &p->space) ||
      !body_fills(body, &p->space, sums) || body->stores.items->value->op != BODY_REDUCE_SUM)
    return false;
  const BodyNode *value = body->stores.items->value->a, *mask = value->a;
  const BodyNode **copies = NEW_ARRAY(body->arena, const BodyNode *, body->nodes.count);
  Sym covered = sym_mul(syms, p->space.shape[PART], p->space.shape[STEP]), zero = sym_int(syms, 0);
  p->body = body_new(p->program);
  p->body->sizes[AXIS_X] = body->sizes[AXIS_X];
  p->body->sizes[AXIS_R] = body->sizes[AXIS_R];
  p->pixels = covered;
  if (value->op == BODY_WHERE && mask->op == BODY_LESS && mask->b->op == BODY_INTEGER &&
      value->c->op == BODY_REAL && value->c->real == 0) {
    const BodyNode *pixel = body_copy(p->body, copies, mask->a);
    p->pixels = mask->b->integer;
    if (!has_strides(p, pixel, zero, sym_int(syms, 1), 0) ||
        !sym_at_least(syms, covered, p->pixels))
      return false;
    copies[mask->id] = body_integer(p->body, AOTP_BOOL, sym_int(syms, 1));
    for (size_t i = 0; i < body->nodes.count; i++) {
      const BodyNode *node = body->nodes.items[i];
      if (node->op == BODY_REMAINDER && node->a == mask->a && node->b == mask->b)
        copies[i] = pixel;
    }
  }
  p->value = p->body->summed = body_copy(p->body, copies, value);
  body_prune(p->body);
  return true;
}

static bool is_unmasked(const BodyNode *load) {
  return !load->b || (load->b->op == BODY_INTEGER && sym_is(load->b->integer, 1));
}

// The first that it loads of what is not a weight; or NULL.
static const Tensor *pooled_tensor(const Pool *p) {
  for (size_t i = 0; i < p->body->nodes.count; i++) {
    const BodyNode *node = p->body->nodes.items[i];
    if (node->op == BODY_LOAD && !tensor_is_fixed(p->program, node->tensor))
      return node->tensor;
  }
  return NULL;
}

// The last op before `reader` to write the tensor's buffer, if nothing but work lies between; or
// else `reader`.
static size_t writer_find(const Edits *edits, const Tensor *tensor, size_t reader) {
  size_t writer = reader;
  for (const Use *use = edits->uses.of_buffer[buffer_resolve(tensor->buffer)->id];
       use && use->op < reader; use = use->next)
    writer = use->access & ACCESS_WRITE ? use->op : writer;
  return ops_are_plain(edits, writer, reader) && !edits->dropped[writer] ? writer : reader;
}

// What the convolution stores, as a body in which x counts the elements of its result; or NULL.
static Body *stores_copy(Program *program, const ConvolutionOp *c) {
  Body *body = body_new(program);
  body->sizes[AXIS_X] = tensor_elements(body->syms, c->out);
  const BodyNode *x = body_index(body, AXIS_X);
  const BodyNode *result =
      body_node(body, (BodyNode){BODY_LOAD, c->out->dtype, x, .tensor = c->out});
  const Body *given = c->epilogue ? c->epilogue->body : NULL;
  if (!given) {
    PUSH(body->arena, &body->stores, (BodyStore){c->out, x, result, NULL});
    return body;
  }
  const BodyNode **copies = NEW_ARRAY(body->arena, const BodyNode *, given->nodes.count);
  BodyStore store = given->stores.items[0];
  store.index = body_copy(body, copies, store.index);
  store.value = body_copy(body, copies, store.value);
  PUSH(body->arena, &body->stores, store);
  return given->stores.count == 1 && given->sizes[AXIS_X] == body->sizes[AXIS_X] &&
                 store.index == x && body_depends_on(body, store.value, result)
             ? body
             : NULL;
}

static bool summed_add(const Pool *p, Body *body, Sym channels) {
  Syms *syms = body->syms;
  const BodyStore *store = body->stores.items;
  assert(store);
  const BodyNode *channel =
      body_binary(body, BODY_REMAINDER, store->index, body_integer(body, AOTP_INT32, channels));
  const BodyNode **copies = NEW_ARRAY(body->arena, const BodyNode *, p->body->nodes.count);
  Sym zero = sym_int(syms, 0);
  for (size_t i = 0; i < p->body->nodes.count; i++) {
    const BodyNode *node = p->body->nodes.items[i];
    if (node->op >= BODY_REDUCE_SUM || (node->op == BODY_LOAD && !is_unmasked(node)))
      return false;
    const BodyNode *operands[] = {node->a, node->b, node->c};
    for (size_t j = 0; node->op != BODY_LOAD && j < COUNT(operands) && operands[j]; j++)
      if (node->is_data && !operands[j]->is_data && operands[j]->axes)
        return false; // It uses a place in the launch's own space.
    if (node->op != BODY_LOAD)
      continue;
    if (tensor_is_fixed(p->program, node->tensor) && has_strides(p, node->a, zero, zero, 1))
      copies[i] =
          body_node(body, (BodyNode){BODY_LOAD, node->type, channel, .tensor = node->tensor});
    else if (tensors_share_buffer(node->tensor, store->tensor) &&
             node->tensor->offset_bytes == store->tensor->offset_bytes &&
             node->type == store->tensor->dtype &&
             has_strides(p, node->a, sym_mul(syms, p->pixels, channels), channels, 1))
      copies[i] = store->value;
    else
      return false;
  }
  body->summed = body_copy(body, copies, p->value);
  body_prune(body);
  return true;
}

static void pool_fuse(const Edits *edits, size_t squeeze) {
  Program *program = edits->program;
  Syms *syms = program->syms;
  SqueezeOp s = op_squeeze(&edits->ops[squeeze]);
  size_t launch = producer_find(edits, s.sums, squeeze);
  const Body *given = launch_body(program, &edits->ops[launch]);
  Pool p = {.program = program};
  const Tensor *pooled = given && pool_match(&p, given, s.sums) ? pooled_tensor(&p) : NULL;
  size_t at = pooled ? writer_find(edits, pooled, launch) : launch;
  if (!pooled || edits->ops[at].kind != OP_CONVOLUTION)
    return;
  ConvolutionOp c = op_convolution(&edits->ops[at]), plain = c;
  plain.out = c.epilogue ? c.epilogue->result : c.out;
  if (!convolution_takes_strips(syms, &c) ||
      !tensor_is_dense_in(syms, plain.out, (const int[]){0, 2, 3, 1}) ||
      c.out->shape[0] != s.sums->shape[0] || c.out->shape[1] != s.sums->shape[2] ||
      sym_mul(syms, c.out->shape[2], c.out->shape[3]) != p.pixels)
    return;
  Body *body = stores_copy(program, &plain);
  Result result = convolution_result(syms, &plain);
  Layout layout;
  if (!body || !summed_add(&p, body, c.out->shape[1]) || !layout_find(body, &result, &layout))
    return;
  Builder b = edits_builder(edits, at);
  b.label = labels_join(b.arena, b.label, edits->ops[launch].label);
  const Epilogue *epilogue = epilogue_make(&b, &layout);
  const Sym shape[] = {c.out->shape[0], depthwise_parts(syms, &c), c.out->shape[1]};
  s.sums = build_dense(&b, AOTP_FLOAT32, COUNT(shape), shape, NULL);
  if (!epilogue || syms->fault) {
    b.ops->count = 0;
    return;
  }
  add_depthwise(&b, (DepthwiseOp){c.out, c.input, c.weight, c.bias, c.stride.list[0], c.padding,
                                  s.sums, epilogue, NULL});
  b = edits_builder(edits, squeeze);
  add_squeeze(&b, s);
  edits->dropped[at] = edits->dropped[launch] = edits->dropped[squeeze] = true;
}

bool pass_pooling(Program *program, Diag *diag) {
  Edits edits = edits_start(program, diag);
  for (size_t i = 0; i < edits.count; i++)
    if (edits.ops[i].kind == OP_SQUEEZE) {
      pool_fuse(&edits, i);
      program->syms->fault = NULL; // A formula that overflows only stops this fusion.
    }
  edits_apply(&edits);
  return true;
}
