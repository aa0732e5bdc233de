// Turns each of ATen's matrix multiplications into one matmul.
#include "compiler/frontend/aten/lower.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

static bool check_rank(Builder *b, const Tensor *tensor, int rank) {
  return tensor->rank == rank ||
         build_refuse(b, "an operand has shape %s, but must have %d dimensions",
                      sizes_text(b->arena, tensor->shape, tensor->rank), rank);
}

static bool check_factors(Builder *b, const Tensor *left, const Tensor *right, int rank) {
  return argument_factors(b, left, right) && check_rank(b, left, rank) &&
         check_rank(b, right, rank) &&
         build_require_equal(b, left->shape[rank - 1], right->shape[rank - 2], "the inner sizes") &&
         (rank == 2 || build_require_equal(b, left->shape[0], right->shape[0], "the batch sizes"));
}

// If it `widens`, `out` is float32 whatever the operands are.
static bool build_matmul(Builder *b, MatmulOp m, int rank, bool widens) {
  if (!check_factors(b, m.a, m.b, rank) || !check_rank(b, m.out, rank) ||
      !argument_factors(b, m.a, m.bias) || !argument_factors(b, m.a, widens ? NULL : m.out))
    return false;
  for (int d = 0; d < rank; d++)
    if (!build_require_equal(b, m.out->shape[d], (d == rank - 1 ? m.b : m.a)->shape[d],
                             "the result's size"))
      return false;
  if (m.bias && !(m.bias = build_broadcast(b, m.bias, rank, m.out->shape)))
    return false;
  m.alpha = m.bias ? sym_unary(b->syms, SYM_TO_FLOAT, m.alpha) : sym_float(b->syms, 1);
  m.beta = m.bias ? sym_unary(b->syms, SYM_TO_FLOAT, m.beta) : sym_float(b->syms, 1);
  add_matmul(b, m);
  return true;
}

// (out, self, mat2), and maybe out_dtype
bool lower_mm(Builder *b, Call *call) {
  const Operand *args = call->args;
  MatmulOp m = {.out = args[0].tensor, .a = args[1].tensor, .b = args[2].tensor};
  if (args[3].scalar && !sym_is(args[3].scalar, m.out->dtype))
    return build_refuse(b, "out_dtype differs from the result's type, %s",
                        aotp_dtype_name(m.out->dtype));
  return build_matmul(b, m, starts_with(call->name, "bmm") ? 3 : 2,
                      args[3].scalar && m.out->dtype == AOTP_FLOAT32 && m.a->dtype != AOTP_FLOAT64);
}

// (self, mat1, mat2, beta, alpha)
static MatmulOp biased_matmul(const Operand *args) {
  MatmulOp m = {.bias = args[0].tensor, .a = args[1].tensor, .b = args[2].tensor};
  m.beta = args[3].scalar;
  m.alpha = args[4].scalar;
  return m;
}

// (out, ...)
bool lower_addmm(Builder *b, Call *call) {
  MatmulOp m = biased_matmul(call->args + 1);
  m.out = call->args[0].tensor;
  return build_matmul(b, m, starts_with(call->name, "baddbmm") ? 3 : 2, false);
}

static const Tensor *as_row(Builder *b, const Tensor *vector) {
  return build_broadcast(b, vector, 2, (Sym[]){sym_int(b->syms, 1), vector->shape[0]});
}

// The vector, as a row, times the matrix transposed.
bool lower_addmv(Builder *b, Call *call) {
  MatmulOp m = biased_matmul(call->args);
  const Tensor *matrix = m.a, *vector = m.b;
  if (!check_rank(b, matrix, 2) || !check_rank(b, vector, 1))
    return false;
  call->results[0] = build_dense(b, matrix->dtype, 1, matrix->shape, NULL);
  m.out = as_row(b, call->results[0]);
  m.a = as_row(b, vector);
  m.b = tensor_transposed(b->arena, matrix, 0, 1);
  return build_matmul(b, m, 2, false);
}

// A matrix whose depth runs through all the batches. `outer` is the dimension that is not summed.
static const Tensor *batches_joined(Builder *b, const Tensor *batched, int outer) {
  const int order[] = {outer, 0, 3 - outer};
  const Tensor *dense = batched;
  if (!tensor_is_dense_in(b->syms, batched, order)) {
    dense = build_dense(b, batched->dtype, 3, batched->shape, order);
    add_copy(b, (CopyOp){.to = dense, .from = batched});
  }
  Sym depth = sym_mul(b->syms, batched->shape[0], batched->shape[3 - outer]);
  Tensor matrix = {dense->buffer,
                   dense->offset_bytes,
                   dense->dtype,
                   2,
                   {batched->shape[outer], depth},
                   {depth, sym_int(b->syms, 1)}};
  return tensor_transposed(b->arena, &matrix, 0, outer - 1);
}

bool lower_addbmm(Builder *b, Call *call) {
  MatmulOp m = biased_matmul(call->args);
  if (!check_factors(b, m.a, m.b, 3))
    return false;
  Sym shape[] = {m.a->shape[1], m.b->shape[2]};
  m.out = call->results[0] = build_dense(b, m.a->dtype, 2, shape, NULL);
  m.a = batches_joined(b, m.a, 1);
  m.b = batches_joined(b, m.b, 2);
  return build_matmul(b, m, 2, false);
}
