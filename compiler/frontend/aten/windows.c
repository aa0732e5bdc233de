// Window functions and the frequencies of FFTs: vectors that depend on numbers alone, so that one
// of a fixed length is made once, at load. The last two arguments of each are (dtype, pin_memory).
#include "compiler/frontend/aten/elementwise.h"
#include "compiler/support/text.h"

static const Tensor *vector_make(Builder *b, Call *call, Sym length) {
  aotp_dtype dtype = argument_dtype(&call->args[call->arg_count - 2], AOTP_FLOAT32);
  call->results[0] = build_dense(b, dtype, 1, &length, NULL);
  bool ok = argument_real(b, call->results[0]) &&
            build_require(b, sym_binary(b->syms, SYM_LESS_EQUAL, sym_int(b->syms, 0), length),
                          "a length must not be negative");
  return ok ? call->results[0] : NULL;
}

static const Tensor *number_or(Builder *b, const Call *call, size_t index, double otherwise) {
  return index + 2 < call->arg_count ? build_number(b, call->args[index])
                                     : build_real(b, otherwise);
}

// (length[, periodic[, alpha[, beta]]]); a Kaiser window has beta alone.
bool lower_window(Builder *b, Call *call) {
  Sym length = call->args[0].scalar;
  const Tensor *out = vector_make(b, call, length);
  if (!out)
    return false;
  Sym periodic = call->arg_count > 3 ? call->args[1].scalar : sym_int(b->syms, 1);
  const Tensor *period =
      build_number(b, operand_scalar(sym_plus(b->syms, sym_add(b->syms, length, periodic), -1)));
  if (starts_with(call->name, "blackman"))
    return build_function(b, "special.blackman_window", out, period, NULL, NULL);
  if (starts_with(call->name, "bartlett"))
    return build_function(b, "special.bartlett_window", out, period, NULL, NULL);
  if (starts_with(call->name, "kaiser"))
    return build_function(b, "special.kaiser_window", out, period, number_or(b, call, 2, 12), NULL);
  bool is_hann = starts_with(call->name, "hann");
  const Tensor *alpha = number_or(b, call, 2, is_hann ? 0.5 : 0.54);
  const Tensor *beta = number_or(b, call, 3, is_hann ? 0.5 : 0.46);
  return build_function(b, "special.hamming_window", out, period, alpha, beta);
}

// (n, d)
bool lower_fft_frequencies(Builder *b, Call *call) {
  Syms *syms = b->syms;
  bool is_half = equal(call->name, "fft_rfftfreq");
  Sym n = call->args[0].scalar;
  Sym half = sym_plus(syms, sym_binary(syms, SYM_FLOOR_DIV, n, sym_int(syms, 2)), 1);
  const Tensor *out = vector_make(b, call, is_half ? half : n);
  const Tensor *count = build_number(b, call->args[0]), *spacing = build_number(b, call->args[1]);
  return out && build_function(b, is_half ? "special.rfftfreq" : "special.fftfreq", out, count,
                               spacing, NULL);
}
