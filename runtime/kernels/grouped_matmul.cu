// runtime/ops/grouped_matmul.h. A block finds its group, narrows the parameters to that group's
// matmul, and computes a tile of it. Ends out of range or out of order leave the result
// unspecified, but reach no memory outside the operands.
#include "runtime/kernels/gemm_block.cuh"

struct Groups {
  const char *ends;
  int64_t stride;
  int count, size;

  // Group `count` is what follows the last.
  __device__ int start(int group) const {
    if (group == 0 || group > count)
      return group ? size : 0;
    const int end = load_bits(AOTP_FLOAT32, ends + (group - 1) * stride * 4); // Any 32 bits.
    return min(max(end, 0), size);
  }

  // The next group's is far enough on for all the rows of this one, so no sum over groups is
  // needed.
  __device__ uint32_t first_tile(int group) const { return (uint32_t)start(group) / ROWS + group; }

  __device__ int of_tile(uint32_t tile) const {
    int low = 0, high = count;
    while (low < high) {
      const int middle = high - (high - low) / 2;
      if (first_tile(middle) <= tile)
        low = middle;
      else
        high = middle - 1;
    }
    return low;
  }
};

// A group that starts within a chunk is fetched from the chunk's start. The thread that fetched
// such a chunk clears the `elements` that belong to earlier groups, once they have arrived.
DEVICE void clear_first_elements(int elements) {
  wait_for_copies<STAGES - 1>();
  if (threadIdx.x % DEPTH_CHUNKS != 0)
    return;
#pragma unroll 1
  for (int at = 0; at < elements * ELEMENT_BYTES; at += 2)
    for (int pass = 0; pass < A_PASSES + B_PASSES; pass++) // B follows A.
      *(uint16_t *)(shared + own_place() + pass * PASS_BYTES + at) = 0;
}
static_assert(A_PASSES * PASS_BYTES == B_START);

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    ENTRY(char *out, const char *a, const char *b, const char *ends, const aotp_gemm_params whole,
          int64_t ends_stride, int along_depth) {
  aotp_gemm_params p = whole;
  uint32_t rest = blockIdx.x;
  Vec4 corner = {0, 0, (int)take_remainder(rest, p.inner_tiles) * COLUMNS};
  const Groups groups = {ends, ends_stride, (int)p.batches.value, along_depth ? p.depth : p.rows};
  int skipped = 0;
  wait_for_predecessors();
  if (FORM == MATMUL && along_depth) {
    corner.row = take_remainder(rest, p.outer_tiles) * ROWS;
    corner.batch = rest;
    const int start = groups.start(rest);
    skipped = start % CHUNK_ELEMENTS;
    p.depth = max(groups.start(rest + 1) - start, 0) + skipped;
    a += (int64_t)(start - skipped) * ELEMENT_BYTES;
    b += (int64_t)(start - skipped) * ELEMENT_BYTES;
  } else {
    const int group = groups.of_tile(rest), start = groups.start(group);
    const int64_t row = (int64_t)(rest - groups.first_tile(group)) * ROWS;
    p.rows = groups.start(group + 1) - start;
    if (row >= p.rows)
      return;
    corner.row = (int)row;
    p.depth = group < groups.count ? p.depth : 0;
    a += start * p.a.row * ELEMENT_BYTES;
    b += group * p.b.batch * ELEMENT_BYTES;
    out += start * p.out.row * ELEMENT_BYTES;
  }

  const Pipeline pipeline = {
      p, {p, a, b, corner.row, corner.column}, 0, (p.depth + STAGE_DEPTH - 1) / STAGE_DEPTH};
  pipeline.fill();
  launch_dependents();
  if (skipped)
    clear_first_elements(skipped);

  Warp warp;
  pipeline.drain(warp);
  __syncthreads();
  warp.share_sums();
  __syncthreads();
  const Vec4 at = locate_vec4(p, corner, threadIdx.x);
  store_tile(p, corner, out, nullptr, {at, out_address(p, out, at), {}});
}
