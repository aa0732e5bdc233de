// Copies between views of different types.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/iterator.cuh"

extern "C" __global__ void convert(char *to, const char *from, aotp_iterator iterator, int to_dtype,
                                   int from_dtype) {
  if (thread_place() >= iterator.count)
    return;
  Offsets at = iterator_offsets(iterator, thread_place());
  bool is_float8 = from_dtype == AOTP_FLOAT8_E4M3FN || from_dtype == AOTP_FLOAT8_E5M2;
  uint64_t bits = bits_load(from + at.bytes[1], is_float8 ? 1 : element_bytes(from_dtype));
  if (is_float8) {
    bits = __float_as_uint(float_from_float8(bits, from_dtype));
    from_dtype = AOTP_FLOAT32;
  }
  bits_store(to + at.bytes[0], element_bytes(to_dtype), bits_convert(bits, from_dtype, to_dtype));
}
