// Gives a matmul its GEMM kernels, after copies of the operands that they cannot fetch as they lie.
#include "compiler/passes/select/select.h"
#include "runtime/ops/gemm_params.h"

// From the first depth on, sums of split products are closer to the exact result than a chain of
// float32 additions is. Few outputs share their depth among many threads, whose chains are shorter.
// With few rows, fetching B takes longer than either.
enum {
  LEAST_SPLIT_DEPTH = 128,
  LEAST_SHARED_DEPTH = 192,
  FEW_OUTPUTS = 8192,
  LEAST_SPLIT_ROWS = 17
};

static int arithmetic_of(Builder *b, const MatmulOp *m) {
  if (m->a->dtype != AOTP_FLOAT32)
    return AOTP_GEMM_TENSOR_CORES;
  const int last = m->a->rank - 1;
  const bool are_few = tensor_elements(b->syms, m->out)->max <= FEW_OUTPUTS;
  bool splits = !b->program->model->exact_float32 &&
                m->a->shape[last]->min >= (are_few ? LEAST_SHARED_DEPTH : LEAST_SPLIT_DEPTH) &&
                m->a->shape[last - 1]->max >= LEAST_SPLIT_ROWS;
  return splits ? AOTP_GEMM_SPLIT_FLOATS : AOTP_GEMM_FLOATS;
}

static bool suits_hopper(const MatmulOp *m) {
  int rank = m->out->rank;
  return m->a->dtype != AOTP_FLOAT32 && m->out->dtype == m->a->dtype &&
         hopper_can_store(m->out, rank - 1, m->epilogue) &&
         (!m->bias || sym_is(m->bias->strides[rank - 2], 0) ||
          sym_is(m->bias->strides[rank - 1], 1));
}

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
                   .arithmetic = arithmetic_of(b, &m),
                   .by_rows = by_rows,
                   .has_matrix_bias = m.bias && !sym_is(m.bias->strides[rank - 2], 0),
                   .suits_hopper = suits_hopper(&m),
                   .taps = 1,
                   .may_split = true,
                   .batches = rank == 3 ? m.a->shape[0] : sym_int(b->syms, 1),
                   .rows = m.a->shape[rank - 2],
                   .columns = m.b->shape[rank - 1],
                   .depth = m.a->shape[rank - 1],
                   .share = m.share,
                   .phases = 1,
                   .epilogue = m.epilogue};
  GemmKernels chosen = gemm_choose(b, &work);
  m.variants = chosen.variants;
  m.arithmetic = chosen.arithmetic;
  m.sum = chosen.sum;
  m.partials = chosen.partials;
  add_matmul(b, m);
}
