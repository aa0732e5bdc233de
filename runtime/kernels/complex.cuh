// Complex numbers whose parts are REAL.
#ifndef KERNELS_COMPLEX_CUH
#define KERNELS_COMPLEX_CUH

#include "runtime/kernels/elementwise.cuh"

using Real = REAL;

struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;
};

__device__ inline Complex operator+(Complex a, Complex b) {
  return {a.re + b.re, a.im + b.im};
}

__device__ inline Complex operator-(Complex a, Complex b) {
  return {a.re - b.re, a.im - b.im};
}

__device__ inline Complex operator*(Complex a, Complex b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

__device__ inline Complex operator*(Complex a, Real b) {
  return {a.re * b, a.im * b};
}

__device__ inline Complex conjugate(Complex a) {
  return {a.re, -a.im};
}

__device__ inline Complex times_i(Complex a) {
  return {-a.im, a.re};
}

__device__ inline Complex over_i(Complex a) {
  return {a.im, -a.re};
}

__device__ inline Complex complex_load(const char *at, int dtype) {
  if (dtype == AOTP_COMPLEX64) {
    float2 parts = *reinterpret_cast<const float2 *>(at);
    return {parts.x, parts.y};
  }
  if (dtype == AOTP_COMPLEX128) {
    double2 parts = *reinterpret_cast<const double2 *>(at);
    return {Real(parts.x), Real(parts.y)};
  }
  return {real_load<Real>(at, dtype), 0};
}

// As PyTorch's casts do, a real type takes the real part.
__device__ inline void complex_store(char *at, int dtype, Complex value) {
  if (dtype == AOTP_COMPLEX64)
    *reinterpret_cast<float2 *>(at) = {float(value.re), float(value.im)};
  else if (dtype == AOTP_COMPLEX128)
    *reinterpret_cast<double2 *>(at) = {value.re, value.im};
  else
    real_store(at, dtype, dtype == AOTP_BOOL && value.im != 0 ? value.im : value.re);
}

template <> struct Element<Complex> {
  static __device__ __noinline__ Complex load(const char *at, int dtype) {
    return complex_load(at, dtype);
  }
  static __device__ __noinline__ void store(char *at, int dtype, Complex value) {
    complex_store(at, dtype, value);
  }
};

#endif
