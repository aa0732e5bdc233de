// The device's side of runtime/ops/image.h.
#ifndef KERNELS_IMAGE_CUH
#define KERNELS_IMAGE_CUH

#include "runtime/kernels/iterator.cuh"
#include "runtime/kernels/real.cuh"
#include "runtime/ops/image.h"

struct Place {
  int64_t n, c, z, y, x;
};

// Takes the innermost digit off `rest`.
__device__ inline int64_t digit_take(uint64_t &rest, uint64_t base) {
  uint64_t outer = rest / base, digit = rest - outer * base;
  rest = outer;
  return digit;
}

// This thread's element, in row-major order. Past the last, `n` is past the batch.
__device__ inline Place image_place(const aotp_image &image) {
  uint64_t rest = thread_place();
  Place at;
  at.x = digit_take(rest, image.sizes[AOTP_WIDTH]);
  at.y = digit_take(rest, image.sizes[AOTP_HEIGHT]);
  at.z = digit_take(rest, image.sizes[AOTP_DEPTH]);
  at.c = digit_take(rest, image.sizes[AOTP_CHANNELS]);
  at.n = rest;
  return at;
}

__device__ inline int64_t image_offset(const aotp_image &image, Place at) {
  const int64_t *bytes = image.stride_bytes;
  return at.n * bytes[AOTP_BATCH] + at.c * bytes[AOTP_CHANNELS] + at.z * bytes[AOTP_DEPTH] +
         at.y * bytes[AOTP_HEIGHT] + at.x * bytes[AOTP_WIDTH];
}

__device__ inline REAL image_load(const char *data, const aotp_image &image, Place at) {
  return real_load(data + image_offset(image, at), image.dtype);
}

// Interpolates in the slice of `at`, around which lie zeros.
__device__ inline REAL image_bilinear(const char *data, const aotp_image &image, Place at, REAL y,
                                      REAL x) {
  int64_t height = image.sizes[AOTP_HEIGHT], width = image.sizes[AOTP_WIDTH];
  if (!(y >= -1 && y < height && x >= -1 && x < width))
    return 0;
  REAL top = floor(y), left = floor(x), total = 0;
#pragma unroll
  for (int corner = 0; corner < 4; corner++) {
    at.y = int64_t(top) + corner / 2;
    at.x = int64_t(left) + corner % 2;
    REAL weight = (corner / 2 ? y - top : top + 1 - y) * (corner % 2 ? x - left : left + 1 - x);
    if (at.y >= 0 && at.y < height && at.x >= 0 && at.x < width)
      total += weight * image_load(data, image, at);
  }
  return total;
}

#endif
