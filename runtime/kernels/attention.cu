// softmax(query key' * scale + mask) value, for one DTYPE and heads of at most HEAD_SIZE.
//
// A block takes a tile of one head's queries, and streams the keys and values through shared
// memory. Each warp keeps a running maximum, sum and output for its queries over its share of the
// keys; at the end, the warps that shared queries merge theirs. threadIdx.y picks the keys, .z the
// queries.
#include "runtime/kernels/attention_tiles.cuh"

constexpr int QUERIES = AOTP_ATTENTION_WARP_QUERIES(false);
constexpr int KEYS = AOTP_ATTENTION_WARP_KEYS(false, ROW_BYTES);
constexpr int PARTIAL_PITCH = AOTP_ATTENTION_PARTIAL_FLOATS(HEAD_SIZE);

__device__ inline unsigned block_thread() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * 32 + threadIdx.x;
}
__device__ inline unsigned block_threads() {
  return blockDim.z * blockDim.y * 32;
}

// A lane's part of the mask, left as bits so that nothing waits for the loads until it is added.
struct Mask {
  const char *rows[2];
  uint32_t bits[KEYS / 8][4];
  bool paired; // Every other word holds two elements.

  template <typename Bits> __device__ void load_each(int key, const aotp_attention_plan &plan) {
#pragma unroll
    for (int n = 0; n < KEYS / 8; n++)
#pragma unroll
      for (int i = 0; i < 4; i++)
        bits[n][i] = bias_load<Bits>(rows[i / 2], key, n, i, plan);
  }

  __device__ void load(int warp_key, const aotp_attention_plan &plan) {
    int key = warp_key + threadIdx.x % 4 * 2;
    paired = !SINGLE && warp_key + KEYS <= plan.paired_keys;
    if (paired) {
#pragma unroll
      for (int n = 0; n < KEYS / 8; n++)
#pragma unroll
        for (int i = 0; i < 4; i += 2)
          bits[n][i] = reinterpret_cast<const uint32_t *>(rows[i / 2] + key * BYTES)[n * 4];
    } else if (SINGLE || plan.mask_dtype == AOTP_FLOAT32) {
      load_each<uint32_t>(key, plan);
    } else {
      load_each<uint16_t>(key, plan);
    }
  }

  __device__ void add_to(Scores<KEYS> &scores, const aotp_attention_plan &plan) const {
    if (paired)
      scores_each(scores, [&](float x, int n, int i) {
        return x * plan.scale + float_from_bits(bits[n][i & 2] >> i % 2 * 16, DTYPE);
      });
    else
      scores_each(scores, [&](float x, int n, int i) {
        return x * plan.scale + bias_from_bits(bits[n][i], plan);
      });
  }
};

// ---- One warp, KEYS keys ----

__device__ inline void scores_compute(Scores<KEYS> &scores, const char *queries, const char *keys) {
#pragma unroll(SINGLE ? 2 : 16)
  for (int at = 0; at < ROW_BYTES; at += 32) {
    uint32_t a[4], b[4];
    queries_load(a, queries + at);
#pragma unroll
    for (int n = 0; n < KEYS / 8; n += 2) {
      keys_load(b, keys + n * 8 * PITCH + at);
      multiply(scores[n], a, b[0], b[1]);
      multiply(scores[n + 1], a, b[2], b[3]);
    }
  }
}

__device__ inline void values_add_half(Output (&out)[1], const Scores<KEYS> &weights,
                                       const float (&decay)[2], const char *values) {
  rows_scale(out[0], decay);
#pragma unroll
  for (int k = 0; k < KEYS / 16; k++) {
    uint32_t pairs[1][4];
    weights_pack(pairs[0], weights, k);
    values_add(out, pairs, values + k * 16 * PITCH);
  }
}

// The keys are taken in the order in which the lanes hold their weights. Each step is summed apart,
// which errs less over a long sequence.
__device__ inline void values_add_single(Output &out, const Scores<KEYS> &weights,
                                         const float (&decay)[2], const char *values) {
  values += threadIdx.x % 4 * 2 * PITCH + threadIdx.x / 4 * 4;
#pragma unroll
  for (int n = 0; n < HEAD_SIZE / 8; n++) {
    float sum[4] = {};
#pragma unroll
    for (int k = 0; k < KEYS / 8; k++) {
      uint32_t a[4] = {__float_as_uint(weights[k][0]), __float_as_uint(weights[k][2]),
                       __float_as_uint(weights[k][1]), __float_as_uint(weights[k][3])};
      const uint32_t *b = reinterpret_cast<const uint32_t *>(values + k * 8 * PITCH + n * 32);
      multiply(sum, a, b[0], b[PITCH / 4]);
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
      out[n][i] = out[n][i] * decay[i / 2] + sum[i];
  }
}

// ---- Merging ----

// A row holds its output, then the maximum of each of its four lanes, then their sums.
__device__ inline float *partial_row(int query, int key_warp) {
  return reinterpret_cast<float *>(shared) +
         (key_warp * blockDim.z * QUERIES + query) * PARTIAL_PITCH;
}

__device__ inline void partial_publish(const Output &out, const Softmax &softmax) {
#pragma unroll
  for (int row = 0; row < 2; row++) {
    float *to = partial_row(threadIdx.z * QUERIES + row * 8 + threadIdx.x / 4, threadIdx.y);
#pragma unroll
    for (int n = 0; n < HEAD_SIZE / 8; n++)
      *reinterpret_cast<float2 *>(to + n * 8 + threadIdx.x % 4 * 2) = {out[n][2 * row],
                                                                       out[n][2 * row + 1]};
    to[HEAD_SIZE + threadIdx.x % 4] = softmax.most[row];
    to[HEAD_SIZE + 4 + threadIdx.x % 4] = softmax.lane_sum(row);
  }
}

// Writes four elements of one query's output.
template <int KEY_WARPS>
__device__ inline void partials_merge(char *to, int query, int column, int rule) {
  float most = minus_infinity(), sum = 0;
  float4 out = {};
#pragma unroll
  for (int warp = 0; warp < KEY_WARPS; warp++)
    most = fmaxf(most, partial_row(query, warp)[HEAD_SIZE]);
#pragma unroll
  for (int warp = 0; warp < KEY_WARPS; warp++) {
    const float *row = partial_row(query, warp);
    float weight = KEY_WARPS == 1 ? 1 : weight_of(row[HEAD_SIZE], most);
    float4 sums = *reinterpret_cast<const float4 *>(row + HEAD_SIZE + 4);
    float4 part = *reinterpret_cast<const float4 *>(row + column);
    sum += weight * ((sums.x + sums.y) + (sums.z + sums.w));
    out = {out.x + weight * part.x, out.y + weight * part.y, out.z + weight * part.z,
           out.w + weight * part.w};
  }
  four_store(to, out, row_factor(sum, rule));
}

// Writes a tile's rows, from what its warps have published.
__device__ inline void partials_write(char *out, int rows, const aotp_attention_plan &plan) {
  constexpr unsigned GROUPS = HEAD_SIZE / 4;
  int column = block_thread() % GROUPS * 4;
  rows = column < plan.value_size ? rows : 0;
#pragma unroll 1
  for (int row = block_thread() / GROUPS; row < rows; row += block_threads() / GROUPS) {
    char *to = out + row * plan.out.row + column * BYTES;
    if (blockDim.y == 4)
      partials_merge<4>(to, row, column, plan.rule);
    else if (blockDim.y == 2)
      partials_merge<2>(to, row, column, plan.rule);
    else
      partials_merge<1>(to, row, column, plan.rule);
  }
}

// ---- The kernel ----

extern "C" __global__ void __launch_bounds__(32 * AOTP_ATTENTION_WARPS)
    attention(char *out, const char *query, const char *key, const char *value, const char *mask,
              const uint8_t *blocks, aotp_attention_plan plan) {
  int tile_queries = blockDim.z * QUERIES, stage_keys = blockDim.y * KEYS;
  Place place = place_find(blockIdx.x, tile_queries, plan);
  Head head = {out, query, key, value, mask};
  head.move_to(place, plan);

  int warp_query = place.first_query + threadIdx.z * QUERIES;
  int lane_query = warp_query + threadIdx.x / 4;
  Mask bias = {{head.mask + min(lane_query, plan.queries - 1) * plan.mask.row,
                head.mask + min(lane_query + 8, plan.queries - 1) * plan.mask.row}};
  int warp_keys = warp_query < plan.queries ? keys_seen_by(warp_query + QUERIES - 1, plan) : 0;

  char *queries = shared + threadIdx.z * QUERIES * PITCH, *stages = shared + tile_queries * PITCH;
  int stage_bytes = 2 * stage_keys * PITCH;
  const Copier copier = {block_thread(), block_threads()};
  // A stage holds its keys, and then their values.
  const auto fetch_stage = [&](char *stage, int first) {
    copier.fetch<1>(stage, head.key, plan.key.row, first, stage_keys, plan.keys, plan.key_size);
    copier.fetch<1>(stage + stage_keys * PITCH, head.value, plan.value.row, first, stage_keys,
                    plan.keys, plan.value_size);
  };
  Output sums[1] = {};
  Softmax softmax;

  asm volatile("// aotp:wait" ::: "memory");
  asm volatile("// aotp:launch_dependents" ::: "memory");
  KeyWalk walk = walk_start(blocks, place, tile_queries, stage_keys, plan);
  Step next = walk.next(plan);
  if (next.key >= 0) {
    copier.fetch<1>(shared, head.query, plan.query.row, place.first_query, tile_queries,
                    plan.queries, plan.key_size);
    fetch_stage(stages, next.key);
  }
  for (int turn = 0; next.key >= 0; turn ^= 1) {
    Step step = {next.key + int(threadIdx.y) * KEYS, next.biased};
    if (step.biased)
      bias.load(step.key, plan);
    next = walk.next(plan);

    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    if (next.key >= 0)
      fetch_stage(stages + (turn ^ 1) * stage_bytes, next.key);
    if (step.key >= warp_keys)
      continue;

    const char *keys = stages + turn * stage_bytes + threadIdx.y * KEYS * PITCH;
    Scores<KEYS> scores = {};
    scores_compute(scores, queries, keys);
    float decay[2];
    float factor =
        scores_finish(scores, warp_query, step, plan, [&](int, int) { bias.add_to(scores, plan); });
    softmax.raise(scores, factor, decay);
    softmax.weigh(scores, factor);
    if (SINGLE)
      values_add_single(sums[0], scores, decay, keys + stage_keys * PITCH);
    else
      values_add_half(sums, scores, decay, keys + stage_keys * PITCH);
  }

  __syncthreads();
  partial_publish(sums[0], softmax);
  __syncthreads();
  partials_write(head.out + place.first_query * plan.out.row,
                 min(tile_queries, plan.queries - place.first_query), plan);
}
