// nn.EmbeddingBag. The results that only training needs are not computed.
#include "runtime/ops/embedding_bag.h"
#include "compiler/frontend/aten/lower.h"
static bool check_factors(Builder *b, const Tensor *factors, const Tensor *table,
                          const Tensor *indices) {
  if (factors->dtype != table->dtype || factors->rank != 1)
    return build_refuse(b, "per_sample_weights must be one row of the table's type");
  return build_require_equal(b, factors->shape[0], indices->shape[0],
                             "the lengths of indices and per_sample_weights");
}

// (weight, indices, offsets, scale_grad_by_freq, mode, sparse, per_sample_weights,
//  include_last_offset, padding_idx)
bool lower_embedding_bag(Builder *b, Call *call) {
  Syms *syms = b->syms;
  const Tensor *table = call->args[0].tensor;
  const Tensor *indices = call->args[1].tensor;
  const Tensor *offsets = call->args[2].tensor;
  const Tensor *factors = call->args[6].tensor;
  Sym mode = call->args[4].scalar;
  if (table->rank != 2 || indices->rank != 1 || offsets->rank != 1)
    return build_refuse(b, "embedding_bag takes a matrix, a row of indices and a row of offsets");
  if (mode->min < AOTP_BAG_SUM || mode->max > AOTP_BAG_MAX)
    return build_refuse(b, "embedding_bag has no mode %s", sym_text(b->arena, mode));
  Sym last = sym_select(syms, call->args[7].scalar, sym_int(syms, 1), sym_int(syms, 0));
  Sym shape[] = {sym_sub(syms, offsets->shape[0], last), table->shape[1]};
  if (!argument_real(b, table) || !argument_index(b, indices) || !argument_index(b, offsets) ||
      (factors && !check_factors(b, factors, table, indices)) ||
      !build_require(b, sym_binary(syms, SYM_LESS_EQUAL, last, offsets->shape[0]),
                     "include_last_offset needs at least one offset"))
    return false;
  call->results[0] = build_dense(b, table->dtype, 2, shape, NULL);
  add_embedding_bag(b, (EmbeddingBagOp){.out = call->results[0],
                                        .table = table,
                                        .indices = indices,
                                        .offsets = offsets,
                                        .factors = factors,
                                        .mode = mode,
                                        .padding_row = call->args[8].scalar});
  return true;
}
