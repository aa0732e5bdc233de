// Gives a quantised matmul the kernel for few rows, that for many, or both, after copies of the
// operands that they cannot fetch as they lie.
#include "compiler/passes/select/streaming.h"

#include "runtime/dtype.h"

// Up to here, reading the weight once for every eight rows beats a tile that is mostly empty.
#define MATVEC_MOST_ROWS 32
// What the matrix-vector kernels can do with. They take more where the GPU has it.
#define MATVEC_SHARED_BYTES (48 * 1024)

static bool is_float8(aotp_dtype dtype) {
  return dtype == AOTP_FLOAT8_E4M3FN || dtype == AOTP_FLOAT8_E5M2;
}

bool tensor_is_constant(const Program *program, const Tensor *tensor) {
  const Buffer *buffer = buffer_resolve(tensor->buffer);
  return buffer->kind == BUFFER_WEIGHT &&
         program->model->weights.items[buffer->index].kind != AOTP_WEIGHT_STATE;
}

static bool is_one(Sym factor) {
  return sym_is_constant(factor) && factor->real == 1;
}

bool matmul_as_streamed(Builder *b, const Op *op, QuantisedMatmulOp *product) {
  if (op->kind != OP_MATMUL)
    return false;
  MatmulOp m = op_matmul(op);
  if (m.out->rank != 2 || m.a->dtype == AOTP_FLOAT64 || !is_one(m.alpha) || !is_one(m.beta))
    return false;
  *product = (QuantisedMatmulOp){.out = m.out,
                                 .a = m.a,
                                 .weight = tensor_transposed(b->arena, m.b, 0, 1),
                                 .bias = m.bias,
                                 .group = sym_int(b->syms, 0)};
  return true;
}

bool matvec_has_room(const Tensor *a) {
  return a->shape[1]->max <=
         AOTP_MATVEC_ROW_BYTES / (is_float8(a->dtype) ? 2 : (int64_t)aotp_dtype_bytes(a->dtype));
}

// Every float8 is a float16, which tensor cores take on any GPU.
static const Tensor *rows_widen(Builder *b, const Tensor *a) {
  Sym padded[] = {a->shape[0],
                  sym_round_up(b->syms, a->shape[1], gemm_chunk_elements(AOTP_FLOAT16))};
  Tensor *wide = tensor_clone(b->arena, build_dense(b, AOTP_FLOAT16, 2, padded, NULL));
  wide->shape[1] = a->shape[1];
  add_convert(b, (ConvertOp){.to = wide, .from = a});
  return wide;
}

static const Tensor *dense_pack(Builder *b, const Tensor *tensor) {
  if (tensor_is_dense_in(b->syms, tensor, NULL) && sym_divisible(tensor->offset_bytes, 16))
    return tensor;
  const Tensor *dense = build_dense(b, tensor->dtype, tensor->rank, tensor->shape, NULL);
  add_copy(b, (CopyOp){.to = dense, .from = tensor});
  return dense;
}

// ATen packs 1, 2 or 4 words of a lane side by side, and the kernels take 4. The words that the
// last group of 4 may lack are never multiplied.
static const Tensor *codes_pack(Builder *b, const Tensor *codes) {
  Syms *syms = b->syms;
  codes = dense_pack(b, codes);
  int64_t words = codes->shape[3]->value, joined = 4 / words;
  if (joined == 1)
    return codes;
  Sym shape[] = {codes->shape[0], sym_ceil_div(syms, codes->shape[1], joined), codes->shape[2],
                 sym_int(syms, 4)};
  const Tensor *packed = build_dense(b, codes->dtype, 4, shape, NULL);
  for (int64_t i = 0; i < joined; i++) {
    Tensor *from = tensor_clone(b->arena, codes), *to = tensor_clone(b->arena, packed);
    from->shape[1] = to->shape[1] = sym_ceil_div(syms, sym_plus(syms, codes->shape[1], -i), joined);
    from->strides[1] = sym_int(syms, 32 * 4);
    from->offset_bytes = sym_plus(syms, codes->offset_bytes, i * 32 * words * 4);
    to->shape[3] = codes->shape[3];
    to->offset_bytes = sym_int(syms, i * words * 4);
    if (!sym_is(to->shape[1], 0))
      add_copy(b, (CopyOp){.to = to, .from = from});
  }
  return packed;
}

QuantisedMatmulOp streaming_pack(Builder *b, QuantisedMatmulOp q) {
  static const int row_major[] = {0, 1};
  q.a = is_float8(q.a->dtype) ? rows_widen(b, q.a) : gemm_pack(b, q.a, row_major);
  if (q.weight->dtype == AOTP_PACKED_INT4) {
    q.weight = codes_pack(b, q.weight);
    q.scales = dense_pack(b, q.scales);
  } else {
    q.weight = gemm_pack(b, q.weight, row_major);
  }
  return q;
}

// See runtime/kernels/streaming.cmake.
static const BuiltinKernel *kernel_for(Builder *b, const char *family, const QuantisedMatmulOp *q,
                                       int shared_bytes) {
  aotp_dtype weight = q->weight->dtype;
  const char *name = arena_format(b->arena, "%s_%s_%s", family,
                                  weight == AOTP_PACKED_INT4 ? "int4" : aotp_dtype_name(weight),
                                  aotp_dtype_name(q->a->dtype));
  return kernel_named(b, name, name, (uint32_t)shared_bytes);
}

Operand operand_tensors(Builder *b, const Tensor *const *tensors, size_t count, size_t size) {
  const Tensor **items = NEW_ARRAY(b->arena, const Tensor *, size);
  for (size_t i = 0; i < count; i++)
    items[i] = tensors[i];
  return (Operand){.kind = OPERAND_TENSORS, .count = size, .tensors = items};
}

MatvecOp matvec_of(Builder *b, const QuantisedMatmulOp *products, size_t count) {
  enum { MOST = AOTP_MATVEC_PRODUCTS };
  const Tensor *outs[MOST], *weights[MOST], *scales[MOST], *biases[MOST];
  Sym distances[MOST];
  for (size_t i = 0; i < MOST; i++) {
    QuantisedMatmulOp q = i < count ? products[i] : (QuantisedMatmulOp){0};
    outs[i] = q.out;
    weights[i] = q.weight;
    scales[i] = q.scales;
    biases[i] = q.bias;
    distances[i] = sym_int(b->syms, 1);
  }
  const Tensor *a = products->a;
  Operand none = operand_tensors(b, NULL, 0, 1);
  return (MatvecOp){.kernel = kernel_for(b, "matvec", products, MATVEC_SHARED_BYTES),
                    .rows = a->shape[0],
                    .depth = a->shape[1],
                    .dtype = sym_int(b->syms, a->dtype),
                    .a = a,
                    .a_scales = products->a_scales,
                    .outs = operand_tensors(b, outs, MOST, MOST),
                    .weights = operand_tensors(b, weights, MOST, MOST),
                    .scales = operand_tensors(b, scales, MOST, MOST),
                    .biases = operand_tensors(b, biases, MOST, MOST),
                    .out_dtype = sym_int(b->syms, products->out->dtype),
                    .group = products->group,
                    .distances = operand_list(b, distances, MOST),
                    .reads = none,
                    .writes = none,
                    .updates = none};
}

void select_quantised_matmul(Builder *b, const Op *op) {
  QuantisedMatmulOp q = streaming_pack(b, op_quantised_matmul(op));
  Sym rows = q.a->shape[0];
  if (matvec_has_room(q.a) && rows->max <= MATVEC_MOST_ROWS) {
    add_matvec(b, matvec_of(b, &q, 1));
    return;
  }
  if (matvec_has_room(q.a) && rows->min <= MATVEC_MOST_ROWS) {
    q.matvec = kernel_for(b, "matvec", &q, MATVEC_SHARED_BYTES);
    q.matvec_rows = sym_int(b->syms, MATVEC_MOST_ROWS);
  }
  q.kernel =
      kernel_for(b, "quantised_matmul", &q,
                 AOTP_QUANTISED_STAGES * aotp_quantised_stage_bytes(q.weight->dtype, q.a->dtype));
  add_quantised_matmul(b, q);
}
