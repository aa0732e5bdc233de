// Makes a mask of what a softmax adds to its scores: a view where that is a tensor already, and
// otherwise a kernel of its own, over only the dimensions that it varies along.
#include "compiler/passes/attention/attention.h"

#include "runtime/dtype.h"

static Tensor *stack_of(Builder *b, const BodySpace *space, aotp_dtype dtype) {
  Tensor stack = {.offset_bytes = sym_int(b->syms, 0), .dtype = dtype, .rank = space->rank};
  for (int d = 0; d < space->rank; d++)
    stack.shape[d] = space->shape[d];
  return tensor_clone(b->arena, &stack);
}

static Tensor *loaded_stack(Builder *b, const Extent *e, aotp_dtype dtype) {
  const BodyNode *load = unwidened(e->node);
  BodyStrides found;
  if (load->op != BODY_LOAD || load->b || (load->type != dtype && load->type != AOTP_FLOAT32) ||
      !body_strides(e->body, &e->space, load->a, &found))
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

bool bias_plan(Builder *b, const Softmax *softmax, aotp_dtype dtype, Bias *bias) {
  Extent e = extent_of(b, softmax->body, softmax->bias, &softmax->space, 2);
  e.varies[e.space.rank - 1] = true; // A mask has dense rows.
  *bias = (Bias){loaded_stack(b, &e, dtype), NULL};
  if (bias->stack)
    return true;
  bias->stack = stack_of(b, &e.space, AOTP_FLOAT32);
  return (bias->body = table_body(b, &e, bias->stack->strides));
}
