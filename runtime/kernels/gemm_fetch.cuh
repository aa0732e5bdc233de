// Starts the copies of one stage of A and B into a slot of shared memory. Depth past the end and
// the padding of an image arrive as zeros, so the arithmetic has no edge cases. Rows and columns
// past the end are left as they are: they reach only sums that are never stored.
#pragma once

#include "runtime/kernels/gemm_shape.cuh"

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
template <bool RAGGED> DEVICE int chunk_bytes(int elements_left) {
  if (RAGGED)
    return min(max(elements_left, 0), CHUNK_ELEMENTS) * ELEMENT_BYTES;
  return elements_left > 0 ? AOTP_CHUNK_BYTES : 0;
}

// A stage's copies are numbered: A's passes, then B's.
struct Passes {
  int first, end;

  __device__ constexpr bool has(int pass) const { return first <= pass && pass < end; }
};
constexpr int PASS_COUNT = A_PASSES + B_PASSES;
enum Operand { A, B };

// Lines that are dense along the depth.
template <Operand OF> struct Lines {
  static constexpr int FIRST_PASS = OF == A ? 0 : A_PASSES, COUNT = OF == A ? A_PASSES : B_PASSES;
  const char *first;
  int64_t pass_stride_bytes;
  int left;

  __device__ Lines(const char *matrix, int64_t stride, int start, int count)
      : first(matrix + (start + own_line()) * stride * ELEMENT_BYTES),
        pass_stride_bytes(stride * PASS_LINES * ELEMENT_BYTES), left(count - start - own_line()) {}

  DEVICE uint32_t place(int pass) {
    if (OF == A)
      return own_place() + pass * PASS_BYTES;
    // B's permutation spans two passes. Spelled so, it costs no instruction in the loop.
    const uint32_t of_first = by_columns_offset(own_line(), threadIdx.x % DEPTH_CHUNKS);
    const uint32_t turn = by_columns_offset(pass * PASS_LINES, 0) - pass * PASS_BYTES;
    return B_START + pass * PASS_BYTES + (of_first ^ turn);
  }

  template <bool RAGGED>
  __device__ void fetch(Passes passes, bool wanted, uint32_t slot, uint32_t offset,
                        int bytes) const {
    const char *from = first + (uint64_t)offset * ELEMENT_BYTES;
#pragma unroll
    for (int pass = 0; pass < COUNT; pass++)
      if (passes.has(FIRST_PASS + pass))
        copy_chunk_async<RAGGED>(pass * PASS_LINES < (wanted ? left : 0), slot + place(pass),
                                 from + pass * pass_stride_bytes, bytes);
  }
};

template <Form> struct Fetcher;

template <> struct Fetcher<MATMUL> {
  Lines<A> rows;
  Lines<B> columns;

  __device__ Fetcher(const aotp_gemm_params &p, const char *a, const char *b, int row, int column)
      : rows(a, p.a.row, row, p.rows), columns(b, p.b.column, column, p.columns) {}

  template <bool RAGGED>
  __device__ void fetch(const aotp_gemm_params &p, Passes passes, uint32_t slot, int stage,
                        bool wanted) const {
    const int bytes = chunk_bytes<RAGGED>(p.depth - own_depth(stage));
    rows.fetch<RAGGED>(passes, wanted, slot, own_depth(stage), bytes);
    columns.fetch<RAGGED>(passes, wanted, slot, own_depth(stage), bytes);
  }
};

template <> struct Fetcher<MATMUL_BY_ROWS> {
  static constexpr int PASS_DEPTH = THREADS / COLUMN_CHUNKS;
  Lines<A> rows;
  const char *first;
  int columns_left;

  __device__ Fetcher(const aotp_gemm_params &p, const char *a, const char *b, int row, int column)
      : rows(a, p.a.row, row, p.rows) {
    column += threadIdx.x % COLUMN_CHUNKS * CHUNK_ELEMENTS;
    first = b + (int64_t)column * ELEMENT_BYTES;
    columns_left = p.columns - column;
  }

  template <bool RAGGED>
  __device__ void fetch(const aotp_gemm_params &p, Passes passes, uint32_t slot, int stage,
                        bool wanted) const {
    rows.fetch<RAGGED>(passes, wanted, slot, own_depth(stage),
                       chunk_bytes<RAGGED>(p.depth - own_depth(stage)));
    const int line = threadIdx.x / COLUMN_CHUNKS, depth = stage * STAGE_DEPTH + line;
    const uint32_t to = slot + B_START + by_rows_offset(line, threadIdx.x % COLUMN_CHUNKS);
    const int bytes = RAGGED ? chunk_bytes<true>(columns_left) : AOTP_CHUNK_BYTES;
    const char *from = first + depth * p.b.row * ELEMENT_BYTES;
#pragma unroll
    for (int pass = 0; pass < B_PASSES; pass++)
      if (passes.has(A_PASSES + pass))
        copy_chunk_async<RAGGED>(wanted && columns_left > 0, to + pass * PASS_BYTES,
                                 from + pass * PASS_DEPTH * ELEMENT_BYTES * p.b.row,
                                 pass * PASS_DEPTH < p.depth - depth ? bytes : 0);
  }
};

template <> struct Fetcher<CONVOLUTION> {
  // Where the first tap of an output reads, which may be outside the image.
  struct Corner {
    const char *address;
    uint32_t at[AOTP_SPATIAL_AXES];
  };
  // How far from there this thread's chunk of a stage lies.
  struct Tap {
    uint32_t distance[AOTP_SPATIAL_AXES];
    int32_t input_offset, weight_offset, bytes;
  };

  Corner corners[A_PASSES];
  int rows_left;
  Lines<B> filters;

  __device__ Fetcher(const aotp_gemm_params &p, const char *a, const char *b, int row, int column)
      : rows_left(p.rows - row - own_line()), filters(b, p.b.column, column, p.columns) {
#pragma unroll
    for (int pass = 0; pass < A_PASSES; pass++) {
      uint32_t rest = row + own_line() + pass * PASS_LINES;
      int64_t offset = 0;
#pragma unroll
      for (int i = AOTP_SPATIAL_AXES - 1; i >= 0; i--) {
        const aotp_axis &axis = p.axes[i];
        corners[pass].at[i] = axis.origin + take_remainder(rest, axis.outputs) * axis.step;
        offset += (int64_t)(int32_t)corners[pass].at[i] * axis.input_stride;
      }
      corners[pass].address = a + (rest * p.a.row + offset) * ELEMENT_BYTES;
    }
  }

  template <bool RAGGED> DEVICE Tap tap_of(const aotp_gemm_params &p, int stage) {
    Tap tap;
    uint32_t rest = own_depth(stage);
    const int channel = take_remainder(rest, p.tap_depth);
    const int bytes = RAGGED ? chunk_bytes<true>(p.channels - channel) : AOTP_CHUNK_BYTES;
    tap.bytes = own_depth(stage) < p.depth ? bytes : 0;
    tap.input_offset = tap.weight_offset = channel;
#pragma unroll
    for (int i = AOTP_SPATIAL_AXES - 1; i >= 0; i--) {
      const uint32_t index = i > 0 ? take_remainder(rest, p.axes[i].taps) : rest;
      tap.distance[i] = index * p.axes[i].tap_step;
      tap.input_offset += tap.distance[i] * p.axes[i].input_stride;
      tap.weight_offset += index * p.axes[i].weight_stride;
    }
    return tap;
  }

  template <bool RAGGED>
  __device__ void fetch(const aotp_gemm_params &p, Passes passes, uint32_t slot, int stage,
                        bool wanted) const {
    const Tap tap = tap_of<RAGGED>(p, stage);
#pragma unroll
    for (int pass = 0; pass < A_PASSES; pass++) {
      if (!passes.has(pass))
        continue;
      bool inside = true;
#pragma unroll
      for (int i = 0; i < AOTP_SPATIAL_AXES; i++)
        inside &= corners[pass].at[i] + tap.distance[i] < (uint32_t)p.axes[i].inputs;
      copy_chunk_async<RAGGED>(pass * PASS_LINES < (wanted ? rows_left : 0),
                               slot + own_place() + pass * PASS_BYTES,
                               corners[pass].address + (int64_t)tap.input_offset * ELEMENT_BYTES,
                               inside ? tap.bytes : 0);
    }
    filters.fetch<RAGGED>(passes, wanted, slot, tap.weight_offset, tap.bytes);
  }
};

DEVICE void fetch_stage(const Fetcher<FORM> &fetcher, const aotp_gemm_params &p, Passes passes,
                        uint32_t slot, int stage) {
  if (p.flags & AOTP_GEMM_RAGGED)
    fetcher.fetch<true>(p, passes, slot, stage, true);
  else
    fetcher.fetch<false>(p, passes, slot, stage, true);
}
