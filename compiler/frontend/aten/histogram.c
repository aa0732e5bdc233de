// histc, which mixtures of experts use to count each expert's tokens.
#include "compiler/frontend/aten/lower.h"

// One end of the range: `given`, or else the row's least or greatest element. NULL if refused.
static const Tensor *build_end(Builder *b, const Tensor *row, Sym given, bool greatest) {
  Sym count = given ? sym_int(b->syms, 1)
                    : sym_binary(b->syms, SYM_MIN, row->shape[0], sym_int(b->syms, 1));
  const Tensor *end = build_dense(b, row->dtype, 1, &count, NULL);
  bool ok = given ? build_fill(b, end, given)
                  : build_sort(b, end, build_dense(b, AOTP_INT64, 1, &count, NULL), row, 0,
                               sym_int(b->syms, greatest));
  return ok ? end : NULL;
}

// (self, bins, min, max). Equal ends ask for the range of the data.
bool lower_histc(Builder *b, Call *call) {
  Syms *syms = b->syms;
  const Tensor *self = call->args[0].tensor;
  Sym bins = call->args[1].scalar, min = call->args[2].scalar, max = call->args[3].scalar;
  Sym from_data = sym_binary(syms, SYM_EQUAL, min, max), count = tensor_elements(syms, self);
  if (!sym_is_constant(from_data))
    return build_refuse(b, "min and max must be fixed, or known to differ");
  if (!argument_ordinary(b, self) || !argument_count(b, bins, "bins") ||
      !build_require(b, sym_binary(syms, SYM_LESS_EQUAL, min, max), "min must not exceed max"))
    return false;
  const Tensor *row = build_reshaped(b, self, 1, &count);
  const Tensor *low = build_end(b, row, from_data->value ? NULL : min, false);
  const Tensor *high = build_end(b, row, from_data->value ? NULL : max, true);
  const Tensor *counts = build_dense(b, AOTP_INT64, 1, &bins, NULL);
  if (!low || !high || !build_fill(b, counts, sym_int(syms, 0)))
    return false;
  add_histogram(b, (HistogramOp){.input = row, .low = low, .high = high, .counts = counts});
  call->results[0] = build_dense(b, self->dtype, 1, &bins, NULL);
  return build_copy(b, call->results[0], counts);
}
