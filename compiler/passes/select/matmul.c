// Gives a matmul its GEMM kernels, after copies of the operands that they cannot fetch as they lie.
#include "compiler/passes/select/select.h"

void select_matmul(Builder *b, const Op *op) {
  static const int row_major[] = {0, 1, 2}, column_major[][3] = {{1, 0}, {0, 2, 1}};
  MatmulOp m = op_matmul(op);
  if (m.a->dtype == AOTP_FLOAT64) {
    add_direct_matmul(b, (DirectMatmulOp){NULL, m.out, m.a, m.b, m.bias, m.alpha, m.beta});
    return;
  }
  int rank = m.out->rank;
  bool by_rows = gemm_lies_by_rows(m.b);
  m.a = gemm_pack(b, m.a, row_major);
  m.b = gemm_pack(b, m.b, by_rows ? row_major : column_major[rank - 2]);
  GemmWork work = {.form = by_rows ? "product_by_rows" : "product",
                   .dtype = m.a->dtype,
                   .tensor_cores = m.a->dtype != AOTP_FLOAT32,
                   .may_split = true,
                   .batches = rank == 3 ? m.a->shape[0] : sym_int(b->syms, 1),
                   .rows = m.a->shape[rank - 2],
                   .columns = m.b->shape[rank - 1],
                   .depth = m.a->shape[rank - 1],
                   .phases = 1,
                   .epilogue = m.epilogue};
  GemmKernels chosen = gemm_choose(b, &work);
  m.kernel = chosen.kernel;
  m.other_kernel = chosen.other_kernel;
  m.sum = chosen.sum;
  m.partials = chosen.partials;
  add_matmul(b, m);
}
