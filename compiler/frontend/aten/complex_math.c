// Inductor leaves every operator on complex tensors to ATen. These are the reductions and products;
// functions.def has those that work element by element.
#include "runtime/ops/complex_math.h"
#include "compiler/frontend/aten/elementwise.h"
#include "compiler/frontend/aten/views.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

#include <string.h>

static bool is_complex(Builder *b, aotp_dtype dtype) {
  return dtype_is_complex(dtype) ||
         build_refuse(b, "only complex tensors are supported here, not %s; let Inductor compile it",
                      aotp_dtype_name(dtype));
}

static Sym reduction_of(Builder *b, const Call *call) {
  return sym_int(b->syms, strstr(call->name, "prod")   ? AOTP_REDUCE_PRODUCT
                          : strstr(call->name, "mean") ? AOTP_REDUCE_MEAN
                                                       : AOTP_REDUCE_SUM);
}

// (self[, dim, keepdim], dtype). No dimensions stand for all.
bool lower_complex_reduce(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  aotp_dtype dtype = argument_dtype(&call->args[call->arg_count - 1], self->dtype);
  bool has_dims = call->arg_count > 2;
  unsigned dims = 0;
  if (!is_complex(b, dtype) || (has_dims && !argument_dims(b, self, &call->args[1], &dims)))
    return false;
  dims = dims ? dims : ~0U;
  Tensor kept = *self;
  for (int d = 0; d < self->rank; d++)
    kept.shape[d] = dims >> d & 1 ? sym_int(b->syms, 1) : self->shape[d];
  const Tensor *out = build_dense(b, dtype, kept.rank, kept.shape, NULL);
  add_complex_reduce(
      b, (ComplexReduceOp){.out = out, .input = self, .reduction = reduction_of(b, call)});
  Tensor *result = tensor_clone(b->arena, out);
  for (int d = self->rank - 1; d >= 0; d--)
    if (dims >> d & 1 && (!has_dims || sym_is(call->args[2].scalar, 0)))
      view_remove_dim(result, d);
  call->results[0] = result;
  return true;
}

// (self, dim, dtype), for cumsum and cumprod.
bool lower_complex_scan(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  aotp_dtype dtype = argument_dtype(&call->args[2], self->dtype);
  int dim = 0;
  if (!is_complex(b, dtype) || !argument_dim(b, self, call->args[1].scalar, &dim))
    return false;
  call->results[0] = build_dense(b, dtype, self->rank, self->shape, NULL);
  add_complex_scan(b, (ComplexScanOp){.out = tensor_with_a_dim(b, call->results[0]),
                                      .input = tensor_with_a_dim(b, self),
                                      .dim = sym_int(b->syms, dim),
                                      .reduction = reduction_of(b, call)});
  return true;
}

// (self, dims)
bool lower_complex_flip(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  unsigned dims = 0;
  if (!is_complex(b, self->dtype) || !argument_dims(b, self, &call->args[1], &dims))
    return false;
  call->results[0] = build_like(b, self, self->dtype);
  add_complex_flip(
      b, (ComplexFlipOp){.out = call->results[0], .input = self, .dims = sym_int(b->syms, dims)});
  return true;
}

// _conj and _neg_view, which in ATen only mark a view. No exported graph writes through one, so a
// copy with the same strides stands for it, and no other operator needs to know of the marks.
bool lower_marked_view(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  call->results[0] = build_strided(b, self);
  if (equal(call->name, "_conj"))
    return is_complex(b, self->dtype) &&
           build_complex_function(b, "conj", call->results[0], self, NULL);
  return (dtype_is_complex(self->dtype) || argument_real(b, self)) &&
         build_complex_function(b, "neg", call->results[0], self, NULL);
}

// A row-major complex matrix, or a batch of them, as a real one with twice the columns.
static Operand interleaved(Builder *b, const Tensor *matrix) {
  Tensor *real = tensor_clone(b->arena, matrix);
  real->dtype = dtype_real(matrix->dtype);
  real->shape[real->rank - 1] = sym_times(b->syms, real->shape[real->rank - 1], 2);
  tensor_set_dense(b->syms, real, NULL);
  return operand_read(real);
}

// Each row of `y`, and after it that row times i. NULL if refused.
static const Tensor *build_doubled_rows(Builder *b, const Tensor *y) {
  Syms *syms = b->syms;
  int row = y->rank - 2;
  Tensor shape = *y;
  shape.shape[row] = sym_times(syms, y->shape[row], 2);
  const Tensor *doubled = build_dense(b, y->dtype, y->rank, shape.shape, NULL);
  Tensor *even = view_narrowed(b, doubled, row, sym_int(syms, 0), y->shape[row]);
  Tensor *odd = view_narrowed(b, doubled, row, sym_int(syms, 1), y->shape[row]);
  even->strides[row] = odd->strides[row] = sym_times(syms, doubled->strides[row], 2);
  bool ok = build_copy(b, even, y) && build_complex_function(b, "times_i", odd, y, NULL);
  return ok ? doubled : NULL;
}

// mm and bmm (self, other), as one real product of twice the size in K and N.
bool lower_complex_matmul(Builder *b, Call *call) {
  const Tensor *x = call->args[0].tensor, *y = call->args[1].tensor;
  int rank = equal(call->name, "mm") ? 2 : 3;
  if (!is_complex(b, x->dtype))
    return false;
  if (y->dtype != x->dtype || x->rank != rank || y->rank != rank)
    return build_refuse(b, "it takes two tensors of one type and %d dimensions", rank);
  if (!tensor_is_dense_in(b->syms, x, NULL)) {
    x = build_dense(b, x->dtype, rank, x->shape, NULL);
    build_copy(b, x, call->args[0].tensor);
  }
  Tensor shape = *x;
  shape.shape[rank - 1] = y->shape[rank - 1];
  const Tensor *out = call->results[0] = build_dense(b, x->dtype, rank, shape.shape, NULL);
  y = build_doubled_rows(b, y);
  if (!y)
    return false;
  Call real = {.name = call->name,
               .args = {interleaved(b, out), interleaved(b, x), interleaved(b, y)},
               .arg_count = 3};
  return lower_mm(b, &real);
}
