// aten._grouped_mm: a matmul for each group, as in a mixture of experts. Where an operand is a
// matrix, `offs` says where each group's share of it ends.
#include "compiler/frontend/aten/lower.h"
#include "runtime/dtype.h"

#define ROW_ALIGNMENT_BYTES 16

static bool check_arguments(Builder *b, const Operand *args) {
  const Tensor *left = args[0].tensor, *right = args[1].tensor, *ends = args[2].tensor;
  if (!argument_factors(b, left, right))
    return false;
  if (left->dtype == AOTP_FLOAT64)
    return build_refuse(b, "float64 is not supported, as in PyTorch");
  if (left->rank < 2 || left->rank > 3 || right->rank < 2 || right->rank > 3)
    return build_refuse(b, "its operands must have 2 or 3 dimensions");
  if ((ends != NULL) != (left->rank == 2 || right->rank == 2))
    return build_refuse(b, "it takes offs if an operand has 2 dimensions, and only then");
  if (ends && (ends->dtype != AOTP_INT32 || ends->rank != 1))
    return build_refuse(b, "offs must be one row of int32");
  if (args[3].tensor)
    return build_refuse(b, "a bias is not supported, as in PyTorch; add it afterwards");
  if (args[4].scalar && !sym_is(args[4].scalar, left->dtype))
    return build_refuse(b, "an out_dtype other than %s is not supported, as in PyTorch",
                        aotp_dtype_name(left->dtype));
  if (left->rank == 2 && right->rank == 2)
    return true;
  const Tensor *batched = left->rank == 3 ? left : right;
  return build_require_equal(b, left->shape[left->rank - 1], right->shape[right->rank - 2],
                             "the inner sizes") &&
         build_require_equal(b, batched->shape[0], (ends ? ends : right)->shape[0],
                             "the numbers of groups");
}

// Row-major, with each row padded.
static const Tensor *build_result(Builder *b, const Tensor *left, const Tensor *right, Sym groups) {
  int rank = left->rank == right->rank ? 3 : 2;
  Sym columns = right->shape[right->rank - 1];
  Sym shape[] = {
      groups, left->shape[left->rank - 2],
      sym_round_up(b->syms, columns, ROW_ALIGNMENT_BYTES / (int64_t)aotp_dtype_bytes(left->dtype))};
  Tensor *out = tensor_clone(b->arena, build_dense(b, left->dtype, rank, shape + 3 - rank, NULL));
  out->shape[rank - 1] = columns;
  return out;
}

// (self, mat2, offs, bias, out_dtype)
bool lower_grouped_mm(Builder *b, Call *call) {
  Arena *arena = b->arena;
  if (!check_arguments(b, call->args))
    return false;
  const Tensor *ends = call->args[2].tensor;
  Tensor *left = tensor_clone(arena, call->args[0].tensor);
  Tensor *right = tensor_clone(arena, call->args[1].tensor);
  const Tensor *out = call->results[0] =
      build_result(b, left, right, (ends ? ends : left)->shape[0]);
  if (!ends) {
    Sym one = sym_float(b->syms, 1);
    add_matmul(b, (MatmulOp){.out = out, .a = left, .b = right, .alpha = one, .beta = one});
    return true;
  }
  GroupedMatmulOp g = {.out = out, .a = left, .b = right, .ends = ends};
  if (left->rank == 3) { // Groups of columns are the groups of rows of the transposed product.
    g.out = tensor_transposed(arena, out, 0, 1);
    g.a = tensor_transposed(arena, right, 0, 1);
    g.b = tensor_transposed(arena, left, 1, 2);
  } else if (right->rank == 2) { // ATen lets the depths differ past the last group.
    left->shape[1] = right->shape[0] =
        sym_binary(b->syms, SYM_MIN, left->shape[1], right->shape[0]);
  }
  add_grouped_matmul(b, g);
  return true;
}

// (input, weight, offs): what transformers calls in its place, for types other than bfloat16. The
// result is dense.
bool lower_grouped_mm_fallback(Builder *b, Call *call) {
  const Tensor *rows = call->args[0].tensor, *weight = call->args[1].tensor;
  const Operand args[5] = {{.tensor = rows}, {.tensor = weight}, {.tensor = call->args[2].tensor}};
  if (!argument_rank(b, rows, 2, "the input") || !argument_rank(b, weight, 3, "the weight") ||
      !check_arguments(b, args))
    return false;
  call->results[0] =
      build_dense(b, rows->dtype, 2, (Sym[]){rows->shape[0], weight->shape[2]}, NULL);
  add_grouped_matmul(
      b,
      (GroupedMatmulOp){.out = call->results[0], .a = rows, .b = weight, .ends = args[2].tensor});
  return true;
}
