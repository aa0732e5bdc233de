// Gives functions, distributions and FFTs their kernels, and a long FFT its scratch.
#include "compiler/passes/select/select.h"
#include "runtime/ops/fft.h"

#include "runtime/dtype.h"

#include <string.h>

// "special.digamma" is the entry function_digamma of the module special.
void select_elementwise(Builder *b, const Op *op) {
  ElementwiseOp e = op_elementwise(op);
  const char *point = strchr(e.function, '.');
  e.kernel = kernel_alone(b, arena_copy(b->arena, e.function, (size_t)(point - e.function)),
                          arena_format(b->arena, "function_%s", point + 1));
  add_elementwise(b, e);
}

void select_random(Builder *b, const Op *op) {
  RandomOp r = op_random(op);
  r.kernel = kernel_alone(b, "random", arena_format(b->arena, "draw_%s", r.distribution));
  r.advance = kernel_alone(b, "random", "advance");
  add_random(b, r);
}

void select_categorical(Builder *b, const Op *op) {
  CategoricalOp c = op_categorical(op);
  c.kernel = kernel_alone(b, "random", "categorical");
  c.advance = kernel_alone(b, "random", "advance");
  add_categorical(b, c);
}

static bool is_double(const Tensor *tensor) {
  return tensor->dtype == AOTP_FLOAT64 || tensor->dtype == AOTP_COMPLEX128;
}

static const BuiltinKernel *complex_kernel(Builder *b, const Tensor *out, const char *entry) {
  return kernel_alone(b, is_double(out) ? "complex_double" : "complex_float", entry);
}

void select_complex_reduce(Builder *b, const Op *op) {
  ComplexReduceOp r = op_complex_reduce(op);
  r.kernel = complex_kernel(b, r.out, "reduce");
  add_complex_reduce(b, r);
}

void select_complex_scan(Builder *b, const Op *op) {
  ComplexScanOp s = op_complex_scan(op);
  s.kernel = complex_kernel(b, s.out, "scan");
  add_complex_scan(b, s);
}

void select_complex_flip(Builder *b, const Op *op) {
  ComplexFlipOp f = op_complex_flip(op);
  f.kernel = complex_kernel(b, f.out, "function_copy");
  add_complex_flip(b, f);
}

// NULL where a block transforms whole rows at every size.
static const Tensor *build_scratch(Builder *b, const FftOp *f) {
  Syms *syms = b->syms;
  aotp_dtype dtype = is_double(f->out) ? AOTP_COMPLEX128 : AOTP_COMPLEX64;
  Sym length = f->length;
  Sym padded = sym_is_constant(length) ? sym_int(syms, aotp_fft_padded(length->value))
                                       : sym_times(syms, length, 4);
  if (length->max <= AOTP_FFT_MAX_PRIME ||
      (padded == length &&
       length->value * (int64_t)aotp_dtype_bytes(dtype) <= AOTP_FFT_BLOCK_BYTES))
    return NULL;
  Sym rows = sym_int(syms, 1);
  for (int d = 0; d < f->out->rank; d++)
    rows = d == f->dim->value ? rows : sym_mul(syms, rows, f->out->shape[d]);
  Sym shape[] = {sym_int(syms, 2), sym_plus(syms, rows, padded != length), padded};
  return build_dense(b, dtype, COUNT(shape), shape, NULL);
}

void select_fft(Builder *b, const Op *op) {
  FftOp f = op_fft(op);
  f.kernel =
      kernel_named(b, is_double(f.out) ? "fft_double" : "fft_float", "fft", AOTP_FFT_SHARED_BYTES);
  f.scratch = build_scratch(b, &f);
  add_fft(b, f);
}
