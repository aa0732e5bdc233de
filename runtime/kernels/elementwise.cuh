// The device's side of runtime/ops/elementwise.h.
#ifndef KERNELS_ELEMENTWISE_CUH
#define KERNELS_ELEMENTWISE_CUH

#include "runtime/kernels/element.cuh"
#include "runtime/kernels/iterator.cuh"
#include "runtime/ops/elementwise.h"

// Of any real type.
template <typename Real> __device__ inline Real real_load(const char *at, int dtype) {
  if (dtype == AOTP_FLOAT32)
    return *reinterpret_cast<const float *>(at);
  if (dtype == AOTP_FLOAT64)
    return *reinterpret_cast<const double *>(at);
  uint64_t bits = bits_load(at, element_bytes(dtype));
  if (element_is_float(dtype))
    return float_from_bits(bits, dtype);
  return dtype == AOTP_UINT64 ? Real(bits) : Real(integer_from_bits(bits, dtype));
}

template <typename Real> __device__ inline void real_store(char *at, int dtype, Real value) {
  uint64_t bits = dtype == AOTP_FLOAT64     ? __double_as_longlong(value)
                  : element_is_float(dtype) ? float_to_bits(value, dtype)
                  : dtype == AOTP_BOOL      ? value != 0
                                            : int64_t(value);
  bits_store(at, element_bytes(dtype), bits);
}

// The smallest positive normal number of a float type.
__device__ inline double least_normal(int dtype) {
  return dtype == AOTP_FLOAT64 ? 0x1p-1022 : dtype == AOTP_FLOAT16 ? 0x1p-14 : 0x1p-126;
}

// How an operand becomes a Value, and back. These are out of line, as a module has dozens of
// kernels that would each hold several copies.
template <typename Value> struct Element {
  static __device__ __noinline__ Value load(const char *at, int dtype) {
    return real_load<Value>(at, dtype);
  }
  static __device__ __noinline__ void store(char *at, int dtype, Value value) {
    real_store(at, dtype, value);
  }
};

template <> struct Element<int64_t> {
  static __device__ int64_t load(const char *at, int dtype) { return integer_load(at, dtype); }
  static __device__ void store(char *at, int dtype, int64_t value) {
    bits_store(at, element_bytes(dtype), value);
  }
};

// A kernel that stores `result`, an expression of the first `operands` of the Values a, b and c.
#define ELEMENTWISE(name, Value, operands, result)                                                 \
  extern "C" __global__ void function_##name(char *out, const char *in_a, const char *in_b,        \
                                             const char *in_c, aotp_elementwise_plan plan) {       \
    if (thread_place() >= plan.first.count)                                                        \
      return;                                                                                      \
    Offsets at = iterator_offsets(plan.first, thread_place());                                     \
    Value a = Element<Value>::load(in_a + at.bytes[1], plan.dtypes[1]);                            \
    [[maybe_unused]] Value b = a, c = a;                                                           \
    if (operands > 1)                                                                              \
      b = Element<Value>::load(in_b + at.bytes[2], plan.dtypes[2]);                                \
    if (operands > 2)                                                                              \
      c = Element<Value>::load(in_c + iterator_offsets(plan.second, thread_place()).bytes[1],      \
                               plan.dtypes[3]);                                                    \
    Element<Value>::store(out + at.bytes[0], plan.dtypes[0], result);                              \
  }

#endif
