// The steps of runtime/ops/scatter.h. Targets are row-major, so a place in an iterator indexes
// them.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/iterator.cuh"
#include "runtime/kernels/reduction.cuh"

extern "C" __global__ void scatter_start(int64_t *targets, aotp_iterator iterator) {
  if (thread_place() < iterator.count)
    targets[thread_place()] = iterator_offsets(iterator, thread_place()).bytes[1];
}

extern "C" __global__ void scatter_index(int64_t *targets, const char *indices,
                                         aotp_iterator iterator, int dtype, int64_t divisor,
                                         int64_t least, int64_t size, int64_t stride_bytes) {
  if (thread_place() >= iterator.count)
    return;
  int64_t index =
      integer_load(indices + iterator_offsets(iterator, thread_place()).bytes[1], dtype);
  index = divisor ? index / divisor % size : index_checked(index, least, size);
  targets[thread_place()] += index * stride_bytes;
}

extern "C" __global__ void scatter_expect(const char *flags, int64_t size, int64_t count) {
  if ((count > 0 && !flags[count - 1]) || (count < size && flags[count]))
    __trap();
}

// Holds a double for floats, and an int64_t for the other types.
struct Total {
  uint64_t bits;
  int64_t count;

  __device__ void add(uint64_t element, int dtype, int reduction) {
    if (element_is_float(dtype)) {
      double value = double_from_bits(element, dtype);
      bits = __double_as_longlong(count ? combine(__longlong_as_double(bits), value, reduction)
                                        : value);
    } else {
      int64_t value = integer_from_bits(element, dtype);
      bits = count ? combine(int64_t(bits), value, reduction) : value;
    }
    count++;
  }

  // An integer mean rounds down.
  __device__ uint64_t result(int dtype, int reduction) const {
    int64_t divisor = reduction == AOTP_SCATTER_MEAN ? count : 1;
    if (element_is_float(dtype))
      return double_to_bits(__longlong_as_double(bits) / divisor, dtype);
    int64_t sum = dtype == AOTP_BOOL ? bits != 0 : integer_from_bits(bits_low(bits, dtype), dtype);
    return sum / divisor - (sum % divisor < 0);
  }

  __device__ static uint64_t bits_low(uint64_t all, int dtype) {
    return all & (~uint64_t(0) >> (64 - 8 * element_bytes(dtype)));
  }
};

extern "C" __global__ void scatter(char *out, const int64_t *targets, const int64_t *order,
                                   const char *source, const char *flags, aotp_iterator iterator,
                                   int dtype, int reduction, int include_self) {
  int64_t at = thread_place();
  if (at >= iterator.count)
    return;
  int64_t target = targets[at];
  auto shares_target = [&](int64_t i) {
    return i >= 0 && i < iterator.count && targets[i] == target;
  };
  if (order && shares_target(reduction == AOTP_SCATTER_LAST ? at + 1 : at - 1))
    return;
  int bytes = element_bytes(dtype);
  Total total = {};
  if (include_self && reduction != AOTP_SCATTER_LAST)
    total.add(bits_load(out + target, bytes), dtype, reduction);
  do {
    Offsets from = iterator_offsets(iterator, order ? order[at] : at);
    if (flags && !flags[from.bytes[2]])
      return;
    uint64_t element = bits_load(source + from.bytes[1], bytes);
    if (reduction == AOTP_SCATTER_LAST)
      return bits_store(out + target, bytes, element);
    total.add(element, dtype, reduction);
  } while (order && shares_target(++at));
  bits_store(out + target, bytes, total.result(dtype, reduction));
}
