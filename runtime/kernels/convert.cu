// Copies between views of different types.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/iterator.cuh"

extern "C" __global__ void convert(char *to, const char *from, aotp_iterator iterator, int to_dtype,
                                   int from_dtype) {
  if (thread_place() >= iterator.count)
    return;
  Offsets at = iterator_offsets(iterator, thread_place());
  uint64_t bits = bits_load(from + at.bytes[1], element_bytes(from_dtype));
  bits_store(to + at.bytes[0], element_bytes(to_dtype), bits_convert(bits, from_dtype, to_dtype));
}
