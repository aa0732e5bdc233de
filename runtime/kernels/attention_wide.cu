// attention.cu's work, for large problems in 16-bit types. A warp has 32 queries and all the keys,
// so it reads shared memory half as often. threadIdx.z picks the queries.
#include "runtime/kernels/attention_tiles.cuh"

constexpr int QUERIES = AOTP_ATTENTION_WARP_QUERIES(true), TILES = QUERIES / 16;
constexpr int BLOCK_QUERIES = AOTP_ATTENTION_WARPS * QUERIES;
constexpr int KEYS = AOTP_ATTENTION_WARP_KEYS(true, ROW_BYTES), STAGE_BYTES = 2 * KEYS * PITCH;
constexpr int DEPTH_STEPS = ROW_BYTES / 32;
constexpr bool KEEPS_QUERIES = ROW_BYTES <= 128; // In registers.

enum Operand { OF_KEYS, OF_VALUES };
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

  // For keys that no mask touches, with no branch between their products and their powers. A warp
  // stalls on many copies in a row, so `fetch(operand)` starts them among the products.
  template <typename Fetch>
  __device__ bool try_plain(Weights &weights, RowSums &sums, const char *keys, Fetch fetch) {
    constexpr int GROUP = KEEPS_QUERIES ? 16 : KEYS;
    const float factor = plan.scale * LOG2_E;
    rows_clear(sums);
#pragma unroll
    for (int first = 0; first < KEYS; first += GROUP) {
      Scores<GROUP> scores[TILES] = {};
      score(scores, keys + first * PITCH);
      if (first == 0)
        fetch(OF_KEYS);
      if (first == (KEEPS_QUERIES ? KEYS / 2 : 0))
        fetch(OF_VALUES);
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

  __device__ void add(const Weights &weights, const RowSums &sums, const char *stage) {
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

// In one instruction, which ptxas would split if this were mad.wide.
__device__ inline const char *advance(const char *from, uint32_t count, uint32_t bytes) {
  asm("{ .reg .b32 low, high; mov.b64 {low, high}, %0; mad.lo.cc.u32 low, %1, %2, low;"
      " madc.hi.u32 high, %1, %2, high; mov.b64 %0, {low, high}; }"
      : "+l"(from)
      : "r"(count), "r"(bytes));
  return from;
}

// Copies the keys or the values of a stage, in few instructions. Strides are below 2^32.
struct StageCopier {
  static constexpr int ROW_STEP = 32 * AOTP_ATTENTION_WARPS / ROW_PIECES;
  const char *from[2];
  uint32_t to;
  int rows[2]; // That lie inside, from this thread's first on.

  // Or ptxas would compute it anew for each stage.
  template <typename T> __device__ static T kept(T value) {
    return (T)__shfl_sync(~0u, (uint64_t)value, threadIdx.x);
  }

  __device__ StageCopier(Copier copier, const Head &head, char *stages,
                         const aotp_attention_plan &plan) {
    const int row = copier.first_row(), column = copier.column();
    from[OF_KEYS] = kept(head.key + row * plan.key.row + column);
    from[OF_VALUES] = kept(head.value + row * plan.value.row + column);
    to = kept<uint32_t>(__cvta_generic_to_shared(stages + row * PITCH + column));
    rows[OF_KEYS] = column < plan.key_size * BYTES ? plan.keys - row : 0;
    rows[OF_VALUES] = column < plan.value_size * BYTES ? plan.keys - row : 0;
  }

  // A negative `first` gives zeros.
  __device__ void fetch(Operand operand, int offset, int first,
                        const aotp_attention_plan &plan) const {
    const uint32_t stride = operand == OF_KEYS ? plan.key.row : plan.value.row;
    const int inside = first < 0 ? 0 : rows[operand] - first;
#pragma unroll
    for (int row = 0; row < KEYS; row += ROW_STEP)
      copy_unless(row >= inside, to + offset + (operand * KEYS + row) * PITCH,
                  advance(from[operand], first + row, stride));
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
  const StageCopier stage_copier(copier, head, stages, plan);

  asm volatile("// aotp:wait" ::: "memory");
  asm volatile("// aotp:launch_dependents" ::: "memory");
  KeyWalk walk = walk_start(blocks, place, BLOCK_QUERIES, KEYS, plan);
  Step step, next = walk.next(plan);
  int turn = STAGE_BYTES; // Where the step's stage lies.
  const auto fetch = [&](Operand operand) {
    stage_copier.fetch(operand, turn ^ STAGE_BYTES, next.key, plan);
  };
  // Warps come here from different loops, which __syncthreads does not allow.
  const auto go_on = [&] {
    step = next;
    next = walk.next(plan);
    turn ^= STAGE_BYTES;
    asm volatile("cp.async.wait_all; barrier.sync 0;" ::: "memory");
  };
  if (next.key >= 0) {
    copier.fetch<16>(shared, head.query, plan.query.row, place.first_query, BLOCK_QUERIES,
                     plan.queries, plan.key_size);
    fetch(OF_KEYS);
    fetch(OF_VALUES);
  }
  for (go_on(); step.key >= 0; go_on()) {
    Weights weights;
    RowSums sums;
    const uint32_t plain_end =
        warp.is_settled ? max(keys_seen_by(warp.first_query, plan) - KEYS + 1, 0) : 0;
    bool is_plain;
    while ((is_plain = (uint32_t)step.key < plain_end && !step.biased) &&
           warp.try_plain(weights, sums, stages + turn, fetch)) {
      warp.add(weights, sums, stages + turn);
      go_on();
    }
    if (step.key < 0)
      break;
    if (!is_plain && next.key >= 0) {
      fetch(OF_KEYS);
      fetch(OF_VALUES);
    }
    if (step.key < end_key) {
      warp.weigh_any(weights, sums, step, stages + turn, head.mask, is_plain || !warp.is_settled);
      warp.add(weights, sums, stages + turn);
    }
  }
  warp.write(head.out);
}
