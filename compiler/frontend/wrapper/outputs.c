// Gives each output a dense buffer of the caller's. The op that computes it writes there if it
// can; an alias of an input, a weight or another output, or a part of a buffer, is copied.
// Where a size depends on data, the buffer is for its bound, and the result fills a corner of it.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/frontend/aten/copy.h"
#include "runtime/arithmetic.h"

TensorSpec spec_of(Interpreter *in, const Tensor *tensor, const char *name) {
  TensorSpec spec = {.info = {.name = name, .dtype = tensor->dtype, .rank = tensor->rank},
                     .shape_text = sizes_text(in->arena, tensor->shape, tensor->rank),
                     .strides_text = sizes_text(in->arena, tensor->strides, tensor->rank)};
  for (int dim = 0; dim < tensor->rank; dim++) {
    Sym size = tensor->shape[dim];
    spec.info.shape[dim] = sym_is_constant(size) ? size->value : AOTP_DYNAMIC;
    spec.info.min[dim] = aotp_max(size->min, 0);
    spec.info.max[dim] = sym_limit(in->syms, size)->max;
  }
  return spec;
}

// Inductor writes a dense stride as a product of max(1, size), which differs only when empty.
static Sym without_floor_of_one(Syms *syms, Sym sym) {
  if (sym->op == SYM_MAX && sym_is(sym->operands[1], 1))
    return sym->operands[0];
  if (sym->op != SYM_PRODUCT && (sym->op != SYM_SUM || sym->count > 1 || sym->value))
    return sym;
  Sym product = sym_int(syms, sym->op == SYM_SUM ? sym->coefficients[0] : 1);
  for (size_t i = 0; i < sym->count; i++)
    product = sym_mul(syms, product, without_floor_of_one(syms, sym->operands[i]));
  return product;
}

// Dense, in the order that the model chose; row-major if it repeats elements.
static Tensor *output_layout(Interpreter *in, const Tensor *result) {
  Tensor *output = tensor_clone(in->arena, result);
  int order[AOTP_MAX_RANK];
  bool repeats = false;
  for (int dim = 0; dim < result->rank; dim++)
    repeats |= sym_is(result->strides[dim], 0) && !sym_is(result->shape[dim], 1);
  tensor_order(in->syms, result, order);
  bool row_major = repeats || tensor_is_dense_in(in->syms, result, NULL);
  for (int dim = 0; dim < result->rank; dim++)
    if (result->shape[dim]->is_data)
      output->shape[dim] = sym_binary(in->syms, SYM_MAX, sym_limit(in->syms, result->shape[dim]),
                                      sym_int(in->syms, 0));
  tensor_set_dense(in->syms, output, row_major ? NULL : order);
  output->offset_bytes = sym_int(in->syms, 0);
  return output;
}

static const Tensor *corner_of(Interpreter *in, const Tensor *output, const Tensor *result) {
  Syms *syms = in->syms;
  Tensor *corner = tensor_clone(in->arena, output);
  for (int dim = 0; dim < result->rank; dim++) {
    corner->shape[dim] = result->shape[dim];
    if (result->shape[dim]->is_data)
      add_result_size(&in->b, (ResultSizeOp){sym_int(syms, (int64_t)output->buffer->index),
                                             sym_int(syms, dim), result->shape[dim]});
  }
  return corner;
}

static const Tensor *strides_simplified(Interpreter *in, const Tensor *given) {
  Tensor *result = tensor_clone(in->arena, given);
  for (int dim = 0; dim < result->rank; dim++)
    result->strides[dim] = without_floor_of_one(in->syms, result->strides[dim]);
  return result;
}

// Gives the part of the new output that the result is to fill.
static const Tensor *output_add(Interpreter *in, const Tensor *given) {
  Program *program = in->program;
  const Tensor *result = strides_simplified(in, given);
  Buffer *source = buffer_resolve(result->buffer);
  Tensor *output = output_layout(in, result);
  const char *name = arena_format(in->arena, "output%zu", program->outputs.count);
  Sym bytes = tensor_span_bytes(in->syms, output);
  if (!source->size_bytes->is_data && source->size_bytes == tensor_span_bytes(in->syms, given) &&
      tensor_same_layout(output, result))
    bytes = source->size_bytes;
  output->buffer = program_add_buffer(program, name, BUFFER_OUTPUT, bytes);
  output->buffer->index = program->outputs.count;
  output->buffer->made_as = output;
  PUSH(in->arena, &program->outputs, output);
  const Tensor *corner = corner_of(in, output, result);
  PUSH(in->arena, &program->model->outputs, spec_of(in, corner, name));
  return corner;
}

static bool output_bind(Interpreter *in, Value value, const char *at) {
  const Tensor *given;
  if (!as_tensor(in, value, at, &given) || !data_sizes_settle(in, given, at))
    return false;
  in->b.label = arena_format(in->arena, "output%zu", in->program->outputs.count);
  return tensor_move(in, output_add(in, given), strides_simplified(in, given), 0) &&
         (!in->syms->fault || fail(in, at, "%s", in->syms->fault));
}

bool output_copy(Interpreter *in, const Tensor *tensor, const char *name) {
  const Tensor *output = output_add(in, tensor);
  Model *model = in->program->model;
  model->outputs.items[model->outputs.count - 1].info.name = name;
  return build_copy(&in->b, output, tensor);
}

// An output that is None is left out.
bool outputs_bind(Interpreter *in) {
  const char *at = in->graph->close->at;
  in->b.loc.at = at;
  for (size_t i = 0; i < in->output_count; i++) {
    Value value = in->outputs[i].value;
    if (value.kind != VALUE_UNSET && value.kind != VALUE_NULL && !output_bind(in, value, at))
      return false;
  }
  return true;
}
