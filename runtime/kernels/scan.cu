// The launches of runtime/ops/scan.h, computing floats in REAL. Without `out`, it writes `totals`.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/iterator.cuh"
#include "runtime/ops/scan.h"

enum { INPUT, OUT, INDICES, WARP = 32 };

// Floats are kept as a float of REAL's width, and the others as an int64_t.
constexpr int WIDE_FLOAT = sizeof(REAL) == 8 ? AOTP_FLOAT64 : AOTP_FLOAT32;

struct Total {
  uint64_t bits;
  int64_t index; // Negative for a total of nothing.
};
static_assert(sizeof(Total) == AOTP_SCAN_TOTAL_BYTES);

// As in PyTorch, the last of equals wins, and so does the last NaN.
template <typename Number> __device__ inline bool replaces(Number a, Number b, int operation) {
  return b != b || (operation == AOTP_SCAN_MAX ? b >= a : b <= a);
}

__device__ inline REAL log_add_exp(REAL a, REAL b) {
  if (a != a || b != b)
    return a + b;
  return a == b && isinf(a) ? a : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

__device__ __noinline__ Total combine(Total early, Total late, int dtype, int operation) {
  if (early.index < 0 || late.index < 0)
    return early.index < 0 ? late : early;
  if (!element_is_float(dtype)) {
    if (operation >= AOTP_SCAN_MAX)
      return replaces<int64_t>(early.bits, late.bits, operation) ? late : early;
    if (operation == AOTP_SCAN_XOR)
      return {early.bits ^ late.bits};
    return {operation == AOTP_SCAN_SUM ? early.bits + late.bits : early.bits * late.bits};
  }
  REAL a = real_from_bits<REAL>(early.bits, WIDE_FLOAT),
       b = real_from_bits<REAL>(late.bits, WIDE_FLOAT);
  if (operation >= AOTP_SCAN_MAX)
    return replaces(a, b, operation) ? late : early;
  REAL value = operation == AOTP_SCAN_SUM       ? a + b
               : operation == AOTP_SCAN_PRODUCT ? a * b
                                                : log_add_exp(a, b);
  return {double_to_bits(value, WIDE_FLOAT)};
}

__device__ inline Total lane_read(Total total, int lane) {
  return {__shfl_sync(~0u, total.bits, lane), __shfl_sync(~0u, total.index, lane)};
}

// Goes on from `carry` through items `first` to before `end`, and returns the last total.
template <typename Load, typename Store>
__device__ inline Total warp_scan(const aotp_scan_plan &plan, Total carry, int64_t first,
                                  int64_t end, Load load, Store store) {
  int lane = threadIdx.x % WARP;
#pragma unroll 1
  for (; first < end; first += WARP) {
    Total total = first + lane < end ? load(first + lane) : Total{0, -1};
#pragma unroll 1
    for (int gap = 1; gap < WARP; gap *= 2) {
      Total before = lane_read(total, max(lane - gap, 0));
      if (lane >= gap)
        total = combine(before, total, plan.dtype, plan.operation);
    }
    total = combine(carry, total, plan.dtype, plan.operation);
    if (first + lane < end)
      store(first + lane, total);
    carry = lane_read(total, WARP - 1);
  }
  return carry;
}

extern "C" __global__ void scan(char *out, char *indices, Total *totals, const char *input,
                                aotp_scan_plan plan) {
  int64_t warp = thread_place() / WARP, row = warp / plan.segments, segment = warp % plan.segments;
  if (row >= plan.rows.count)
    return;
  Offsets start = iterator_offsets(plan.rows, row);
  auto offset = [&](int tensor, int64_t i) {
    return start.bytes[tensor] + i * plan.row.stride_bytes[tensor];
  };
  int bytes = element_bytes(plan.dtype),
      wide = element_is_float(plan.dtype) ? WIDE_FLOAT : AOTP_INT64;

  Total total = warp_scan(
      plan, {0, -1}, warp - (out ? segment : 0), warp, [&](int64_t i) { return totals[i]; },
      [](int64_t, Total) {});
  int64_t first = segment * AOTP_SCAN_SEGMENT;
  total = warp_scan(
      plan, total, first, min(first + AOTP_SCAN_SEGMENT, plan.row.size),
      [&](int64_t i) {
        return Total{bits_convert(bits_load(input + offset(INPUT, i), bytes), plan.dtype, wide), i};
      },
      [&](int64_t i, Total so_far) {
        if (out)
          bits_store(out + offset(OUT, i), bytes, bits_convert(so_far.bits, wide, plan.dtype));
        if (indices)
          bits_store(indices + offset(INDICES, i), 8, so_far.index);
      });
  if (!out && threadIdx.x % WARP == 0)
    totals[warp] = total;
}
