#include "compiler/frontend/aten/sort.h"

#include "compiler/frontend/aten/arguments.h"
#include "compiler/frontend/aten/copy.h"
#include "runtime/dtype.h"
#include "runtime/ops/sort.h"

// NULL where no row can be longer than a tile.
static const Tensor *build_scratch(Builder *b, const Tensor *input, int dim, Sym kept) {
  Syms *syms = b->syms;
  Sym length = input->shape[dim];
  if (length->max <= AOTP_SORT_TILE)
    return NULL;
  Sym rows = sym_int(syms, 1);
  for (int d = 0; d < input->rank; d++)
    rows = d == dim ? rows : sym_mul(syms, rows, input->shape[d]);
  Sym tiles = sym_ceil_div(syms, length, AOTP_SORT_TILE);
  Sym items =
      kept == length ? length : sym_binary(syms, SYM_MIN, length, sym_mul(syms, tiles, kept));
  Sym shape[] = {sym_int(syms, 2), rows, items,
                 sym_int(syms, AOTP_SORT_ITEM_BYTES(aotp_dtype_bytes(input->dtype)))};
  return build_dense(b, AOTP_UINT8, COUNT(shape), shape, NULL);
}

bool build_sort(Builder *b, const Tensor *values, const Tensor *indices, const Tensor *input,
                int dim, Sym descending) {
  input = tensor_with_a_dim(b, input);
  values = tensor_with_a_dim(b, values);
  Sym fits = sym_binary(b->syms, SYM_LESS_EQUAL, input->shape[dim], sym_int(b->syms, INT32_MAX));
  if (!argument_ordinary(b, input) ||
      !build_require(b, fits, "at most %d elements can be sorted", INT32_MAX))
    return false;
  const Tensor *scratch = build_scratch(b, input, dim, values->shape[dim]);
  const char *module = aotp_dtype_bytes(input->dtype) > 4 ? "sort_64" : "sort_32";
  Operand operands[] = {
      build_kernel(b, module, "sort_tiles", 0),
      build_kernel(b, module, "sort_merge", 0),
      operand_write(values),
      operand_write(tensor_with_a_dim(b, indices)),
      operand_read(input),
      scratch ? operand_write(scratch) : operand_read(NULL),
      operand_scalar(sym_int(b->syms, dim)),
      operand_scalar(descending),
  };
  build_use(b, "iterator");
  build_call(b, "sort", "aotp_sort", operands, COUNT(operands));
  return true;
}

static bool sort_along(Builder *b, Call *call, Sym given_dim, Sym descending) {
  const Tensor *self = call->args[0].tensor;
  int dim = 0;
  if (!argument_dim(b, self, given_dim, &dim))
    return false;
  call->results[0] = build_like(b, self, self->dtype);
  call->results[1] = build_like(b, self, AOTP_INT64);
  return build_sort(b, call->results[0], call->results[1], self, dim, descending);
}

// (self, dim, descending)
bool lower_sort(Builder *b, Call *call) {
  return sort_along(b, call, call->args[1].scalar, call->args[2].scalar);
}

// (self, stable, dim, descending)
bool lower_sort_stable(Builder *b, Call *call) {
  return sort_along(b, call, call->args[2].scalar, call->args[3].scalar);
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
