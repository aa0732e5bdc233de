// Makes complex numbers, whose parts are REAL, from two operands that are complex or real.
#include "runtime/kernels/iterator.cuh"

struct alignas(2 * sizeof(REAL)) Complex {
  REAL real, imaginary;
};

__device__ inline Complex complex_load(const char *at, bool is_complex) {
  return is_complex ? *reinterpret_cast<const Complex *>(at)
                    : Complex{*reinterpret_cast<const REAL *>(at), 0};
}

__device__ inline Complex multiply_of(Complex a, Complex b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

__device__ inline Complex polar_of(Complex length, Complex angle) {
  REAL sine, cosine;
  sincos(angle.real, &sine, &cosine);
  return {length.real * cosine, length.real * sine};
}

#define KERNEL(name)                                                                               \
  extern "C" __global__ void name(char *out, const char *a, const char *b, aotp_iterator iterator, \
                                  int a_is_complex, int b_is_complex) {                            \
    if (thread_place() >= iterator.count)                                                          \
      return;                                                                                      \
    Offsets at = iterator_offsets(iterator, thread_place());                                       \
    *reinterpret_cast<Complex *>(out + at.bytes[0]) = name##_of(                                   \
        complex_load(a + at.bytes[1], a_is_complex), complex_load(b + at.bytes[2], b_is_complex)); \
  }

KERNEL(multiply)
KERNEL(polar)
