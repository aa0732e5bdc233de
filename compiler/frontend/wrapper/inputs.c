// The model's inputs. Each dynamic size starts as a variable of its own. The wrapper's first lines
// define its symbols from some of them; then the rest, and the strides, are derived.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/support/text.h"
#include "runtime/arithmetic.h"
#include "runtime/dtype.h"

#define MAX_DYNAMIC_SIZES 4096

// Dimensions whose strides are stated keep them. The others lie outside those, in row-major order,
// with no gaps.
static void strides_derive(Interpreter *in, Tensor *tensor, const DeclaredInput *declared) {
  Syms *syms = in->syms;
  int outermost = -1;
  for (int dim = 0; dim < tensor->rank; dim++) {
    int64_t stride = declared->strides[dim];
    if (stride == UNSTATED)
      continue;
    tensor->strides[dim] = sym_int(syms, stride);
    if (stride > 0 && declared->shape[dim] != 1 &&
        (outermost < 0 || stride > declared->strides[outermost]))
      outermost = dim;
  }
  Sym next = outermost < 0 ? sym_int(syms, 1)
                           : sym_mul(syms, tensor->strides[outermost], tensor->shape[outermost]);
  for (int dim = tensor->rank - 1; dim >= 0; dim--) {
    if (declared->strides[dim] != UNSTATED)
      continue;
    tensor->strides[dim] = next;
    next = sym_mul(syms, next, tensor->shape[dim]);
  }
}

static Sym dynamic_size_add(Interpreter *in, size_t input, int dim) {
  const char *name =
      program_name(in->program, arena_format(in->arena, "input%zu_size%d", input, dim));
  Sym given = sym_variable(in->syms, name, 0, in->declared->inputs[input].max[dim]);
  PUSH(in->arena, &in->dynamic_sizes, (DynamicSize){.input = input, .dim = dim, .given = given});
  PUSH(in->arena, &in->program->input_sizes, (InputSize){given, input, dim});
  in->program->model->dynamic = true;
  return given;
}

bool inputs_declare(Interpreter *in) {
  size_t count = in->declared->input_count;
  in->inputs = NEW_ARRAY(in->arena, Tensor *, count);
  in->input_values = NEW_ARRAY(in->arena, Value, count);
  for (size_t i = 0; i < count; i++) {
    const DeclaredInput *declared = &in->declared->inputs[i];
    Tensor *tensor = in->inputs[i] = NEW(in->arena, Tensor);
    *tensor = (Tensor){
        .offset_bytes = sym_int(in->syms, 0), .dtype = declared->dtype, .rank = declared->rank};
    for (int dim = 0; dim < tensor->rank; dim++)
      tensor->shape[dim] = declared->shape[dim] == UNSTATED
                               ? dynamic_size_add(in, i, dim)
                               : sym_int(in->syms, declared->shape[dim]);
    strides_derive(in, tensor, declared);
    tensor->buffer = program_add_buffer(in->program, arena_format(in->arena, "input%zu", i),
                                        BUFFER_INPUT, tensor_span_bytes(in->syms, tensor));
    tensor->buffer->index = i;
    tensor->buffer->from_cpu = declared->on_cpu;
    tensor->buffer->made_as = tensor;
    in->input_values[i] = value_tensor(tensor);
    PUSH(in->arena, &in->program->inputs, tensor);
    if (in->syms->fault)
      return fail(in, declared->at, "%s", in->syms->fault);
    if (in->dynamic_sizes.count > MAX_DYNAMIC_SIZES)
      return fail(in, declared->at, "the inputs have over %d dynamic sizes", MAX_DYNAMIC_SIZES);
  }
  return true;
}

static void guard_add(Interpreter *in, Sym holds, const char *message, Sym first, Sym second) {
  if (!sym_is(holds, 1))
    PUSH(in->arena, &in->program->guards, (Guard){holds, message, {first, second}});
}

// Counted in floats, so that the formulas in integers that follow cannot overflow.
static void size_limit(Interpreter *in, size_t index) {
  Syms *syms = in->syms;
  const Tensor *tensor = in->inputs[index];
  if (tensor->buffer->size_bytes->max <= (int64_t)1 << 40)
    return;
  Sym bytes = sym_float(syms, (double)aotp_dtype_bytes(tensor->dtype));
  for (int dim = 0; dim < tensor->rank; dim++)
    bytes = sym_mul(syms, bytes, sym_binary(syms, SYM_MAX, tensor->shape[dim], sym_int(syms, 1)));
  Sym fits = sym_is_constant(tensor->buffer->size_bytes)
                 ? sym_int(syms, 0)
                 : sym_binary(syms, SYM_LESS, bytes, sym_float(syms, 0x1p40));
  guard_add(in, fits, arena_format(in->arena, "input%zu is past the limit of 1 TiB", index), NULL,
            NULL);
}

static void size_require(Interpreter *in, const DynamicSize *size, Sym formula) {
  guard_add(in, sym_binary(in->syms, SYM_EQUAL, size->given, formula),
            arena_format(in->arena,
                         "input%zu has size %%lld in dimension %d, where the other sizes and the "
                         "export allow %%lld",
                         size->input, size->dim),
            size->given, formula);
  in->inputs[size->input]->shape[size->dim] = formula;
}

// From PyTorch 2.13 on: if (checks) { assert_size_stride(input, {sizes}, {strides}, "input"); }
static const Expr *stated_layout(const Stmt *stmt) {
  const Expr *call = stmt->kind == STMT_IF && stmt->body ? stmt->body->expr : NULL;
  return expr_is(call, EXPR_CALL, "assert_size_stride") && call->count >= 4 &&
                 expr_is(call->operands[3], EXPR_STRING, "input")
             ? call
             : NULL;
}

// Gives each input's stated layout, where there is one.
static bool stated_layouts_read(Interpreter *in, Tensor *stated) {
  for (const Stmt *stmt = in->graph->body; stmt; stmt = stmt->next) {
    const Expr *call = stated_layout(stmt);
    const Expr *name = call ? call->operands[0] : NULL;
    const Variable *variable =
        expr_is(name, EXPR_NAME, NULL) ? table_get(&in->variables, name->name) : NULL;
    if (!variable || variable->value.kind != VALUE_TENSOR ||
        variable->value.tensor->buffer->kind != BUFFER_INPUT)
      continue;
    Tensor *layout = &stated[variable->value.tensor->buffer->index];
    *layout = *variable->value.tensor;
    Value sizes, strides;
    if (!evaluate(in, call->operands[1], &sizes) || !evaluate(in, call->operands[2], &strides) ||
        !as_sizes(in, sizes, call->at, (size_t)layout->rank, layout->shape) ||
        !as_sizes(in, strides, call->at, (size_t)layout->rank, layout->strides))
      return false;
  }
  return true;
}

static void size_finish(Interpreter *in, const DynamicSize *size, const Tensor *stated) {
  Syms *syms = in->syms;
  Sym formula = size->symbol
                    ? sym_plus(syms, sym_times(syms, size->symbol, size->scale), size->shift)
                : stated->buffer ? stated->shape[size->dim]
                                 : input_size_relate(in, size);
  if (formula != size->given)
    size_require(in, size, formula);
}

bool inputs_finish(Interpreter *in) {
  if (in->inputs_final)
    return true;
  in->inputs_final = true;
  size_t count = in->declared->input_count;
  Tensor *stated = NEW_ARRAY(in->arena, Tensor, count);
  if (in->graph && !stated_layouts_read(in, stated))
    return false;
  for (size_t i = 0; i < count; i++)
    size_limit(in, i);
  for (size_t i = 0; i < in->dynamic_sizes.count; i++)
    size_finish(in, &in->dynamic_sizes.items[i], &stated[in->dynamic_sizes.items[i].input]);
  for (size_t i = 0; i < count; i++) {
    Tensor *tensor = in->inputs[i];
    strides_derive(in, tensor, &in->declared->inputs[i]);
    for (int dim = 0; stated[i].buffer && dim < tensor->rank; dim++)
      tensor->strides[dim] = stated[i].strides[dim];
    tensor->buffer->size_bytes = tensor_span_bytes(in->syms, tensor);
    if (tensor->buffer->size_bytes->min > (int64_t)1 << 40)
      return fail(in, in->declared->inputs[i].at, "this input is past the limit of 1 TiB");
  }
  return true;
}

// PyTorch exports a dynamic size as if it were at least 2, and then runs 1 and 0 all the same.
static int64_t smallest_size(const DynamicSize *size, int64_t declared) {
  if (!size->symbol || declared == UNSTATED)
    return 0;
  return declared <= 2 * size->scale + size->shift ? aotp_max(size->shift, 0) : declared;
}

void inputs_describe(Interpreter *in) {
  Model *model = in->program->model;
  for (size_t i = 0; i < in->declared->input_count; i++)
    PUSH(in->arena, &model->inputs, spec_of(in, in->inputs[i], in->inputs[i]->buffer->name));
  for (size_t i = 0; i < in->dynamic_sizes.count; i++) {
    const DynamicSize *size = &in->dynamic_sizes.items[i];
    const DeclaredInput *declared = &in->declared->inputs[size->input];
    aotp_tensor_info *info = &model->inputs.items[size->input].info;
    info->shape[size->dim] = AOTP_DYNAMIC;
    info->min[size->dim] = smallest_size(size, declared->min[size->dim]);
    info->max[size->dim] = declared->max[size->dim];
  }
}
