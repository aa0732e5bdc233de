// Products, and convolutions as implicit products: a block computes one tile of the output, with
// several stages of its operands on their way to shared memory while it multiplies another.
// ENTRY names the kernel; tile_shape.cuh lists the other definitions.
#include "runtime/kernels/tile_fetch.cuh"
#include "runtime/kernels/tile_multiply.cuh"
#include "runtime/kernels/tile_output.cuh"

constexpr int ROW_QUADS = COLUMNS / 4, QUADS = ROWS * ROW_QUADS;

struct Block {
  Quad corner;
  uint32_t split;
};

DEVICE Block locate_block(const aotp_tile_params &p) {
  uint32_t rest = blockIdx.x;
  const int inner = take_remainder(rest, p.inner_tiles);
  const int outer = take_remainder(rest, p.outer_tiles);
  const uint32_t batch = take_remainder(rest, p.batches);
  const bool columns_first = p.flags & AOTP_TILE_COLUMNS_FIRST;
  return {
      {batch, (columns_first ? outer : inner) * ROWS, (columns_first ? inner : outer) * COLUMNS},
      rest};
}

DEVICE Quad locate_quad(const aotp_tile_params &p, Quad corner, uint32_t index) {
  const bool by_rows = p.flags & AOTP_TILE_OUT_BY_ROWS;
  return {corner.batch, corner.row + (int)(by_rows ? index % ROWS : index / ROW_QUADS),
          corner.column + 4 * (int)(by_rows ? index / ROWS : index % ROW_QUADS)};
}

DEVICE float4 gather_sums(int row, int column) {
  const float *from = (const float *)shared + row * SUM_PITCH + column;
  float4 sum = *(const float4 *)from;
#pragma unroll
  for (int layer = 1; layer < DEPTH_WARPS; layer++)
    add_quad(sum, *(const float4 *)(from + layer * ROWS * SUM_PITCH));
  return sum;
}

// `loaded` is the bias of this thread's first quad.
DEVICE void store_tile(const aotp_tile_params &p, Block block, char *out, const char *bias,
                       QuadBias loaded) {
  const bool bias_varies = p.bias.row != 0 || p.flags & AOTP_TILE_OUT_BY_ROWS;
#pragma unroll 1
  for (uint32_t index = threadIdx.x; index < QUADS; index += THREADS) {
    const Quad at = locate_quad(p, block.corner, index);
    if (at.row >= p.rows || at.column >= p.columns)
      break; // So are this thread's later quads.
    const float4 sum = gather_sums(at.row - block.corner.row, at.column - block.corner.column);
    if (p.splits > 1) {
      ((float4 *)out)[partial_index(p, block.split, at)] = sum;
      continue;
    }
    if (QUADS > THREADS && bias_varies && index >= THREADS)
      loaded = load_bias(DTYPE, p, bias, at);
    store_quad(DTYPE, p, out, out_offset<FORM == CONVOLUTION>(p, at), at.column, sum, loaded);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    ENTRY(char *out, const char *a, const char *b, const char *bias, const aotp_tile_params p) {
  const Block block = locate_block(p);
  const FetchOf<FORM> operands(p, a + block.corner.batch * p.a.batch * ELEMENT_BYTES,
                               b + block.corner.batch * p.b.batch * ELEMENT_BYTES, block.corner.row,
                               block.corner.column);
  const int first = block.split * p.split_stages;
  const int count = min(p.split_stages, (p.depth + STAGE_DEPTH - 1) / STAGE_DEPTH - first);
  const uint32_t slots = (uint32_t)__cvta_generic_to_shared(shared);

  // Weights start to arrive while the kernels before this one still run.
  if (!(p.flags & AOTP_TILE_B_CONSTANT))
    wait_for_predecessors();
#pragma unroll 1
  for (int i = 0; i < min(count, STAGES - 1); i++)
    operands.fetch_b(slots + i * SLOT_BYTES, first + i);
  wait_for_predecessors();
#pragma unroll 1
  for (int i = 0; i < STAGES - 1; i++) {
    if (i < count)
      operands.fetch_a(slots + i * SLOT_BYTES, first + i);
    commit_copies();
  }
  launch_dependents();
  const QuadBias loaded = load_bias(DTYPE, p, bias, locate_quad(p, block.corner, threadIdx.x));

  Warp warp;
  uint32_t full = 0, spent = (STAGES - 1) * SLOT_BYTES;
#pragma unroll 1
  for (int i = 0; i < count; i++) {
    wait_for_copies<STAGES - 2>();
    __syncthreads();
    if (i + STAGES - 1 < count) {
      operands.fetch_a(slots + spent, first + i + STAGES - 1);
      operands.fetch_b(slots + spent, first + i + STAGES - 1);
    }
    commit_copies();
    if constexpr (TENSOR_CORES)
      warp.multiply_on_tensor_cores(slots + full);
    else
      warp.multiply_floats(shared + full);
    spent = full;
    full = full == (STAGES - 1) * SLOT_BYTES ? 0 : full + SLOT_BYTES;
  }

  __syncthreads();
  warp.share_sums();
  __syncthreads();
  store_tile(p, block, out, bias, loaded);
}
