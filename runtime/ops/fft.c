#include "runtime/ops/fft.h"

#include "runtime/arithmetic.h"

// Of a row that takes several passes. A block then holds enough butterflies to read and write
// neighbouring points.
#define MAX_PASS_RADIX 256

typedef struct {
  aotp_run *run;
  size_t kernel;
  aotp_ptr out, input, halves[2];
  int64_t point_bytes;
  aotp_fft_pass pass;
} Transform;

static int32_t radix_for(const Transform *t) {
  int64_t rest = t->pass.padded / t->pass.done;
  if (t->pass.padded * t->point_bytes <= AOTP_FFT_BLOCK_BYTES)
    return (int32_t)rest;
  int32_t radix = MAX_PASS_RADIX;
  while (rest % radix != 0)
    radix--;
  return radix;
}

static bool rows_lie_closer(const aotp_fft_pass *pass, int tensor) {
  return pass->rows.rank > 0 &&
         pass->rows.dims[0].stride_bytes[tensor] < pass->row.stride_bytes[tensor];
}

static void pass_launch(Transform *t) {
  aotp_fft_pass *pass = &t->pass;
  int64_t fitting = aotp_min(AOTP_FFT_BLOCK_BYTES / t->point_bytes / pass->radix, AOTP_FFT_THREADS);
  int64_t spread = pass->butterflies / (4 * (int64_t)aotp_run_device(t->run)->multiprocessors);
  int64_t busy = aotp_ceil_div(2 * AOTP_FFT_THREADS, pass->radix);
  pass->per_block = (int32_t)aotp_min(fitting, aotp_max(spread, busy));
  bool is_whole = pass->radix == pass->padded;
  pass->loads_across = !is_whole || (pass->source == AOTP_FFT_SIGNAL && rows_lie_closer(pass, 1));
  pass->stores_across = is_whole ? pass->is_last && rows_lie_closer(pass, 0) : pass->done > 1;
  int64_t points =
      2 * (int64_t)pass->per_block * (pass->radix | 1) + (pass->radix << pass->is_paired);
  aotp_launch_shape shape = {
      {aotp_ceil_div(pass->butterflies, pass->per_block), 1, 1},
      {AOTP_FFT_THREADS, 1, 1},
      (uint32_t)(points * t->point_bytes + pass->per_block * 2 * (int64_t)sizeof(int64_t))};
  aotp_arg args[] = {AOTP_WRITES(pass->is_last ? t->out : t->halves[0]),
                     AOTP_READS(pass->source == AOTP_FFT_SIGNAL ? t->input : t->halves[1]),
                     AOTP_STRUCT(*pass)};
  aotp_launch(t->run, t->kernel, shape, args, AOTP_COUNT(args));
}

// One FFT of `rows` rows of the padded length.
static void passes_launch(Transform *t, int64_t rows, int32_t source, bool ends) {
  aotp_fft_pass *pass = &t->pass;
  pass->source = source;
  pass->done = 1;
  do {
    pass->radix = radix_for(t);
    pass->butterflies = rows * (pass->padded / pass->radix);
    pass->is_last = ends && pass->done * pass->radix == pass->padded;
    pass_launch(t);
    aotp_ptr written = t->halves[0];
    t->halves[0] = t->halves[1];
    t->halves[1] = written;
    pass->source = AOTP_FFT_SCRATCH;
    pass->done *= pass->radix;
  } while (pass->done < pass->padded);
}

void aotp_fft(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *input,
              const aotp_view *scratch, int64_t dim, int64_t length, int64_t is_inverse,
              double scale) {
  int d = (int)dim;
  bool is_double = out->dtype == AOTP_FLOAT64 || out->dtype == AOTP_COMPLEX128;
  Transform t = {.run = run,
                 .kernel = kernel,
                 .out = out->data,
                 .input = input->data,
                 .point_bytes = is_double ? 16 : 8,
                 .pass = {.rows = aotp_iterator_views(out, input, NULL, d),
                          .row = {length, {aotp_stride_bytes(out, d), aotp_stride_bytes(input, d)}},
                          .out_size = out->shape[d],
                          .input_size = input->shape[d],
                          .padded = aotp_fft_padded(length),
                          .scale = scale,
                          .out_dtype = (int32_t)out->dtype,
                          .input_dtype = (int32_t)input->dtype,
                          .is_inverse = is_inverse != 0}};
  int64_t rows = t.pass.rows.count;
  if (rows == 0 || length == 0)
    return;
  if (scratch) {
    t.halves[0] = scratch->data;
    t.halves[1] = scratch->data + (aotp_ptr)aotp_stride_bytes(scratch, 0);
  }
  if (t.pass.padded == length) {
    t.pass.is_paired = input->dtype < AOTP_COMPLEX64 && length % 2 == 0 && !is_inverse &&
                       out->shape[d] == length / 2 + 1 &&
                       length * t.point_bytes <= AOTP_FFT_BLOCK_BYTES;
    t.pass.padded >>= t.pass.is_paired;
    passes_launch(&t, rows, AOTP_FFT_SIGNAL, true);
    return;
  }
  t.pass.scale /= (double)t.pass.padded;
  passes_launch(&t, rows + 1, AOTP_FFT_SIGNAL, false);
  passes_launch(&t, rows, AOTP_FFT_PRODUCT, true);
}
