// Starts the copies of one stage of A and B into a slot of shared memory. Whatever lies outside the
// operands arrives as zeros, so the arithmetic has no edge cases.
#pragma once

#include "runtime/kernels/tile_shape.cuh"

// A thread copies the same chunk of every PASS_LINES-th line.
constexpr int PASS_LINES = THREADS / DEPTH_CHUNKS;
constexpr int A_PASSES = ROWS / PASS_LINES, B_PASSES = COLUMNS / PASS_LINES;
constexpr int PASS_BYTES = THREADS * AOTP_CHUNK_BYTES;
static_assert(PASS_LINES % 8 == 0 && ROWS % PASS_LINES == 0 && COLUMNS % PASS_LINES == 0);

DEVICE int own_line() {
  return threadIdx.x / DEPTH_CHUNKS;
}
DEVICE int own_depth(int stage) {
  return stage * STAGE_DEPTH + threadIdx.x % DEPTH_CHUNKS * CHUNK_ELEMENTS;
}
DEVICE uint32_t own_place() {
  return chunk_offset<DEPTH_CHUNKS>(own_line(), threadIdx.x % DEPTH_CHUNKS);
}
DEVICE int chunk_bytes(int elements_left) {
  return min(max(elements_left, 0), CHUNK_ELEMENTS) * ELEMENT_BYTES;
}

// Lines that are dense along the depth.
template <int PASSES> struct Lines {
  const char *first;
  int64_t pass_stride_bytes;
  int left;

  __device__ Lines(const char *matrix, int64_t stride, int start, int count)
      : first(matrix + (start + own_line()) * stride * ELEMENT_BYTES),
        pass_stride_bytes(stride * PASS_LINES * ELEMENT_BYTES), left(count - start - own_line()) {}

  __device__ void fetch(uint32_t to, int offset, int bytes) const {
    const char *from = first + (int64_t)offset * ELEMENT_BYTES;
#pragma unroll
    for (int pass = 0; pass < PASSES; pass++)
      copy_chunk_async(to + own_place() + pass * PASS_BYTES, from + pass * pass_stride_bytes,
                       pass * PASS_LINES < left ? bytes : 0);
  }
};

struct ProductFetch {
  const aotp_tile_params &p;
  Lines<A_PASSES> rows;
  Lines<B_PASSES> columns;

  __device__ ProductFetch(const aotp_tile_params &params, const char *a, const char *b, int row,
                          int column)
      : p(params), rows(a, p.a.row, row, p.rows), columns(b, p.b.column, column, p.columns) {}

  __device__ void fetch_a(uint32_t slot, int stage) const {
    rows.fetch(slot, own_depth(stage), chunk_bytes(p.depth - own_depth(stage)));
  }
  __device__ void fetch_b(uint32_t slot, int stage) const {
    columns.fetch(slot + B_START, own_depth(stage), chunk_bytes(p.depth - own_depth(stage)));
  }
};

struct ByRowsFetch : ProductFetch {
  const char *first;
  int bytes;

  __device__ ByRowsFetch(const aotp_tile_params &params, const char *a, const char *b, int row,
                         int column)
      : ProductFetch(params, a, b, row, column) {
    column += threadIdx.x % COLUMN_CHUNKS * CHUNK_ELEMENTS;
    first = b + (int64_t)column * ELEMENT_BYTES;
    bytes = chunk_bytes(p.columns - column);
  }

  __device__ void fetch_b(uint32_t slot, int stage) const {
    const int line = threadIdx.x / COLUMN_CHUNKS;
    const uint32_t to = slot + B_START + by_rows_offset(line, threadIdx.x % COLUMN_CHUNKS);
#pragma unroll
    for (int pass = 0; pass < B_PASSES; pass++) {
      const int depth = stage * STAGE_DEPTH + pass * (THREADS / COLUMN_CHUNKS) + line;
      copy_chunk_async(to + pass * PASS_BYTES, first + depth * p.b.row * ELEMENT_BYTES,
                       depth < p.depth ? bytes : 0);
    }
  }
};

struct ConvolutionFetch {
  struct Pixel {
    const char *image;
    uint32_t corner[AOTP_SPATIAL_AXES]; // Where its first tap reads.
  };
  struct Tap {
    uint32_t index[AOTP_SPATIAL_AXES];
    int channel, bytes;
  };

  const aotp_tile_params &p;
  Pixel pixels[A_PASSES];
  Lines<B_PASSES> filters;

  __device__ ConvolutionFetch(const aotp_tile_params &params, const char *a, const char *b, int row,
                              int column)
      : p(params), filters(b, p.b.column, column, p.columns) {
#pragma unroll
    for (int pass = 0; pass < A_PASSES; pass++) {
      const int own_row = row + own_line() + pass * PASS_LINES;
      uint32_t rest = own_row;
#pragma unroll
      for (int i = AOTP_SPATIAL_AXES - 1; i >= 0; i--)
        pixels[pass].corner[i] =
            p.axes[i].origin + take_remainder(rest, p.axes[i].outputs) * p.axes[i].step;
      pixels[pass].image = a + rest * p.a.row * ELEMENT_BYTES;
      if (own_row >= p.rows)
        pixels[pass].corner[0] = 1u << 31; // No tap reaches the input from there.
    }
  }

  __device__ Tap tap_of(int stage) const {
    Tap tap;
    uint32_t rest = own_depth(stage);
    tap.channel = take_remainder(rest, p.tap_depth);
    tap.bytes = own_depth(stage) < p.depth ? chunk_bytes(p.channels - tap.channel) : 0;
#pragma unroll
    for (int i = AOTP_SPATIAL_AXES - 1; i > 0; i--)
      tap.index[i] = take_remainder(rest, p.axes[i].taps);
    tap.index[0] = rest;
    return tap;
  }

  __device__ void fetch_a(uint32_t slot, int stage) const {
    const Tap tap = tap_of(stage);
#pragma unroll
    for (int pass = 0; pass < A_PASSES; pass++) {
      uint32_t offset = tap.channel;
      bool inside = true;
#pragma unroll
      for (int i = 0; i < AOTP_SPATIAL_AXES; i++) {
        const uint32_t at = pixels[pass].corner[i] + tap.index[i] * p.axes[i].tap_step;
        inside &= at < (uint32_t)p.axes[i].inputs;
        offset += at * p.axes[i].input_stride;
      }
      copy_chunk_async(slot + own_place() + pass * PASS_BYTES,
                       pixels[pass].image + (uint64_t)offset * ELEMENT_BYTES,
                       inside ? tap.bytes : 0);
    }
  }

  __device__ void fetch_b(uint32_t slot, int stage) const {
    const Tap tap = tap_of(stage);
    uint32_t offset = tap.channel;
#pragma unroll
    for (int i = 0; i < AOTP_SPATIAL_AXES; i++)
      offset += tap.index[i] * p.axes[i].weight_stride;
    filters.fetch(slot + B_START, offset, tap.bytes);
  }
};

template <Form> struct FetchOf : ProductFetch { using ProductFetch::ProductFetch; };
template <> struct FetchOf<PRODUCT_BY_ROWS> : ByRowsFetch { using ByRowsFetch::ByRowsFetch; };
template <> struct FetchOf<CONVOLUTION> : ConvolutionFetch {
  using ConvolutionFetch::ConvolutionFetch;
};
