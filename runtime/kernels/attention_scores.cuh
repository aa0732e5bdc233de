// What all kernels of attention do to scores, which they keep as powers of 2.
#ifndef KERNELS_ATTENTION_SCORES_CUH
#define KERNELS_ATTENTION_SCORES_CUH

#include "runtime/kernels/element.cuh"
#include "runtime/kernels/powers.cuh"
#include "runtime/ops/attention.h"

// PyTorch's fused kernels work in powers of 2 as well, where a lesser score overflows to minus
// infinity. The least float32 and the least bfloat16 are such.
constexpr float LEAST_SCORE = -3.40282347e38f / LOG2_E;

__device__ inline float minus_infinity() {
  return __uint_as_float(0xff800000);
}

// 2 ^ (x - most), where `most` may be minus infinity if x is too.
__device__ inline float weight_of(float x, float most) {
  return power_of_2(x - (most == minus_infinity() ? 0 : most));
}

// Whether an element of a mask leaves its key no weight, whatever the rest of its row is.
__device__ inline bool bias_hides(float bias, int rule) {
  return rule == AOTP_SOFTMAX_FUSED ? bias < LEAST_SCORE : bias == minus_infinity();
}

// Masks often have a finite value for minus infinity: PyTorch gives cuDNN -65504. Such a key has no
// weight beside an anchor, unless their scaled products differ by over 59,000; but in a row that
// has no anchor, it counts.
__device__ inline bool bias_is_faint(float bias) {
  return bias <= -60000;
}
__device__ inline bool bias_anchors(float bias) {
  return bias >= -500;
}

// For a softmax that is not AOTP_SOFTMAX_FUSED: a score that will not overflow.
__device__ inline float score_kept_finite(float score) {
  return score <= LEAST_SCORE && score != minus_infinity() ? 0.999f * LEAST_SCORE : score;
}

// What a row's output is multiplied by, given the sum of its weights.
__device__ inline float row_factor(float sum, int rule) {
  return sum != 0 ? __fdividef(1, sum) : rule == AOTP_SOFTMAX_PLAIN ? NAN : 0;
}

// Over the four lanes that hold a row of a tensor-core result.
__device__ inline float quad_max(float x) {
  x = fmaxf(x, __shfl_xor_sync(~0u, x, 1));
  return fmaxf(x, __shfl_xor_sync(~0u, x, 2));
}
__device__ inline float quad_sum(float x) {
  x += __shfl_xor_sync(~0u, x, 1);
  return x + __shfl_xor_sync(~0u, x, 2);
}

struct Step {
  int key;     // The first; negative after the last step.
  bool biased; // The mask has something to add.
};

// The steps of `step_keys` keys that some queries must take, in order. A whole warp walks together.
struct KeyWalk {
  const uint8_t *blocks; // Of the first queries, or NULL.
  int block_rows, step_keys, end_key;
  int wanted;        // The flag of the blocks that it takes.
  int first_key = 0; // That it has not looked at.
  uint32_t visible = 0,
           biased = 0; // Of the 32 steps before that; `visible` has those still to take.

  // A step lies in at most two blocks.
  __device__ int block_flags(int key, const aotp_attention_plan &plan) const {
    int flags = 0, first = key / AOTP_ATTENTION_BLOCK;
    int last = (min(key + step_keys, plan.keys) - 1) / AOTP_ATTENTION_BLOCK;
#pragma unroll 1
    for (int row = 0; row < block_rows; row++)
      flags |= blocks[row * plan.blocks.row + first] | blocks[row * plan.blocks.row + last];
    return flags;
  }

  __device__ Step next(const aotp_attention_plan &plan) {
    if (!blocks) {
      int key = first_key;
      first_key += key < end_key ? step_keys : 0;
      return {key < end_key ? key : -1, plan.mask_dtype != 0};
    }
    while (!visible) {
      if (first_key >= end_key)
        return {-1, false};
      int key = first_key + threadIdx.x % 32 * step_keys;
      int flags = key < end_key ? block_flags(key, plan) : 0;
      first_key += 32 * step_keys;
      visible = __ballot_sync(~0u, flags & wanted);
      biased = __ballot_sync(~0u, flags & AOTP_BLOCK_BIASED);
    }
    int bit = __ffs(visible) - 1;
    visible &= visible - 1;
    return {first_key + (bit - 32) * step_keys, (biased >> bit & 1) != 0};
  }
};

// The number of keys that a query sees, by the diagonal alone. It may be negative.
__device__ inline int keys_seen_by(int query, const aotp_attention_plan &plan) {
  return min(plan.keys, query + plan.diagonal + 1);
}

struct Place {
  uint32_t batch, head;
  int first_query;
};

// A tile of `count` queries. Later queries mostly see more keys, so within a band of
// heads the last tiles start first.
__device__ inline Place place_find(uint32_t index, int count, const aotp_attention_plan &plan) {
  uint32_t tiles = plan.query_tiles;
  uint32_t band = index / (plan.band_heads * tiles) * plan.band_heads;
  uint32_t width = min(plan.band_heads, plan.all_heads - band);
  index -= band * tiles;
  uint32_t head = band + index % width;
  return {head / plan.heads, head % plan.heads, int(tiles - 1 - index / width) * count};
}

// Whether each of these queries sees an anchor.
__device__ inline bool blocks_are_anchored(const uint8_t *blocks, int rows, int first_query,
                                           const aotp_attention_plan &plan) {
  int seen = keys_seen_by(first_query, plan);
  int columns = (seen + (seen == plan.keys ? AOTP_ATTENTION_BLOCK - 1 : 0)) / AOTP_ATTENTION_BLOCK;
  bool anchored = true;
#pragma unroll 1
  for (int row = 0; row < rows; row++) {
    int flags = 0;
#pragma unroll 1
    for (int column = threadIdx.x % 32; column < columns; column += 32)
      flags |= blocks[row * plan.blocks.row + column];
    anchored &= __any_sync(~0u, flags & AOTP_BLOCK_ANCHORED) != 0;
  }
  return anchored;
}

// It reads `blocks`, so the predecessors must have ended.
__device__ inline KeyWalk walk_start(const uint8_t *blocks, Place place, int count, int step_keys,
                                     const aotp_attention_plan &plan) {
  int last = min(place.first_query + count, plan.queries) - 1;
  int row = place.first_query / AOTP_ATTENTION_BLOCK, rows = last / AOTP_ATTENTION_BLOCK + 1 - row;
  if (blocks)
    blocks +=
        place.batch * plan.blocks.batch + place.head * plan.blocks.head + row * plan.blocks.row;
  bool anchored = blocks && blocks_are_anchored(blocks, rows, place.first_query, plan);
  return {blocks, rows, step_keys, keys_seen_by(last, plan),
          anchored ? AOTP_BLOCK_STRONG : AOTP_BLOCK_VISIBLE};
}

#endif
