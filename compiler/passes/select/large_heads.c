// Attention whose heads are too large for the fused kernel, as a matmul, a softmax and a matmul.
// The queries go in slices, which bounds the memory of the scores.
#include "compiler/passes/select/select.h"
#include "runtime/arithmetic.h"
#include "runtime/dtype.h"
#include "runtime/ops/attention.h"
#include "runtime/ops/softmax.h"

enum { BATCH, HEADS, LENGTH, SIZE, RANK };
enum { SLICE_SCORES = 1 << 25, MOST_SLICES = 16, ROW_MULTIPLE = 16 };

// [batch * heads, length, size]; NULL if the strides do not allow it.
static const Tensor *heads_joined(Builder *b, const Tensor *t) {
  bool one_head = sym_is(t->shape[HEADS], 1);
  if (!one_head && !sym_is(t->shape[BATCH], 1) &&
      t->strides[BATCH] != sym_mul(b->syms, t->strides[HEADS], t->shape[HEADS]))
    return NULL;
  Tensor joined = {
      t->buffer,
      t->offset_bytes,
      t->dtype,
      RANK - 1,
      {sym_mul(b->syms, t->shape[BATCH], t->shape[HEADS]), t->shape[LENGTH], t->shape[SIZE]},
      {t->strides[one_head ? BATCH : HEADS], t->strides[LENGTH], t->strides[SIZE]}};
  return tensor_clone(b->arena, &joined);
}

// The same with `heads` heads, through a copy that repeats them where it must.
static const Tensor *build_joined(Builder *b, const Tensor *t, Sym heads) {
  const Tensor *joined = t->shape[HEADS] == heads ? heads_joined(b, t) : NULL;
  if (joined)
    return joined;
  Syms *syms = b->syms;
  Sym repeats = t->shape[HEADS] == heads ? sym_int(syms, 1)
                                         : sym_binary(syms, SYM_FLOOR_DIV, heads, t->shape[HEADS]);
  const Tensor *copy = build_dense(
      b, t->dtype, RANK, (Sym[]){t->shape[BATCH], heads, t->shape[LENGTH], t->shape[SIZE]}, NULL);
  Tensor *views[] = {tensor_clone(b->arena, copy), tensor_clone(b->arena, t)};
  for (size_t i = 0; i < COUNT(views); i++) {
    views[i]->rank = RANK + 1;
    views[i]->shape[HEADS] = t->shape[HEADS];
    views[i]->shape[RANK] = repeats;
    views[i]->strides[RANK] = i == 0 ? copy->strides[HEADS] : sym_int(syms, 0);
  }
  views[0]->strides[HEADS] = sym_mul(syms, copy->strides[HEADS], repeats);
  add_copy(b, (CopyOp){.to = views[0], .from = views[1]});
  return heads_joined(b, copy);
}

// NULL stays NULL.
static const Tensor *queries_slice(Builder *b, const Tensor *t, Sym first, Sym count) {
  if (!t)
    return NULL;
  Tensor *slice = tensor_clone(b->arena, t);
  Sym skipped = sym_mul(b->syms, first, t->strides[t->rank - 2]);
  slice->offset_bytes = sym_add(b->syms, t->offset_bytes,
                                sym_times(b->syms, skipped, (int64_t)aotp_dtype_bytes(t->dtype)));
  slice->shape[t->rank - 2] = count;
  return slice;
}

// With rows that the GEMM kernels can fetch.
static const Tensor *build_scores(Builder *b, const AttentionOp *a, Sym queries, aotp_dtype dtype) {
  Sym keys = a->key->shape[LENGTH];
  Sym shape[] = {a->out->shape[BATCH], a->out->shape[HEADS], queries,
                 sym_round_up(b->syms, keys, ROW_MULTIPLE)};
  Tensor *scores = tensor_clone(b->arena, build_dense(b, dtype, RANK, shape, NULL));
  scores->shape[SIZE] = keys;
  return scores;
}

static Sym diagonal_of(Syms *syms, const AttentionOp *a) {
  Sym keys = a->key->shape[LENGTH];
  Sym to_last = sym_binary(syms, SYM_EQUAL, a->causal, sym_int(syms, AOTP_CAUSAL_TO_LAST));
  Sym causal =
      sym_select(syms, to_last, sym_sub(syms, keys, a->query->shape[LENGTH]), sym_int(syms, 0));
  return sym_select(syms, sym_binary(syms, SYM_EQUAL, a->causal, sym_int(syms, AOTP_NOT_CAUSAL)),
                    keys, causal);
}

// `joined` is `a` with its heads joined to its batch, and its keys transposed.
static void slice_add(Builder *b, const AttentionOp *a, const AttentionOp *joined, Sym first,
                      Sym count) {
  Syms *syms = b->syms;
  const Tensor *scores = build_scores(b, a, count, AOTP_FLOAT32);
  const Tensor *weights = build_scores(b, a, count, a->out->dtype);
  add_matmul(b, (MatmulOp){.out = heads_joined(b, scores),
                           .a = queries_slice(b, joined->query, first, count),
                           .b = joined->key,
                           .alpha = a->scale,
                           .beta = sym_float(syms, 0)});
  add_softmax(b, (SoftmaxOp){.weights = weights,
                             .scores = scores,
                             .mask = queries_slice(b, a->mask, first, count),
                             .diagonal = sym_add(syms, diagonal_of(syms, a), first)});
  add_matmul(b, (MatmulOp){.out = queries_slice(b, joined->out, first, count),
                           .a = heads_joined(b, weights),
                           .b = joined->value,
                           .alpha = sym_float(syms, 1.0 / AOTP_SOFTMAX_TOTAL),
                           .beta = sym_float(syms, 0)});
}

static int64_t slice_count(Syms *syms, const AttentionOp *a) {
  double scores = (double)sym_estimate(syms, a->key->shape[LENGTH]);
  for (int d = 0; d < SIZE; d++)
    scores *= (double)sym_estimate(syms, a->out->shape[d]);
  return aotp_min(aotp_to_int((scores - 1) / SLICE_SCORES), MOST_SLICES - 1) + 1;
}

void select_large_heads(Builder *b, const AttentionOp *a) {
  Syms *syms = b->syms;
  Sym heads = a->out->shape[HEADS], queries = a->out->shape[LENGTH];
  const Tensor *out =
      heads_joined(b, a->out) ? a->out : build_dense(b, a->out->dtype, RANK, a->out->shape, NULL);
  AttentionOp joined = {.out = heads_joined(b, out)};
  joined.query = build_joined(b, a->query, heads);
  joined.key = tensor_transposed(b->arena, build_joined(b, a->key, heads), 1, 2);
  joined.value = build_joined(b, a->value, heads);
  int64_t slices = slice_count(syms, a);
  Sym first = sym_int(syms, 0);
  for (int64_t i = 1; i <= slices; i++) {
    Sym end = i == slices ? queries : sym_ceil_div(syms, sym_times(syms, queries, i), slices);
    slice_add(b, a, &joined, first, sym_sub(syms, end, first));
    first = end;
  }
  if (out != a->out)
    add_copy(b, (CopyOp){.to = a->out, .from = out});
}
