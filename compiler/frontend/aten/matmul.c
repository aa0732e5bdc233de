// Turns each of ATen's matrix multiplications into one matmul.
#include "compiler/frontend/aten/arguments.h"
#include "compiler/frontend/aten/copy.h"
#include "compiler/frontend/aten/lower.h"
#include "runtime/dtype.h"

// out = alpha * left @ right + beta * bias. Without a bias, the scalars are NULL too.
typedef struct {
  const Tensor *out, *left, *right, *bias;
  Sym beta, alpha;
  bool widens; // `out` is float32 whatever the operands are.
} Matmul;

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

static bool check_matmul(Builder *b, const Matmul *p, int rank) {
  if (!check_factors(b, p->left, p->right, rank) || !check_rank(b, p->out, rank) ||
      !argument_factors(b, p->left, p->bias) ||
      !argument_factors(b, p->left, p->widens ? NULL : p->out))
    return false;
  for (int d = 0; d < rank; d++) {
    const Tensor *source = d == rank - 1 ? p->right : p->left;
    if (!build_require_equal(b, p->out->shape[d], source->shape[d], "the result's size"))
      return false;
  }
  return true;
}

static Sym factor(Builder *b, Sym given) {
  return given ? sym_unary(b->syms, SYM_TO_FLOAT, given) : sym_float(b->syms, 1);
}

static bool build_matmul(Builder *b, Matmul p, int rank) {
  if (!check_matmul(b, &p, rank))
    return false;
  if (p.bias && !(p.bias = build_broadcast(b, p.bias, rank, p.out->shape)))
    return false;
  add_matmul(b, (MatmulOp){.out = p.out,
                           .a = p.left,
                           .b = p.right,
                           .bias = p.bias,
                           .alpha = factor(b, p.alpha),
                           .beta = factor(b, p.beta)});
  return true;
}

// (out, self, mat2)
static Matmul plain_matmul(const Operand *args) {
  return (Matmul){.out = args[0].tensor, .left = args[1].tensor, .right = args[2].tensor};
}

// (self, mat1, mat2, beta, alpha)
static Matmul biased_matmul(const Tensor *out, const Operand *args) {
  return (Matmul){.out = out,
                  .bias = args[0].tensor,
                  .left = args[1].tensor,
                  .right = args[2].tensor,
                  .beta = args[3].scalar,
                  .alpha = args[4].scalar};
}

bool lower_mm(Builder *b, Call *call) {
  return build_matmul(b, plain_matmul(call->args), 2);
}

bool lower_bmm(Builder *b, Call *call) {
  return build_matmul(b, plain_matmul(call->args), 3);
}

// mm_dtype_out(out, self, mat2, out_dtype)
bool lower_mm_dtype(Builder *b, Call *call) {
  Matmul p = plain_matmul(call->args);
  if (!sym_is(call->args[3].scalar, p.out->dtype))
    return build_refuse(b, "out_dtype differs from the result's type, %s",
                        aotp_dtype_name(p.out->dtype));
  p.widens = p.out->dtype == AOTP_FLOAT32;
  return build_matmul(b, p, 2);
}

bool lower_addmm(Builder *b, Call *call) {
  return build_matmul(b, biased_matmul(call->args[0].tensor, call->args + 1), 2);
}

bool lower_baddbmm(Builder *b, Call *call) {
  return build_matmul(b, biased_matmul(call->args[0].tensor, call->args + 1), 3);
}

static const Tensor *as_matrix(Builder *b, const Tensor *tensor, Sym rows, Sym row_stride,
                               Sym columns, Sym column_stride) {
  Tensor *matrix = tensor_clone(b->arena, tensor);
  matrix->rank = 2;
  matrix->shape[0] = rows;
  matrix->shape[1] = columns;
  matrix->strides[0] = row_stride;
  matrix->strides[1] = column_stride;
  return matrix;
}

static const Tensor *as_row(Builder *b, const Tensor *vector) {
  return as_matrix(b, vector, sym_int(b->syms, 1), sym_int(b->syms, 0), vector->shape[0],
                   vector->strides[0]);
}

// The vector, as a row, times the matrix transposed.
bool lower_addmv(Builder *b, Call *call) {
  Matmul p = biased_matmul(NULL, call->args);
  const Tensor *matrix = p.left, *vector = p.right;
  if (!check_rank(b, matrix, 2) || !check_rank(b, vector, 1))
    return false;
  call->results[0] = build_dense(b, matrix->dtype, 1, matrix->shape, NULL);
  p.out = as_row(b, call->results[0]);
  p.left = as_row(b, vector);
  p.right = as_matrix(b, matrix, matrix->shape[1], matrix->strides[1], matrix->shape[0],
                      matrix->strides[0]);
  return build_matmul(b, p, 2);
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
  Sym one = sym_int(b->syms, 1);
  return outer == 1 ? as_matrix(b, dense, batched->shape[1], depth, depth, one)
                    : as_matrix(b, dense, depth, one, batched->shape[2], depth);
}

bool lower_addbmm(Builder *b, Call *call) {
  Matmul p = biased_matmul(NULL, call->args);
  if (!check_factors(b, p.left, p.right, 3))
    return false;
  Sym shape[] = {p.left->shape[1], p.right->shape[2]};
  p.out = call->results[0] = build_dense(b, p.left->dtype, 2, shape, NULL);
  p.left = batches_joined(b, p.left, 1);
  p.right = batches_joined(b, p.right, 2);
  return build_matmul(b, p, 2);
}
