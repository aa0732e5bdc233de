// The arithmetic of attention in one DTYPE.
//
// In a tensor-core result, lane l holds columns 2 (l % 4) and the next, of rows l / 4 and
// 8 + l / 4.
#ifndef KERNELS_ATTENTION_MMA_CUH
#define KERNELS_ATTENTION_MMA_CUH

#include "runtime/kernels/attention_scores.cuh"
#include "runtime/kernels/split_float.cuh"

constexpr bool SINGLE = DTYPE == AOTP_FLOAT32;
constexpr int BYTES = SINGLE ? 4 : 2;
constexpr int ROW_BYTES = HEAD_SIZE * BYTES;

__device__ inline uint32_t pair_pack(float low, float high) {
  uint32_t pair;
  if (DTYPE == AOTP_FLOAT16)
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  else
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

__device__ inline void four_store(char *to, float4 four, float factor) {
  four = {four.x * factor, four.y * factor, four.z * factor, four.w * factor};
  if (SINGLE)
    *reinterpret_cast<float4 *>(to) = four;
  else
    *reinterpret_cast<uint2 *>(to) = {pair_pack(four.x, four.y), pair_pack(four.z, four.w)};
}

#define MMA(shape, type, c, a, b0, b1)                                                             \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, "            \
      "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                              \
      : "+f"((c)[0]), "+f"((c)[1]), "+f"((c)[2]), "+f"((c)[3])                                     \
      : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "r"(b0), "r"(b1))

// c += a b, over 32 bytes of each row of a.
__device__ inline void multiply(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  if (DTYPE == AOTP_FLOAT16) {
    MMA("m16n8k16", "f16", c, a, b0, b1);
  } else if (DTYPE == AOTP_BFLOAT16) {
    MMA("m16n8k16", "bf16", c, a, b0, b1);
  } else {
    add_split_product(c, split_floats(a), split_floats({b0, b1}));
  }
}

__device__ inline float bias_from_bits(uint32_t bits, const aotp_attention_plan &plan) {
  return plan.mask_dtype == AOTP_FLOAT32 ? __uint_as_float(bits) : float_from_bits(bits, DTYPE);
}

// A lane's scores for KEYS keys: [n][i] is of its row i / 2, and of its key 8 n + i % 2.
template <int KEYS> using Scores = float[KEYS / 8][4];

template <int N, typename Change>
__device__ inline void scores_each(float (&scores)[N][4], Change change) {
#pragma unroll
  for (int n = 0; n < N; n++)
#pragma unroll
    for (int i = 0; i < 4; i++)
      scores[n][i] = change(scores[n][i], n, i);
}

// `query` and `key` are the lane's first.
template <int N>
__device__ inline void scores_cut(float (&scores)[N][4], int query, int key,
                                  const aotp_attention_plan &plan) {
  int ends[2] = {keys_seen_by(query, plan) - key, keys_seen_by(query + 8, plan) - key};
  scores_each(scores, [&](float score, int n, int i) {
    return n * 8 + i % 2 < ends[i / 2] ? score : minus_infinity();
  });
}

// What a mask's row adds to score [n][i] of a lane whose first key is `key`.
template <typename Bits>
__device__ inline uint32_t bias_load(const char *row, int key, int n, int i,
                                     const aotp_attention_plan &plan) {
  int at = n * 8 + i % 2;
  return at < plan.keys - key ? (reinterpret_cast<const Bits *>(row) + key)[at] : 0;
}

// Scales the scores and adds a head's mask. Queries past the end read the last one's.
template <int N>
__device__ inline void scores_bias(float (&scores)[N][4], const char *mask, int query, int key,
                                   const aotp_attention_plan &plan) {
  const char *rows[2] = {mask + min(query, plan.queries - 1) * plan.mask.row,
                         mask + min(query + 8, plan.queries - 1) * plan.mask.row};
  if (!SINGLE && key / 8 * 8 + N * 8 <= plan.paired_keys) {
    scores_each(scores, [&](float x, int n, int i) {
      uint32_t pair = reinterpret_cast<const uint32_t *>(rows[i / 2] + key * 2)[n * 4];
      return x * plan.scale + float_from_bits(pair >> i % 2 * 16, DTYPE);
    });
  } else if (SINGLE || plan.mask_dtype == AOTP_FLOAT32) {
    scores_each(scores, [&](float x, int n, int i) {
      return x * plan.scale + __uint_as_float(bias_load<uint32_t>(rows[i / 2], key, n, i, plan));
    });
  } else {
    scores_each(scores, [&](float x, int n, int i) {
      return x * plan.scale +
             float_from_bits(bias_load<uint16_t>(rows[i / 2], key, n, i, plan), DTYPE);
    });
  }
}

// The softmax so far of a lane's two rows.
struct Softmax {
  static constexpr float HUGE_BASE = 1 << 20;
  float most[2] = {minus_infinity(), minus_infinity()};
  float sums[4] = {}; // As a tensor-core result: each covers its own columns.

  __device__ float base(int row) const { return most[row] == minus_infinity() ? 0 : most[row]; }
  __device__ bool is_huge() const { return fmaxf(fabsf(base(0)), fabsf(base(1))) > HUGE_BASE; }
  __device__ float lane_sum(int row) const { return sums[2 * row] + sums[2 * row + 1]; }
  __device__ float sum(int row) const { return quad_sum(lane_sum(row)); }

  // Scores times `factor`, which is positive, are powers of 2. What was summed before is to be
  // multiplied by `decay`.
  template <int N> __device__ void raise(float (&scores)[N][4], float &factor, float (&decay)[2]) {
#pragma unroll
    for (int row = 0; row < 2; row++) {
      float even = scores[0][2 * row], odd = scores[0][2 * row + 1], before = most[row];
#pragma unroll
      for (int n = 1; n < N; n++) {
        even = fmaxf(even, scores[n][2 * row]);
        odd = fmaxf(odd, scores[n][2 * row + 1]);
      }
      most[row] = fmaxf(before, quad_max(__fmul_rn(fmaxf(even, odd), factor)));
      decay[row] = power_of_2(before - base(row));
      sums[2 * row] *= decay[row];
      sums[2 * row + 1] *= decay[row];
    }
    // A fused product leaves the rounding of the maximum, which for a huge one would overflow.
    if (__any_sync(~0u, is_huge())) {
      scores_each(scores, [&](float x, int, int) { return __fmul_rn(x, factor); });
      factor = 1;
    }
  }

  // Turns those scores into weights.
  template <int N> __device__ void weigh(float (&scores)[N][4], float factor) {
    scores_each(scores, [&](float x, int, int i) {
      float weight = power_of_2(fmaf(x, factor, -base(i / 2)));
      sums[i] += weight;
      return weight;
    });
  }
};

// The weights of 16 keys, from 16 k on, as tensor cores take them.
template <int N>
__device__ inline void weights_pack(uint32_t (&pairs)[4], const float (&weights)[N][4], int k) {
#pragma unroll
  for (int i = 0; i < 4; i++)
    pairs[i] = pair_pack(weights[2 * k + i / 2][i % 2 * 2], weights[2 * k + i / 2][i % 2 * 2 + 1]);
}

template <int N> __device__ inline void rows_scale(float (&rows)[N][4], const float (&by)[2]) {
  scores_each(rows, [&](float x, int, int i) { return x * by[i / 2]; });
}

// From the products of a warp's 16 queries with a step's keys, to scores and the factor that it
// returns. `add_bias(query, key)` does what scores_bias does.
template <int N, typename AddBias>
__device__ inline float scores_finish(float (&scores)[N][4], int warp_query, Step step,
                                      const aotp_attention_plan &plan, AddBias add_bias) {
  int lane = threadIdx.x % 32, query = warp_query + lane / 4, key = step.key + lane % 4 * 2;
  float factor = plan.scale * LOG2_E;
  if (step.biased) {
    add_bias(query, key);
    if (plan.rule != AOTP_SOFTMAX_FUSED)
      scores_each(scores, [](float x, int, int) { return score_kept_finite(x); });
    scores_each(scores, [](float x, int, int) { return __fmul_rn(x, LOG2_E); });
    factor = 1;
  } else if (!(factor > 0)) {
    scores_each(scores, [&](float x, int, int) { return __fmul_rn(x, factor); });
    factor = 1;
  }
  if (step.key + N * 8 > keys_seen_by(warp_query, plan))
    scores_cut(scores, query, key, plan);
  return factor;
}

#endif
