// A discrete Fourier transform along one dimension.
//
// A block does a Stockham FFT of whole rows in shared memory. A longer row takes several passes
// through scratch, each of which is a Stockham step whose butterfly is such an FFT. A length with a
// large prime factor becomes a convolution of a power of two, by Bluestein's method.
#ifndef AOTP_OPS_FFT_H
#define AOTP_OPS_FFT_H

#include "runtime/ops/iterator.h"

#define AOTP_FFT_THREADS 256
#define AOTP_FFT_BLOCK_BYTES 16384 // Of the points that a block transforms.
#define AOTP_FFT_MAX_PRIME 127
#define AOTP_FFT_MAX_LENGTH (1 << 28)
#define AOTP_FFT_SHARED_BYTES (3 * AOTP_FFT_BLOCK_BYTES + 48 * AOTP_FFT_THREADS)

// What a pass reads.
enum {
  AOTP_FFT_SIGNAL,  // The input.
  AOTP_FFT_SCRATCH, // What the pass before it left.
  AOTP_FFT_PRODUCT, // The same, times the last row, which is the spectrum of Bluestein's filter.
};

typedef struct {
  aotp_iterator rows;           // Of the output and the input.
  aotp_iterator_dim row;        // Likewise; its size is the transform's length.
  int64_t out_size, input_size; // Along the row: a half spectrum is shorter.
  int64_t padded;               // The length that the passes work on.
  int64_t butterflies;          // In this pass, over all rows.
  int64_t done;                 // The product of the radices of earlier passes.
  double scale;
  int32_t radix, per_block;
  int32_t out_dtype, input_dtype;
  int32_t source, is_last;
  int16_t is_inverse;
  int16_t is_paired; // A real row is read as half as many complex points, in one pass.
  int16_t loads_across, stores_across; // Neighbouring threads take neighbouring butterflies.
} aotp_fft_pass;

// The length itself, or the power of two of Bluestein's method, which is under 4 times as much.
static inline int64_t aotp_fft_padded(int64_t length) {
  int64_t rest = length, padded = 1;
  for (int64_t factor = 2; factor <= AOTP_FFT_MAX_PRIME && rest > 1; factor++)
    while (rest % factor == 0)
      rest /= factor;
  while (padded < 2 * length - 1)
    padded *= 2;
  return rest <= 1 ? length : padded;
}

// A real `out` is made from the first length / 2 + 1 elements of a Hermitian input. A complex one
// gets as many elements as it has room for. `scratch` holds 2 x (rows + 1) x
// aotp_fft_padded(length) complex numbers. It needs no extra row if that is `length`, and may be
// NULL if it also fits a block.
void aotp_fft(aotp_run *run, size_t kernel, const aotp_view *out, const aotp_view *input,
              const aotp_view *scratch, int64_t dim, int64_t length, int64_t is_inverse,
              double scale);

#endif
