// nn.Bilinear, which PyTorch before 2.16 leaves to ATen as _trilinear: two matmuls.
#include "compiler/frontend/aten/lower.h"
#include "compiler/support/text.h"

static void multiply(Builder *b, const Tensor *out, const Tensor *left, const Tensor *right) {
  Sym one = sym_float(b->syms, 1);
  add_matmul(b, (MatmulOp){.out = out, .a = left, .b = right, .alpha = one, .beta = one});
}

// The dimensions that nn.Bilinear adds to each operand, then those that it sums.
static bool is_bilinear(Builder *b, const Operand *lists) {
  static const char *const wanted[] = {"[1, 3]", "[0]", "[1, 2]", "[2, 3]"};
  for (size_t i = 0; i < COUNT(wanted); i++)
    if (!equal(sizes_text(b->arena, lists[i].list, (int)lists[i].count), wanted[i]))
      return build_refuse(b, "only the form of nn.Bilinear is supported; use torch.einsum");
  return true;
}

// (i1, i2, i3, expand1, expand2, expand3, sumdim, unroll_dim)
bool lower_trilinear(Builder *b, Call *call) {
  Syms *syms = b->syms;
  const Tensor *x = call->args[0].tensor, *weight = call->args[1].tensor, *y = call->args[2].tensor;
  if (!is_bilinear(b, call->args + 3) || !argument_rank(b, x, 2, "the first input") ||
      !argument_rank(b, y, 2, "the second input") || !argument_rank(b, weight, 3, "the weight") ||
      !argument_factors(b, x, weight) || !argument_factors(b, x, y) ||
      !build_require_equal(b, x->shape[0], y->shape[0], "the batch sizes") ||
      !build_require_equal(b, x->shape[1], weight->shape[1], "the first input's features") ||
      !build_require_equal(b, y->shape[1], weight->shape[2], "the second input's features"))
    return false;
  Sym batch = x->shape[0], outputs = weight->shape[0], one = sym_int(syms, 1);
  Sym pairs = sym_mul(syms, outputs, x->shape[1]);
  Tensor *columns = build_reshaped(b, weight, 2, (Sym[]){y->shape[1], pairs});
  tensor_set_dense(syms, columns, (const int[]){1, 0});
  const Tensor *partial = build_dense(b, x->dtype, 2, (Sym[]){batch, pairs}, NULL);
  multiply(b, partial, y, columns);
  call->results[0] = build_dense(b, x->dtype, 2, (Sym[]){batch, outputs}, NULL);
  multiply(b, build_reshaped(b, call->results[0], 3, (Sym[]){batch, outputs, one}),
           build_reshaped(b, partial, 3, (Sym[]){batch, outputs, x->shape[1]}),
           build_reshaped(b, x, 3, (Sym[]){batch, x->shape[1], one}));
  return true;
}
