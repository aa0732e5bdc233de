// kthvalue, median, nanmedian and mode: each sorts, then picks an element of every row.
#include "compiler/frontend/aten/lower.h"
#include "runtime/ops/statistics.h"

#include <math.h>

// `reduced` has the results' shape. Only the first `kept` of a sorted row are looked at.
static bool pick_along(Builder *b, Call *call, const Tensor *input, int dim, const Tensor *reduced,
                       Sym kept, int rule) {
  Tensor rows = *input;
  for (int d = dim; d + 1 < input->rank; d++) {
    rows.shape[d] = input->shape[d + 1];
    rows.strides[d] = input->strides[d + 1];
  }
  int last = input->rank - 1;
  rows.shape[last] = input->shape[dim];
  rows.strides[last] = input->strides[dim];
  input = tensor_clone(b->arena, &rows);
  rows.shape[last] = kept;
  const Tensor *sorted = build_dense(b, input->dtype, rows.rank, rows.shape, NULL);
  const Tensor *order = build_dense(b, AOTP_INT64, rows.rank, rows.shape, NULL);
  if (!build_sort(b, sorted, order, input, last, sym_int(b->syms, 0)))
    return false;
  Sym matrix[] = {tensor_elements(b->syms, reduced), kept};
  call->results[0] = build_dense(b, input->dtype, reduced->rank, reduced->shape, NULL);
  call->results[1] = build_dense(b, AOTP_INT64, reduced->rank, reduced->shape, NULL);
  add_pick_sorted(b, (PickSortedOp){.values = build_reshaped(b, call->results[0], 1, matrix),
                                    .indices = build_reshaped(b, call->results[1], 1, matrix),
                                    .sorted = build_reshaped(b, sorted, 2, matrix),
                                    .order = build_reshaped(b, order, 2, matrix),
                                    .rule = sym_int(b->syms, rule)});
  return true;
}

// `args` is (dim, keepdim). `k` is NULL for a rule that needs the whole row.
static bool pick(Builder *b, Call *call, const Operand *args, Sym k, int rule) {
  const Tensor *input = tensor_with_a_dim(b, call->args[0].tensor);
  int dim = 0;
  if (!argument_dim(b, input, args[0].scalar, &dim) ||
      !argument_count(b, input->shape[dim], "the length of the reduced dimension"))
    return false;
  if (k && (!argument_count(b, k, "k") ||
            !build_require(b, sym_binary(b->syms, SYM_LESS_EQUAL, k, input->shape[dim]),
                           "k is larger than its dimension")))
    return false;
  Tensor reduced = {0};
  for (int d = 0; d < call->args[0].tensor->rank; d++)
    if (d != dim || !sym_is(args[1].scalar, 0))
      reduced.shape[reduced.rank++] = d == dim ? sym_int(b->syms, 1) : input->shape[d];
  return pick_along(b, call, input, dim, &reduced, k ? k : input->shape[dim], rule);
}

// (self). The median of nothing is NaN.
static bool pick_of_all(Builder *b, Call *call, int rule) {
  const Tensor *self = call->args[0].tensor;
  Sym count = tensor_elements(b->syms, self);
  if (count->min > 0)
    return pick_along(b, call, build_reshaped(b, self, 1, &count), 0, &(Tensor){0}, count, rule);
  Sym room = sym_binary(b->syms, SYM_MAX, count, sym_int(b->syms, 1));
  const Tensor *row = build_dense(b, self->dtype, 1, &room, NULL);
  return build_fill(b, row, sym_float(b->syms, NAN)) &&
         build_copy(b, build_reshaped(b, row, self->rank, self->shape), self) &&
         pick_along(b, call, row, 0, &(Tensor){0}, room, rule);
}

// (self, k, dim, keepdim)
bool lower_kthvalue(Builder *b, Call *call) {
  return pick(b, call, call->args + 2, call->args[1].scalar, AOTP_PICK_LAST);
}

// (self, dim, keepdim), as for the next two.
bool lower_mode(Builder *b, Call *call) {
  return pick(b, call, call->args + 1, NULL, AOTP_PICK_MODE);
}

bool lower_median_dim(Builder *b, Call *call) {
  return pick(b, call, call->args + 1, NULL, AOTP_PICK_MEDIAN);
}

bool lower_nanmedian_dim(Builder *b, Call *call) {
  return pick(b, call, call->args + 1, NULL, AOTP_PICK_NAN_MEDIAN);
}

bool lower_median(Builder *b, Call *call) {
  return pick_of_all(b, call, AOTP_PICK_MEDIAN);
}

bool lower_nanmedian(Builder *b, Call *call) {
  return pick_of_all(b, call, AOTP_PICK_NAN_MEDIAN);
}
