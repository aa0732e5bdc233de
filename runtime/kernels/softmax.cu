// A warp for each row of runtime/ops/softmax.h.
#include "runtime/kernels/attention_scores.cuh"
#include "runtime/kernels/iterator.cuh"
#include "runtime/ops/softmax.h"

extern "C" __global__ void softmax(char *weights, const char *scores, const char *mask,
                                   aotp_softmax_plan plan) {
  int64_t row = thread_place() / 32;
  if (row >= plan.rows.count)
    return;
  Offsets at = iterator_offsets(plan.rows, row);
  int lane = threadIdx.x % 32, bytes = element_bytes(plan.dtype);
  int seen = max(int64_t(0), min(plan.keys, row % plan.queries + plan.diagonal + 1));
  auto score = [&](int key) {
    float plain = reinterpret_cast<const float *>(scores + at.bytes[1])[key];
    if (!mask)
      return plain;
    const char *added = mask + at.bytes[2] + key * plan.mask_column_bytes;
    float masked =
        plain + float_from_bits(bits_load(added, element_bytes(plan.mask_dtype)), plan.mask_dtype);
    return masked < LEAST_SCORE ? -INFINITY : masked;
  };
  float largest = -INFINITY, sum = 0;
  for (int key = lane; key < seen; key += 32)
    largest = fmaxf(largest, score(key));
  for (int step = 1; step < 32; step *= 2)
    largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, step));
  largest = largest == -INFINITY ? 0 : largest;
  for (int key = lane; key < seen; key += 32)
    sum += expf(score(key) - largest);
  for (int step = 1; step < 32; step *= 2)
    sum += __shfl_xor_sync(~0u, sum, step);
  float factor = sum == 0 ? 0 : AOTP_SOFTMAX_TOTAL / sum;
  for (int64_t key = lane; key < plan.keys; key += 32) {
    float weight = key < seen ? expf(score(key) - largest) * factor : 0;
    bits_store(weights + at.bytes[0] + key * bytes, bytes, float_to_bits(weight, plan.dtype));
  }
}
