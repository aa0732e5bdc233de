// attention.cu's work, for large problems in 16-bit types. A warp has 32 queries and all the keys,
// so it reads shared memory half as often. threadIdx.z picks the queries.
#include "runtime/kernels/attention_tiles.cuh"

constexpr int QUERIES = AOTP_ATTENTION_WARP_QUERIES(true), TILES = QUERIES / 16;
constexpr int BLOCK_QUERIES = AOTP_ATTENTION_WARPS * QUERIES;
constexpr int KEYS = AOTP_ATTENTION_WARP_KEYS(true, ROW_BYTES), STAGE_BYTES = 2 * KEYS * PITCH;
constexpr int DEPTH_STEPS = ROW_BYTES / 32;
constexpr bool KEEPS_QUERIES = ROW_BYTES <= 128; // In registers.

using Weights = uint32_t[KEYS / 16][TILES][4];
using RowSums = float[TILES][4]; // As tensor cores give them: [0] and [2] are a lane's two rows'.

__device__ inline void rows_clear(RowSums &sums) {
  scores_each(sums, [](float, int, int) { return 0.0f; });
}

// Most steps keep the bases of the step before, and so need no maximum. They look at the sums of
// their weights instead, and are done again with new bases if those are too large.
struct Warp {
  const aotp_attention_plan &plan;
  const int first_query;
  char *const queries;
  Output out[TILES] = {};
  Softmax softmax[TILES]; // Each lane has its rows' whole sums.
  float bases[TILES][2];
  uint32_t kept[DEPTH_STEPS][TILES][4];
  bool is_settled = false; // Each row has a base, and none is huge.

  __device__ void load_queries(uint32_t (&to)[TILES][4], int step) const {
#pragma unroll
    for (int t = 0; t < TILES; t++)
      queries_load(to[t], queries + t * 16 * PITCH + step * 32);
  }

  __device__ void keep_queries() {
#pragma unroll
    for (int step = 0; KEEPS_QUERIES && step < DEPTH_STEPS; step++)
      load_queries(kept[step], step);
  }

  template <int N> __device__ void score(float (&scores)[TILES][N][4], const char *keys) {
#pragma unroll
    for (int step = 0; step < DEPTH_STEPS; step++) {
      if (!KEEPS_QUERIES)
        load_queries(kept[step], step);
#pragma unroll
      for (int n = 0; n < N; n += 2) {
        uint32_t b[4];
        keys_load(b, keys + n * 8 * PITCH + step * 32);
#pragma unroll
        for (int t = 0; t < TILES; t++) {
          multiply(scores[t][n], kept[step][t], b[0], b[1]);
          multiply(scores[t][n + 1], kept[step][t], b[2], b[3]);
        }
      }
    }
  }

  // For the keys from `first` on. The largest weight of a row is not exact, so tensor cores sum the
  // weights as they were rounded.
  template <int N>
  __device__ void weigh(Weights &weights, RowSums &sums, int first,
                        const float (&scores)[TILES][N][4], const float (&factors)[TILES]) const {
    constexpr uint32_t ONES = DTYPE == AOTP_FLOAT16 ? 0x3c003c00 : 0x3f803f80;
#pragma unroll
    for (int t = 0; t < TILES; t++) {
      float powers[N][4] = {};
      scores_each(powers, [&](float, int n, int i) {
        return power_of_2(fmaf(scores[t][n][i], factors[t], -bases[t][i / 2]));
      });
#pragma unroll
      for (int k = 0; k < N / 2; k++) {
        weights_pack(weights[first / 16 + k][t], powers, k);
        multiply(sums[t], weights[first / 16 + k][t], ONES, ONES);
      }
    }
  }

  __device__ static bool are_small(const RowSums &sums) {
    static_assert(TILES == 2);
    constexpr float MOST = 1024; // Well within float16. A NaN fails too.
    return __all_sync(~0u, (sums[0][0] + sums[0][2]) + (sums[1][0] + sums[1][2]) <= MOST);
  }

  // For keys that no mask touches, with no branch between their products and their powers.
  __device__ bool try_plain(Weights &weights, RowSums &sums, const char *keys) {
    constexpr int GROUP = KEEPS_QUERIES ? 16 : KEYS;
    const float factor = plan.scale * LOG2_E;
    rows_clear(sums);
#pragma unroll
    for (int first = 0; first < KEYS; first += GROUP) {
      Scores<GROUP> scores[TILES] = {};
      score(scores, keys + first * PITCH);
      weigh(weights, sums, first, scores, {factor, factor});
    }
    return are_small(sums);
  }

  __device__ void raise(Scores<KEYS> (&scores)[TILES], float (&factors)[TILES]) {
    bool has_bases = plan.scale > 0;
#pragma unroll
    for (int t = 0; t < TILES; t++) {
      float decay[2];
      softmax[t].raise(scores[t], factors[t], decay);
      rows_scale(out[t], decay);
#pragma unroll
      for (int row = 0; row < 2; row++) {
        bases[t][row] = softmax[t].base(row);
        has_bases &= fabsf(softmax[t].most[row]) <= Softmax::HUGE_BASE;
      }
    }
    is_settled = __all_sync(~0u, has_bases);
  }

  __device__ void weigh_any(Weights &weights, RowSums &sums, Step step, const char *keys,
                            const char *mask, bool raises) {
    Scores<KEYS> scores[TILES] = {};
    float factors[TILES];
    keep_queries();
    score(scores, keys);
#pragma unroll
    for (int t = 0; t < TILES; t++)
      factors[t] =
          scores_finish(scores[t], first_query + 16 * t, step, plan, [&](int row, int column) {
            scores_bias(scores[t], mask, row, column, plan);
          });
#pragma unroll 1
    for (;; raises = true) {
      if (raises)
        raise(scores, factors);
      rows_clear(sums);
      weigh(weights, sums, 0, scores, factors);
      if (raises || are_small(sums))
        break;
    }
    keep_queries(); // Their registers were free meanwhile.
  }

  __device__ void take(Step step, const char *stage, const char *mask) {
    Weights weights;
    RowSums sums;
    const bool is_plain =
        is_settled && !step.biased && step.key + KEYS <= keys_seen_by(first_query, plan);
    if (!(is_plain && try_plain(weights, sums, stage)))
      weigh_any(weights, sums, step, stage, mask, is_plain || !is_settled);
#pragma unroll
    for (int i = 0; i < 2 * TILES; i++)
      softmax[i / 2].sums[i % 2 * 2] += sums[i / 2][i % 2 * 2];
#pragma unroll
    for (int k = 0; k < KEYS / 16; k++)
      values_add(out, weights[k], stage + (KEYS + 16 * k) * PITCH);
  }

  // It gathers the rows where their queries were.
  __device__ void write(char *matrix) const {
#pragma unroll
    for (int i = 0; i < 2 * TILES; i++) {
      const int t = i / 2, row = i % 2;
      float factor = row_factor(softmax[t].sums[2 * row], plan.rule);
      uint32_t *pairs = reinterpret_cast<uint32_t *>(queries + (i * 8 + threadIdx.x / 4) * PITCH);
#pragma unroll
      for (int n = 0; n < HEAD_SIZE / 8; n++)
        pairs[n * 4 + threadIdx.x % 4] =
            pair_pack(out[t][n][2 * row] * factor, out[t][n][2 * row + 1] * factor);
    }
    __syncwarp();
#pragma unroll
    for (int piece = 0; piece < QUERIES * ROW_PIECES; piece += 32) {
      int row = (piece + threadIdx.x) / ROW_PIECES, column = threadIdx.x % ROW_PIECES * 16;
      if (first_query + row < plan.queries && column < plan.value_size * BYTES)
        *reinterpret_cast<uint4 *>(matrix + (first_query + row) * plan.out.row + column) =
            *reinterpret_cast<const uint4 *>(queries + row * PITCH + column);
    }
  }
};

// Copies a stage that lies wholly inside the keys and values, in few instructions.
struct WholeStages {
  static constexpr int ROW_STEP = 32 * AOTP_ATTENTION_WARPS / ROW_PIECES;
  const char *key, *value;
  uint32_t to;
  int end; // They start before this key.

  __device__ WholeStages(Copier copier, const Head &head, char *stages,
                         const aotp_attention_plan &plan)
      : key(head.key + copier.first_row() * plan.key.row + copier.column()),
        value(head.value + copier.first_row() * plan.value.row + copier.column()),
        to(__cvta_generic_to_shared(stages + copier.first_row() * PITCH + copier.column())),
        end(plan.key_size == HEAD_SIZE && plan.value_size == HEAD_SIZE &&
                    (plan.key.row | plan.value.row) >> 24 == 0
                ? plan.keys - KEYS + 1
                : 0) {
    // Or ptxas would compute them anew for each stage.
    key = (const char *)__shfl_sync(~0u, (uint64_t)key, threadIdx.x);
    value = (const char *)__shfl_sync(~0u, (uint64_t)value, threadIdx.x);
    to = __shfl_sync(~0u, to, threadIdx.x);
  }

  __device__ static void fetch_rows(uint32_t to, const char *from, uint32_t stride,
                                    uint32_t first) {
    from += (uint64_t)first * stride;
#pragma unroll
    for (int row = 0; row < KEYS; row += ROW_STEP, from += ROW_STEP * stride)
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to + row * PITCH), "l"(from)
                   : "memory");
  }

  __device__ void fetch(int offset, int first, const aotp_attention_plan &plan) const {
    fetch_rows(to + offset, key, plan.key.row, first);
    fetch_rows(to + offset + KEYS * PITCH, value, plan.value.row, first);
  }
};

extern "C" __global__ void __launch_bounds__(32 * AOTP_ATTENTION_WARPS, 2)
    attention(char *out, const char *query, const char *key, const char *value, const char *mask,
              const uint8_t *blocks, aotp_attention_plan plan) {
  const Place place = place_find(blockIdx.x, BLOCK_QUERIES, plan);
  Head head = {out, query, key, value, mask};
  head.move_to(place, plan);
  const unsigned own = __shfl_sync(~0u, threadIdx.z, 0); // The compiler knows this to be uniform.
  const Copier copier = {(threadIdx.z * 32 + threadIdx.x) % (32 * AOTP_ATTENTION_WARPS),
                         32 * AOTP_ATTENTION_WARPS};
  Warp warp = {plan, place.first_query + int(own * QUERIES), shared + own * QUERIES * PITCH};
  const int end_key =
      warp.first_query < plan.queries ? keys_seen_by(warp.first_query + QUERIES - 1, plan) : 0;
  char *stages = shared + BLOCK_QUERIES * PITCH;
  const WholeStages whole(copier, head, stages, plan);

  asm volatile("// aotp:wait" ::: "memory");
  asm volatile("// aotp:launch_dependents" ::: "memory");
  KeyWalk walk = walk_start(blocks, place, BLOCK_QUERIES, KEYS, plan);
  Step next = walk.next(plan);
  if (next.key >= 0) {
    copier.fetch<16>(shared, head.query, plan.query.row, place.first_query, BLOCK_QUERIES,
                     plan.queries, plan.key_size);
    head.fetch_stage<16>(copier, stages, next.key, KEYS, plan);
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
  }
  for (int turn = 0; next.key >= 0; turn ^= STAGE_BYTES) {
    const Step step = next;
    next = walk.next(plan);
    if (next.key >= 0 && next.key < whole.end)
      whole.fetch(turn ^ STAGE_BYTES, next.key, plan);
    else if (next.key >= 0)
      head.fetch_stage<16>(copier, stages + (turn ^ STAGE_BYTES), next.key, KEYS, plan);
    if (step.key < end_key)
      warp.take(step, stages + turn, head.mask);
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
  }
  warp.write(head.out);
}
