// Sets every element of a view. Zero is the one value that it can give to the types past float64.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/iterator.cuh"

extern "C" __global__ void fill(char *to, aotp_iterator iterator, int unit_bytes, int dtype,
                                uint64_t value, int value_dtype) {
  if (thread_place() >= iterator.count)
    return;
  int width = 8 * element_bytes(dtype);
  uint64_t bits = bits_convert(value, value_dtype, dtype) << (64 - width);
  for (; width < 64; width *= 2)
    bits |= bits >> width;
  to += iterator_offsets(iterator, thread_place()).bytes[0];
  if (unit_bytes == 16)
    *reinterpret_cast<ulonglong2 *>(to) = {bits, bits};
  else
    bits_store(to, unit_bytes, bits);
}
