// sort and topk. Both are stable, which is one of the orders that PyTorch allows itself for ties.
#include "compiler/frontend/aten/lower.h"

bool build_sort(Builder *b, const Tensor *values, const Tensor *indices, const Tensor *input,
                int dim, Sym descending) {
  input = tensor_with_a_dim(b, input);
  values = tensor_with_a_dim(b, values);
  Sym fits = sym_binary(b->syms, SYM_LESS_EQUAL, input->shape[dim], sym_int(b->syms, INT32_MAX));
  if (!argument_ordinary(b, input) ||
      !build_require(b, fits, "at most %d elements can be sorted", INT32_MAX))
    return false;
  add_sort(b, (SortOp){.values = values,
                       .indices = tensor_with_a_dim(b, indices),
                       .input = input,
                       .dim = sym_int(b->syms, dim),
                       .descending = descending});
  return true;
}

// (self, dim, descending) or (self, stable, dim, descending)
bool lower_sort(Builder *b, Call *call) {
  Sym given_dim = call->args[call->arg_count - 2].scalar;
  Sym descending = call->args[call->arg_count - 1].scalar;
  const Tensor *self = call->args[0].tensor;
  int dim = 0;
  if (!argument_dim(b, self, given_dim, &dim))
    return false;
  call->results[0] = build_like(b, self, self->dtype);
  call->results[1] = build_like(b, self, AOTP_INT64);
  return build_sort(b, call->results[0], call->results[1], self, dim, descending);
}

// (self, k, dim, largest, sorted)
bool lower_topk(Builder *b, Call *call) {
  const Tensor *self = call->args[0].tensor;
  Sym k = call->args[1].scalar;
  int dim = 0;
  if (!argument_dim(b, self, call->args[2].scalar, &dim))
    return false;
  Syms *syms = b->syms;
  Tensor kept = *tensor_with_a_dim(b, self);
  Sym least = sym_int(syms, self->rank == 0);
  Sym holds = sym_binary(syms, SYM_AND, sym_binary(syms, SYM_LESS_EQUAL, least, k),
                         sym_binary(syms, SYM_LESS_EQUAL, k, kept.shape[dim]));
  if (!build_require(b, holds, "topk takes %s elements from a dimension of %s",
                     sym_text(b->arena, k), sym_text(b->arena, kept.shape[dim])))
    return false;
  kept.shape[dim] = k;
  call->results[0] = build_dense(b, self->dtype, self->rank, kept.shape, NULL);
  call->results[1] = build_dense(b, AOTP_INT64, self->rank, kept.shape, NULL);
  return build_sort(b, call->results[0], call->results[1], self, dim, call->args[3].scalar);
}
