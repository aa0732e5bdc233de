// Epilogues: a pointwise launch that is the only reader of a matmul's or a convolution's result
// runs inside that op's kernel, and the result never reaches memory.
//
// The fused op stands where the launch stood, so the launch's other operands and its stores are as
// they were. The product moves down to it, which is sound as only plain work lies between the two,
// and neither that nor the launch writes what the product reads. Nothing misses the result: the
// launch overwrites it, or no other op uses its buffer. It is still rounded to its type.
#include "compiler/passes/epilogues/epilogues.h"

#include "compiler/ir/ops.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/select/select.h"

#include <string.h>

// Larger bodies would crowd the product out of registers and the instruction cache.
#define MAX_NODES 256

typedef struct {
  Builder b;
  Ops *run;
  Uses uses;
  const Use **previous; // By buffer: its last use so far.
  size_t *depths; // By op: the longest chain of ops up to it; 0 if it depends on weights alone.
  bool *absorbed; // By op.
  size_t fence;   // Nothing before this op moves down.
} Fusion;

// ---- Results ----

static void result_add(Result *result, Place place, Sym size, Sym stride) {
  if (sym_is(size, 1))
    return;
  result->dims[result->rank].place = place;
  result->dims[result->rank].size = size;
  result->dims[result->rank++].stride = stride;
}

static bool matmul_result(MatmulOp m, Result *result) {
  *result = (Result){.tensor = m.out};
  for (int d = 0; d < m.out->rank; d++)
    result_add(result, (Place)(PLACES - m.out->rank + d), m.out->shape[d], m.out->strides[d]);
  return !m.epilogue && m.out->dtype == m.a->dtype;
}

// The groups are its batches, but a depthwise kernel counts all channels as columns.
static bool convolution_result(Syms *syms, ConvolutionOp c, Result *result) {
  const Tensor *out = c.out;
  bool is_depthwise = convolution_is_depthwise(&c);
  Sym columns = is_depthwise ? out->shape[1] : c.weight->shape[1];
  *result = (Result){.tensor = out};
  if (!is_depthwise)
    result_add(result, PLACE_BATCH, c.weight->shape[0], sym_mul(syms, columns, out->strides[1]));
  for (int d = 0; d < out->rank; d++)
    if (d != 1)
      result_add(result, PLACE_ROW, out->shape[d], out->strides[d]);
  result_add(result, PLACE_COLUMN, columns, out->strides[1]);
  return !c.epilogue && sym_is(c.transposed, 0) && (!is_depthwise || depthwise_takes_chunks(&c));
}

static bool result_of(Syms *syms, const Op *op, Result *result) {
  bool takes = op->kind == OP_MATMUL        ? matmul_result(op_matmul(op), result)
               : op->kind == OP_CONVOLUTION ? convolution_result(syms, op_convolution(op), result)
                                            : false;
  return takes && result->tensor->dtype != AOTP_FLOAT64;
}

// ---- Whether a product may move ----

static bool operands_last(const Fusion *f, size_t product, size_t launch) {
  for (const Use *use = f->uses.of_op[product]; use < f->uses.of_op[product + 1]; use++)
    for (const Use *later = f->uses.of_buffer[use->buffer->id];
         use->access == ACCESS_READ && later && later->op <= launch; later = later->next)
      if (later->op >= product && later->access & ACCESS_WRITE)
        return false;
  return true;
}

static bool is_private(const Fusion *f, const Use *written, size_t launch) {
  const Use *later = written->next;
  while (later && later->op == launch && later->access == ACCESS_READ)
    later = later->next;
  return !later && f->uses.of_buffer[written->buffer->id] == written &&
         written->buffer->kind == BUFFER_WORKSPACE;
}

// ---- The fused op ----

static const char *labels_join(Arena *arena, const char *first, const char *more) {
  if (!first || !*first || !more)
    return more ? more : first;
  for (size_t size; *more; more += size + strspn(more + size, ", ")) {
    size = strcspn(more, ",");
    if (!strstr(arena_format(arena, " %s,", first), arena_format(arena, " %.*s,", (int)size, more)))
      first = arena_format(arena, "%s, %.*s", first, (int)size, more);
  }
  return first;
}

// It keeps the result's shape and type, in memory that the op does write.
static const Tensor *placeholder(Builder *b, const Tensor *result, const Body *body) {
  Tensor *out = tensor_clone(b->arena, result);
  out->buffer = body->stores.items[0].tensor->buffer;
  out->offset_bytes = sym_int(b->syms, 0);
  for (int d = 0; d < out->rank; d++)
    out->strides[d] = out->offset_bytes;
  return out;
}

static Op fused(Builder *b, const Op *product, const Op *launch, const Epilogue *epilogue) {
  Ops made = {0};
  b->ops = &made;
  b->loc = product->loc;
  b->block = launch->block;
  b->label = labels_join(b->arena, product->label, launch->label);
  if (product->kind == OP_MATMUL) {
    MatmulOp m = op_matmul(product);
    m.out = placeholder(b, m.out, epilogue->body);
    m.epilogue = epilogue;
    add_matmul(b, m);
  } else {
    ConvolutionOp c = op_convolution(product);
    c.out = placeholder(b, c.out, epilogue->body);
    c.epilogue = epilogue;
    add_convolution(b, c);
  }
  b->ops = NULL;
  return made.items[0];
}

static bool product_fuse(Fusion *f, const Use *written, size_t launch) {
  Op *ops = f->run->items;
  Result result;
  Layout layout;
  if (!result_of(f->b.syms, &ops[written->op], &result) || !operands_last(f, written->op, launch))
    return false;
  const Body *body = launch_body(f->b.program, &ops[launch]);
  if (!body || body->nodes.count > MAX_NODES || !layout_find(body, &result, &layout) ||
      !(layout.overwrites || is_private(f, written, launch)))
    return false;
  const Epilogue *epilogue = epilogue_print(&layout);
  if (!epilogue || f->b.syms->fault)
    return false;
  ops[launch] = fused(&f->b, &ops[written->op], &ops[launch], epilogue);
  f->absorbed[written->op] = true;
  return true;
}

// Of several products the one that is ready last goes first, as the others can overlap with what
// leads to it. One that folding will move to the load is left alone.
static void launch_fuse(Fusion *f, size_t launch) {
  size_t count = (size_t)(f->uses.of_op[launch + 1] - f->uses.of_op[launch]);
  const Use **written = NEW_ARRAY(&f->b.program->scratch, const Use *, count);
  size_t found = 0;
  for (size_t i = 0; i < count; i++) {
    const Use *use = f->previous[f->uses.of_op[launch][i].buffer->id];
    if (!use || use->access != ACCESS_WRITE || use->op < f->fence || !f->depths[use->op])
      continue;
    size_t at = found++;
    for (; at > 0 && (f->depths[written[at - 1]->op] < f->depths[use->op] ||
                      (f->depths[written[at - 1]->op] == f->depths[use->op] &&
                       written[at - 1]->op < use->op));
         at--)
      written[at] = written[at - 1];
    written[at] = use;
  }
  for (size_t i = 0; i < found; i++) {
    bool done = product_fuse(f, written[i], launch);
    f->b.syms->fault = NULL; // A formula that overflows only stops this fusion.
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
  Arena *arena = &program->scratch;
  Ops *run = &program->run;
  Fusion f = {builder_new(program, diag), run, uses_find(program, run),
              NEW_ARRAY(arena, const Use *, program->buffers.count),
              .absorbed = NEW_ARRAY(arena, bool, run->count)};
  f.depths = depths_find(program, &f.uses);
  for (size_t i = 0; i < run->count; i++) {
    if (!op_is_work(&run->items[i]) || run->items[i].opaque)
      f.fence = i + 1;
    else if (run->items[i].kind == OP_LAUNCH)
      launch_fuse(&f, i);
    for (const Use *use = f.uses.of_op[i]; use < f.uses.of_op[i + 1]; use++)
      f.previous[use->buffer->id] = use;
  }
  size_t kept = 0;
  for (size_t i = 0; i < run->count; i++)
    if (!f.absorbed[i])
      run->items[kept++] = run->items[i];
  run->count = kept;
  return true;
}
