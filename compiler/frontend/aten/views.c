// The views that Inductor leaves to ATen, as it does those of complex tensors. None adds an op,
// other than a reshape that has to copy.
#include "compiler/frontend/aten/lower.h"
#include "runtime/dtype.h"

// Starts the call's result as its first argument.
static Tensor *view_of(Builder *b, Call *call) {
  Tensor *view = tensor_clone(b->arena, call->args[0].tensor);
  call->results[0] = view;
  return view;
}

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

bool lower_view_as_real(Builder *b, Call *call) {
  Tensor *view = view_of(b, call);
  if ((view->dtype != AOTP_COMPLEX64 && view->dtype != AOTP_COMPLEX128) ||
      view->rank == AOTP_MAX_RANK)
    return build_refuse(b, "this takes a complex tensor of under %d dimensions", AOTP_MAX_RANK);
  view->dtype = view->dtype == AOTP_COMPLEX64 ? AOTP_FLOAT32 : AOTP_FLOAT64;
  for (int d = 0; d < view->rank; d++)
    view->strides[d] = sym_times(b->syms, view->strides[d], 2);
  view->shape[view->rank] = sym_int(b->syms, 2);
  view->strides[view->rank++] = sym_int(b->syms, 1);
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

// (self, dim)
bool lower_squeeze(Builder *b, Call *call) {
  Tensor *view = view_of(b, call);
  int dim = 0;
  if (!argument_dim(b, view, call->args[1].scalar, &dim))
    return false;
  if (view->rank == 0 || !sym_is(view->shape[dim], 1))
    return true;
  for (view->rank--; dim < view->rank; dim++) {
    view->shape[dim] = view->shape[dim + 1];
    view->strides[dim] = view->strides[dim + 1];
  }
  return true;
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
  Sym skipped = sym_mul(syms, start, view->strides[dim]);
  view->offset_bytes = sym_add(syms, view->offset_bytes,
                               sym_times(syms, skipped, (int64_t)aotp_dtype_bytes(view->dtype)));
  view->shape[dim] = sym_ceil_div(syms, sym_sub(syms, end, start), step->value);
  view->strides[dim] = sym_mul(syms, view->strides[dim], step);
  return true;
}

// Sets the view's shape, in which one -1 stands for what is left.
static bool shape_take(Builder *b, Tensor *view, const Operand *shape) {
  Syms *syms = b->syms;
  Sym elements = tensor_elements(syms, view);
  if (shape->count > AOTP_MAX_RANK)
    return build_refuse(b, "a tensor has at most %d dimensions", AOTP_MAX_RANK);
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
