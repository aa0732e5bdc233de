// Lowers the rows of functions.def.
#include "compiler/frontend/aten/elementwise.h"

#include "compiler/support/text.h"
#include "runtime/dtype.h"

#include <assert.h>

#define MAX_OPERANDS 3

typedef enum {
  RESULT_PROMOTED,
  RESULT_REAL,    // The type of the promoted one's parts.
  RESULT_COMPLEX, // Made of the promoted one, which must be real.
  RESULT_BOOL,
} ElementwiseResult;

typedef struct {
  const char *name, *complex, *real, *integer;
  ElementwiseResult result;
} Function;

static const Function functions[] = {
#define FUNCTION(name, signature, ...) {name, __VA_ARGS__},
#include "compiler/frontend/aten/functions.def"
};

// ---- Types ----

bool dtype_is_complex(aotp_dtype dtype) {
  return dtype == AOTP_COMPLEX64 || dtype == AOTP_COMPLEX128;
}

aotp_dtype dtype_real(aotp_dtype dtype) {
  return dtype == AOTP_COMPLEX64 ? AOTP_FLOAT32 : dtype == AOTP_COMPLEX128 ? AOTP_FLOAT64 : dtype;
}

aotp_dtype argument_dtype(const Operand *given, aotp_dtype otherwise) {
  return given->kind == OPERAND_NONE ? otherwise : (aotp_dtype)given->scalar->value;
}

static aotp_dtype complex_of(aotp_dtype dtype) {
  return dtype_real(dtype) == AOTP_FLOAT64 ? AOTP_COMPLEX128 : AOTP_COMPLEX64;
}

typedef enum { KIND_NONE, KIND_BOOL, KIND_INTEGER, KIND_FLOAT, KIND_COMPLEX } Kind;

static Kind kind_of(aotp_dtype dtype) {
  if (dtype >= AOTP_FLOAT16)
    return dtype_is_complex(dtype) ? KIND_COMPLEX : KIND_FLOAT;
  return dtype > AOTP_BOOL ? KIND_INTEGER : dtype == AOTP_BOOL ? KIND_BOOL : KIND_NONE;
}

aotp_dtype dtype_promoted(aotp_dtype x, aotp_dtype y) {
  aotp_dtype low = x < y ? x : y, high = x < y ? y : x;
  if (low == AOTP_UINT8 && high == AOTP_INT8)
    return AOTP_INT16;
  if (low == AOTP_FLOAT16 && high == AOTP_BFLOAT16)
    return AOTP_FLOAT32;
  return low == AOTP_FLOAT64 && high == AOTP_COMPLEX64 ? AOTP_COMPLEX128 : high;
}

// The weaker type counts only if it is of a higher kind.
static aotp_dtype outranked(aotp_dtype stronger, aotp_dtype weaker) {
  if (kind_of(stronger) >= kind_of(weaker))
    return stronger;
  return kind_of(stronger) == KIND_FLOAT ? complex_of(stronger) : weaker;
}

// torch.result_type: tensors with dimensions outrank those without, and both outrank numbers.
static aotp_dtype result_type(const Tensor *const *operands, size_t count) {
  aotp_dtype ranks[3] = {0};
  for (size_t i = 0; i < count; i++) {
    aotp_dtype dtype = operands[i]->dtype;
    bool is_number = operands[i]->buffer->is_number;
    if (is_number && kind_of(dtype) >= KIND_FLOAT)
      dtype = dtype_is_complex(dtype) ? AOTP_COMPLEX64 : AOTP_FLOAT32;
    aotp_dtype *rank = &ranks[is_number ? 2 : operands[i]->rank == 0];
    *rank = dtype_promoted(*rank, dtype);
  }
  return outranked(ranks[0], outranked(ranks[1], ranks[2]));
}

// ---- Building ----

const Tensor *build_number(Builder *b, Operand number) {
  if (number.kind == OPERAND_TENSOR)
    return number.tensor;
  bool is_complex = number.kind == OPERAND_LIST && number.count == 2;
  if (!is_complex && number.kind != OPERAND_SCALAR) {
    build_refuse(b, "expected a number");
    return NULL;
  }
  aotp_dtype dtype = is_complex                ? AOTP_COMPLEX128
                     : number.scalar->is_float ? AOTP_FLOAT64
                                               : AOTP_INT64;
  const Tensor *tensor = build_dense(b, dtype, 0, NULL, NULL);
  tensor->buffer->is_number = true;
  for (int i = 0; i <= is_complex; i++) {
    Tensor *part = tensor_clone(b->arena, tensor);
    part->dtype = dtype_real(dtype);
    part->offset_bytes = sym_int(b->syms, i * (int64_t)sizeof(double));
    build_fill(b, part, is_complex ? number.list[i] : number.scalar);
  }
  return tensor;
}

const Tensor *build_real(Builder *b, double value) {
  return build_number(b, operand_scalar(sym_float(b->syms, value)));
}

bool build_function(Builder *b, const char *function, const Tensor *out, const Tensor *x,
                    const Tensor *y, const Tensor *z) {
  const Tensor *all[] = {out, x, y, z};
  for (size_t i = 0; i < COUNT(all) && all[i]; i++) {
    if (!dtype_is_ordinary(dtype_real(all[i]->dtype)))
      return build_refuse(b, "%s is not supported here; convert it with .float() first",
                          aotp_dtype_name(all[i]->dtype));
    all[i] = build_broadcast(b, all[i], out->rank, out->shape);
    if (!all[i])
      return false;
  }
  add_elementwise(
      b, (ElementwiseOp){.function = function, .out = out, .a = all[1], .b = all[2], .c = all[3]});
  return true;
}

static const char *complex_function(Builder *b, const char *name, aotp_dtype dtype) {
  return arena_format(b->arena, "complex_%s.%s",
                      dtype_real(dtype) == AOTP_FLOAT64 ? "double" : "float", name);
}

bool build_complex_function(Builder *b, const char *name, const Tensor *out, const Tensor *x,
                            const Tensor *y) {
  aotp_dtype precision = kind_of(out->dtype) >= KIND_FLOAT ? out->dtype : x->dtype;
  return build_function(b, complex_function(b, name, precision), out, x, y, NULL);
}

Tensor *build_result(Builder *b, const Tensor *const *operands, size_t count, aotp_dtype dtype) {
  Tensor shape = {0};
  for (size_t i = 0; i < count; i++)
    shape_include(&shape, operands[i]);
  const Tensor **broadcast = NEW_ARRAY(b->arena, const Tensor *, count);
  for (size_t i = 0; i < count; i++) {
    broadcast[i] = build_broadcast(b, operands[i], shape.rank, shape.shape);
    if (!broadcast[i])
      return NULL;
  }
  return build_elementwise_of(b, broadcast, count, dtype);
}

// ---- The rows ----

// May change `dtype` to the one that the kernel computes in. NULL where the row has none for it.
static const char *function_for(Builder *b, const Function *row, aotp_dtype *dtype) {
  if (row->result == RESULT_COMPLEX)
    return *dtype == AOTP_FLOAT32 || *dtype == AOTP_FLOAT64
               ? complex_function(b, row->complex, *dtype)
               : NULL;
  if (dtype_is_complex(*dtype))
    return row->complex ? complex_function(b, row->complex, *dtype) : NULL;
  bool is_integer = kind_of(*dtype) < KIND_FLOAT;
  const char *name = is_integer && row->integer ? row->integer : row->real;
  if (is_integer && name && !row->integer)
    *dtype = AOTP_FLOAT32;
  return name ? arena_format(b->arena, "special.%s", name) : NULL;
}

bool lower_function(Builder *b, Call *call) {
  const Function *row = functions;
  while (!equal(row->name, call->name))
    row++;
  assert(call->arg_count > 0 && call->arg_count <= MAX_OPERANDS);
  const Tensor *operands[MAX_OPERANDS] = {0};
  for (size_t i = 0; i < call->arg_count; i++) {
    // Only `alpha` is optional, and it is 1 by default.
    bool is_absent = call->args[i].kind == OPERAND_NONE;
    operands[i] = build_number(b, is_absent ? operand_scalar(sym_int(b->syms, 1)) : call->args[i]);
    if (!operands[i])
      return false;
  }
  aotp_dtype dtype = result_type(operands, call->arg_count);
  const char *function = function_for(b, row, &dtype);
  if (!function)
    return build_refuse(b, "%s is not supported here; convert it with .to() first",
                        aotp_dtype_name(dtype));
  const aotp_dtype results[] = {[RESULT_PROMOTED] = dtype,
                                [RESULT_REAL] = dtype_real(dtype),
                                [RESULT_COMPLEX] = complex_of(dtype),
                                [RESULT_BOOL] = AOTP_BOOL};
  const Tensor *out = build_result(b, operands, call->arg_count, results[row->result]);
  if (out && equal(call->name, "angle")) // ATen copies this one into a row-major tensor.
    out = build_dense(b, out->dtype, out->rank, out->shape, NULL);
  call->results[0] = out;
  return out && build_function(b, function, out, operands[0], operands[1], operands[2]);
}
