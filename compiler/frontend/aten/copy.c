#include "compiler/frontend/aten/elementwise.h"
#include "runtime/dtype.h"

bool dtype_is_ordinary(aotp_dtype dtype) {
  return dtype <= AOTP_FLOAT64;
}

void shape_include(Tensor *shape, const Tensor *tensor) {
  Tensor wider = tensor->rank > shape->rank ? *tensor : *shape;
  const Tensor *narrower = tensor->rank > shape->rank ? shape : tensor;
  for (int i = 1; i <= narrower->rank; i++)
    if (sym_is(wider.shape[wider.rank - i], 1))
      wider.shape[wider.rank - i] = narrower->shape[narrower->rank - i];
  *shape = wider;
}

Tensor *build_broadcast(Builder *b, const Tensor *tensor, int rank, const Sym *shape) {
  Tensor *view = tensor_clone(b->arena, tensor);
  view->rank = rank;
  int added = rank - tensor->rank;
  for (int d = added < 0 ? added : 0; d < rank; d++) {
    Sym size = d < 0 ? sym_int(b->syms, 1) : shape[d];
    bool repeats = d < added || (sym_is(tensor->shape[d - added], 1) && !sym_is(size, 1));
    if (!repeats && size != tensor->shape[d - added] &&
        !build_require(b, sym_binary(b->syms, SYM_EQUAL, size, tensor->shape[d - added]),
                       "shape %s does not broadcast to %s",
                       sizes_text(b->arena, tensor->shape, tensor->rank),
                       sizes_text(b->arena, shape, rank)))
      return NULL;
    if (d >= 0) {
      view->shape[d] = size;
      view->strides[d] = repeats ? sym_int(b->syms, 0) : tensor->strides[d - added];
    }
  }
  return view;
}

// Positive if dimension `x` belongs outside `y`, negative if inside, 0 if the strides do not tell.
static int dims_compare(Syms *syms, const Tensor *tensor, int x, int y) {
  if (sym_is(tensor->strides[x], 0) || sym_is(tensor->strides[y], 0))
    return 0;
  if (tensor->strides[x] != tensor->strides[y]) {
    Tensor pair = {.rank = 2, .strides = {tensor->strides[x], tensor->strides[y]}};
    int order[AOTP_MAX_RANK];
    tensor_order(syms, &pair, order);
    return order[0] == 0 ? 1 : -1;
  }
  if (sym_is(tensor->shape[y], 1) && !sym_is_constant(tensor->shape[x]))
    return 1;
  return sym_at_least(syms, tensor->shape[x], sym_plus(syms, tensor->shape[y], 1));
}

// The comparison is no total order, so only ATen's own way of sorting gives its result: inserting
// from the innermost dimension outwards, and looking past those that do not tell.
Tensor *build_elementwise_of(Builder *b, const Tensor *const *tensors, size_t count,
                             aotp_dtype dtype) {
  const Tensor *x = tensors[0];
  int order[AOTP_MAX_RANK];
  for (int i = 0; i < AOTP_MAX_RANK; i++)
    order[i] = i;
  for (int first = x->rank - 2; first >= 0; first--) {
    int moving = first;
    for (int inner = first + 1; inner < x->rank; inner++) {
      int comparison = 0;
      for (size_t i = 0; i < count && comparison == 0; i++)
        comparison = dims_compare(b->syms, tensors[i], order[inner], order[moving]);
      if (comparison < 0)
        break;
      if (comparison > 0) {
        int dim = order[inner];
        order[inner] = order[moving];
        order[moving] = dim;
        moving = inner;
      }
    }
  }
  return build_dense(b, dtype, x->rank, x->shape, order);
}

Tensor *build_elementwise(Builder *b, const Tensor *x, const Tensor *y, aotp_dtype dtype) {
  return build_elementwise_of(b, (const Tensor *[]){x, y}, 2, dtype);
}

Tensor *build_like(Builder *b, const Tensor *tensor, aotp_dtype dtype) {
  if (tensor_is_dense(b->syms, tensor) || sym_is(tensor_elements(b->syms, tensor), 0)) {
    Tensor layout = *tensor;
    layout.dtype = dtype;
    return build_strided(b, &layout);
  }
  return build_elementwise(b, tensor, tensor, dtype);
}

Tensor *build_reshaped(Builder *b, const Tensor *tensor, int rank, const Sym *shape) {
  if (!tensor_is_dense_in(b->syms, tensor, NULL)) {
    const Tensor *dense = build_dense(b, tensor->dtype, tensor->rank, tensor->shape, NULL);
    add_copy(b, (CopyOp){.to = dense, .from = tensor});
    tensor = dense;
  }
  Tensor *view = tensor_clone(b->arena, tensor);
  view->rank = rank;
  for (int d = 0; d < rank; d++)
    view->shape[d] = shape[d];
  tensor_set_dense(b->syms, view, NULL);
  return view;
}

bool build_copy(Builder *b, const Tensor *to, const Tensor *from) {
  from = build_broadcast(b, from, to->rank, to->shape);
  if (!from)
    return false;
  if (to->dtype == from->dtype)
    add_copy(b, (CopyOp){.to = to, .from = from});
  else if (dtype_is_ordinary(to->dtype) && dtype_is_ordinary(from->dtype))
    add_convert(b, (ConvertOp){.to = to, .from = from});
  else if (dtype_is_complex(to->dtype) || dtype_is_complex(from->dtype))
    return build_complex_function(b, "copy", to, from, NULL);
  else
    return build_refuse(b, "a copy cannot convert %s to %s; convert with .to() before it",
                        aotp_dtype_name(from->dtype), aotp_dtype_name(to->dtype));
  return true;
}

bool build_fill(Builder *b, const Tensor *to, Sym value) {
  bool is_zero = value->is_float ? sym_is_constant(value) && value->real == 0 : sym_is(value, 0);
  if (dtype_is_complex(to->dtype) && !is_zero)
    return build_copy(b, to, build_number(b, operand_scalar(value)));
  if (!dtype_is_ordinary(to->dtype) && !is_zero)
    return build_refuse(b, "a %s tensor can be filled with zero only", aotp_dtype_name(to->dtype));
  if (value->is_float)
    add_fill_float(b, (FillFloatOp){.to = to, .value = value});
  else
    add_fill_integer(b, (FillIntegerOp){.to = to, .value = value});
  return true;
}

// copy_(self, src, non_blocking)
bool lower_copy(Builder *b, Call *call) {
  return build_copy(b, call->args[0].tensor, call->args[1].tensor);
}

bool lower_clone(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  call->results[0] = build_like(b, self, self->dtype);
  return build_copy(b, call->results[0], self);
}

// All the memory from a tensor's first element to its last, as one row.
static Tensor *span_of(Builder *b, const Tensor *tensor) {
  Syms *syms = b->syms;
  Sym zero = sym_int(syms, 0);
  Sym bytes = sym_select(syms, sym_binary(syms, SYM_EQUAL, tensor_elements(syms, tensor), zero),
                         zero, tensor_span_bytes(syms, tensor));
  Tensor *span = tensor_row(syms, tensor, bytes);
  span->dtype = AOTP_UINT8;
  return span;
}

// The gaps are copied too, since the wrapper may view the result in any way.
bool lower_clone_preserve_strides(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  call->results[0] = build_strided(b, self);
  return build_copy(b, span_of(b, call->results[0]), span_of(b, self));
}

// fill_(self, value) or zero_(self)
bool lower_fill(Builder *b, Call *call) {
  Sym value = call->args[1].scalar;
  return build_fill(b, call->args[0].tensor, value ? value : sym_int(b->syms, 0));
}
