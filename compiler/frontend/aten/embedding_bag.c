// nn.EmbeddingBag, and what Inductor leaves of nn.Embedding. The results that only training needs
// are not computed.
#include "runtime/ops/embedding_bag.h"
#include "compiler/frontend/aten/index.h"

#include <math.h>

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

static bool check_lookup(Builder *b, const Tensor *table, const Tensor *indices) {
  return argument_rank(b, table, 2, "the table") && argument_index(b, indices);
}

// (weight, indices, padding_idx, scale_grad_by_freq, sparse). Only gradients heed the last three.
bool lower_embedding(Builder *b, Call *call) {
  const Tensor *table = call->args[0].tensor, *indices = call->args[1].tensor;
  return check_lookup(b, table, indices) &&
         (call->results[0] = build_index_select(b, table, 0, indices));
}

// (self, indices, max_norm, norm_type)
bool lower_embedding_renorm(Builder *b, Call *call) {
  const Tensor *table = call->args[0].tensor;
  Sym power = call->args[3].scalar;
  if (!sym_is_constant(power) || !(power->real > 0 && isfinite(power->real)))
    return build_refuse(b, "norm_type must be positive and finite");
  call->results[0] = build_like(b, table, table->dtype);
  if (!check_lookup(b, table, call->args[1].tensor) || !argument_real(b, table) ||
      !build_copy(b, call->results[0], table))
    return false;
  add_renorm(b, (RenormOp){.out = call->results[0],
                           .table = table,
                           .indices = call->args[1].tensor,
                           .most = call->args[2].scalar,
                           .power = power});
  return true;
}
