// The wrapper's calls that make tensors and views of them, and that read a scalar back.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/frontend/aten/copy.h"
#include "compiler/frontend/aten/elementwise.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

#define MAX_BUFFER_BYTES 0x1p40

static bool result_set(Interpreter *in, const Expr *call, const Value *args, Value result) {
  Value address = args[call->count - 1];
  return as_kind(in, address, call->at, VALUE_ADDRESS) &&
         variable_set(in, address.variable, call->at, result);
}

// `args` are the rank, the sizes and the strides.
static bool layout_read(Interpreter *in, const Expr *call, const Value *args, Tensor *tensor) {
  size_t rank;
  if (!inputs_finish(in) || !as_constant(in, args[0], call->at, INT32_MAX, &rank))
    return false;
  if (rank > AOTP_MAX_RANK)
    return fail(in, call->at, "a tensor has %zu dimensions; the limit is %d", rank, AOTP_MAX_RANK);
  tensor->rank = (int)rank;
  if (!as_sizes(in, args[1], call->at, rank, tensor->shape) ||
      !as_sizes(in, args[2], call->at, rank, tensor->strides))
    return false;
  for (size_t dim = 0; dim < rank; dim++) {
    Sym size = tensor->shape[dim];
    data_sizes_assume(in, sym_binary(in->syms, SYM_LESS_EQUAL, sym_int(in->syms, 0), size));
    if (size->min < 0 &&
        !build_require(&in->b, sym_binary(in->syms, SYM_LESS_EQUAL, sym_int(in->syms, 0), size),
                       "the inputs are too small: the size %s would be negative",
                       sym_text(in->arena, size)))
      return false;
  }
  return true;
}

// Counted in floats, so that the formulas in integers that follow it cannot overflow.
static bool size_limit(Interpreter *in, const Tensor *tensor) {
  Syms *syms = in->syms;
  Sym bytes = sym_float(syms, (double)aotp_dtype_bytes(tensor->dtype));
  for (int dim = 0; dim < tensor->rank; dim++)
    bytes = sym_mul(syms, bytes, tensor->shape[dim]);
  return (double)tensor->buffer->size_bytes->max <= MAX_BUFFER_BYTES || bytes->is_data ||
         build_require(&in->b,
                       sym_is_constant(bytes)
                           ? sym_int(syms, 0)
                           : sym_binary(syms, SYM_LESS, bytes, sym_float(syms, MAX_BUFFER_BYTES)),
                       "a tensor of shape %s is past the limit of 1 TiB",
                       sizes_text(in->arena, tensor->shape, tensor->rank));
}

// (rank, sizes, strides, dtype, device type, device, &result)
bool tensor_empty(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  Tensor layout = {.dtype = args[3].dtype};
  if (!layout_read(in, call, args, &layout) || !as_kind(in, args[3], call->at, VALUE_DTYPE))
    return false;
  if (args[5].kind != VALUE_OPAQUE)
    return fail(in, call->operands[5]->at, "unsupported tensor on a second GPU; export on one");
  const Tensor *tensor = build_strided(&in->b, &layout);
  tensor->buffer->from_cpu = expr_is(call->operands[4], EXPR_NAME, "cached_torch_device_type_cpu");
  return size_limit(in, tensor) && build_require_inside(&in->b, tensor) &&
         result_set(in, call, args, value_tensor(tensor));
}

bool tensor_new(Interpreter *in, const Expr *call, aotp_dtype dtype, Value shape, Value strides,
                const Tensor **tensor) {
  Tensor layout = {.dtype = dtype};
  Value rank = value_scalar(sym_int(in->syms, (int64_t)shape.count));
  if (!layout_read(in, call, (Value[]){rank, shape, strides}, &layout))
    return false;
  *tensor = build_strided(&in->b, &layout);
  return size_limit(in, *tensor) && build_require_inside(&in->b, *tensor);
}

// (elements, dtype, device type, device, owner) gives a pointer, which is null for no elements.
bool tensor_scratch(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  Sym count, zero = sym_int(in->syms, 0);
  if (!as_integer(in, args[0], call->at, &count) || !as_kind(in, args[1], call->at, VALUE_DTYPE))
    return false;
  *result = value_scalar(zero);
  if (count->max <= 0)
    return true;
  count = sym_binary(in->syms, SYM_MAX, count, zero);
  const Tensor *tensor = build_dense(&in->b, args[1].dtype, 1, &count, NULL);
  *result = (Value){.kind = VALUE_DATA, .tensor = tensor};
  return size_limit(in, tensor);
}

static Tensor *view_of(Interpreter *in, const Expr *call, Value base) {
  const Tensor *tensor;
  return as_tensor(in, base, call->at, &tensor) ? tensor_clone(in->arena, tensor) : NULL;
}

static bool view_move(Interpreter *in, const Expr *call, Tensor *view, Value by, size_t bytes) {
  Sym count;
  if (!as_integer(in, by, call->at, &count))
    return false;
  view->offset_bytes =
      sym_add(in->syms, view->offset_bytes, sym_times(in->syms, count, (int64_t)bytes));
  return build_require_inside(&in->b, view);
}

// (tensor, rank, sizes, strides, offset in elements from the tensor's own)
bool tensor_reinterpret(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  Tensor *view = view_of(in, call, args[0]);
  *result = value_tensor(view);
  return view && layout_read(in, call, args + 1, view) &&
         view_move(in, call, view, args[4], aotp_dtype_bytes(view->dtype));
}

// (tensor, sizes, strides, &result)
bool tensor_as_strided(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  Tensor *view = view_of(in, call, args[0]);
  return view &&
         layout_read(in, call,
                     (Value[]){value_scalar(sym_int(in->syms, view->rank)), args[1], args[2]},
                     view) &&
         build_require_inside(&in->b, view) && result_set(in, call, args, value_tensor(view));
}

// (pool, offset in bytes, dtype, rank, sizes, strides, &result)
bool tensor_from_pool(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  Tensor *view = view_of(in, call, args[0]);
  if (!view || !as_kind(in, args[2], call->at, VALUE_DTYPE))
    return false;
  view->dtype = args[2].dtype;
  view->buffer->is_pool = true;
  return layout_read(in, call, args + 3, view) && view_move(in, call, view, args[1], 1) &&
         result_set(in, call, args, value_tensor(view));
}

// (tensor, dtype, &result). With another width, the last dimension takes up the difference.
bool tensor_view_dtype(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  Syms *syms = in->syms;
  Tensor *view = view_of(in, call, args[0]);
  if (!view || !as_kind(in, args[1], call->at, VALUE_DTYPE))
    return false;
  int64_t from = (int64_t)aotp_dtype_bytes(view->dtype);
  int64_t to = (int64_t)aotp_dtype_bytes(args[1].dtype);
  view->dtype = args[1].dtype;
  if (from != to && (view->rank == 0 || !sym_is(view->strides[view->rank - 1], 1)))
    return fail(in, call->at, "a view with another element size needs a last stride of 1");
  for (int dim = 0; from != to && dim < view->rank; dim++) {
    Sym *count = dim == view->rank - 1 ? &view->shape[dim] : &view->strides[dim];
    Sym bytes = sym_times(syms, *count, from);
    *count = sym_binary(syms, SYM_FLOOR_DIV, bytes, sym_int(syms, to));
    if (!build_require_equal(&in->b, bytes, sym_times(syms, *count, to),
                             "a view of wider elements"))
      return false;
  }
  return result_set(in, call, args, value_tensor(view));
}

// (tensor, &result)
bool tensor_alias(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  return (args[0].kind == VALUE_MISSING || as_kind(in, args[0], call->at, VALUE_TENSOR)) &&
         result_set(in, call, args, args[0]);
}

// (&result): a tensor that stands for None.
bool tensor_uninitialized(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  return result_set(in, call, args, (Value){.kind = VALUE_NULL});
}

// (tensor, &scalar). The tensor's own type says how to read it, and the variable's what it becomes.
bool tensor_item(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  const Tensor *tensor;
  if (!as_tensor(in, args[0], call->at, &tensor) || !as_kind(in, args[1], call->at, VALUE_ADDRESS))
    return false;
  if (tensor->dtype > AOTP_FLOAT64)
    return fail(in, call->at, "unsupported read of a %s scalar", aotp_dtype_name(tensor->dtype));
  if (!build_require_equal(&in->b, tensor_elements(in->syms, tensor), sym_int(in->syms, 1),
                           "the elements of a scalar"))
    return false;
  Sym variable = build_read(&in->b, tensor, args[1].variable->name);
  return result_set(in, call, args, value_scalar(variable));
}

static bool is_truth(const Expr *expr) {
  return expr->name &&
         is_one_of(expr->name, "true", "false", "!", "&&", "||", "==", "!=", "<", "<=", ">", ">=");
}

// c10::complex<double>{0.0, 1.0}
static bool tensor_from_complex(Interpreter *in, const Expr *call, Value number, Value *result) {
  Sym parts[2];
  if (!as_scalar(in, number.items[0], call->at, &parts[0]) ||
      !as_scalar(in, number.items[1], call->at, &parts[1]) || !inputs_finish(in))
    return false;
  *result = value_tensor(build_number(&in->b, operand_list(&in->b, parts, COUNT(parts))));
  return true;
}

// (scalar). The tensor has the C++ type of the expression, but any integer is an int64.
bool tensor_from_scalar(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  Sym scalar;
  if (args[0].kind == VALUE_ARRAY && args[0].count == 2)
    return tensor_from_complex(in, call, args[0], result);
  if (!as_scalar(in, args[0], call->at, &scalar) || !inputs_finish(in))
    return false;
  aotp_dtype dtype = is_truth(call->operands[0])   ? AOTP_BOOL
                     : !scalar->is_float           ? AOTP_INT64
                     : scalar->op == SYM_TO_SINGLE ? AOTP_FLOAT32
                                                   : AOTP_FLOAT64;
  *result = value_tensor(build_dense(&in->b, dtype, 0, NULL, NULL));
  result->tensor->buffer->is_number = true;
  return build_fill(&in->b, result->tensor, scalar);
}

static bool is_absent(Value value) {
  return value.kind == VALUE_MISSING || value.kind == VALUE_NULL;
}

// (tensor, bytes, operator). Every buffer starts on AOTP_ALIGNMENT, whether the planner places it
// or the caller gives it, so the view's offset decides.
bool tensor_assert_alignment(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  const Tensor *tensor;
  size_t bytes;
  if (is_absent(args[0]))
    return true;
  if (!as_tensor(in, args[0], call->at, &tensor) ||
      !as_constant(in, args[1], call->at, INT32_MAX, &bytes))
    return false;
  if (bytes == 0 || AOTP_ALIGNMENT % bytes != 0)
    return wrapper_unknown(in->wrapper, call->at,
                           "unsupported alignment of %zu bytes; tensors are aligned to %d", bytes,
                           AOTP_ALIGNMENT);
  Syms *syms = in->syms;
  Sym rest = sym_binary(syms, SYM_FLOOR_MOD, tensor->offset_bytes, sym_int(syms, (int64_t)bytes));
  return build_require(&in->b, sym_unary(syms, SYM_NOT, rest),
                       "the kernels assume a tensor aligned to %zu bytes, and it starts at byte %s",
                       bytes, sym_text(in->arena, tensor->offset_bytes));
}

static bool dtype_check(Interpreter *in, const Expr *call, const Tensor *tensor, Value assumed) {
  return as_kind(in, assumed, call->at, VALUE_DTYPE) &&
         (assumed.dtype == tensor->dtype ||
          fail(in, call->at, "the wrapper assumes %s for a tensor of %s",
               aotp_dtype_name(assumed.dtype), aotp_dtype_name(tensor->dtype)));
}

// Formulas may differ where a size is 0, and strides where a size is 1.
static bool strides_agree(Syms *syms, const Tensor *a, const Tensor *b) {
  bool agree = true;
  for (int dim = 0; dim < a->rank; dim++)
    agree = agree && (sym_estimate(syms, a->shape[dim]) <= 1 ||
                      sym_estimate(syms, a->strides[dim]) == sym_estimate(syms, b->strides[dim]));
  return agree;
}

// (tensor, sizes, strides, operator, dtype, its name): what the kernels that follow assume.
bool tensor_assert_layout(Interpreter *in, const Expr *call, const Value *args, Value *result) {
  (void)result;
  if (is_absent(args[0]))
    return true;
  const Tensor *tensor;
  if (!as_tensor(in, args[0], call->at, &tensor) ||
      (call->count > 4 && !dtype_check(in, call, tensor, args[4])))
    return false;
  Tensor assumed = *tensor;
  if (!as_sizes(in, args[1], call->at, (size_t)tensor->rank, assumed.shape) ||
      !as_sizes(in, args[2], call->at, (size_t)tensor->rank, assumed.strides))
    return false;
  for (int dim = 0; dim < tensor->rank; dim++)
    if (!build_require_equal(&in->b, tensor->shape[dim], assumed.shape[dim],
                             "the export assumed other input sizes"))
      return false;
  if (strides_agree(in->syms, tensor, &assumed))
    return true;
  const Expr *name = call->operands[0];
  Variable *variable = name->kind == EXPR_NAME ? table_get(&in->variables, name->name) : NULL;
  if (!variable || tensor->buffer->kind != BUFFER_WORKSPACE)
    return fail(in, call->at, "the wrapper assumes strides %s for a tensor that has %s",
                sizes_text(in->arena, assumed.strides, assumed.rank),
                sizes_text(in->arena, tensor->strides, tensor->rank));
  const Tensor *copy = build_strided(&in->b, &assumed);
  return build_copy(&in->b, copy, tensor) &&
         variable_set(in, variable, call->at, value_tensor(copy));
}

static bool buffer_holds(Syms *syms, const Buffer *target, const Buffer *source) {
  Sym limit = sym_limit(syms, source->size_bytes);
  return sym_at_least(syms, target->size_bytes, source->size_bytes) ||
         (limit && sym_at_least(syms, target->size_bytes, limit));
}

bool tensor_move(Interpreter *in, const Tensor *to, const Tensor *from, size_t first_block) {
  Buffer *source = buffer_resolve(from->buffer), *target = buffer_resolve(to->buffer);
  if (source->kind != BUFFER_WORKSPACE || source->block < first_block || !source->touched ||
      !sym_is(from->offset_bytes, 0) || !sym_is(to->offset_bytes, 0) ||
      !tensor_same_layout(to, from) || !buffer_holds(in->syms, target, source))
    return build_copy(&in->b, to, from);
  source->merged = target;
  target->touched = true;
  return true;
}
