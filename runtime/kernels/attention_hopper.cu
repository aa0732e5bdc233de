// Attention on sm_90a, for one 16-bit DTYPE and heads of at most HEAD_SIZE.
//
// A warpgroup takes 64 queries of one head. Tensor copies bring keys and values into rings of
// STAGES, and fill with zeros what lies past a row or past the last key. While tensor cores add
// one step's values, the warpgroup turns the next step's scores into weights. No warp is set aside
// for copies, which would cost a multiprocessor the registers of one of its blocks: the last warp
// to finish with a stage starts the copies that refill it.
#include "runtime/kernels/attention_mma.cuh"
#include "runtime/kernels/hopper.cuh"

constexpr int QUERIES = AOTP_HOPPER_GROUP_QUERIES;
constexpr int GROUPS = AOTP_HOPPER_GROUPS(HEAD_SIZE);
constexpr int KEYS = AOTP_HOPPER_KEYS(HEAD_SIZE);
constexpr int STAGES = AOTP_HOPPER_STAGES(HEAD_SIZE);
// A tile is PANELS of lines, side by side.
constexpr int LINE_BYTES = 128, PANELS = ROW_BYTES / LINE_BYTES;
constexpr int QUERY_BYTES = QUERIES * ROW_BYTES, STAGE_BYTES = KEYS * ROW_BYTES;

struct Shared {
  char queries[GROUPS][QUERY_BYTES]; // And at the end the output.
  char keys[STAGES][STAGE_BYTES], values[STAGES][STAGE_BYTES];
  uint64_t queries_arrived, keys_arrived[STAGES], values_arrived[STAGES];
  uint32_t finished[STAGES]; // Counts warps.
};
static_assert(sizeof(Shared) <= AOTP_HOPPER_SHARED_BYTES(HEAD_SIZE));
extern __shared__ __align__(1024) Shared shared[];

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
  barrier_init(shared_address(&shared->queries_arrived), GROUPS);
#pragma unroll
  for (int stage = 0; stage < STAGES; stage++) {
    barrier_init(shared_address(&shared->keys_arrived[stage]), 1);
    barrier_init(shared_address(&shared->values_arrived[stage]), 1);
    shared->finished[stage] = 0;
  }
  publish_barriers();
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

DEVICE void weights_pack(Weights &weights, const Scores<KEYS> &scores) {
#pragma unroll
  for (int n = 0; n < KEYS / 8; n++)
#pragma unroll
    for (int row = 0; row < 2; row++)
      weights[n / 2][n % 2 * 2 + row] = pair_pack(scores[n][2 * row], scores[n][2 * row + 1]);
}

// Into a tile, swizzled as copies want it.
DEVICE void output_stage(char *tile, const Output &out, const Softmax &softmax, int rule) {
  float factors[2] = {row_factor(quad_sum(softmax.sum[0]), rule),
                      row_factor(quad_sum(softmax.sum[1]), rule)};
  auto pair = [&](int n, int row) {
    return pair_pack(out[n][2 * row] * factors[row], out[n][2 * row + 1] * factors[row]);
  };
  int lane = threadIdx.x % 32, row = threadIdx.x % 128 / 32 * 16 + lane % 16;
#pragma unroll
  for (int n = 0; n < HEAD_SIZE / 8; n += 2)
    store_fragment(shared_address(tile) + (n / 8 * QUERIES + row) * LINE_BYTES +
                       ((n % 8 + lane / 16) ^ row % 8) * 16,
                   pair(n, 0), pair(n, 1), pair(n + 1, 0), pair(n + 1, 1));
  fence_for_copies();
}

// ---- The kernel ----

extern "C" __global__ void __launch_bounds__(128 * GROUPS, AOTP_HOPPER_RESIDENTS(HEAD_SIZE))
    attention(const __grid_constant__ TensorMap out_map,
              const __grid_constant__ TensorMap query_map,
              const __grid_constant__ TensorMap key_map,
              const __grid_constant__ TensorMap value_map, const char *mask, const uint8_t *blocks,
              const __grid_constant__ aotp_attention_plan plan) {
  Place place = place_find(GROUPS * QUERIES, plan);
  int head = place.head, batch = place.batch;
  Head keys = {key_map, head / plan.heads_per_key, batch};
  Head values = {value_map, head / plan.heads_per_value, batch};
  mask += batch * plan.mask.batch + head * plan.mask.head;
  int warp = __shfl_sync(~0u, threadIdx.x / 32, 0), group = GROUPS == 1 ? 0 : warp / 4;
  int group_query = place.first_query + group * QUERIES, warp_query = place.first_query + warp * 16;
  char *tile = shared->queries[group];
  if (threadIdx.x == 0) {
    prefetch_map(query_map), prefetch_map(key_map), prefetch_map(value_map), prefetch_map(out_map);
    barriers_init();
  }
  __syncthreads();
  auto keys_fetch = [&](Step step, uint32_t turn) {
    if (step.key >= 0)
      keys.fetch(shared->keys[turn % STAGES], KEYS, step.key, &shared->keys_arrived[turn % STAGES]);
  };
  auto values_fetch = [&](Step step, uint32_t turn) {
    if (step.key >= 0)
      values.fetch(shared->values[turn % STAGES], KEYS, step.key,
                   &shared->values_arrived[turn % STAGES]);
  };

  asm volatile("// aotp:wait" ::: "memory");
  asm volatile("// aotp:launch_dependents" ::: "memory");
  if (warp % 4 == 1 && elect_one())
    Head{query_map, head, batch}.fetch(tile, QUERIES, group_query, &shared->queries_arrived);
  KeyWalk walk = walk_start(blocks, place, GROUPS * QUERIES, KEYS, plan);
  Step steps[STAGES]; // From this turn's on.
#pragma unroll
  for (int turn = 0; turn < STAGES; turn++) {
    steps[turn] = walk.next(plan);
    if (warp == 0 && elect_one()) {
      keys_fetch(steps[turn], turn);
      if (turn < STAGES - 1)
        values_fetch(steps[turn], turn);
    }
  }
  // The warp is done with this turn's keys and the last turn's values.
  auto advance = [&](uint32_t turn, Step added) {
    if (steps[STAGES - 1].key >= 0 && elect_one() &&
        atomicInc(&shared->finished[turn % STAGES], 4 * GROUPS - 1) == 4 * GROUPS - 1) {
      values_fetch(steps[STAGES - 1], turn + STAGES - 1);
      keys_fetch(added, turn + STAGES);
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i < STAGES; i++)
      steps[i] = i + 1 < STAGES ? steps[i + 1] : added;
  };

  Output out = {};
  Softmax softmax;
  Scores<KEYS> scores;
  Weights weights;
  float decay[2];
  auto soften = [&](Step step) {
    scores_soften(scores, softmax, decay, warp_query, step, plan,
                  [&](int query, int key) { scores_bias(scores, mask, query, key, plan); });
  };
  barrier_wait(shared_address(&shared->queries_arrived), 0);
  if (steps[0].key >= 0) {
    uint32_t turn = 0;
    scores_start(scores, tile, turn);
    product_wait<0>(scores);
    Step first = steps[0];
    advance(turn, walk.next(plan));
    soften(first);
    weights_pack(weights, scores);
    for (; steps[0].key >= 0; turn++) {
      scores_start(scores, tile, turn + 1);
      values_start(out, weights, turn);
      product_wait<1>(scores);
      soften(steps[0]);
      pin(scores);
      Step added = walk.next(plan); // Its branches keep the assembler from waiting any earlier.
      product_wait<0>(out);
      advance(turn + 1, added);
      scores_each(out, [&](float x, int, int i) { return x * decay[i / 2]; });
      weights_pack(weights, scores);
    }
    values_start(out, weights, turn);
    product_wait<0>(out);
  }
  output_stage(tile, out, softmax, plan.rule);
  meet(1 + group, 128);
  if (warp % 4 == 0 && elect_one())
    Head{out_map, head, batch}.store(tile, group_query);
}
