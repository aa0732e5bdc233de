#include "compiler/ir/tensor.h"

#include "compiler/support/text.h"
#include "runtime/dtype.h"

Tensor *tensor_clone(Arena *arena, const Tensor *tensor) {
  return arena_copy(arena, tensor, sizeof *tensor);
}

Tensor *tensor_transposed(Arena *arena, const Tensor *tensor, int dim, int other) {
  Tensor *view = tensor_clone(arena, tensor);
  for (int i = 0; i < 2; i++) {
    view->shape[i ? dim : other] = tensor->shape[i ? other : dim];
    view->strides[i ? dim : other] = tensor->strides[i ? other : dim];
  }
  return view;
}

Tensor *tensor_row(Syms *syms, const Tensor *tensor, Sym size) {
  Tensor row = {tensor->buffer, tensor->offset_bytes, tensor->dtype, 1, {size}, {sym_int(syms, 1)}};
  return tensor_clone(syms->arena, &row);
}

Sym tensor_elements(Syms *syms, const Tensor *tensor) {
  Sym elements = sym_int(syms, 1);
  for (int dim = 0; dim < tensor->rank; dim++)
    elements = sym_mul(syms, elements, tensor->shape[dim]);
  return elements;
}

Sym tensor_span_bytes(Syms *syms, const Tensor *tensor) {
  Sym span = sym_int(syms, 1);
  for (int dim = 0; dim < tensor->rank; dim++) {
    if (sym_is(tensor->shape[dim], 0))
      return tensor->shape[dim];
    Sym last = sym_plus(syms, tensor->shape[dim], -1);
    span = sym_add(syms, span, sym_mul(syms, last, tensor->strides[dim]));
  }
  return sym_times(syms, span, (int64_t)aotp_dtype_bytes(tensor->dtype));
}

void tensor_set_dense(Syms *syms, Tensor *tensor, const int *order) {
  Sym stride = sym_int(syms, 1);
  for (int i = tensor->rank - 1; i >= 0; i--) {
    int dim = order ? order[i] : i;
    tensor->strides[dim] = stride;
    if (!sym_is(tensor->shape[dim], 0))
      stride = sym_mul(syms, stride, tensor->shape[dim]);
  }
}

bool tensor_is_dense_in(Syms *syms, const Tensor *tensor, const int *order) {
  Tensor dense = *tensor;
  tensor_set_dense(syms, &dense, order);
  return tensor_same_layout(tensor, &dense);
}

// With every size the same and large, a stride that is a multiple of another comes out larger.
static Sym variable_large(void *user, Sym variable) {
  return variable->definition ? sym_substitute(user, variable->definition, variable_large, user)
                              : sym_int(user, 1021);
}

static int64_t stride_rank(Syms *syms, Sym stride) {
  const char *fault = syms->fault;
  syms->fault = NULL;
  Sym value = sym_substitute(syms, stride, variable_large, syms);
  int64_t rank = syms->fault ? INT64_MAX : value->value;
  syms->fault = fault;
  return rank;
}

void tensor_order(Syms *syms, const Tensor *tensor, int order[AOTP_MAX_RANK]) {
  int64_t ranks[AOTP_MAX_RANK];
  for (int dim = 0; dim < tensor->rank; dim++) {
    ranks[dim] = stride_rank(syms, tensor->strides[dim]);
    int at = dim;
    for (; at > 0 && ranks[order[at - 1]] < ranks[dim]; at--)
      order[at] = order[at - 1];
    order[at] = dim;
  }
}

bool tensor_is_dense(Syms *syms, const Tensor *tensor) {
  int order[AOTP_MAX_RANK];
  tensor_order(syms, tensor, order);
  return tensor_is_dense_in(syms, tensor, order);
}

bool tensor_same_layout(const Tensor *a, const Tensor *b) {
  bool same = a->rank == b->rank;
  for (int dim = 0; same && dim < a->rank; dim++)
    same = a->shape[dim] == b->shape[dim] &&
           (a->strides[dim] == b->strides[dim] || sym_is(a->shape[dim], 1));
  return same;
}

const char *sizes_text(Arena *arena, const Sym *sizes, int rank) {
  Text text = {.arena = arena};
  text_add(&text, "[");
  for (int dim = 0; dim < rank; dim++)
    text_format(&text, "%s%s", dim ? ", " : "", sym_text(arena, sizes[dim]));
  text_add(&text, "]");
  return text.data;
}
