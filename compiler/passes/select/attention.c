// Gives attention the kernel for its head size, and rows that are aligned.
#include "runtime/ops/attention.h"
#include "compiler/passes/select/select.h"
#include "runtime/dtype.h"

enum { LENGTH = 2, SIZE, RANK };
enum { SMALLEST_HEAD = 32, ROW_ALIGNMENT = 16 };

static bool rows_are_aligned(const Tensor *tensor) {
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
  if (rows_are_aligned(given))
    return given;
  const Tensor *aligned = build_aligned(b, given);
  Tensor *padded = tensor_clone(b->arena, aligned);
  padded->shape[SIZE] = padded->strides[LENGTH];
  if (padded->shape[SIZE] != given->shape[SIZE])
    add_fill_integer(b, (FillIntegerOp){.to = padded, .value = sym_int(b->syms, 0)});
  add_copy(b, (CopyOp){.to = aligned, .from = given});
  return aligned;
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
  a.out = rows_are_aligned(out) ? out : build_aligned(b, out);
  int size = SMALLEST_HEAD;
  while (size < a.key->shape[SIZE]->max || size < a.value->shape[SIZE]->max)
    size *= 2;
  const char *module = arena_format(b->arena, "attention_%s_%d", aotp_dtype_name(out->dtype), size);
  a.kernel = kernel_named(b, module, "attention", AOTP_ATTENTION_SHARED_BYTES);
  a.head_size = sym_int(b->syms, size);
  add_attention(b, a);
  if (a.out != out)
    add_copy(b, (CopyOp){.to = out, .from = a.out});
}
