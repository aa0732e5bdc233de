#include "compiler/ir/verify/verify.h"

const char *verify_attention(const Op *op) {
  enum { BATCH, HEADS, LENGTH, SIZE, RANK };
  AttentionOp a = op_attention(op);
  const Tensor *tensors[] = {a.out, a.query, a.key, a.value, a.mask ? a.mask : a.out};
  for (size_t i = 0; i < COUNT(tensors); i++)
    if (tensors[i]->rank != RANK || !sizes_agree(tensors[i]->shape[BATCH], a.out->shape[BATCH]))
      return "its tensors are not all [batch, heads, length, size]";
  if (a.query->dtype != a.out->dtype || a.key->dtype != a.out->dtype ||
      a.value->dtype != a.out->dtype)
    return "its tensors differ in type";
  bool agree = sizes_agree(a.out->shape[HEADS], a.query->shape[HEADS]) &&
               sizes_agree(a.out->shape[LENGTH], a.query->shape[LENGTH]) &&
               sizes_agree(a.out->shape[SIZE], a.value->shape[SIZE]) &&
               sizes_agree(a.key->shape[SIZE], a.query->shape[SIZE]) &&
               sizes_agree(a.key->shape[LENGTH], a.value->shape[LENGTH]);
  return agree ? NULL : "its tensors differ in heads, length or size";
}

const char *verify_attention_blocks(const Op *op) {
  enum { KEYS = 3, RANK };
  AttentionBlocksOp a = op_attention_blocks(op);
  if (a.blocks->rank != RANK || a.mask->rank != RANK || a.blocks->dtype != AOTP_UINT8)
    return "its tensors are not a mask of 4 dimensions and bytes for its blocks";
  return sym_is(a.mask->strides[KEYS], 1) ? NULL : "the rows of its mask are not dense";
}

const char *verify_attention_operand(const Op *op) {
  return op_attention_operand(op).code ? NULL : "it has no code";
}
