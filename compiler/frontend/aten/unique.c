// unique in all its forms, and bincount.
#include "compiler/frontend/aten/index.h"

#define MAX_SORTED_COLUMNS 256 // Each costs a sort.

typedef struct {
  const Tensor *self;
  Sym dim; // NULL for all elements.
  bool sorts, gives_inverse, gives_counts;
} Unique;

static Tensor *as_shape(Builder *b, const Tensor *dense, int rank, const Sym *shape) {
  Tensor *view = tensor_clone(b->arena, dense);
  view->rank = rank;
  for (int dim = 0; dim < rank; dim++)
    view->shape[dim] = shape[dim];
  tensor_set_dense(b->syms, view, NULL);
  return view;
}

// A matrix with a row for each slice along `dim`, or for each element if that is negative.
static const Tensor *build_rows(Builder *b, const Tensor *self, int dim) {
  Syms *syms = b->syms;
  int order[AOTP_MAX_RANK] = {dim < 0 ? 0 : dim};
  Sym shape[] = {dim < 0 ? tensor_elements(syms, self) : self->shape[dim], sym_int(syms, 1)};
  for (int d = 0, at = 1; d < self->rank; d++) {
    if (d == order[0])
      continue;
    order[at++] = d;
    shape[1] = dim < 0 ? shape[1] : sym_mul(syms, shape[1], self->shape[d]);
  }
  const Tensor *dense = self;
  if (!tensor_is_dense_in(syms, self, order)) {
    dense = build_dense(b, self->dtype, self->rank, self->shape, order);
    build_copy(b, dense, self); // Of one shape and type, which is never refused.
  }
  return as_shape(b, dense, 2, shape);
}

// Stable sorts by each column, from the last to the first, put the rows in order.
static const Tensor *build_order(Builder *b, const Tensor *rows) {
  Sym columns = rows->shape[1];
  if (!sym_is_constant(columns) || columns->value < 1 || columns->value > MAX_SORTED_COLUMNS) {
    build_refuse(b, "each slice must have a fixed size, from 1 to %d elements", MAX_SORTED_COLUMNS);
    return NULL;
  }
  const Tensor *order = NULL;
  for (int64_t column = columns->value - 1; column >= 0; column--) {
    const Tensor *keys = tensor_column(b, rows, column);
    const Tensor *moved = build_dense(b, AOTP_INT64, 1, rows->shape, NULL);
    if (!build_sort(b, build_dense(b, rows->dtype, 1, rows->shape, NULL), moved,
                    order ? build_index_select(b, keys, 0, order) : keys, 0, sym_int(b->syms, 0)))
      return NULL;
    order = order ? build_index_select(b, order, 0, moved) : moved;
  }
  return order;
}

static bool build_unique(Builder *b, Unique u, Call *call) {
  const Tensor *self = tensor_with_a_dim(b, u.self);
  int dim = -1;
  if (!argument_ordinary(b, self) || (u.dim && !argument_dim(b, self, u.dim, &dim)))
    return false;
  const Tensor *rows = build_rows(b, self, dim), *order = u.sorts ? build_order(b, rows) : NULL;
  if (u.sorts && !order)
    return false;
  const Tensor *flags = build_dense(b, AOTP_BOOL, 1, rows->shape, NULL);
  add_boundaries(b, (BoundariesOp){.flags = flags,
                                   .rows = order ? build_index_select(b, rows, 0, order) : rows});
  Nonzero found;
  build_nonzero(b, flags, &found);
  const Tensor *starts = tensor_column(b, found.places, 0);
  const Tensor *firsts = order ? build_index_select(b, order, 0, starts) : starts;
  call->results[0] = dim < 0 ? build_index_select(b, tensor_column(b, rows, 0), 0, firsts)
                             : build_index_select(b, self, dim, firsts);

  Sym none = sym_int(b->syms, 0);
  const Tensor *inverse =
      build_dense(b, AOTP_INT64, 1, u.gives_inverse ? rows->shape : &none, NULL);
  const Tensor *counts =
      build_dense(b, AOTP_INT64, 1, u.gives_counts ? starts->shape : &none, NULL);
  if (u.gives_inverse || u.gives_counts)
    add_groups(b, (GroupsOp){.inverse = u.gives_inverse ? inverse : NULL,
                             .counts = u.gives_counts ? counts : NULL,
                             .ends = found.ends,
                             .starts = starts,
                             .order = order});
  call->results[1] =
      u.gives_inverse && dim < 0 ? as_shape(b, inverse, u.self->rank, u.self->shape) : inverse;
  call->results[2] = counts;
  return true;
}

static bool is_set(const Call *call, size_t index) {
  return index < call->arg_count && !sym_is(call->args[index].scalar, 0);
}

// _unique2(self, sorted, return_inverse, return_counts), and _unique without the last. On a GPU the
// result is sorted whatever `sorted` says.
bool lower_unique(Builder *b, Call *call) {
  return build_unique(
      b, (Unique){call->args[0].tensor, NULL, true, is_set(call, 2), is_set(call, 3)}, call);
}

// unique_dim(self, dim, sorted, return_inverse, return_counts)
bool lower_unique_dim(Builder *b, Call *call) {
  const Operand *args = call->args;
  return build_unique(
      b, (Unique){args[0].tensor, args[1].scalar, true, is_set(call, 3), is_set(call, 4)}, call);
}

// unique_consecutive(self, return_inverse, return_counts, dim)
bool lower_unique_consecutive(Builder *b, Call *call) {
  const Operand *args = call->args;
  return build_unique(
      b, (Unique){args[0].tensor, args[3].scalar, false, is_set(call, 1), is_set(call, 2)}, call);
}

// unique_dim_consecutive(self, dim, return_inverse, return_counts)
bool lower_unique_dim_consecutive(Builder *b, Call *call) {
  const Operand *args = call->args;
  return build_unique(
      b, (Unique){args[0].tensor, args[1].scalar, false, is_set(call, 2), is_set(call, 3)}, call);
}

// bincount(self, weights, minlength): a sum by index_put into zeros.
bool lower_bincount(Builder *b, Call *call) {
  Syms *syms = b->syms;
  const Tensor *self = call->args[0].tensor, *weights = call->args[1].tensor;
  if (self->rank != 1 || self->dtype == AOTP_BOOL || self->dtype > AOTP_INT64)
    return build_refuse(b, "it takes a list of integers");
  const Tensor *count = build_dense(b, AOTP_INT64, 0, NULL, NULL);
  add_bin_count(b, (BinCountOp){.count = count, .input = self, .least = call->args[2].scalar});
  Sym bins = build_read_size(b, count, NULL);
  aotp_dtype dtype = !weights                         ? AOTP_INT64
                     : weights->dtype == AOTP_FLOAT32 ? AOTP_FLOAT32
                                                      : AOTP_FLOAT64;
  const Tensor *out = call->results[0] = build_dense(b, dtype, 1, &bins, NULL);
  const Tensor *index = build_dense(b, AOTP_INT64, 1, self->shape, NULL);
  const Tensor *terms = build_dense(b, dtype, 1, self->shape, NULL);
  Call put = {.args = {operand_read(out),
                       operand_read(out),
                       {OPERAND_TENSORS, ACCESS_READ, .count = 1, .tensors = &index},
                       operand_read(terms),
                       operand_scalar(sym_int(syms, 1))}};
  return build_fill(b, out, sym_int(syms, 0)) && build_copy(b, index, self) &&
         (weights ? build_copy(b, terms, weights) : build_fill(b, terms, sym_int(syms, 1))) &&
         lower_index_put_out(b, &put);
}
