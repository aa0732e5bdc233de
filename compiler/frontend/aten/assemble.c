// Operators that only move elements into a new tensor. Inductor leaves them to ATen when the
// elements are complex.
#include "compiler/frontend/aten/elementwise.h"
#include "compiler/frontend/aten/views.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

static Tensor *build_channels_last(Builder *b, aotp_dtype dtype, int rank, const Sym *shape) {
  int order[AOTP_MAX_RANK] = {0};
  for (int i = 1; i < rank; i++)
    order[i] = i + 1 < rank ? i + 1 : 1;
  return build_dense(b, dtype, rank, shape, order);
}

static bool suggests_channels_last(Builder *b, const Tensor *tensor) {
  return (tensor->rank == 4 || tensor->rank == 5) && tensor_suggests_channels_last(b->syms, tensor);
}

static Tensor *build_in(Builder *b, const Tensor *shape, bool is_channels_last) {
  return is_channels_last ? build_channels_last(b, shape->dtype, shape->rank, shape->shape)
                          : build_dense(b, shape->dtype, shape->rank, shape->shape, NULL);
}

Tensor *build_formatted(Builder *b, const Tensor *like, aotp_dtype dtype, const Operand *format) {
  if (format->kind == OPERAND_NONE || equal(format->string, "preserve_format"))
    return build_like(b, like, dtype);
  if (equal(format->string, "contiguous_format"))
    return build_dense(b, dtype, like->rank, like->shape, NULL);
  if (equal(format->string, like->rank == 4 ? "channels_last" : "channels_last_3d") &&
      (like->rank == 4 || like->rank == 5))
    return build_channels_last(b, dtype, like->rank, like->shape);
  build_refuse(b, "%d dimensions cannot have the format '%.40s'", like->rank, format->string);
  return NULL;
}

static bool require_size(Builder *b, Sym size) {
  return build_require(b, sym_binary(b->syms, SYM_LESS_EQUAL, sym_int(b->syms, 0), size),
                       "a size must not be negative");
}

Tensor *build_shaped(Builder *b, aotp_dtype dtype, const Operand *shape) {
  bool ok = shape->count <= AOTP_MAX_RANK ||
            build_refuse(b, "a tensor has at most %d dimensions", AOTP_MAX_RANK);
  for (size_t d = 0; ok && d < shape->count; d++)
    ok = require_size(b, shape->list[d]);
  return ok ? build_dense(b, dtype, (int)shape->count, shape->list, NULL) : NULL;
}

static bool build_filled(Builder *b, const Tensor *out, Operand value) {
  if (value.scalar && !dtype_is_complex(out->dtype))
    return build_fill(b, out, value.scalar);
  const Tensor *number = build_number(b, value);
  return number && build_copy(b, out, number);
}

// (self, memory_format)
bool lower_clone_formatted(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  call->results[0] = build_formatted(b, self, self->dtype, &call->args[1]);
  return call->results[0] && build_copy(b, call->results[0], self);
}

// (self, dtype), or (self, dtype, pin_memory, non_blocking, memory_format)
bool lower_to(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  call->results[0] =
      build_formatted(b, self, argument_dtype(&call->args[1], self->dtype), &call->args[4]);
  return call->results[0] && build_copy(b, call->results[0], self);
}

// Gaps and all, unless its elements share their places.
static const Tensor *build_same_strides(Builder *b, const Tensor *like) {
  for (int d = 0; d < like->rank; d++)
    if (sym_is(like->strides[d], 0) && !sym_is(like->shape[d], 1))
      return build_like(b, like, like->dtype);
  return build_strided(b, like);
}

// (self, src, non_blocking)
bool lower_copied(Builder *b, Call *call) {
  call->results[0] = build_same_strides(b, call->args[0].tensor);
  return build_copy(b, call->results[0], call->args[1].tensor);
}

// ([size,] value, dtype, pin_memory)
bool lower_full(Builder *b, Call *call) {
  const Operand *value = &call->args[call->arg_count - 3];
  if (value[1].kind == OPERAND_NONE)
    return build_refuse(b, "it must be given a dtype");
  call->results[0] = build_shaped(b, argument_dtype(value + 1, 0),
                                  value == call->args ? &(Operand){0} : call->args);
  return call->results[0] && build_filled(b, call->results[0], *value);
}

// (size, dtype, pin_memory)
bool lower_zeros(Builder *b, Call *call) {
  call->results[0] = build_shaped(b, argument_dtype(&call->args[1], AOTP_FLOAT32), call->args);
  return call->results[0] && build_fill(b, call->results[0], sym_int(b->syms, 0));
}

// ATen skips a vector of no elements, whatever the rank of the others.
static bool is_skipped(const Tensor *tensor) {
  return !tensor || (tensor->rank == 1 && sym_is(tensor->shape[0], 0));
}

// (tensors, dim)
bool lower_cat(Builder *b, Call *call) {
  const Operand *parts = &call->args[0];
  const Tensor *first = NULL;
  for (size_t i = 0; i < parts->count; i++)
    first = is_skipped(first) && parts->tensors[i] ? parts->tensors[i] : first;
  int dim = 0;
  if (!first || first->rank == 0)
    return build_refuse(b, "it needs a tensor with a dimension");
  if (!is_skipped(first) && !argument_dim(b, first, call->args[1].scalar, &dim))
    return false;
  Tensor whole = *first;
  whole.shape[dim] = sym_int(b->syms, 0);
  bool is_channels_last = true;
  for (size_t i = 0; i < parts->count; i++) {
    const Tensor *part = parts->tensors[i];
    if (!part || (!is_skipped(part) && part->rank != first->rank))
      return build_refuse(b, "its tensors differ in rank");
    whole.dtype = dtype_promoted(whole.dtype, part->dtype);
    is_channels_last = is_channels_last && suggests_channels_last(b, part);
    if (!is_skipped(part))
      whole.shape[dim] = sym_add(b->syms, whole.shape[dim], part->shape[dim]);
  }
  const Tensor *out = call->results[0] = build_in(b, &whole, is_channels_last);
  Sym start = sym_int(b->syms, 0);
  for (size_t i = 0; i < parts->count; i++) {
    const Tensor *part = parts->tensors[i];
    if (is_skipped(part))
      continue;
    if (!build_copy(b, view_narrowed(b, out, dim, start, part->shape[dim]), part))
      return false;
    start = sym_add(b->syms, start, part->shape[dim]);
  }
  return true;
}

// (self, pad, value). A negative pad crops.
bool lower_constant_pad(Builder *b, Call *call) {
  Syms *syms = b->syms;
  const Tensor *self = call->args[0].tensor, *kept = self;
  const Operand *pad = &call->args[1];
  if (pad->count % 2 != 0 || pad->count / 2 > (size_t)self->rank)
    return build_refuse(b, "it needs two pads for each of the last dimensions");
  Sym zero = sym_int(syms, 0), starts[AOTP_MAX_RANK];
  Tensor whole = *self;
  int first = self->rank - (int)pad->count / 2;
  bool only_crops = true;
  for (int d = first; d < self->rank; d++) {
    const Sym *pads = pad->list + 2 * (ptrdiff_t)(self->rank - 1 - d);
    Sym before = sym_binary(syms, SYM_MIN, pads[0], zero);
    Sym cropped = sym_add(syms, before, sym_binary(syms, SYM_MIN, pads[1], zero));
    kept = view_narrowed(b, kept, d, sym_times(syms, before, -1),
                         sym_add(syms, self->shape[d], cropped));
    starts[d] = sym_sub(syms, pads[0], before);
    whole.shape[d] = sym_add(syms, self->shape[d], sym_add(syms, pads[0], pads[1]));
    only_crops = only_crops && pads[0]->max <= 0 && pads[1]->max <= 0;
    if (!require_size(b, kept->shape[d]))
      return false;
  }
  const Tensor *out = only_crops ? build_like(b, kept, kept->dtype)
                                 : build_in(b, &whole, suggests_channels_last(b, self));
  call->results[0] = out;
  if (!only_crops && !build_filled(b, out, call->args[2]))
    return false;
  for (int d = first; d < self->rank; d++)
    out = view_narrowed(b, out, d, starts[d], kept->shape[d]);
  return build_copy(b, out, kept);
}

// (self, repeats): a copy for each dimension that repeats.
bool lower_repeat(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  const Operand *repeats = &call->args[1];
  int rank = (int)repeats->count, added = rank - self->rank;
  if (added < 0 || rank >= AOTP_MAX_RANK)
    return build_refuse(b, "it needs %d to %d counts", self->rank, AOTP_MAX_RANK - 1);
  Sym shape[AOTP_MAX_RANK] = {0};
  for (int d = 0; d < rank; d++)
    shape[d] = d < added ? sym_int(b->syms, 1) : self->shape[d - added];
  const Tensor *from = build_broadcast(b, self, rank, shape);
  for (int d = 0; d < rank; d++) {
    if (sym_is(repeats->list[d], 1) && d + 1 < rank)
      continue;
    if (!require_size(b, repeats->list[d]))
      return false;
    shape[d] = sym_mul(b->syms, shape[d], repeats->list[d]);
    const Tensor *to = build_dense(b, self->dtype, rank, shape, NULL);
    Tensor *tiles = view_narrowed(b, to, d, sym_int(b->syms, 0), from->shape[d]);
    view_insert_dim(tiles, 0, repeats->list[d], sym_mul(b->syms, from->shape[d], to->strides[d]));
    if (!build_copy(b, tiles, from))
      return false;
    from = to;
  }
  call->results[0] = from;
  return rank > 0 || lower_clone(b, call);
}

// slice_scatter, select_scatter and the like: (self, src, the arguments of that view).
bool lower_view_scatter(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  const Tensor *out = call->results[0] = build_same_strides(b, self);
  Call view = {.name = call->name, .args = {operand_read(out)}, .arg_count = call->arg_count - 1};
  for (size_t i = 1; i < view.arg_count; i++)
    view.args[i] = call->args[i + 1];
  return build_copy(b, out, self) &&
         (starts_with(call->name, "slice")    ? lower_slice
          : starts_with(call->name, "select") ? lower_select
                                              : lower_diagonal)(b, &view) &&
         build_copy(b, view.results[0], call->args[1].tensor);
}
