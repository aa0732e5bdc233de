// The kernel of runtime/ops/activate.h, computing in REAL.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/iterator.cuh"

extern "C" __global__ void activate(char *values, int64_t count, int dtype, int gelu) {
  if (thread_place() >= count)
    return;
  int bytes = element_bytes(dtype);
  values += thread_place() * bytes;
  REAL x = real_from_bits<REAL>(bits_load(values, bytes), dtype);
  if (gelu) // The first number is sqrt(2 / pi).
    x *= (1 + tanh(REAL(0.7978845608028654) * (x + REAL(0.044715) * x * x * x))) / 2;
  else
    x = x < 0 ? 0 : x;
  bits_store(values, bytes, double_to_bits(x, dtype));
}
