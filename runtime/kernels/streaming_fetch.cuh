// How a warp brings pieces of a weight to shared memory, from these definitions:
//   WEIGHT  the weight's aotp_dtype      INPUT  that of the activations
#pragma once

#include "runtime/kernels/gemm_instructions.cuh"
#include "runtime/ops/streaming_params.h"

constexpr bool IS_INT4 = WEIGHT == AOTP_PACKED_INT4;
constexpr int INPUT_BYTES = aotp_factor_bytes(INPUT);
constexpr int PIECE_DEPTH = aotp_piece_depth(WEIGHT), PIECE_BYTES = aotp_piece_bytes(WEIGHT);
constexpr int STRIP_BYTES = 1024, SCALES_START = 2 * STRIP_BYTES; // In a piece.

extern __shared__ __align__(128) char shared[];

DEVICE uint32_t shared_start() {
  return (uint32_t)__cvta_generic_to_shared(shared);
}

DEVICE int lane_id() {
  return threadIdx.x % 32;
}

DEVICE int clamp_to_chunk(int bytes) {
  return max(0, min(bytes, AOTP_CHUNK_BYTES));
}

// Of a chunk in a strip. Odd lines swap their halves, so that two lines fill the banks.
DEVICE uint32_t strip_offset(int line, int chunk) {
  return line * 128 + (chunk ^ line % 2 * 4) * AOTP_CHUNK_BYTES;
}

// Eight lines of a weight, as one lane fetches them. Lines past the last repeat it.
struct Strip {
  const char *chunks[2], *scales;

  __device__ Strip() {}
  __device__ Strip(const aotp_streamed_weight &w, const char *weight, const char *groups,
                   int strip) {
    const int lane = lane_id();
    if constexpr (IS_INT4) {
      strip = min(strip, w.columns / AOTP_STRIP_COLUMNS - 1);
      chunks[0] = weight + strip * w.weight_pitch + lane * AOTP_CHUNK_BYTES;
      chunks[1] = chunks[0] + STRIP_BYTES / 2;
      scales = groups + strip * 32 + lane % 2 * AOTP_CHUNK_BYTES;
    } else {
      for (int i = 0; i < 2; i++) {
        const int line = min(strip * AOTP_STRIP_COLUMNS + lane / 8 + 4 * i, w.columns - 1);
        chunks[i] = weight + line * w.weight_pitch + lane % 8 * AOTP_CHUNK_BYTES;
      }
    }
  }
};

// Unless the chunk IS_WHOLE, only its first `bytes` are read, and zeros fill the rest. There is no
// cache hint: before CUDA 13.4, ptxas can turn a cp.async with one into an illegal instruction.
template <bool IS_WHOLE> DEVICE void copy_weights(uint32_t to, const char *from, int bytes) {
  if constexpr (IS_WHOLE)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
  else
    copy_chunk_async<!IS_INT4>(true, to, from, bytes);
}

// `left` is the depth from the piece's start on.
template <bool IS_WHOLE>
DEVICE void copy_piece(uint32_t slot, const Strip (&strips)[2], const aotp_streamed_weight &w,
                       int left, uint32_t piece) {
  constexpr auto copy = copy_weights<IS_WHOLE>;
  const int lane = lane_id();
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const char *from = strips[i / 2].chunks[i % 2];
    const uint32_t to = slot + i * STRIP_BYTES / 2;
    if constexpr (IS_INT4)
      copy(to + lane * AOTP_CHUNK_BYTES, from + piece * STRIP_BYTES, left > i % 2 * 128);
    else
      copy(to + strip_offset(lane / 8, lane % 8), from + piece * 128,
           clamp_to_chunk(left * aotp_factor_bytes(WEIGHT) - lane % 8 * AOTP_CHUNK_BYTES));
  }
  if constexpr (IS_INT4) { // As [8 times 32 codes, 16 lines].
    const uint32_t group = (piece * PIECE_DEPTH + lane / 4 * 32) >> w.group_shift;
    const char *from = lane & 2 ? strips[1].scales : strips[0].scales;
    copy(slot + SCALES_START + lane * AOTP_CHUNK_BYTES,
         from + uint64_t(group) * uint32_t(w.scale_stride * 2), lane / 4 * 32 < left);
  }
}

// Past the depth, a piece holds weights of 0. The strips' groups lie as those of `w` do.
DEVICE void fetch_piece(uint32_t slot, const Strip (&strips)[2], const aotp_streamed_weight &w,
                        int depth, int piece) {
  const int left = depth - piece * PIECE_DEPTH;
  if (__builtin_expect(left >= PIECE_DEPTH, true))
    copy_piece<true>(slot, strips, w, left, piece);
  else
    copy_piece<false>(slot, strips, w, left, piece);
}
