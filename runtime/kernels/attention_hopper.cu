// Attention on sm_90a, for one 16-bit DTYPE and heads of at most HEAD_SIZE.
//
// A warpgroup takes 64 queries of one head. Tensor copies bring keys and values into rings of
// STAGES, and fill with zeros what lies past a row or past the last key. While tensor cores add
// one step's values, the warpgroup turns the next step's scores into weights. No warp is set aside
// for copies, which would cost a multiprocessor the registers of one of its blocks: the last warp
// to finish with a stage starts the copies that refill it.
//
// Blocks come in clusters of two. Where there are few tiles of queries, a pair shares one: its
// blocks take turns at the steps, and the second hands its sums to the first. Where there are many,
// and all keys fit the rings, a block takes several tiles and fetches the keys once.
#include "runtime/kernels/attention_cluster.cuh"
#include "runtime/kernels/attention_mma.cuh"

constexpr int QUERIES = AOTP_HOPPER_QUERIES, WARPS = 4;
constexpr int KEYS = AOTP_HOPPER_KEYS(HEAD_SIZE);
constexpr int STAGES = AOTP_HOPPER_STAGES;
// A tile is PANELS of lines, side by side.
constexpr int LINE_BYTES = 128, PANELS = ROW_BYTES / LINE_BYTES;
constexpr int QUERY_BYTES = QUERIES * ROW_BYTES, STAGE_BYTES = KEYS * ROW_BYTES;

struct Shared {
  char queries[QUERY_BYTES]; // And at the end the output.
  char keys[STAGES][STAGE_BYTES], values[STAGES][STAGE_BYTES];
  uint64_t queries_arrived, keys_arrived[STAGES], values_arrived[STAGES], sums_arrived;
  uint32_t finished[STAGES]; // Counts warps.
};
static_assert(sizeof(Shared) <= AOTP_HOPPER_ATTENTION_BYTES(HEAD_SIZE));
extern __shared__ __align__(1024) Shared shared[];

// What the second of a pair hands over, in place of the keys and values: each thread's output, then
// its maxima and sums.
using Handed = float4[HEAD_SIZE / 8 + 1][128];
static_assert(sizeof(Handed) <= 2 * STAGES * STAGE_BYTES);

template <int N> DEVICE float (&flat(float (&sums)[N][4]))[4 * N] {
  return reinterpret_cast<float(&)[4 * N]>(sums);
}

template <int N> DEVICE void pin(float (&sums)[N][4]) {
  scores_each(sums, [](float sum, int, int) {
    asm volatile("" : "+f"(sum)::"memory");
    return sum;
  });
}

// ---- Copies ----

struct Head {
  const TensorMap &map;
  int head, batch;

  __device__ void fetch(char *tile, int rows, int first, uint64_t *arrived) const {
    barrier_expect(shared_address(arrived), rows * ROW_BYTES);
#pragma unroll
    for (int p = 0; p < PANELS; p++)
      load_box(shared_address(tile + p * rows * LINE_BYTES), map, shared_address(arrived), p * 64,
               first, head, batch);
  }

  __device__ void prefetch(int first) const {
#pragma unroll
    for (int p = 0; p < PANELS; p++)
      asm volatile("cp.async.bulk.prefetch.tensor.4d.L2.global [%0, {%1, %2, %3, %4}];" ::"l"(&map),
                   "r"(p * 64), "r"(first), "r"(head), "r"(batch));
  }

  __device__ void store(const char *tile, int first) const {
#pragma unroll
    for (int p = 0; p < PANELS; p++)
      asm volatile("cp.async.bulk.tensor.4d.global.shared::cta.bulk_group "
                   "[%0, {%2, %3, %4, %5}], [%1];" ::"l"(&map),
                   "r"(shared_address(tile + p * QUERIES * LINE_BYTES)), "r"(p * 64), "r"(first),
                   "r"(head), "r"(batch)
                   : "memory");
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
  }
};

DEVICE void barriers_init() {
  barrier_init(shared_address(&shared->queries_arrived), 1);
#pragma unroll
  for (int stage = 0; stage < STAGES; stage++) {
    barrier_init(shared_address(&shared->keys_arrived[stage]), 1);
    barrier_init(shared_address(&shared->values_arrived[stage]), 1);
    shared->finished[stage] = 0;
  }
  inbox_open(&shared->sums_arrived, sizeof(Handed));
}

// ---- Products. A turn counts the steps taken. ----

DEVICE void scores_start(Scores<KEYS> &scores, const char *queries, uint32_t turn) {
  barrier_wait(shared_address(&shared->keys_arrived[turn % STAGES]), turn / STAGES % 2);
  uint64_t a = matrix_descriptor(shared_address(queries));
  uint64_t b = matrix_descriptor(shared_address(shared->keys[turn % STAGES]));
  wgmma_fence();
#pragma unroll
  for (int at = 0; at < ROW_BYTES; at += 32) {
    int panel = at / LINE_BYTES * LINE_BYTES, column = at % LINE_BYTES;
    wgmma<DTYPE, KEYS>(flat(scores), descriptor_plus(a, panel * QUERIES + column),
                       descriptor_plus(b, panel * KEYS + column), at > 0);
  }
  wgmma_commit();
}

using Weights = uint32_t[KEYS / 16][4];
using Output = float[HEAD_SIZE / 8][4];

DEVICE void values_start(Output &out, const Weights &weights, uint32_t turn) {
  barrier_wait(shared_address(&shared->values_arrived[turn % STAGES]), turn / STAGES % 2);
  uint64_t b = matrix_descriptor(shared_address(shared->values[turn % STAGES]), KEYS * LINE_BYTES);
  pin(out);
  wgmma_fence();
#pragma unroll
  for (int k = 0; k < KEYS / 16; k++)
    wgmma<DTYPE, HEAD_SIZE, true>(flat(out), weights[k], descriptor_plus(b, k * 16 * LINE_BYTES));
  wgmma_commit();
}

template <int PENDING, int N> DEVICE void product_wait(float (&sums)[N][4]) {
  wgmma_wait<PENDING>();
  pin(sums);
}

DEVICE void weights_pack(Weights &weights, const Scores<KEYS> &scores, Softmax &softmax) {
#pragma unroll
  for (int k = 0; k < KEYS / 16; k++)
    weights_pack(weights[k], scores, k);
}

// ---- The output ----

// Both blocks of a pair call it. Afterwards the first has the sums of both.
DEVICE void pair_merge(bool is_first, Output &out, const float (&most)[2], float (&sums)[2]) {
  constexpr int LAST = HEAD_SIZE / 8;
  Handed &handed = *reinterpret_cast<Handed *>(shared->keys);
  __cluster_barrier_arrive_relaxed();
  __cluster_barrier_wait();
  if (!is_first) {
#pragma unroll
    for (int n = 0; n < LAST; n++)
      inbox_send(0, &handed[n][threadIdx.x], {out[n][0], out[n][1], out[n][2], out[n][3]},
                 &shared->sums_arrived);
    inbox_send(0, &handed[LAST][threadIdx.x], {most[0], most[1], sums[0], sums[1]},
               &shared->sums_arrived);
    return;
  }
  barrier_wait(shared_address(&shared->sums_arrived), 0);
  float4 ends = handed[LAST][threadIdx.x];
  float own[2], other[2] = {ends.x, ends.y};
#pragma unroll
  for (int row = 0; row < 2; row++) {
    float both = fmaxf(most[row], other[row]);
    own[row] = weight_of(most[row], both);
    other[row] = weight_of(other[row], both);
    sums[row] = sums[row] * own[row] + (row ? ends.w : ends.z) * other[row];
  }
#pragma unroll
  for (int n = 0; n < LAST; n++) {
    float4 four = handed[n][threadIdx.x];
    const float theirs[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
    for (int i = 0; i < 4; i++)
      out[n][i] = out[n][i] * own[i / 2] + theirs[i] * other[i / 2];
  }
}

// Into a tile, swizzled as copies want it.
DEVICE void output_stage(char *tile, const Output &out, const float (&sums)[2], int rule) {
  float factors[2] = {row_factor(sums[0], rule), row_factor(sums[1], rule)};
  auto pair = [&](int n, int row) {
    return pair_pack(out[n][2 * row] * factors[row], out[n][2 * row + 1] * factors[row]);
  };
  int lane = threadIdx.x % 32, row = threadIdx.x / 32 * 16 + lane % 16;
#pragma unroll
  for (int n = 0; n < HEAD_SIZE / 8; n += 2)
    store_fragment(shared_address(tile) + (n / 8 * QUERIES + row) * LINE_BYTES +
                       ((n % 8 + lane / 16) ^ row % 8) * 16,
                   pair(n, 0), pair(n, 1), pair(n + 1, 0), pair(n + 1, 1));
  fence_for_copies();
}

// ---- One tile ----

// The steps that a block takes, and the copies that stay ahead of them.
struct Steps {
  const aotp_attention_plan &plan;
  Head keys, values;
  KeyWalk walk;
  bool skips;         // The next step is the other block's.
  bool fetches;       // Otherwise an earlier tile has left all in the rings.
  Step ahead[STAGES]; // From this turn's on.

  __device__ Step next() {
    Step step;
#pragma unroll 1
    for (int i = 0; i <= skips; i++)
      step = walk.next(plan);
    skips = plan.splits == 2;
    return step;
  }

  __device__ void keys_fetch(Step step, uint32_t turn) const {
    if (step.key >= 0)
      keys.fetch(shared->keys[turn % STAGES], KEYS, step.key, &shared->keys_arrived[turn % STAGES]);
  }

  __device__ void values_fetch(Step step, uint32_t turn) const {
    if (step.key >= 0)
      values.fetch(shared->values[turn % STAGES], KEYS, step.key,
                   &shared->values_arrived[turn % STAGES]);
  }

  __device__ void start(int warp) {
#pragma unroll
    for (int turn = 0; turn < STAGES; turn++) {
      ahead[turn] = next();
      if (fetches && warp == 0 && elect_one()) {
        keys_fetch(ahead[turn], turn);
        if (turn < STAGES - 1)
          values_fetch(ahead[turn], turn);
      }
    }
  }

  // The warp is done with this turn's keys and the last turn's values.
  __device__ void advance(uint32_t turn, Step added) {
    if (fetches && ahead[STAGES - 1].key >= 0 && elect_one() &&
        atomicInc(&shared->finished[turn % STAGES], WARPS - 1) == WARPS - 1) {
      values_fetch(ahead[STAGES - 1], turn + STAGES - 1);
      keys_fetch(added, turn + STAGES);
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i < STAGES; i++)
      ahead[i] = i + 1 < STAGES ? ahead[i + 1] : added;
  }
};

// There must be a step.
DEVICE void steps_take(Steps &steps, Output &out, Softmax &softmax, const char *mask,
                       int warp_query, const aotp_attention_plan &plan) {
  Scores<KEYS> scores;
  Weights weights;
  float decay[2];
  auto soften = [&](Step step) {
    float factor = scores_finish(scores, warp_query, step, plan, [&](int query, int key) {
      scores_bias(scores, mask, query, key, plan);
    });
    softmax.raise(scores, factor, decay);
    softmax.weigh(scores, factor);
  };
  uint32_t turn = 0;
  Step first = steps.ahead[0];
  scores_start(scores, shared->queries, turn);
  product_wait<0>(scores);
  steps.advance(turn, steps.next());
  soften(first);
  weights_pack(weights, scores, softmax);
  for (; steps.ahead[0].key >= 0; turn++) {
    scores_start(scores, shared->queries, turn + 1);
    values_start(out, weights, turn);
    product_wait<1>(scores);
    soften(steps.ahead[0]);
    pin(scores);
    Step added = steps.next(); // Its branches keep the assembler from waiting any earlier.
    product_wait<0>(out);
    steps.advance(turn + 1, added);
    rows_scale(out, decay);
    weights_pack(weights, scores, softmax);
  }
  values_start(out, weights, turn);
  product_wait<0>(out);
}

// ---- The kernel ----

extern "C" __global__ void __cluster_dims__(2)
    __launch_bounds__(32 * WARPS, AOTP_HOPPER_RESIDENTS(HEAD_SIZE))
        attention(const __grid_constant__ TensorMap out_map,
                  const __grid_constant__ TensorMap query_map,
                  const __grid_constant__ TensorMap key_map,
                  const __grid_constant__ TensorMap value_map, const char *mask,
                  const uint8_t *blocks, const __grid_constant__ aotp_attention_plan plan) {
  bool is_paired = plan.splits == 2, is_second = is_paired && blockIdx.x % 2;
  uint32_t index = blockIdx.x >> is_paired;
  if (index >= plan.all_heads * plan.query_tiles) // It only fills a cluster.
    return;
  Place place = place_find(index, plan.block_queries, plan);
  int head = place.head, batch = place.batch, warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  int end = min(place.first_query + plan.block_queries, plan.queries);
  Head queries = {query_map, head, batch};
  Head keys = {key_map, head / plan.heads_per_key, batch};
  Head values = {value_map, head / plan.heads_per_value, batch};
  mask += batch * plan.mask.batch + head * plan.mask.head;
  if (threadIdx.x == 0) {
    prefetch_map(query_map), prefetch_map(key_map), prefetch_map(value_map), prefetch_map(out_map);
    barriers_init();
  }
  __syncthreads();

  asm volatile("// aotp:wait" ::: "memory");
  asm volatile("// aotp:launch_dependents" ::: "memory");
#pragma unroll 1
  for (int tile = 0; place.first_query < end; tile++, place.first_query += QUERIES) {
    if (threadIdx.x == 32) { // Whose store has read the last tile's output.
      queries.fetch(shared->queries, QUERIES, place.first_query, &shared->queries_arrived);
      if (place.first_query + QUERIES < end)
        queries.prefetch(place.first_query + QUERIES);
    }
    __syncwarp();
    Steps steps = {plan,      keys,     values, walk_start(blocks, place, QUERIES, KEYS, plan),
                   is_second, tile == 0};
    steps.start(warp);
    Output out = {};
    Softmax softmax;
    barrier_wait(shared_address(&shared->queries_arrived), tile % 2);
    if (steps.ahead[0].key >= 0)
      steps_take(steps, out, softmax, mask, place.first_query + warp * 16, plan);
    float sums[2] = {softmax.sum(0), softmax.sum(1)};
    if (is_paired)
      pair_merge(!is_second, out, softmax.most, sums);
    if (is_second)
      return;
    output_stage(shared->queries, out, sums, plan.rule);
    __syncthreads();
    if (threadIdx.x == 32)
      Head{out_map, head, batch}.store(shared->queries, place.first_query);
  }
}
