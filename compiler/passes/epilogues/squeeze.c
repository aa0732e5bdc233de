// Squeeze: Inductor takes an image's mean in two launches, of which the second only adds up parts.
// Where a small linear layer is the mean's only reader, one op does that launch's work and its own.
//
// It is sound because the parts have not changed by then, and nothing else uses the mean. That is
// no longer rounded before the layer.
#include "compiler/passes/edits.h"
#include "compiler/passes/epilogues/epilogues.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/select/select.h"
#include "runtime/dtype.h"
#include "runtime/ops/squeeze_excite_params.h"

#define MAX_READS (1 << 20) // Each output reads all the parts.

bool body_space_of(const Body *body, const Sym *shape, int rank, BodySpace *space) {
  Sym points = sym_int(body->syms, 1);
  *space = (BodySpace){.rank = rank + 1};
  for (int d = 0; d < rank; d++) {
    space->shape[d] = shape[d];
    space->axes[d] = AXIS_X;
    points = sym_mul(body->syms, points, shape[d]);
  }
  space->shape[rank] = body->sizes[AXIS_R];
  space->axes[rank] = AXIS_R;
  return body->is_reduction && body->stores.count == 1 && !body->stores.items->mask &&
         !body->assertions.count && points == body->sizes[AXIS_X] &&
         sym_is(body->sizes[AXIS_Y], 1) && sym_is(body->sizes[AXIS_Z], 1);
}

bool body_fills(const Body *body, const BodySpace *space, const Tensor *tensor) {
  const BodyStore *store = body->stores.items;
  BodyStrides to;
  bool fills = body_strides(body, space, store->index, &to) && sym_is(to.offset, 0) &&
               store->tensor->dtype == tensor->dtype &&
               store->tensor->offset_bytes == tensor->offset_bytes;
  for (int d = 0; fills && d < tensor->rank; d++)
    fills = sym_is(tensor->shape[d], 1) || to.strides[d] == tensor->strides[d];
  return fills;
}

static Sym count_of(Syms *syms, const BodyNode *node) {
  if (node->op == BODY_CAST && node->a->op == BODY_INTEGER)
    return node->a->integer;
  bool is_whole = node->op == BODY_REAL && node->real >= 1 && node->real <= INT32_MAX &&
                  node->real == (double)(int64_t)node->real;
  return is_whole ? sym_int(syms, (int64_t)node->real) : NULL;
}

// Gives the op its sums and its count, if the body is input[image, channel] = sum(parts) / count.
static bool mean_match(const Body *body, const Tensor *input, SqueezeOp *s) {
  BodySpace space;
  BodyStrides from;
  if (!body || !body_space_of(body, input->shape, 2, &space) || !body_fills(body, &space, input))
    return false;
  const BodyNode *mean = body->stores.items->value;
  mean = mean->op == BODY_CAST ? mean->a : mean;
  if (mean->op != BODY_DIVIDE || mean->a->op != BODY_REDUCE_SUM)
    return false;
  const BodyNode *part = mean->a->a;
  if (part->op != BODY_LOAD || part->type != AOTP_FLOAT32 || part->b ||
      !body_strides(body, &space, part->a, &from) || !sym_is(from.offset, 0))
    return false;
  Tensor *sums = tensor_clone(body->arena, part->tensor);
  static const int dims[] = {0, 2, 1};
  sums->rank = COUNT(dims);
  for (int d = 0; d < sums->rank; d++) {
    sums->shape[d] = space.shape[dims[d]];
    sums->strides[d] = from.strides[dims[d]];
  }
  s->sums = sums;
  s->count = count_of(body->syms, mean->b);
  return s->count && gemm_can_fetch(sums, 2) && from.strides[0]->min >= 0 &&
         from.strides[2]->min >= 0;
}

static bool is_small(Syms *syms, const SqueezeOp *s) {
  int64_t depth = s->weight->shape[1]->value;
  return depth % 4 == 0 && depth <= 4 * (int64_t)AOTP_SQUEEZE_MOST_THREADS &&
         sym_estimate(syms, tensor_elements(syms, s->sums)) <=
             MAX_READS / s->weight->shape[0]->value;
}

bool pass_squeeze(Program *program, Diag *diag) {
  Edits edits = edits_start(program, diag);
  for (size_t i = 0; i < edits.count; i++) {
    Layer layer;
    if (!layer_of(program, &edits.ops[i], &layer))
      continue;
    size_t mean = producer_find(&edits, layer.input, i);
    SqueezeOp s = {layer.out, .weight = layer.weight, .bias = layer.bias};
    if (mean_match(launch_body(program, &edits.ops[mean]), layer.input, &s) &&
        is_small(program->syms, &s) && !program->syms->fault) {
      Builder b = edits_builder(&edits, i);
      b.label = labels_join(b.arena, edits.ops[mean].label, b.label);
      add_squeeze(&b, s);
      edits.dropped[mean] = edits.dropped[i] = true;
    }
    program->syms->fault = NULL; // A formula that overflows only stops this fusion.
  }
  edits_apply(&edits);
  return true;
}

static const BuiltinKernel *layer_kernel(Builder *b, const Tensor *weight, const char *entry,
                                         const Epilogue *epilogue) {
  const char *module = arena_format(b->arena, "layer_%s", aotp_dtype_name(weight->dtype));
  return kernel_fused(b, kernel_alone(b, module, entry), epilogue);
}

void select_squeeze(Builder *b, const Op *op) {
  SqueezeOp s = op_squeeze(op);
  s.kernel = layer_kernel(b, s.weight, "squeeze", s.epilogue);
  add_squeeze(b, s);
}

void select_excite(Builder *b, const Op *op) {
  ExciteOp e = op_excite(op);
  e.kernel = layer_kernel(b, e.weight, "excite", e.epilogue);
  add_excite(b, e);
}
