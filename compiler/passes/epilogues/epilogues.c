// Epilogues: a pointwise launch that is the only reader of a matmul's or a convolution's result
// runs inside that op's kernel, and the result never reaches memory.
//
// The fused op stands where the launch stood, so the launch's other operands and its stores are as
// they were. The product moves down to it, which is sound as only plain work lies between the two,
// and neither that nor the launch writes what the product reads. Nothing misses the result: the
// launch overwrites it, or no other op uses its buffer. Where the launch widens the result
// to float32, it may get the sum without the rounding that memory gave it.
#include "compiler/passes/epilogues/epilogues.h"

#include "compiler/passes/edits.h"
#include "compiler/passes/passes.h"

// Larger bodies would crowd the product out of registers and the instruction cache.
#define MAX_NODES 256
// Every block of `excite` computes its columns anew, with no tensor cores.
#define MAX_EXCITE_DEPTH 256
#define MAX_EXCITE_DEPTH_PER_ROW 64
// A product of so few multiplications leaves a large GPU room for another beside it.
#define SMALL_PRODUCT ((int64_t)1 << 29)

typedef struct {
  Edits edits;
  const Use **previous; // By buffer: its last use so far.
  size_t *depths; // By op: the longest chain of ops up to it; 0 if it depends on weights alone.
} Fusion;

// It keeps the result's shape and type, in memory that the op does write.
static const Tensor *placeholder(Builder *b, const Tensor *result, const Body *body) {
  Tensor *out = tensor_clone(b->arena, result);
  out->buffer = body->stores.items[0].tensor->buffer;
  out->offset_bytes = sym_int(b->syms, 0);
  for (int d = 0; d < out->rank; d++)
    out->strides[d] = out->offset_bytes;
  return out;
}

static void add_fused(Builder *b, const Op *product, const Epilogue *epilogue) {
  if (product->kind == OP_MATMUL) {
    MatmulOp m = op_matmul(product);
    m.out = placeholder(b, m.out, epilogue->body);
    m.epilogue = epilogue;
    add_matmul(b, m);
  } else if (product->kind == OP_SQUEEZE) {
    SqueezeOp s = op_squeeze(product);
    s.out = placeholder(b, s.out, epilogue->body);
    s.epilogue = epilogue;
    add_squeeze(b, s);
  } else {
    ConvolutionOp c = op_convolution(product);
    c.out = placeholder(b, c.out, epilogue->body);
    c.epilogue = epilogue;
    add_convolution(b, c);
  }
}

// For a launch that spreads a small layer's result over the pixels of each image.
static bool excite_fits(Program *program, const Op *product, const Body *body, Layer *layer,
                        Result *result, Layout *layout) {
  if (!layer_of(program, product, layer) || layer->input->shape[1]->max > MAX_EXCITE_DEPTH)
    return false;
  *result = layer_result(layer);
  return layout_find(body, result, layout) && layout->counts[PLACE_ROW] > 0 &&
         !layout->overwrites &&
         sym_estimate(program->syms, layout_size(layout, PLACE_ROW)) >=
             layer->input->shape[1]->value / MAX_EXCITE_DEPTH_PER_ROW;
}

static bool product_fuse(Edits *edits, const Use *written, size_t launch) {
  Program *program = edits->program;
  const Op *product = &edits->ops[written->op];
  Result result;
  Layout layout;
  Layer layer = {0};
  if (!result_of(program->syms, product, &result) || !op_can_sink(edits, written->op, launch))
    return false;
  Body *body = launch_body(program, &edits->ops[launch]);
  if (!body || body->nodes.count > MAX_NODES)
    return false;
  const bool is_private = write_is_private(edits, written, launch);
  ChannelsLast change = {0};
  Result gates;
  if (!((layout_find(body, &result, &layout) && (layout.overwrites || is_private)) ||
        (is_private && excite_fits(program, product, body, &layer, &gates, &layout)) ||
        (channels_last_store(edits, written, launch, body, &change) &&
         (is_private || change.old == written->buffer) && layout_find(body, &result, &layout))))
    return false;
  Builder b = edits_builder(edits, launch);
  b.loc = product->loc;
  b.label = labels_join(b.arena, product->label, b.label);
  const Epilogue *epilogue = epilogue_make(&b, &layout);
  Sym rows = epilogue ? layout_size(&layout, PLACE_ROW) : NULL;
  if (!epilogue || b.syms->fault) {
    b.ops->count = 0;
    return false;
  }
  if (layout.result->repeats)
    add_excite(&b, (ExciteOp){layer.input, layer.weight, layer.bias, rows, epilogue, NULL});
  else
    add_fused(&b, product, epilogue);
  if (change.image)
    channels_last_read(edits, change);
  edits->dropped[launch] = edits->dropped[written->op] = true;
  return true;
}

// Such as a gate and the product beside it. Fused, the one would have to wait for the other.
static bool are_small_twins(Fusion *f, const Op *a, const Op *b) {
  if (a == b || a->kind != OP_MATMUL || b->kind != OP_MATMUL)
    return false;
  Syms *syms = f->edits.program->syms;
  const MatmulOp m = op_matmul(a);
  const Sym work = sym_mul(syms, tensor_elements(syms, m.out), m.a->shape[m.a->rank - 1]);
  syms->fault = NULL;
  return tensors_share_buffer(m.a, op_matmul(b).a) && work->max <= SMALL_PRODUCT;
}

// Of several products the one that is ready last goes first, as the others can overlap with what
// leads to it. One that folding will move to the load is left alone.
static void launch_fuse(Fusion *f, size_t launch) {
  size_t count = (size_t)(f->edits.uses.of_op[launch + 1] - f->edits.uses.of_op[launch]);
  const Use **written = NEW_ARRAY(&f->edits.program->scratch, const Use *, count);
  size_t found = 0;
  for (size_t i = 0; i < count; i++) {
    const Use *use = f->previous[f->edits.uses.of_op[launch][i].buffer->id];
    if (!use || use->access != ACCESS_WRITE || f->edits.dropped[use->op] || !f->depths[use->op])
      continue;
    size_t at = found++;
    for (; at > 0 && (f->depths[written[at - 1]->op] < f->depths[use->op] ||
                      (f->depths[written[at - 1]->op] == f->depths[use->op] &&
                       written[at - 1]->op < use->op));
         at--)
      written[at] = written[at - 1];
    written[at] = use;
  }
  for (size_t i = 1; i < found; i++)
    if (are_small_twins(f, &f->edits.ops[written[0]->op], &f->edits.ops[written[i]->op]))
      return;
  for (size_t i = 0; i < found; i++) {
    bool done = product_fuse(&f->edits, written[i], launch);
    f->edits.program->syms->fault = NULL; // A formula that overflows only stops this fusion.
    if (done)
      return;
  }
}

static size_t *depths_find(Program *program, const Uses *uses) {
  size_t *depths = NEW_ARRAY(&program->scratch, size_t, program->run.count);
  size_t *written = NEW_ARRAY(&program->scratch, size_t, program->buffers.count);
  for (size_t i = 0; i < program->run.count; i++) {
    for (const Use *use = uses->of_op[i]; use < uses->of_op[i + 1]; use++) {
      const Buffer *buffer = use->buffer;
      bool varies = buffer->kind == BUFFER_WEIGHT
                        ? program->model->weights.items[buffer->index].kind == AOTP_WEIGHT_STATE
                        : buffer->kind != BUFFER_WORKSPACE || !sym_is_constant(buffer->size_bytes);
      size_t depth = written[buffer->id] ? written[buffer->id] + 1 : varies;
      depths[i] = depth > depths[i] ? depth : depths[i];
    }
    for (const Use *use = uses->of_op[i]; use < uses->of_op[i + 1]; use++)
      if (use->access & ACCESS_WRITE)
        written[use->buffer->id] = depths[i];
  }
  return depths;
}

bool pass_epilogues(Program *program, Diag *diag) {
  Fusion f = {edits_start(program, diag),
              NEW_ARRAY(&program->scratch, const Use *, program->buffers.count), NULL};
  const Uses *uses = &f.edits.uses;
  f.depths = depths_find(program, uses);
  for (size_t i = 0; i < f.edits.count; i++) {
    if (f.edits.ops[i].kind == OP_LAUNCH)
      launch_fuse(&f, i);
    for (const Use *use = uses->of_op[i]; use < uses->of_op[i + 1]; use++)
      f.previous[use->buffer->id] = use;
  }
  edits_apply(&f.edits);
  return true;
}
