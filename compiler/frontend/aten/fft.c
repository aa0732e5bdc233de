// FFTs over any dimensions, as one transform along each. The result gets the strides that cuFFT's
// batches give it in ATen: the other dimensions outermost, in the order that the input has them,
// then those of the last batch, of at most three.
#include "runtime/ops/fft.h"
#include "compiler/frontend/aten/elementwise.h"
#include "runtime/dtype.h"

#define BATCH_DIMS 3

enum { NORM_NONE, NORM_BY_ROOT, NORM_BY_LENGTH };

typedef struct {
  int dims[AOTP_MAX_RANK];
  int count;
} Dims;

typedef struct {
  const Tensor *input;
  Dims dims;
  Tensor signal; // Its shape has the length of each transform.
  Sym normalization;
  bool is_inverse;
} Fft;

// ---- Strides ----

// Gives `layout` the strides that one batch over `dims` leaves, where it read `layout`.
static void layout_batch(Syms *syms, Tensor *layout, const int *dims, int count) {
  int sorted[AOTP_MAX_RANK], order[AOTP_MAX_RANK], placed = 0;
  unsigned transformed = 0;
  for (int i = 0; i < count; i++)
    transformed |= 1U << dims[i];
  tensor_order(syms, layout, sorted);
  for (int i = 0; i < layout->rank; i++)
    if (!(transformed >> sorted[i] & 1))
      order[placed++] = sorted[i];
  for (int i = 0; i < count; i++)
    order[placed++] = dims[i];
  tensor_set_dense(syms, layout, order);
}

// The same for complex transforms, whose batches take the innermost dimensions first.
static void layout_batches(Syms *syms, Tensor *layout, Dims left) {
  while (left.count > 0) {
    Tensor listed = {.rank = left.count};
    int order[AOTP_MAX_RANK];
    for (int i = 0; i < left.count; i++)
      listed.strides[i] = layout->strides[left.dims[i]];
    tensor_order(syms, &listed, order);
    Dims given = left;
    for (int i = 0; i < left.count; i++)
      left.dims[i] = given.dims[order[i]];
    int count = left.count < BATCH_DIMS ? left.count : BATCH_DIMS;
    left.count -= count;
    layout_batch(syms, layout, left.dims + left.count, count);
  }
}

// Whether a real transform is one batch. Otherwise its real dimension is a batch of its own.
static bool is_one_batch(const Dims *d) {
  return d->count <= BATCH_DIMS && !(d->count >= 2 && d->dims[0] == 0 && d->dims[1] == 1);
}

static Dims all_but_last(Dims dims) {
  dims.count--;
  return dims;
}

// Older PyTorch takes the dimensions of a batch to ascend and to fit one batch, whatever cuFFT
// gives, and does not state the strides that it then compiles for.
static bool is_plain(Syms *syms, const Tensor *input, const Dims *d) {
  int order[AOTP_MAX_RANK], last = -1;
  unsigned transformed = 0;
  bool plain = d->count <= BATCH_DIMS;
  for (int i = 0; i < d->count; i++) {
    plain = plain && (i == 0 || d->dims[i - 1] < d->dims[i]);
    transformed |= 1U << d->dims[i];
  }
  tensor_order(syms, input, order);
  for (int i = 0; i < input->rank; i++) {
    if (transformed >> order[i] & 1 && !sym_is(input->shape[order[i]], 1)) {
      plain = plain && last < order[i];
      last = order[i];
    }
  }
  return plain;
}

// ---- Ops ----

// (self, dim, normalization, ...)
static bool fft_read(Builder *b, const Call *call, bool takes_complex, Fft *f) {
  const Tensor *self = call->args[0].tensor;
  *f = (Fft){.input = self, .signal = *self, .normalization = call->args[2].scalar};
  if (takes_complex ? !dtype_is_complex(self->dtype)
                    : self->dtype < AOTP_BFLOAT16 || self->dtype > AOTP_FLOAT64)
    return build_refuse(b, "an FFT of %s is not supported; convert it with .float() first",
                        aotp_dtype_name(self->dtype));
  unsigned taken = 0;
  for (size_t i = 0; i < call->args[1].count; i++) {
    int dim = 0;
    if (!argument_dim(b, self, call->args[1].list[i], &dim))
      return false;
    if (self->rank == 0 || taken >> dim & 1)
      return build_refuse(b, "each dimension must exist and be named once");
    taken |= 1U << dim;
    f->dims.dims[f->dims.count++] = dim;
  }
  return call->states_strides || is_plain(b->syms, self, &f->dims) ||
         build_refuse(b,
                      "PyTorch before 2.13 misjudges the strides of this FFT; use a later one, or "
                      "transform a contiguous tensor over at most %d ascending dimensions",
                      BATCH_DIMS);
}

static Sym scale_for(Builder *b, const Fft *f, Sym length) {
  Syms *syms = b->syms;
  Sym one = sym_float(syms, 1), divisor = sym_unary(syms, SYM_TO_FLOAT, length);
  if (sym_is(f->normalization, NORM_NONE))
    return one;
  if (sym_is(f->normalization, NORM_BY_ROOT))
    divisor = sym_math(syms, "sqrt", &divisor, 1);
  return sym_binary(syms, SYM_FLOAT_DIV, one, divisor);
}

// Transforms along each of `dims` in turn, the last time into `out`. A real output's dimension must
// come last, and a real input's first.
static bool build_transforms(Builder *b, const Fft *f, const Tensor *out, Dims dims) {
  Syms *syms = b->syms;
  const Tensor *from = f->input;
  for (int i = 0; i < dims.count; i++) {
    int dim = dims.dims[i], order[AOTP_MAX_RANK];
    Sym length = f->signal.shape[dim];
    Sym fits =
        sym_binary(syms, SYM_AND, sym_binary(syms, SYM_LESS, sym_int(syms, 0), length),
                   sym_binary(syms, SYM_LESS_EQUAL, length, sym_int(syms, AOTP_FFT_MAX_LENGTH)));
    if (!build_require(b, fits, "an FFT takes 1 to %d points", AOTP_FFT_MAX_LENGTH))
      return false;
    const Tensor *to = out, *like = dtype_is_complex(out->dtype) ? out : f->input;
    if (i + 1 < dims.count) {
      tensor_order(syms, out, order);
      to = build_dense(b, like->dtype, like->rank, like->shape, order);
    }
    add_fft(b, (FftOp){.out = to,
                       .input = from,
                       .dim = sym_int(syms, dim),
                       .length = length,
                       .is_inverse = sym_int(syms, f->is_inverse),
                       .scale = scale_for(b, f, length)});
    from = to;
  }
  return true;
}

// (self, dim, normalization, forward)
bool lower_fft_c2c(Builder *b, Call *call) {
  Fft f;
  if (!fft_read(b, call, true, &f))
    return false;
  if (f.dims.count == 0)
    return lower_clone(b, call);
  f.is_inverse = sym_is(call->args[3].scalar, 0);
  Tensor layout = *f.input;
  layout_batches(b->syms, &layout, f.dims);
  call->results[0] = build_strided(b, &layout);
  return build_transforms(b, &f, call->results[0], f.dims);
}

// (self, dim, normalization, onesided)
bool lower_fft_r2c(Builder *b, Call *call) {
  Syms *syms = b->syms;
  Fft f;
  if (!fft_read(b, call, false, &f))
    return false;
  if (f.dims.count == 0)
    return build_refuse(b, "a real FFT needs a dimension");
  int *last = &f.dims.dims[f.dims.count - 1];
  Tensor layout = *f.input;
  layout.dtype = layout.dtype == AOTP_FLOAT64 ? AOTP_COMPLEX128 : AOTP_COMPLEX64;
  Sym length = layout.shape[*last];
  Sym half = sym_plus(syms, sym_binary(syms, SYM_FLOOR_DIV, length, sym_int(syms, 2)), 1);
  bool is_onesided = !sym_is(call->args[3].scalar, 0);
  layout.shape[*last] = is_onesided ? half : length;
  if (is_one_batch(&f.dims)) {
    layout_batch(syms, &layout, f.dims.dims, f.dims.count);
  } else if (is_onesided || half == length) {
    layout_batch(syms, &layout, last, 1);
    layout_batches(syms, &layout, all_but_last(f.dims));
  } else {
    tensor_set_dense(syms, &layout, NULL);
  }
  call->results[0] = build_strided(b, &layout);
  Dims reversed = {.count = f.dims.count};
  for (int i = 0; i < reversed.count; i++)
    reversed.dims[i] = last[-i];
  return build_transforms(b, &f, call->results[0], reversed);
}

// (self, dim, normalization, last_dim_size)
bool lower_fft_c2r(Builder *b, Call *call) {
  Syms *syms = b->syms;
  Fft f;
  if (!fft_read(b, call, true, &f))
    return false;
  if (f.dims.count == 0)
    return build_refuse(b, "a real FFT needs a dimension");
  int *last = &f.dims.dims[f.dims.count - 1];
  f.is_inverse = true;
  f.signal.shape[*last] = call->args[3].scalar;
  Tensor layout = *f.input;
  bool is_whole = is_one_batch(&f.dims);
  if (is_whole)
    tensor_set_dense(syms, &layout, NULL);
  else
    layout_batches(syms, &layout, all_but_last(f.dims));
  layout.dtype = dtype_real(layout.dtype);
  layout.shape[*last] = f.signal.shape[*last];
  layout_batch(syms, &layout, is_whole ? f.dims.dims : last, is_whole ? f.dims.count : 1);
  call->results[0] = build_strided(b, &layout);
  return build_transforms(b, &f, call->results[0], f.dims);
}
