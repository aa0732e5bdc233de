// PyTorch's three fused attention calls. They share one kernel, and differ in where a causal
// diagonal lies and in the strides of their result.
#include "runtime/ops/attention.h"
#include "compiler/frontend/aten/copy.h"
#include "compiler/frontend/aten/lower.h"
#include "runtime/dtype.h"

enum { BATCH, HEADS, LENGTH, SIZE, RANK };
// The kernel adds two lengths in 32 bits.
enum { LONGEST = 1000000000 };

typedef struct {
  const Tensor *query, *key, *value, *mask;
  Sym dropout, is_causal;
  int causal; // What `is_causal` means to this call.
  Operand scale;
} Attention;

static Sym at_most(Builder *b, Sym size, int64_t limit) {
  return sym_binary(b->syms, SYM_LESS_EQUAL, size, sym_int(b->syms, limit));
}

static bool check_types(Builder *b, const Attention *a) {
  aotp_dtype dtype = a->query->dtype;
  if (dtype != AOTP_FLOAT16 && dtype != AOTP_BFLOAT16 && dtype != AOTP_FLOAT32)
    return build_refuse(b, "attention in %s is not supported; use float16, bfloat16 or float32",
                        aotp_dtype_name(dtype));
  if (a->key->dtype != dtype || a->value->dtype != dtype)
    return build_refuse(b, "the query, key and value of attention differ in type");
  if (a->mask && a->mask->dtype != dtype && a->mask->dtype != AOTP_FLOAT32)
    return build_refuse(b, "an attention mask of %s is not supported; use %s or float32",
                        aotp_dtype_name(a->mask->dtype), aotp_dtype_name(dtype));
  return true;
}

static bool check_groups(Builder *b, Sym query_heads, Sym heads) {
  if (heads == query_heads)
    return true;
  Syms *syms = b->syms;
  Sym one = sym_int(syms, 1);
  Sym left = sym_binary(syms, SYM_MOD, query_heads, sym_binary(syms, SYM_MAX, heads, one));
  Sym holds = sym_binary(syms, SYM_AND, sym_binary(syms, SYM_LESS_EQUAL, one, heads),
                         sym_unary(syms, SYM_NOT, left));
  return build_require(b, holds,
                       "the key and value heads of attention must divide the query heads");
}

static bool check_shapes(Builder *b, const Attention *a) {
  if (a->query->rank != RANK || a->key->rank != RANK || a->value->rank != RANK)
    return build_refuse(b, "attention takes tensors of 4 dimensions");
  const Sym *query = a->query->shape;
  const Sym *key = a->key->shape;
  const Sym *value = a->value->shape;
  return build_require_equal(b, query[BATCH], key[BATCH], "the batch sizes of query and key") &&
         build_require_equal(b, query[BATCH], value[BATCH], "the batch sizes of query and value") &&
         build_require_equal(b, query[SIZE], key[SIZE], "the head sizes of query and key") &&
         build_require_equal(b, key[LENGTH], value[LENGTH], "the lengths of key and value") &&
         check_groups(b, query[HEADS], key[HEADS]) && check_groups(b, query[HEADS], value[HEADS]) &&
         build_require(b,
                       at_most(b, sym_binary(b->syms, SYM_MAX, key[SIZE], value[SIZE]),
                               AOTP_ATTENTION_LARGEST_HEAD),
                       "attention heads larger than %d are not supported; export under "
                       "torch.nn.attention.sdpa_kernel(SDPBackend.MATH)",
                       AOTP_ATTENTION_LARGEST_HEAD) &&
         build_require(
             b, at_most(b, sym_binary(b->syms, SYM_MAX, query[LENGTH], key[LENGTH]), LONGEST),
             "attention takes at most %d queries and keys", LONGEST);
}

static bool check(Builder *b, const Attention *a) {
  Sym dropout = a->dropout;
  if (!sym_is_constant(dropout) || (dropout->is_float ? dropout->real != 0 : dropout->value != 0))
    return build_refuse(b, "attention with dropout is not supported; call model.eval() and pass "
                           "dropout_p=0 before exporting");
  return check_types(b, a) && check_shapes(b, a);
}

static Sym scale_of(Syms *syms, const Attention *a) {
  if (a->scale.kind != OPERAND_NONE)
    return a->scale.scalar;
  Sym size = sym_binary(syms, SYM_MAX, a->query->shape[SIZE], sym_int(syms, 1));
  size = sym_unary(syms, SYM_TO_FLOAT, size);
  return sym_binary(syms, SYM_FLOAT_DIV, sym_float(syms, 1), sym_math(syms, "sqrt", &size, 1));
}

static bool build_attention(Builder *b, Attention *a, const Tensor *out) {
  Syms *syms = b->syms;
  if (a->mask) {
    Sym shape[] = {out->shape[BATCH], out->shape[HEADS], out->shape[LENGTH], a->key->shape[LENGTH]};
    a->mask = build_broadcast(b, a->mask, RANK, shape);
    if (!a->mask)
      return false;
  }
  Sym causal =
      sym_select(syms, a->is_causal, sym_int(syms, a->causal), sym_int(syms, AOTP_NOT_CAUSAL));
  add_attention(b, (AttentionOp){.out = out,
                                 .query = a->query,
                                 .key = a->key,
                                 .value = a->value,
                                 .mask = a->mask,
                                 .causal = causal,
                                 .scale = scale_of(syms, a)});
  return true;
}

static Attention attention_of(const Call *call) {
  return (Attention){
      .query = call->args[0].tensor, .key = call->args[1].tensor, .value = call->args[2].tensor};
}

static const Tensor *build_result(Builder *b, const Attention *a, const int *order) {
  const Sym *query = a->query->shape;
  Sym shape[] = {query[BATCH], query[HEADS], query[LENGTH], a->value->shape[SIZE]};
  return build_dense(b, a->query->dtype, RANK, shape, order);
}

static const Tensor *build_result_like_query(Builder *b, const Attention *a) {
  if (a->value->shape[SIZE] == a->query->shape[SIZE])
    return build_like(b, a->query, a->query->dtype);
  int order[AOTP_MAX_RANK];
  tensor_order(b->syms, a->query, order);
  return build_result(b, a, order);
}

// (query, key, value, dropout_p, is_causal, return_debug_mask, scale)
bool lower_flash_attention(Builder *b, Call *call) {
  Attention a = attention_of(call);
  a.dropout = call->args[3].scalar;
  a.is_causal = call->args[4].scalar;
  a.causal = AOTP_CAUSAL_TO_LAST;
  a.scale = call->args[6];
  if (!check(b, &a))
    return false;
  call->results[0] = build_result_like_query(b, &a);
  return build_attention(b, &a, call->results[0]);
}

// (query, key, value, attn_bias, compute_log_sumexp, dropout_p, is_causal, ...)
static Attention masked_attention_of(const Call *call, Operand scale) {
  Attention a = attention_of(call);
  a.mask = call->args[3].tensor;
  a.dropout = call->args[5].scalar;
  a.is_causal = call->args[6].scalar;
  a.causal = AOTP_CAUSAL_FROM_FIRST;
  a.scale = scale;
  return a;
}

// (..., scale)
bool lower_efficient_attention(Builder *b, Call *call) {
  Attention a = masked_attention_of(call, call->args[7]);
  if (!check(b, &a))
    return false;
  call->results[0] = build_result(b, &a, (const int[]){BATCH, LENGTH, HEADS, SIZE});
  return build_attention(b, &a, call->results[0]);
}

// (..., return_debug_mask, scale)
bool lower_cudnn_attention(Builder *b, Call *call) {
  Attention a = masked_attention_of(call, call->args[8]);
  if (!check(b, &a))
    return false;
  call->results[0] = build_result_like_query(b, &a);
  return build_attention(b, &a, call->results[0]);
}
