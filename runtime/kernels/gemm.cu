// Matmuls, and convolutions as implicit matmuls: a block computes one tile of the output.
// ENTRY names the kernel; gemm_shape.cuh lists the other definitions.
#include "runtime/kernels/gemm_block.cuh"
#include "runtime/kernels/gemm_held.cuh"

struct Block {
  Vec4 corner;
  uint32_t split;
};

DEVICE Block locate_block(const aotp_gemm_params &p) {
  uint32_t rest = blockIdx.x;
  const int inner = take_remainder(rest, p.inner_tiles);
  const int outer = take_remainder(rest, p.outer_tiles);
  const uint32_t batch = take_remainder(rest, p.batches);
  const bool columns_first = p.flags & AOTP_GEMM_COLUMNS_FIRST;
  return {
      {batch, (columns_first ? outer : inner) * ROWS, (columns_first ? inner : outer) * COLUMNS},
      rest};
}

// False if the tile is still to be multiplied. An infinity has no lower bits to split off, so a
// tile with a sum that is not finite starts again, to get the infinities and NaNs that float32
// gives.
DEVICE bool multiply_split(const Pipeline &pipeline, Warp &warp, Vec4 corner) {
  const aotp_gemm_params &p = pipeline.p;
  if constexpr (SUMS_IN_RUNS) {
    if (!(p.flags & AOTP_GEMM_SPLITS_FLOATS))
      return false;
    pipeline.drain_in_runs<true>(warp);
    if (__syncthreads_and(
            warp.has_only_finite_sums(p.rows - corner.row, p.columns - corner.column)))
      return true;
    warp.clear();
    pipeline.fill();
  }
  return false;
}

DEVICE void finish_through_shared(const Pipeline &pipeline, Vec4 corner, char *out,
                                  const char *bias) {
  const aotp_gemm_params &p = pipeline.p;
  const bool fused = has_epilogue();
  const FirstVec4 vec4 = first_vec4(p, corner, out, fused ? nullptr : bias);
  Chunks chunks = {p, bias, corner};
  if (fused && Chunks::STARTS_EARLY)
    chunks.start();
  Warp warp;
  if (!multiply_split(pipeline, warp, corner))
    pipeline.drain(warp);
  __syncthreads();
  warp.share_sums();
  if (fused && !Chunks::STARTS_EARLY)
    chunks.start();
  __syncthreads();
  if (fused)
    chunks.finish();
  else
    store_tile(p, corner, out, bias, vec4);
}

// An output that is not made of whole chunks goes through shared memory after all.
DEVICE void finish_from_registers(const Pipeline &pipeline, Vec4 corner, char *out,
                                  const char *bias) {
  const aotp_gemm_params &p = pipeline.p;
  Warp warp;
  HeldChunks chunks(p, out, bias, corner, warp);
  if (chunks.can_store() && HeldChunks::STARTS_EARLY)
    chunks.start();
  pipeline.drain(warp);
  if (chunks.can_store()) {
    if (!HeldChunks::STARTS_EARLY)
      chunks.start();
    return chunks.finish(warp.sums);
  }
  const FirstVec4 vec4 = first_vec4(p, corner, out, bias);
  __syncthreads();
  warp.share_sums();
  __syncthreads();
  store_tile(p, corner, out, bias, vec4);
}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    ENTRY(char *out, const char *a, const char *b, const char *bias, const aotp_gemm_params p) {
  const auto [corner, split] = locate_block(p);
  a += corner.batch * p.a.batch * ELEMENT_BYTES;
  b += corner.batch * p.b.batch * ELEMENT_BYTES;
  out += split * p.split_stride * sizeof(float);
  const int first = split * p.split_stages, stages = (p.depth + STAGE_DEPTH - 1) / STAGE_DEPTH;
  const Pipeline pipeline = {
      p, {p, a, b, corner.row, corner.column}, first, min(p.split_stages, stages - first)};
  pipeline.fill();
  launch_dependents();

  if constexpr (HOLDS_CHUNKS)
    finish_from_registers(pipeline, corner, out, bias);
  else
    finish_through_shared(pipeline, corner, out, bias);
}
