// What each op that takes an epilogue gives it.
#include "compiler/passes/epilogues/epilogues.h"

#include "compiler/passes/select/select.h"

static void result_add(Result *result, Place place, Sym size, Sym stride) {
  if (sym_is(size, 1))
    return;
  result->dims[result->rank].place = place;
  result->dims[result->rank].size = size;
  result->dims[result->rank++].stride = stride;
}

static Result matrix_result(const Tensor *out) {
  Result result = {.tensor = out};
  for (int d = 0; d < out->rank; d++)
    result_add(&result, (Place)(PLACES - out->rank + d), out->shape[d], out->strides[d]);
  return result;
}

// The groups are its batches, but a depthwise kernel counts all channels as columns.
Result convolution_result(Syms *syms, const ConvolutionOp *c) {
  const Tensor *out = c->out;
  bool is_depthwise = convolution_is_depthwise(c);
  Sym columns = is_depthwise ? out->shape[1] : c->weight->shape[1];
  Result result = {.tensor = out};
  if (!is_depthwise)
    result_add(&result, PLACE_BATCH, c->weight->shape[0], sym_mul(syms, columns, out->strides[1]));
  for (int d = 0; d < out->rank; d++)
    if (d != 1)
      result_add(&result, PLACE_ROW, out->shape[d], out->strides[d]);
  result_add(&result, PLACE_COLUMN, columns, out->strides[1]);
  return result;
}

Result layer_result(const Layer *layer) {
  Result result = {.tensor = layer->out, .repeats = true};
  result_add(&result, PLACE_BATCH, layer->out->shape[0], layer->out->strides[0]);
  result_add(&result, PLACE_COLUMN, layer->out->shape[1], layer->out->strides[1]);
  return result;
}

bool result_of(Syms *syms, const Op *op, Result *result) {
  bool takes = false;
  if (op->kind == OP_MATMUL) {
    MatmulOp m = op_matmul(op);
    *result = matrix_result(m.out);
    takes = !m.epilogue && m.out->dtype == m.a->dtype;
  } else if (op->kind == OP_CONVOLUTION) {
    ConvolutionOp c = op_convolution(op);
    *result = convolution_result(syms, &c);
    takes = !c.epilogue && sym_is(c.transposed, 0) &&
            (!convolution_is_depthwise(&c) || depthwise_takes_chunks(&c));
  } else if (op->kind == OP_SQUEEZE) {
    *result = matrix_result(op_squeeze(op).out);
    result->is_single = true;
    takes = !op_squeeze(op).epilogue;
  }
  return takes && result->tensor->dtype != AOTP_FLOAT64;
}

// ---- Layers ----

// Its dimensions `first` and, unless that is -1, `second`.
static const Tensor *dims_pick(Arena *arena, const Tensor *tensor, int first, int second) {
  if (!tensor)
    return NULL;
  const int dims[] = {first, second};
  Tensor *picked = tensor_clone(arena, tensor);
  picked->rank = second < 0 ? 1 : 2;
  for (int d = 0; d < picked->rank; d++) {
    picked->shape[d] = tensor->shape[dims[d]];
    picked->strides[d] = tensor->strides[dims[d]];
  }
  return picked;
}

static bool is_one(Sym factor) {
  return factor->op == SYM_FLOAT && factor->real == 1;
}

static bool matmul_layer(Arena *arena, MatmulOp m, Layer *layer) {
  if (m.epilogue || m.out->rank != 2 || !is_one(m.alpha) ||
      (m.bias &&
       !(is_one(m.beta) && (sym_is(m.bias->strides[0], 0) || sym_is(m.bias->shape[0], 1)))))
    return false;
  *layer = (Layer){m.out, m.a, dims_pick(arena, m.b, 1, 0), dims_pick(arena, m.bias, 1, -1)};
  return true;
}

static bool convolution_layer(Arena *arena, ConvolutionOp c, Layer *layer) {
  for (size_t axis = 0; axis < c.stride.count; axis++)
    if (!sym_is(c.input->shape[3 + axis], 1) || !sym_is(c.weight->shape[3 + axis], 1) ||
        !sym_is(c.padding.list[axis], 0))
      return false;
  *layer = (Layer){dims_pick(arena, c.out, 0, 1), dims_pick(arena, c.input, 0, 2),
                   dims_pick(arena, c.weight, 1, 2), c.bias};
  return !c.epilogue && sym_is(c.transposed, 0) && sym_is(c.weight->shape[0], 1);
}

bool layer_of(Program *program, const Op *op, Layer *layer) {
  bool is = op->kind == OP_MATMUL
                ? matmul_layer(program->arena, op_matmul(op), layer)
                : op->kind == OP_CONVOLUTION &&
                      convolution_layer(program->arena, op_convolution(op), layer);
  return is && layer->out->dtype == layer->input->dtype && layer->out->dtype != AOTP_FLOAT64 &&
         sym_is_constant(layer->weight->shape[0]) && sym_is_constant(layer->weight->shape[1]) &&
         tensor_span_bytes(program->syms, layer->weight)->max <= INT32_MAX &&
         tensor_span_bytes(program->syms, layer->weight)->min > 0;
}
