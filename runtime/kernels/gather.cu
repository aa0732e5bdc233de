// aotp_gather of runtime/ops/select.h.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/iterator.cuh"

extern "C" __global__ void gather(char *out, const char *window, const char *indices,
                                  aotp_iterator iterator, int bytes, int index_dtype, int64_t size,
                                  int64_t stride_bytes) {
  if (thread_place() >= iterator.count)
    return;
  Offsets at = iterator_offsets(iterator, thread_place());
  int64_t index = integer_load(indices + at.bytes[2], index_dtype);
  const char *from =
      window + at.bytes[1] + (size < 0 ? index : index_checked(index, -size, size) * stride_bytes);
  for (int done = 0; done < bytes; done += 8)
    bits_store(out + at.bytes[0] + done, min(bytes, 8), bits_load(from + done, min(bytes, 8)));
}
