// Makes a mask of what a softmax adds to its scores: a view where that is a tensor already, and
// otherwise a kernel of its own, over only the dimensions that it varies along.
#include "compiler/passes/attention/attention.h"

#include "compiler/ir/body_ptx.h"
#include "runtime/dtype.h"
#include "runtime/ops/epilogue.h"

// ---- Its dimensions ----

typedef struct {
  const Softmax *softmax;
  BodySpace space;
  bool varies[SPACE_RANK];
  bool *visited; // By id.
} Extent;

// Only the matrices are split.
static bool space_refine(const Body *body, BodySpace *space, const BodyNode *index) {
  BodySpace finer = *space;
  if (!body_space_refine(body, &finer, index) || finer.rank > AOTP_MAX_RANK)
    return false;
  for (int back = 1; back <= 2; back++)
    if (finer.shape[finer.rank - back] != space->shape[space->rank - back])
      return false;
  *space = finer;
  return true;
}

// Goes down to the integers that have strides: first to refine the space, then to note them.
static void extent_visit(Extent *e, const BodyNode *node, bool notes) {
  const Body *body = e->softmax->body;
  if (!node || !node->axes || e->visited[node->id])
    return;
  e->visited[node->id] = true;
  BodyStrides found;
  if (notes ? body_strides(body, &e->space, node, &found) : space_refine(body, &e->space, node)) {
    for (int d = 0; notes && d < e->space.rank; d++)
      e->varies[d] |= !sym_is(found.strides[d], 0);
    return;
  }
  extent_visit(e, node->a, notes);
  extent_visit(e, node->b, notes);
  extent_visit(e, node->c, notes);
}

static Extent extent_of(Builder *b, const Softmax *softmax) {
  Extent e = {softmax, .space = softmax->space};
  for (int notes = 0; notes < 2; notes++) {
    e.visited = NEW_ARRAY(&b->program->scratch, bool, softmax->body->nodes.count);
    extent_visit(&e, softmax->bias, notes);
  }
  e.varies[e.space.rank - 1] = true;
  return e;
}

static Tensor *stack_of(Builder *b, const BodySpace *space, aotp_dtype dtype) {
  Tensor stack = {.offset_bytes = sym_int(b->syms, 0), .dtype = dtype, .rank = space->rank};
  for (int d = 0; d < space->rank; d++)
    stack.shape[d] = space->shape[d];
  return tensor_clone(b->arena, &stack);
}

static Tensor *loaded_stack(Builder *b, const Extent *e, aotp_dtype dtype) {
  const BodyNode *load = unwidened(e->softmax->bias);
  BodyStrides found;
  if (load->op != BODY_LOAD || load->b || (load->type != dtype && load->type != AOTP_FLOAT32) ||
      !body_strides(e->softmax->body, &e->space, load->a, &found))
    return NULL;
  Tensor *stack = stack_of(b, &e->space, load->type);
  stack->buffer = load->tensor->buffer;
  stack->offset_bytes =
      sym_add(b->syms, load->tensor->offset_bytes,
              sym_times(b->syms, found.offset, (int64_t)aotp_dtype_bytes(load->type)));
  for (int d = 0; d < stack->rank; d++) {
    if (found.strides[d]->min < 0)
      return NULL;
    stack->strides[d] = found.strides[d];
  }
  return sym_is(stack->strides[stack->rank - 1], 1) ? stack : NULL;
}

// ---- Its body ----

typedef struct {
  Body *body;
  const BodyNode *places[BODY_AXES]; // Along the softmax's axes.
  const BodyNode **copies;           // By the id that a node has in the softmax.
  bool can_print;
} Copy;

static const BodyNode *node_copy(Copy *c, const BodyNode *node) {
  if (!node || c->copies[node->id])
    return node ? c->copies[node->id] : NULL;
  bool is_formula = node->op == BODY_INTEGER && !sym_is_constant(node->integer);
  c->can_print &= body_ptx_can_print(node) && !(is_formula && node->type == AOTP_BOOL);
  if (node->op == BODY_INDEX)
    return c->copies[node->id] = body_cast(c->body, node->type, c->places[node->axis]);
  BodyNode copy = *node;
  copy.a = node_copy(c, node->a);
  copy.b = node_copy(c, node->b);
  copy.c = node_copy(c, node->c);
  return c->copies[node->id] = body_node(c->body, copy);
}

static const BodyNode *with_size(Body *body, BodyOp op, const BodyNode *a, Sym size) {
  return op != BODY_REMAINDER && sym_is(size, 1)
             ? a
             : body_binary(body, op, a, body_integer(body, AOTP_INT64, size));
}

// It has one axis, over the elements of `stack`, whose strides this sets. Its store has no tensor.
static const Body *computed_body(Builder *b, const Extent *e, Tensor *stack) {
  Syms *syms = b->syms;
  Sym zero = sym_int(syms, 0), count = sym_int(syms, 1);
  Body *body = NEW(b->arena, Body);
  *body = (Body){b->arena, syms, .sizes = {count, count, count, count}};
  Copy c = {body, .can_print = true,
            .copies =
                NEW_ARRAY(&b->program->scratch, const BodyNode *, e->softmax->body->nodes.count)};
  const BodyNode *index = body_node(body, (BodyNode){BODY_INDEX, AOTP_INT64, .axis = AXIS_X});
  Sym steps[BODY_AXES];
  for (int axis = 0; axis < BODY_AXES; axis++) {
    c.places[axis] = body_integer(body, AOTP_INT64, zero);
    steps[axis] = sym_int(syms, 1);
  }
  for (int d = stack->rank - 1; d >= 0; d--) {
    BodyAxis axis = e->space.axes[d];
    stack->strides[d] = e->varies[d] ? count : zero;
    if (e->varies[d]) {
      const BodyNode *place = with_size(body, BODY_DIVIDE, index, count);
      place = with_size(body, BODY_REMAINDER, place, stack->shape[d]);
      place = with_size(body, BODY_MULTIPLY, place, steps[axis]);
      c.places[axis] =
          c.places[axis]->axes ? body_binary(body, BODY_ADD, c.places[axis], place) : place;
      count = sym_mul(syms, count, stack->shape[d]);
    }
    steps[axis] = sym_mul(syms, steps[axis], stack->shape[d]);
  }
  body->sizes[AXIS_X] = count;
  const BodyNode *value = node_copy(&c, e->softmax->bias);
  PUSH(b->arena, &body->stores, (BodyStore){.index = index, .value = value});
  body_prune(body);
  size_t arguments = 1;
  for (size_t i = 0; i < body->nodes.count; i++) {
    const BodyNode *node = body->nodes.items[i];
    arguments +=
        node->op == BODY_LOAD || (node->op == BODY_INTEGER && !sym_is_constant(node->integer));
  }
  return c.can_print && arguments <= AOTP_EPILOGUE_ARGS ? body : NULL;
}

bool bias_plan(Builder *b, const Softmax *softmax, aotp_dtype dtype, Bias *bias) {
  Extent e = extent_of(b, softmax);
  *bias = (Bias){loaded_stack(b, &e, dtype), NULL};
  if (bias->stack)
    return true;
  bias->stack = stack_of(b, &e.space, AOTP_FLOAT32);
  return (bias->body = computed_body(b, &e, bias->stack));
}

// ---- Its code, for select_attention_mask ----

static const char *argument_add(BodyPrinter *p, aotp_dtype type, EpilogueArg arg) {
  Epilogue *code = p->user;
  PUSH(p->code->arena, &code->args, arg);
  return body_ptx_emit(p, type, type == AOTP_INT64 ? "ld.param.b64" : "ld.param.b32",
                       "[argument_%zu]", code->args.count - 1);
}

static const char *supply(BodyPrinter *p, const BodyNode *node) {
  if (node->op == BODY_INDEX)
    return "%place";
  if (node->op == BODY_LOAD)
    return body_ptx_load(
        p, node, argument_add(p, AOTP_INT64, (EpilogueArg){node->tensor, ACCESS_READ, NULL}));
  if (node->op != BODY_INTEGER || sym_is_constant(node->integer))
    return NULL;
  return argument_add(p, node->type, (EpilogueArg){.size = node->integer});
}

Buffer *bias_build(Builder *b, const Bias *bias) {
  const Body *body = bias->body;
  const Tensor *mask = build_dense(b, AOTP_FLOAT32, 1, &body->sizes[AXIS_X], NULL);
  body->stores.items[0].tensor = mask;
  Text declarations = {.arena = b->arena}, text = {.arena = b->arena};
  Epilogue *code = NEW(b->arena, Epilogue);
  BodyPrinter p = {&text,
                   &declarations,
                   "%v",
                   &(size_t){0},
                   NEW_ARRAY(b->arena, const char *, body->nodes.count),
                   supply,
                   code};
  const char *value = body_ptx_value(&p, body->stores.items[0].value);
  const char *start = argument_add(&p, AOTP_INT64, (EpilogueArg){mask, ACCESS_WRITE, NULL});
  const char *address = body_ptx_emit(&p, AOTP_INT64, "mad.lo.s64", "%%place, 4, %s", start);
  text_format(&text, "\tst.global.b32 [%s], %s;\n", address, value);
  code->body = body;
  code->declarations = text_string(&declarations);
  code->store = text_string(&text);
  add_attention_mask(b, (AttentionMaskOp){.count = body->sizes[AXIS_X], .code = code});
  return mask->buffer;
}
