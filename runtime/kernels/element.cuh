// Elements whose type is a kernel's argument. Such kernels wait on memory, so a branch that all
// threads take alike costs little, and one module serves every type.
#ifndef KERNELS_ELEMENT_CUH
#define KERNELS_ELEMENT_CUH

#include "runtime/aotp.h"

__device__ inline int element_bytes(int dtype) {
  if (dtype == AOTP_INT64 || dtype == AOTP_UINT64 || dtype == AOTP_FLOAT64)
    return 8;
  if (dtype == AOTP_INT32 || dtype == AOTP_UINT32 || dtype == AOTP_FLOAT32)
    return 4;
  return dtype <= AOTP_INT8 ? 1 : 2;
}

__device__ inline bool element_is_float(int dtype) {
  return dtype >= AOTP_FLOAT16;
}

__device__ inline bool element_is_signed(int dtype) {
  return dtype == AOTP_INT8 || dtype == AOTP_INT16 || dtype == AOTP_INT32 || dtype == AOTP_INT64;
}

__device__ inline uint64_t bits_load(const char *at, int bytes) {
  if (bytes == 4)
    return *reinterpret_cast<const uint32_t *>(at);
  if (bytes == 2)
    return *reinterpret_cast<const uint16_t *>(at);
  if (bytes == 8)
    return *reinterpret_cast<const uint64_t *>(at);
  return *reinterpret_cast<const uint8_t *>(at);
}

__device__ inline void bits_store(char *at, int bytes, uint64_t bits) {
  if (bytes == 4)
    *reinterpret_cast<uint32_t *>(at) = bits;
  else if (bytes == 2)
    *reinterpret_cast<uint16_t *>(at) = bits;
  else if (bytes == 8)
    *reinterpret_cast<uint64_t *>(at) = bits;
  else
    *reinterpret_cast<uint8_t *>(at) = bits;
}

// For float16, bfloat16 and float32.
__device__ inline float float_from_bits(uint32_t bits, int dtype) {
  if (dtype != AOTP_FLOAT16)
    return __uint_as_float(dtype == AOTP_BFLOAT16 ? bits << 16 : bits);
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(uint16_t(bits)));
  return value;
}

// The instruction that rounds to bfloat16 would need sm_80.
__device__ inline uint32_t float_to_bits(float value, int dtype) {
  uint32_t bits = __float_as_uint(value);
  if (dtype == AOTP_FLOAT32)
    return bits;
  if (dtype == AOTP_BFLOAT16)
    return value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  uint16_t half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
}

__device__ inline double double_from_bits(uint64_t bits, int dtype) {
  return dtype == AOTP_FLOAT64 ? __longlong_as_double(bits) : float_from_bits(bits, dtype);
}

// Keeps float64 arithmetic, which is slow on most GPUs, out of a kernel whose Real is float.
template <typename Real> __device__ inline Real real_from_bits(uint64_t bits, int dtype) {
  return sizeof(Real) == 8 ? Real(double_from_bits(bits, dtype))
                           : Real(float_from_bits(bits, dtype));
}

__device__ inline uint64_t double_to_bits(double value, int dtype) {
  return dtype == AOTP_FLOAT64 ? __double_as_longlong(value) : float_to_bits(value, dtype);
}

__device__ inline int64_t integer_from_bits(uint64_t bits, int dtype) {
  int unused = element_is_signed(dtype) ? 64 - 8 * element_bytes(dtype) : 0;
  return int64_t(bits << unused) >> unused;
}

// An index must lie from `least` to before `size`; a negative one counts from the end. As in
// PyTorch, any other stops the kernel and loses the context.
__device__ inline int64_t index_checked(int64_t index, int64_t least, int64_t size) {
  if (index < least || index >= size)
    __trap();
  return index < 0 ? index + size : index;
}

__device__ inline int64_t integer_load(const char *at, int dtype) {
  return integer_from_bits(bits_load(at, element_bytes(dtype)), dtype);
}

// Every float8 is a float16. In e4m3, only a byte with all of its lower seven bits set is no
// number.
__device__ inline float float_from_float8(uint32_t byte, int dtype) {
  if (dtype == AOTP_FLOAT8_E5M2)
    return float_from_bits(byte << 8, AOTP_FLOAT16);
  uint32_t size = (byte & 0x7f) == 0x7f ? 0xff : byte & 0x7f;
  return float_from_bits((byte & 0x80) << 8 | size << 7, AOTP_FLOAT16) * 256;
}

// As PyTorch's casts do. Bits past the width of `to` are left over.
__device__ inline uint64_t bits_convert(uint64_t bits, int from, int to) {
  if (element_is_float(from)) {
    double value = double_from_bits(bits, from);
    if (element_is_float(to))
      return double_to_bits(value, to);
    if (to == AOTP_BOOL)
      return value != 0;
    return to == AOTP_UINT64 ? uint64_t(value) : uint64_t(int64_t(value));
  }
  int64_t value = integer_from_bits(bits, from);
  if (to == AOTP_FLOAT64)
    return __double_as_longlong(from == AOTP_UINT64 ? double(bits) : double(value));
  if (element_is_float(to))
    return float_to_bits(from == AOTP_UINT64 ? float(bits) : float(value), to);
  return to == AOTP_BOOL ? value != 0 : value;
}

#endif
