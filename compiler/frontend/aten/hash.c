// hash_tensor: the exclusive or of elements widened to 64 bits, as the last total of a scan.
#include "compiler/frontend/aten/lower.h"
#include "runtime/ops/scan.h"

// Lays `wide` out with the `reduced` dimensions innermost, in rows that have one place more than
// their elements. Gives the sizes of that matrix.
static void rows_lay_out(Syms *syms, Tensor *wide, unsigned reduced, Sym *matrix) {
  Sym stride = sym_int(syms, 1);
  matrix[0] = stride;
  for (int inner = 1; inner >= 0; inner--) {
    for (int d = wide->rank - 1; d >= 0; d--) {
      if ((int)(reduced >> d & 1) != inner)
        continue;
      wide->strides[d] = stride;
      stride = sym_mul(syms, stride, wide->shape[d]);
      matrix[0] = inner ? matrix[0] : sym_mul(syms, matrix[0], wide->shape[d]);
    }
    if (inner)
      stride = matrix[1] = sym_plus(syms, stride, 1);
  }
}

// (self, dim, keepdim, mode)
bool lower_hash_tensor(Builder *b, Call *call) {
  Syms *syms = b->syms;
  const Operand *args = call->args;
  const Tensor *self = args[0].tensor;
  if (args[3].scalar && !sym_is(args[3].scalar, 0))
    return build_refuse(b, "only mode 0 is supported");
  unsigned reduced = ~0U;
  if (args[1].count && !argument_dims(b, self, &args[1], &reduced))
    return false;
  bool keeps = args[2].scalar && !sym_is(args[2].scalar, 0);
  Tensor *wide = tensor_clone(b->arena, self), out = {0};
  for (int d = 0; d < self->rank; d++)
    if (keeps || !(reduced >> d & 1))
      out.shape[out.rank++] = reduced >> d & 1 ? sym_int(syms, 1) : self->shape[d];
  Sym matrix[2] = {0};
  rows_lay_out(syms, wide, reduced, matrix);
  const Tensor *bits = build_dense(b, AOTP_UINT64, 2, matrix, NULL);
  const Tensor *totals = build_dense(b, AOTP_UINT64, 2, matrix, NULL);
  wide->buffer = bits->buffer;
  wide->offset_bytes = bits->offset_bytes;
  wide->dtype = self->dtype >= AOTP_FLOAT16 ? AOTP_FLOAT64 : AOTP_INT64;
  if (!build_fill(b, bits, sym_int(syms, 0)) || !build_copy(b, wide, self))
    return false;
  add_scan(b, (ScanOp){.out = totals,
                       .input = bits,
                       .dim = sym_int(syms, 1),
                       .operation = sym_int(syms, AOTP_SCAN_XOR)});
  Tensor *last = tensor_clone(b->arena, totals);
  last->rank = 1;
  last->offset_bytes = sym_times(syms, sym_plus(syms, matrix[1], -1), sizeof(uint64_t));
  call->results[0] = build_dense(b, AOTP_UINT64, out.rank, out.shape, NULL);
  return build_copy(b, build_reshaped(b, call->results[0], 1, matrix), last);
}
