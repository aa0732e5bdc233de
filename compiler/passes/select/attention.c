// Gives attention the kernels that its sizes may call for, and rows that are aligned.
#include "runtime/ops/attention.h"
#include "compiler/passes/select/select.h"
#include "compiler/support/text.h"
#include "runtime/arithmetic.h"
#include "runtime/dtype.h"
#include "runtime/hash.h"

#include <inttypes.h>

enum { BATCH, HEADS, LENGTH, SIZE, RANK };
enum { SMALLEST_HEAD = 32, ROW_ALIGNMENT = 16 };

bool attention_can_read(const Tensor *tensor) {
  int64_t multiple = ROW_ALIGNMENT / (int64_t)aotp_dtype_bytes(tensor->dtype);
  for (int d = 0; d < SIZE; d++)
    if (!sym_is(tensor->shape[d], 1) && !sym_divisible(tensor->strides[d], multiple))
      return false;
  return sym_is(tensor->strides[SIZE], 1) && sym_divisible(tensor->shape[SIZE], multiple) &&
         sym_divisible(tensor->offset_bytes, ROW_ALIGNMENT);
}

// Scratch of the same shape, with its rows padded.
static Tensor *build_aligned(Builder *b, const Tensor *tensor) {
  Tensor padded = *tensor;
  padded.shape[SIZE] = sym_round_up(b->syms, tensor->shape[SIZE],
                                    ROW_ALIGNMENT / (int64_t)aotp_dtype_bytes(tensor->dtype));
  Tensor *aligned = tensor_clone(b->arena, build_dense(b, tensor->dtype, RANK, padded.shape, NULL));
  aligned->shape[SIZE] = tensor->shape[SIZE];
  return aligned;
}

// PyTorch's own kernels want aligned rows too, so exports seldom pay for this copy.
static const Tensor *align_rows(Builder *b, const Tensor *given) {
  if (attention_can_read(given))
    return given;
  const Tensor *aligned = build_aligned(b, given);
  Tensor *padded = tensor_clone(b->arena, aligned);
  padded->shape[SIZE] = padded->strides[LENGTH];
  if (padded->shape[SIZE] != given->shape[SIZE])
    add_fill_integer(b, (FillIntegerOp){.to = padded, .value = sym_int(b->syms, 0)});
  add_copy(b, (CopyOp){.to = aligned, .from = given});
  return aligned;
}

// A copy repeats nothing that the mask only broadcasts.
static const Tensor *mask_with_dense_rows(Builder *b, const Tensor *mask) {
  if (!mask || sym_is(mask->strides[SIZE], 1) || sym_is(mask->shape[SIZE], 1))
    return mask;
  Tensor *from = tensor_clone(b->arena, mask);
  for (int d = 0; d < SIZE; d++)
    if (sym_is(mask->strides[d], 0))
      from->shape[d] = sym_binary(b->syms, SYM_MIN, mask->shape[d], sym_int(b->syms, 1));
  const Tensor *to = build_dense(b, mask->dtype, RANK, from->shape, NULL);
  add_copy(b, (CopyOp){.to = to, .from = from});
  Tensor *dense = tensor_clone(b->arena, to);
  for (int d = 0; d < SIZE; d++) {
    dense->shape[d] = mask->shape[d];
    dense->strides[d] = sym_is(mask->strides[d], 0) ? mask->strides[d] : to->strides[d];
  }
  return dense;
}

static int kinds_choose(const AttentionOp *a, int head_size) {
  Sym queries = a->query->shape[LENGTH], keys = a->key->shape[LENGTH];
  if (head_size > AOTP_ATTENTION_LARGEST_FAST_HEAD)
    return AOTP_ATTENTION_NARROW;
  int kinds = 0;
  // A sequence that attends to itself has few keys when it has few queries.
  if (queries->min <= AOTP_DECODE_QUERIES && a->key->shape[HEADS] == a->value->shape[HEADS] &&
      (queries->max <= AOTP_DECODE_QUERIES || keys != queries))
    kinds = AOTP_ATTENTION_DECODE;
  if (kinds && keys->max > AOTP_DECODE_UNSPLIT_KEYS)
    kinds |= AOTP_ATTENTION_SPLIT;
  if (kinds && queries->max <= AOTP_DECODE_QUERIES)
    return kinds;
  kinds |= AOTP_ATTENTION_NARROW;
  if (a->out->dtype != AOTP_FLOAT32)
    kinds |=
        AOTP_ATTENTION_HOPPER | (queries->max > AOTP_WIDE_LEAST_QUERIES ? AOTP_ATTENTION_WIDE : 0);
  return kinds;
}

static const BuiltinKernel *kernel_of(Builder *b, const AttentionOp *a, const char *family,
                                      int size, const char *entry, int shared_bytes) {
  const char *module =
      arena_format(b->arena, "%s_%s_%d", family, aotp_dtype_name(a->out->dtype), size);
  return kernel_named(b, module, entry, (uint32_t)shared_bytes);
}

static const Tensor *build_partials(Builder *b, const AttentionOp *a, int size) {
  Syms *syms = b->syms;
  Sym rows = sym_mul(syms, a->query->shape[LENGTH], a->query->shape[HEADS]);
  Sym tiles =
      sym_mul(syms, a->query->shape[BATCH],
              sym_add(syms, sym_binary(syms, SYM_FLOOR_DIV, rows, sym_int(syms, AOTP_DECODE_ROWS)),
                      a->key->shape[HEADS]));
  int64_t blocks = aotp_min(tiles->max, AOTP_DECODE_MOST_BLOCKS) * AOTP_DECODE_MOST_SPLITS;
  Sym floats = sym_int(syms, aotp_min(aotp_max(blocks, 0), AOTP_DECODE_MOST_BLOCKS) *
                                 AOTP_DECODE_ROWS * AOTP_DECODE_PARTIAL_FLOATS(size));
  return build_dense(b, AOTP_FLOAT32, 1, &floats, NULL);
}

static void kernels_choose(Builder *b, AttentionOp *a) {
  int size = SMALLEST_HEAD;
  while (size < a->key->shape[SIZE]->max || size < a->value->shape[SIZE]->max)
    size *= 2;
  int kinds = kinds_choose(a, size), fast = (int)aotp_max(size, AOTP_ATTENTION_LEAST_FAST_HEAD);
  a->head_size = sym_int(b->syms, size);
  a->kinds = sym_int(b->syms, kinds);
  if (kinds & AOTP_ATTENTION_NARROW)
    a->narrow = kernel_of(b, a, "attention", size, "attention", AOTP_ATTENTION_SHARED_BYTES);
  if (kinds & AOTP_ATTENTION_WIDE)
    a->wide = kernel_of(b, a, "attention_wide", fast, "attention", AOTP_ATTENTION_SHARED_BYTES);
  if (kinds & AOTP_ATTENTION_HOPPER)
    a->hopper =
        kernel_of(b, a, "attention_hopper", fast, "attention", AOTP_HOPPER_ATTENTION_BYTES(fast));
  if (kinds & AOTP_ATTENTION_DECODE)
    a->decode = kernel_of(b, a, "attention_decode", fast, "attention", 0);
  if (kinds & AOTP_ATTENTION_SPLIT) {
    a->cluster = kernel_of(b, a, "attention_cluster", fast, "attention", 0);
    a->merge = kernel_of(b, a, "attention_decode", fast, "merge", 0);
    a->partials = build_partials(b, a, fast);
  }
}

void select_attention(Builder *b, const Op *op) {
  AttentionOp a = op_attention(op);
  if (a.key->shape[SIZE]->max > AOTP_ATTENTION_LARGEST_HEAD ||
      a.value->shape[SIZE]->max > AOTP_ATTENTION_LARGEST_HEAD) {
    select_large_heads(b, &a);
    return;
  }
  const Tensor *out = a.out;
  a.query = align_rows(b, a.query);
  a.key = align_rows(b, a.key);
  a.value = align_rows(b, a.value);
  a.mask = mask_with_dense_rows(b, a.mask);
  a.out = attention_can_read(out) ? out : build_aligned(b, out);
  kernels_choose(b, &a);
  add_attention(b, a);
  if (a.out != out)
    add_copy(b, (CopyOp){.to = out, .from = a.out});
}

// compiler/passes/attention/pointwise.c has printed what the thread at %place does.
void select_attention_operand(Builder *b, const Op *op) {
  AttentionOperandOp m = op_attention_operand(op);
  Text text = {.arena = b->arena};
  text_add(&text, ".version 7.8\n.target sm_80\n.address_size 64\n"
                  ".visible .entry attention_operand(.param .u64 count");
  for (size_t i = 0; i < m.code->args.count; i++)
    text_format(&text, ", .param .u64 argument_%zu", i);
  text_format(
      &text,
      ")\n{\n\t.reg .pred %%outside;\n\t.reg .b32 %%id<2>;\n\t.reg .b64 %%place, %%count;\n%s"
      "\tmov.u32 %%id0, %%ctaid.x;\n\tmov.u32 %%id1, %%tid.x;\n"
      "\tcvt.u64.u32 %%place, %%id1;\n\tmad.wide.u32 %%place, %%id0, %d, %%place;\n"
      "\tld.param.b64 %%count, [count];\n\tsetp.ge.u64 %%outside, %%place, %%count;\n"
      "\t@%%outside ret;\n%s\tret;\n}\n",
      m.code->declarations, AOTP_ATTENTION_OPERAND_THREADS, m.code->store);
  aotp_hash hash = {0};
  aotp_hash_add(&hash, text.data, text.size);
  BuiltinKernel kernel = {
      arena_format(b->arena, "attention_operand_%016" PRIx64, aotp_hash_value(&hash)),
      "attention_operand", .text = text_bytes(&text)};
  m.kernel = arena_copy(b->arena, &kernel, sizeof kernel);
  add_attention_operand(b, m);
}
