// PyTorch's fused attention calls. They share one op, and differ in where a causal diagonal lies,
// in the order of their dimensions and in the strides of their result.
#include "runtime/ops/attention.h"
#include "compiler/frontend/aten/lower.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

enum { BATCH, HEADS, LENGTH, SIZE, RANK };
// The kernel adds two lengths in 32 bits.
enum { LONGEST = 1000000000 };

static const int heads_inside[] = {BATCH, LENGTH, HEADS, SIZE};

static Sym at_most(Builder *b, Sym size, int64_t limit) {
  return sym_binary(b->syms, SYM_LESS_EQUAL, size, sym_int(b->syms, limit));
}

static bool check_types(Builder *b, const AttentionOp *a) {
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

static bool check_shapes(Builder *b, const AttentionOp *a) {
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
         build_require(
             b, at_most(b, sym_binary(b->syms, SYM_MAX, query[LENGTH], key[LENGTH]), LONGEST),
             "attention takes at most %d queries and keys", LONGEST);
}

static bool check(Builder *b, const AttentionOp *a, Sym dropout) {
  if (!sym_is_constant(dropout) || (dropout->is_float ? dropout->real != 0 : dropout->value != 0))
    return build_refuse(b, "attention with dropout is not supported; call model.eval() and pass "
                           "dropout_p=0 before exporting");
  return check_types(b, a) && check_shapes(b, a);
}

static Sym default_scale(Syms *syms, Sym head_size) {
  Sym size = sym_unary(syms, SYM_TO_FLOAT, sym_binary(syms, SYM_MAX, head_size, sym_int(syms, 1)));
  return sym_binary(syms, SYM_FLOAT_DIV, sym_float(syms, 1), sym_math(syms, "sqrt", &size, 1));
}

// The result is dense in `order`, or like the query for NULL.
static bool build_attention(Builder *b, Call *call, AttentionOp a, Sym dropout, const int *order) {
  if (!check(b, &a, dropout))
    return false;
  const Sym *query = a.query->shape;
  Sym shape[] = {query[BATCH], query[HEADS], query[LENGTH], a.value->shape[SIZE]};
  int like_query[AOTP_MAX_RANK];
  tensor_order(b->syms, a.query, like_query);
  a.out = call->results[0] =
      !order && shape[SIZE] == query[SIZE]
          ? build_like(b, a.query, a.query->dtype)
          : build_dense(b, a.query->dtype, RANK, shape, order ? order : like_query);
  shape[SIZE] = a.key->shape[LENGTH];
  if (a.mask && !(a.mask = build_broadcast(b, a.mask, RANK, shape)))
    return false;
  a.scale = a.scale ? a.scale : default_scale(b->syms, query[SIZE]);
  a.rule = sym_int(b->syms, AOTP_SOFTMAX_FUSED);
  add_attention(b, a);
  return true;
}

// `causal` is what `is_causal` means to this call.
static AttentionOp attention_of(Builder *b, const Operand *args, Sym is_causal, int causal) {
  AttentionOp a = {.query = args[0].tensor, .key = args[1].tensor, .value = args[2].tensor};
  a.causal =
      sym_select(b->syms, is_causal, sym_int(b->syms, causal), sym_int(b->syms, AOTP_NOT_CAUSAL));
  return a;
}

// (query, key, value, dropout_p, is_causal, return_debug_mask, scale)
bool lower_flash_attention(Builder *b, Call *call) {
  AttentionOp a = attention_of(b, call->args, call->args[4].scalar, AOTP_CAUSAL_TO_LAST);
  a.scale = call->args[6].scalar;
  return build_attention(b, call, a, call->args[3].scalar, NULL);
}

// (query, key, value, attn_bias, compute_log_sumexp, dropout_p, is_causal, scale), where cuDNN's
// call has return_debug_mask before the scale.
bool lower_masked_attention(Builder *b, Call *call) {
  AttentionOp a = attention_of(b, call->args, call->args[6].scalar, AOTP_CAUSAL_FROM_FIRST);
  a.mask = call->args[3].tensor;
  a.scale = call->args[call->arg_count - 1].scalar;
  bool is_cudnn = ends_with(call->name, "cudnn_attention");
  return build_attention(b, call, a, call->args[5].scalar, is_cudnn ? NULL : heads_inside);
}

// ---- The calls beneath those, on [batch, length, heads, size] ----

static bool check_absent(Builder *b, const Operand *given, const char *name) {
  return given->kind == OPERAND_NONE ||
         build_refuse(b,
                      "attention with %s is not supported; use scaled_dot_product_attention, with "
                      "padding and a mask",
                      name);
}

static bool build_forward(Builder *b, Call *call, AttentionOp a, Sym dropout, const int *order) {
  const Tensor **tensors[] = {&a.query, &a.key, &a.value};
  for (size_t i = 0; i < COUNT(tensors); i++)
    if ((*tensors[i])->rank == RANK)
      *tensors[i] = tensor_transposed(b->arena, *tensors[i], HEADS, LENGTH);
  if (!build_attention(b, call, a, dropout, order))
    return false;
  call->results[0] = tensor_transposed(b->arena, call->results[0], HEADS, LENGTH);
  return true;
}

// (query, key, value, cum_seq_q, cum_seq_k, max_q, max_k, dropout_p, is_causal, return_debug_mask,
//  scale, window_size_left, window_size_right, seqused_k, alibi_slopes), and in _v2
// (block_table, num_splits). The last bears on speed alone.
bool lower_flash_forward(Builder *b, Call *call) {
  const Operand *args = call->args;
  if (!check_absent(b, &args[3], "cum_seq_q") || !check_absent(b, &args[4], "cum_seq_k") ||
      !check_absent(b, &args[13], "seqused_k") || !check_absent(b, &args[14], "alibi_slopes") ||
      !check_absent(b, &args[15], "block_table"))
    return false;
  // A negative size is no limit, and a window that ends at the diagonal is causal.
  Sym left = args[11].scalar, right = args[12].scalar;
  bool ends_at_diagonal = right && sym_is(right, 0);
  if ((left && left->max >= 0 && !check_absent(b, &args[11], "window_size_left")) ||
      (right && right->max >= 0 && !ends_at_diagonal &&
       !check_absent(b, &args[12], "window_size_right")))
    return false;
  Sym is_causal = ends_at_diagonal ? sym_int(b->syms, 1) : args[8].scalar;
  AttentionOp a = attention_of(b, args, is_causal, AOTP_CAUSAL_TO_LAST);
  a.scale = args[10].scalar;
  return build_forward(b, call, a, args[7].scalar, NULL);
}

// (query, key, value, bias, cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k, dropout_p,
//  custom_mask_type, compute_log_sumexp, scale, seqlen_k, window_size)
bool lower_efficient_forward(Builder *b, Call *call) {
  const Operand *args = call->args;
  Sym mask_type = args[9].scalar, window = args[13].scalar;
  if (!check_absent(b, &args[4], "cu_seqlens_q") || !check_absent(b, &args[5], "cu_seqlens_k") ||
      !check_absent(b, &args[12], "seqlen_k") ||
      (window && !sym_is(window, 0) && !check_absent(b, &args[13], "window_size")))
    return false;
  if (!sym_is_constant(mask_type) || mask_type->value < 0 || mask_type->value > 2)
    return build_refuse(b, "there is no custom_mask_type %s", sym_text(b->arena, mask_type));
  AttentionOp a = attention_of(
      b, args, mask_type, mask_type->value == 1 ? AOTP_CAUSAL_FROM_FIRST : AOTP_CAUSAL_TO_LAST);
  a.mask = args[3].tensor;
  a.scale = args[11].scalar;
  return build_forward(b, call, a, args[8].scalar, heads_inside);
}
