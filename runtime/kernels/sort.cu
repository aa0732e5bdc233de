// Sorts elements of at most KEY_BYTES. An item is a key that orders as the element does, followed
// by the element's index: no two are equal, so any sort of them is stable.
#include "runtime/kernels/element.cuh"
#include "runtime/kernels/iterator.cuh"
#include "runtime/ops/sort.h"

#if KEY_BYTES == 8
using Item = unsigned __int128;
#else
using Item = uint64_t;
#endif
static_assert(sizeof(Item) == AOTP_SORT_ITEM_BYTES(KEY_BYTES));

enum { INPUT, VALUES, INDICES };

// As in PyTorch, every NaN is the greatest and the two zeros are equal.
__device__ inline uint64_t key_of(uint64_t bits, int dtype) {
  uint64_t sign = uint64_t(1) << (8 * element_bytes(dtype) - 1);
  if (!element_is_float(dtype))
    return element_is_signed(dtype) ? bits ^ sign : bits;
  double value = double_from_bits(bits, dtype);
  uint64_t magnitude = bits & (sign - 1);
  if (value != value)
    return sign | (sign - 1);
  return bits & sign ? sign - magnitude : sign + magnitude;
}

__device__ inline uint64_t element_at(const char *input, const aotp_sort_plan &plan,
                                      const Offsets &row, int64_t index) {
  return bits_load(input + row.bytes[INPUT] + index * plan.row.stride_bytes[INPUT],
                   element_bytes(plan.dtype));
}

// Stores an item at `place` in run `run` of its row: in the results, once a run is the whole row.
__device__ inline void item_store(char *values, char *indices, const char *input, Item *runs,
                                  const aotp_sort_plan &plan, int64_t row, int64_t run,
                                  int64_t place, Item item) {
  if (place >= plan.kept)
    return;
  if (plan.width < plan.row.size) {
    runs[row * plan.row_items + run * min(plan.width, plan.kept) + place] = item;
    return;
  }
  Offsets at = iterator_offsets(plan.rows, row);
  int64_t index = uint32_t(item);
  bits_store(values + at.bytes[VALUES] + place * plan.row.stride_bytes[VALUES],
             element_bytes(plan.dtype), element_at(input, plan, at, index));
  bits_store(indices + at.bytes[INDICES] + place * plan.row.stride_bytes[INDICES], 8, index);
}

// A bitonic network over each `width` of the block's items.
__device__ inline void items_sort(Item *items, unsigned width) {
  for (unsigned size = 2; size <= width; size *= 2) {
    for (unsigned gap = size / 2; gap > 0; gap /= 2) {
      unsigned low = 2 * threadIdx.x - (threadIdx.x & (gap - 1));
      unsigned high = gap == size / 2 ? low ^ (size - 1) : low + gap;
      // While gaps are at most 32, a warp keeps to its own 64 items.
      if (gap >= 32)
        __syncthreads();
      else
        __syncwarp();
      Item first = items[low], second = items[high];
      if (second < first) {
        items[low] = second;
        items[high] = first;
      }
    }
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(AOTP_SORT_TILE / 2)
    sort_tiles(char *values, char *indices, const char *input, Item *runs, aotp_sort_plan plan) {
  __shared__ Item items[AOTP_SORT_TILE];
  unsigned width = plan.width, shift = __ffs(width) - 1;
  uint64_t row_runs = (plan.row.size + width - 1) >> shift;
  auto each_element = [&](auto inside, auto outside) {
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < 2 * blockDim.x; i += blockDim.x) {
      uint64_t run = (uint64_t(blockIdx.x) * 2 * blockDim.x + i) >> shift;
      int64_t row = run / row_runs, place = i & (width - 1);
      run -= row * row_runs;
      if (row < plan.rows.count && int64_t(run * width) + place < plan.row.size)
        inside(items[i], row, run, place);
      else
        outside(items[i]);
    }
  };

  each_element(
      [&](Item &item, int64_t row, int64_t run, int64_t place) {
        int64_t index = run * width + place;
        uint64_t bits = element_at(input, plan, iterator_offsets(plan.rows, row), index);
        uint64_t key = key_of(bits, plan.dtype);
        item = Item(plan.descending ? ~key : key) << 32 | index;
      },
      [](Item &item) { item = ~Item(0); });
  __syncthreads();
  items_sort(items, width);
  each_element(
      [&](Item &item, int64_t row, int64_t run, int64_t place) {
        item_store(values, indices, input, runs, plan, row, run, place, item);
      },
      [](Item &) {});
}

// Each item finds its place by counting those before it in the run that its own is merged with.
// `count` is the number of items in a row of `halves`.
extern "C" __global__ void sort_merge(char *values, char *indices, const char *input, Item *runs,
                                      const Item *halves, aotp_sort_plan plan, int64_t count) {
  int64_t row = uint64_t(thread_place()) / count;
  if (row >= plan.rows.count)
    return;
  halves += row * plan.row_items;
  uint32_t at = thread_place() - row * count;
  uint32_t pitch = min(plan.width / 2, plan.kept), half = at / pitch;
  Item item = halves[at];
  uint32_t other = min(int64_t(half ^ 1) * pitch, count);
  uint32_t low = other, high = min(int64_t(other) + pitch, count);
  while (low < high) {
    uint32_t middle = (low + high) / 2;
    if (halves[middle] < item)
      low = middle + 1;
    else
      high = middle;
  }
  item_store(values, indices, input, runs, plan, row, half / 2, at - half * pitch + low - other,
             item);
}
