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

// Reads the first `bytes` of a chunk, and fills the rest with zeros.
DEVICE void copy_weights(uint32_t to, const char *from, int bytes, uint64_t policy) {
  asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2, %3;" ::"r"(to),
               "l"(from), "r"(bytes), "l"(policy)
               : "memory");
}

// What is read once should not push activations and caches out of L2.
DEVICE uint64_t cache_policy(bool is_read_once) {
  uint64_t policy;
  if (is_read_once)
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  else
    asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(policy));
  return policy;
}

// Past the depth, a piece holds weights of 0. The strips' groups lie as those of `w` do.
DEVICE void fetch_piece(uint32_t slot, const Strip (&strips)[2], const aotp_streamed_weight &w,
                        int depth, int piece, uint64_t policy) {
  const int lane = lane_id(), left = depth - piece * PIECE_DEPTH;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const char *from = strips[i / 2].chunks[i % 2];
    const uint32_t to = slot + i / 2 * STRIP_BYTES;
    if constexpr (IS_INT4)
      copy_weights(to + i % 2 * STRIP_BYTES / 2 + lane * AOTP_CHUNK_BYTES,
                   from + piece * STRIP_BYTES, left > i % 2 * 128 ? AOTP_CHUNK_BYTES : 0, policy);
    else
      copy_weights(to + strip_offset(lane / 8 + i % 2 * 4, lane % 8), from + piece * 128,
                   clamp_to_chunk(left * aotp_factor_bytes(WEIGHT) - lane % 8 * AOTP_CHUNK_BYTES),
                   policy);
  }
  if constexpr (IS_INT4) { // As [8 times 32 codes, 16 lines].
    const int place = piece * PIECE_DEPTH + lane / 4 * 32;
    const char *from = lane & 2 ? strips[1].scales : strips[0].scales;
    copy_weights(slot + SCALES_START + lane * AOTP_CHUNK_BYTES,
                 from + (place >> w.group_shift) * w.scale_stride * 2,
                 place < depth ? AOTP_CHUNK_BYTES : 0, policy);
  }
}
