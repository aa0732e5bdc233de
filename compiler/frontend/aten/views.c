// The views that Inductor leaves to ATen, as it does those of complex tensors. None adds an op,
// other than a reshape that has to copy.
#include "compiler/frontend/aten/views.h"

#include "runtime/dtype.h"

// Starts the call's result as its first argument.
static Tensor *view_of(Builder *b, Call *call) {
  Tensor *view = tensor_clone(b->arena, call->args[0].tensor);
  call->results[0] = view;
  return view;
}

Tensor *view_narrowed(Builder *b, const Tensor *tensor, int dim, Sym start, Sym length) {
  Syms *syms = b->syms;
  Tensor *view = tensor_clone(b->arena, tensor);
  Sym skipped = sym_mul(syms, start, view->strides[dim]);
  view->offset_bytes = sym_add(syms, view->offset_bytes,
                               sym_times(syms, skipped, (int64_t)aotp_dtype_bytes(view->dtype)));
  view->shape[dim] = length;
  return view;
}

void view_remove_dim(Tensor *view, int dim) {
  for (view->rank--; dim < view->rank; dim++) {
    view->shape[dim] = view->shape[dim + 1];
    view->strides[dim] = view->strides[dim + 1];
  }
}

void view_insert_dim(Tensor *view, int dim, Sym size, Sym stride) {
  for (int d = view->rank++; d > dim; d--) {
    view->shape[d] = view->shape[d - 1];
    view->strides[d] = view->strides[d - 1];
  }
  view->shape[dim] = size;
  view->strides[dim] = stride;
}

static bool require_ordered(Builder *b, Sym low, Sym high, const char *message) {
  return build_require(b, sym_binary(b->syms, SYM_LESS_EQUAL, low, high), "%s", message);
}

// ---- Complex and real ----

static bool require_multiple(Builder *b, Sym value, int64_t divisor) {
  Sym rest = sym_binary(b->syms, SYM_MOD, value, sym_int(b->syms, divisor));
  return build_require(b, sym_unary(b->syms, SYM_NOT, rest),
                       "each pair must start at an even element; call .contiguous() first");
}

bool lower_view_as_complex(Builder *b, Call *call) {
  Tensor *view = view_of(b, call);
  int last = view->rank - 1;
  if ((view->dtype != AOTP_FLOAT32 && view->dtype != AOTP_FLOAT64) || last < 0 ||
      !sym_is(view->shape[last], 2) || !sym_is(view->strides[last], 1))
    return build_refuse(b, "complex numbers need dense pairs of float32 or float64");
  view->dtype = view->dtype == AOTP_FLOAT32 ? AOTP_COMPLEX64 : AOTP_COMPLEX128;
  view->rank = last;
  for (int d = 0; d < last; d++) {
    if (!sym_is(view->shape[d], 1) && !require_multiple(b, view->strides[d], 2))
      return false;
    view->strides[d] = sym_binary(b->syms, SYM_FLOOR_DIV, view->strides[d], sym_int(b->syms, 2));
  }
  return require_multiple(b, view->offset_bytes, (int64_t)aotp_dtype_bytes(view->dtype));
}

Tensor *view_as_real(Builder *b, const Tensor *tensor) {
  Tensor *view = tensor_clone(b->arena, tensor);
  if ((view->dtype != AOTP_COMPLEX64 && view->dtype != AOTP_COMPLEX128) ||
      view->rank == AOTP_MAX_RANK) {
    build_refuse(b, "this takes a complex tensor of under %d dimensions", AOTP_MAX_RANK);
    return NULL;
  }
  view->dtype = view->dtype == AOTP_COMPLEX64 ? AOTP_FLOAT32 : AOTP_FLOAT64;
  for (int d = 0; d < view->rank; d++)
    view->strides[d] = sym_times(b->syms, view->strides[d], 2);
  view_insert_dim(view, view->rank, sym_int(b->syms, 2), sym_int(b->syms, 1));
  return view;
}

bool lower_view_as_real(Builder *b, Call *call) {
  call->results[0] = view_as_real(b, call->args[0].tensor);
  return call->results[0] != NULL;
}

// ---- Dimensions ----

bool lower_alias(Builder *b, Call *call) {
  return view_of(b, call) != NULL;
}

// (self, dim0, dim1), or t's (self)
bool lower_transpose(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  Tensor *view = view_of(b, call);
  int x = 0, y = self->rank == 2;
  if (call->arg_count > 1 && (!argument_dim(b, self, call->args[1].scalar, &x) ||
                              !argument_dim(b, self, call->args[2].scalar, &y)))
    return false;
  view->shape[x] = self->shape[y];
  view->shape[y] = self->shape[x];
  view->strides[x] = self->strides[y];
  view->strides[y] = self->strides[x];
  return true;
}

// (self, dims)
bool lower_permute(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  Tensor *view = view_of(b, call);
  unsigned taken = 0;
  for (int d = 0; d < self->rank && call->args[1].count == (size_t)self->rank; d++) {
    int from = 0;
    if (!argument_dim(b, self, call->args[1].list[d], &from))
      return false;
    taken |= 1U << from;
    view->shape[d] = self->shape[from];
    view->strides[d] = self->strides[from];
  }
  return taken == (1U << self->rank) - 1 || build_refuse(b, "each dimension must be named once");
}

// (self), (self, dim) or (self, dims)
bool lower_squeeze(Builder *b, Call *call) {
  Tensor *view = view_of(b, call);
  unsigned dims = ~0U;
  if (call->arg_count > 1 && !argument_dims(b, view, &call->args[1], &dims))
    return false;
  for (int d = view->rank - 1; d >= 0; d--)
    if (dims >> d & 1 && sym_is(view->shape[d], 1))
      view_remove_dim(view, d);
  return true;
}

static bool has_room(Builder *b, size_t rank) {
  return rank <= AOTP_MAX_RANK ||
         build_refuse(b, "a tensor has at most %d dimensions", AOTP_MAX_RANK);
}

// (self, dim)
bool lower_unsqueeze(Builder *b, Call *call) {
  Tensor *view = view_of(b, call), wider = *view;
  Sym one = sym_int(b->syms, 1);
  int dim = 0;
  if (!has_room(b, (size_t)view->rank + 1))
    return false;
  view_insert_dim(&wider, 0, one, one);
  if (!argument_dim(b, &wider, call->args[1].scalar, &dim))
    return false;
  view_insert_dim(view, dim, one,
                  dim < view->rank ? sym_mul(b->syms, view->shape[dim], view->strides[dim]) : one);
  return true;
}

// (self, size, implicit), where -1 keeps a size.
bool lower_expand(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  const Operand *size = &call->args[1];
  if (!has_room(b, size->count))
    return false;
  int rank = (int)size->count, added = rank - self->rank;
  Sym shape[AOTP_MAX_RANK];
  for (int d = 0; d < rank; d++) {
    shape[d] = d >= added && sym_is(size->list[d], -1) ? self->shape[d - added] : size->list[d];
    if (!require_ordered(b, sym_int(b->syms, 0), shape[d], "a size must not be negative"))
      return false;
  }
  call->results[0] = build_broadcast(b, self, rank, shape);
  return call->results[0] != NULL;
}

// ---- Parts ----

static bool dim_read(Builder *b, const Tensor *tensor, const Operand *given, int *dim) {
  return (tensor->rank > 0 || build_refuse(b, "the tensor has no dimensions")) &&
         argument_dim(b, tensor, given->scalar, dim);
}

// `length` elements from `start`, which counts from the end if negative. NULL if refused.
static Tensor *build_narrowed(Builder *b, const Tensor *tensor, int dim, Sym start, Sym length) {
  Syms *syms = b->syms;
  Sym zero = sym_int(syms, 0), size = tensor->shape[dim];
  start =
      sym_select(syms, sym_binary(syms, SYM_LESS, start, zero), sym_add(syms, start, size), start);
  const char *message = "an index lies outside its dimension";
  bool ok = require_ordered(b, zero, start, message) && require_ordered(b, zero, length, message) &&
            require_ordered(b, sym_add(syms, start, length), size, message);
  return ok ? view_narrowed(b, tensor, dim, start, length) : NULL;
}

static const Tensor *build_selected(Builder *b, const Tensor *tensor, int dim, Sym index) {
  Tensor *view = build_narrowed(b, tensor, dim, index, sym_int(b->syms, 1));
  if (view)
    view_remove_dim(view, dim);
  return view;
}

// (self, dim, index)
bool lower_select(Builder *b, Call *call) {
  int dim = 0;
  if (dim_read(b, call->args[0].tensor, &call->args[1], &dim))
    call->results[0] = build_selected(b, call->args[0].tensor, dim, call->args[2].scalar);
  return call->results[0] != NULL;
}

// (self, dim, start, length)
bool lower_narrow(Builder *b, Call *call) {
  const Operand *args = call->args;
  int dim = 0;
  if (dim_read(b, args[0].tensor, &args[1], &dim))
    call->results[0] = build_narrowed(b, args[0].tensor, dim, args[2].scalar, args[3].scalar);
  return call->results[0] != NULL;
}

// (self, dim)
bool lower_unbind(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  int dim = 0;
  bool ok = dim_read(b, self, &call->args[1], &dim) &&
            build_require_equal(b, self->shape[dim], sym_int(b->syms, (int64_t)call->result_count),
                                "the number of its results");
  for (size_t i = 0; ok && i < call->result_count; i++)
    call->results[i] = build_selected(b, self, dim, sym_int(b->syms, (int64_t)i));
  return ok;
}

// (self, size or sizes, dim). With one size, the last part is what is left.
bool lower_split(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  const Operand *sizes = &call->args[1];
  int dim = 0;
  if (!dim_read(b, self, &call->args[2], &dim))
    return false;
  if (!sizes->scalar && sizes->count != call->result_count)
    return build_refuse(b, "it has %zu sizes for %zu results", sizes->count, call->result_count);
  Sym start = sym_int(b->syms, 0);
  for (size_t i = 0; i < call->result_count; i++) {
    Sym left = sym_sub(b->syms, self->shape[dim], start);
    Sym length = !sizes->scalar               ? sizes->list[i]
                 : i + 1 < call->result_count ? sizes->scalar
                                              : left;
    call->results[i] = build_narrowed(b, self, dim, start, length);
    if (!call->results[i])
      return false;
    start = sym_add(b->syms, start, length);
  }
  return true;
}

// (self, offset, dim1, dim2)
bool lower_diagonal(Builder *b, Call *call) {
  Syms *syms = b->syms;
  const Tensor *self = call->args[0].tensor;
  int dims[2] = {0};
  if (!dim_read(b, self, &call->args[2], &dims[0]) || !dim_read(b, self, &call->args[3], &dims[1]))
    return false;
  if (dims[0] == dims[1])
    return build_refuse(b, "a diagonal needs two dimensions");
  Sym zero = sym_int(syms, 0);
  Tensor *view = tensor_clone(b->arena, self);
  for (int i = 0; i < 2; i++) {
    Sym size = self->shape[dims[i]], start = sym_times(syms, call->args[1].scalar, i ? 1 : -1);
    start = sym_binary(syms, SYM_MIN, sym_binary(syms, SYM_MAX, start, zero), size);
    view = view_narrowed(b, view, dims[i], start, sym_sub(syms, size, start));
  }
  Sym length = sym_binary(syms, SYM_MIN, view->shape[dims[0]], view->shape[dims[1]]);
  view_remove_dim(view, dims[dims[1] > dims[0]]);
  view_remove_dim(view, dims[dims[1] < dims[0]]);
  view_insert_dim(view, view->rank, length,
                  sym_add(syms, self->strides[dims[0]], self->strides[dims[1]]));
  call->results[0] = view;
  return true;
}

// (self, dim, size, step)
bool lower_unfold(Builder *b, Call *call) {
  Syms *syms = b->syms;
  Tensor *view = view_of(b, call);
  Sym size = call->args[2].scalar, step = call->args[3].scalar;
  const char *message = "a window must fit its dimension, and have a positive step";
  int dim = 0;
  if (!dim_read(b, view, &call->args[1], &dim) || !has_room(b, (size_t)view->rank + 1) ||
      !require_ordered(b, sym_int(syms, 0), size, message) ||
      !require_ordered(b, size, view->shape[dim], message) ||
      !require_ordered(b, sym_int(syms, 1), step, message))
    return false;
  view_insert_dim(view, view->rank, size, view->strides[dim]);
  Sym spare = sym_sub(syms, view->shape[dim], size);
  view->shape[dim] = sym_plus(syms, sym_binary(syms, SYM_FLOOR_DIV, spare, step), 1);
  view->strides[dim] = sym_mul(syms, view->strides[dim], step);
  return true;
}

// (self, size, stride, storage_offset)
bool lower_as_strided(Builder *b, Call *call) {
  Tensor *view = view_of(b, call);
  const Operand *size = &call->args[1], *stride = &call->args[2];
  if (!has_room(b, size->count))
    return false;
  if (size->count != stride->count)
    return build_refuse(b, "it has %zu sizes and %zu strides", size->count, stride->count);
  view->rank = (int)size->count;
  for (int d = 0; d < view->rank; d++) {
    view->shape[d] = size->list[d];
    view->strides[d] = stride->list[d];
    if (!require_ordered(b, sym_int(b->syms, 0), size->list[d], "a size must not be negative"))
      return false;
  }
  if (call->args[3].scalar)
    view->offset_bytes =
        sym_times(b->syms, call->args[3].scalar, (int64_t)aotp_dtype_bytes(view->dtype));
  return build_require_inside(b, view);
}

// As in Python.
static Sym slice_bound(Syms *syms, const Operand *given, Sym otherwise, Sym size) {
  if (given->kind == OPERAND_NONE)
    return otherwise;
  Sym zero = sym_int(syms, 0);
  Sym at = sym_binary(syms, SYM_MIN, given->scalar, size);
  if (given->scalar->min >= 0)
    return at;
  return sym_select(syms, sym_binary(syms, SYM_LESS, at, zero),
                    sym_binary(syms, SYM_MAX, sym_add(syms, at, size), zero), at);
}

// (self, dim, start, end, step)
bool lower_slice(Builder *b, Call *call) {
  Syms *syms = b->syms;
  Tensor *view = view_of(b, call);
  Sym step = call->args[4].scalar;
  int dim = 0;
  if (view->rank == 0 || !sym_is_constant(step) || step->value < 1)
    return build_refuse(b, "a slice needs a dimension and a fixed, positive step");
  if (!argument_dim(b, view, call->args[1].scalar, &dim))
    return false;
  Sym size = view->shape[dim];
  Sym start = slice_bound(syms, &call->args[2], sym_int(syms, 0), size);
  Sym end = sym_binary(syms, SYM_MAX, start, slice_bound(syms, &call->args[3], size, size));
  *view = *view_narrowed(b, view, dim, start,
                         sym_ceil_div(syms, sym_sub(syms, end, start), step->value));
  view->strides[dim] = sym_mul(syms, view->strides[dim], step);
  return true;
}

// ---- Reshaping ----

// Sets the view's shape, in which one -1 stands for what is left.
static bool shape_take(Builder *b, Tensor *view, const Operand *shape) {
  Syms *syms = b->syms;
  Sym elements = tensor_elements(syms, view);
  if (!has_room(b, shape->count))
    return false;
  view->rank = (int)shape->count;
  int open = -1;
  for (int d = 0; d < view->rank; d++) {
    open = open < 0 && sym_is(shape->list[d], -1) ? d : open;
    view->shape[d] = open == d ? sym_int(syms, 1) : shape->list[d];
    if (!build_require(b, sym_binary(syms, SYM_LESS_EQUAL, sym_int(syms, 0), view->shape[d]),
                       "a size must not be negative"))
      return false;
  }
  if (open >= 0) {
    Sym others = sym_binary(syms, SYM_MAX, tensor_elements(syms, view), sym_int(syms, 1));
    view->shape[open] = sym_binary(syms, SYM_FLOOR_DIV, elements, others);
  }
  return build_require_equal(b, tensor_elements(syms, view), elements,
                             "the elements of a tensor and of its new shape");
}

// Each run of dimensions that is evenly spaced in memory must become whole dimensions of the view.
// Symbolic sizes are matched on an example, and then required to match always.
static bool strides_fit(Builder *b, Tensor *view, const Tensor *self) {
  Syms *syms = b->syms;
  int next = view->rank - 1;
  for (int d = self->rank - 1; d >= 0;) {
    Sym base = self->strides[d];
    Sym run = sym_int(syms, 1);
    for (; d >= 0; d--) {
      base = sym_is(run, 1) ? self->strides[d] : base;
      if (!sym_is(self->shape[d], 1) && self->strides[d] != sym_mul(syms, run, base))
        break;
      run = sym_mul(syms, run, self->shape[d]);
    }
    Sym taken = sym_int(syms, 1);
    for (; next >= 0 &&
           (sym_estimate(syms, taken) < sym_estimate(syms, run) || sym_is(view->shape[next], 1));
         next--) {
      view->strides[next] = sym_mul(syms, taken, base);
      taken = sym_mul(syms, taken, view->shape[next]);
    }
    if (sym_estimate(syms, taken) != sym_estimate(syms, run) ||
        !build_require_equal(b, taken, run, "the sizes that a reshape joins or splits"))
      return false;
  }
  return next < 0;
}

// (self, shape)
bool lower_reshape(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  Tensor *view = view_of(b, call);
  if (!shape_take(b, view, &call->args[1]))
    return false;
  if (!tensor_is_dense_in(b->syms, self, NULL)) {
    if (strides_fit(b, view, self))
      return true;
    const Tensor *copy = build_dense(b, self->dtype, self->rank, self->shape, NULL);
    if (b->diag->failed || !build_copy(b, copy, self))
      return false;
    view->buffer = copy->buffer;
    view->offset_bytes = copy->offset_bytes;
  }
  tensor_set_dense(b->syms, view, NULL);
  return true;
}
