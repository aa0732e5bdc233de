// Attention for a few queries, whose time is that of reading the keys and values.
//
// The rows of a block are the queries of the heads that share a key head. Several blocks split the
// keys, which they deal out to their warps in turn, so that a cache that is partly filled gives all
// the same work. A warp reads straight into the registers that tensor cores take, and only keys
// that the mask leaves. Warps merge in shared memory. Blocks merge in that of their CLUSTER, or by
// a second kernel; either way in a fixed order, and with no block waiting for one that may not run.
#include "runtime/kernels/attention_mma.cuh"

constexpr int ROWS = AOTP_DECODE_ROWS;
constexpr int KEYS = AOTP_DECODE_WARP_KEYS(ROW_BYTES);
constexpr int PARTIAL = AOTP_DECODE_PARTIAL_FLOATS(HEAD_SIZE);
constexpr int MOST = HEAD_SIZE; // A partial row holds its output, its maximum and its sum.
constexpr int HINTED_TURNS = 4;

struct Piece {
  uint32_t words[4];
};

__device__ inline Piece piece_load(const char *at, bool inside) {
  uint4 piece = inside ? __ldcg(reinterpret_cast<const uint4 *>(at)) : uint4{};
  return {{piece.x, piece.y, piece.z, piece.w}};
}

// A lane's share of a row of queries or keys. A sum of products takes them in any order.
struct Row {
  Piece pieces[ROW_BYTES / 64];

  __device__ void load(const char *row, int size) {
#pragma unroll
    for (int p = 0; p < ROW_BYTES / 64; p++) {
      int at = p * 64 + threadIdx.x % 4 * 16;
      pieces[p] = piece_load(row + at, at < size * BYTES);
    }
  }
};

// A lane's share of KEYS keys and values: of each 8, the values of the two whose weights it has.
struct Chunk {
  Row keys[KEYS / 8];
  Piece values[KEYS / 8][2][ROW_BYTES / 128];

  __device__ void load(const char *key, const char *value, int first,
                       const aotp_attention_plan &plan) {
#pragma unroll
    for (int n = 0; n < KEYS / 8; n++) {
      int row = first + n * 8 + threadIdx.x / 4;
      keys[n].load(key + row * plan.key.row, row < plan.keys ? plan.key_size : 0);
    }
#pragma unroll
    for (int n = 0; n < KEYS / 8; n++)
#pragma unroll
      for (int i = 0; i < 2; i++)
#pragma unroll
        for (int p = 0; p < ROW_BYTES / 128; p++) {
          int row = first + n * 8 + threadIdx.x % 4 * 2 + i, at = p * 128 + threadIdx.x / 4 * 16;
          values[n][i][p] = piece_load(value + row * plan.value.row + at,
                                       row < plan.keys && at < plan.value_size * BYTES);
        }
  }
};

// Not through the first cache, which could keep what was read before the predecessors ended.
__device__ inline uint32_t bias_fetch(const char *row, int key, const aotp_attention_plan &plan) {
  if (!plan.mask_dtype || key >= plan.keys)
    return 0;
  if (SINGLE || plan.mask_dtype == AOTP_FLOAT32)
    return __ldcg(reinterpret_cast<const uint32_t *>(row) + key);
  return __ldcg(reinterpret_cast<const uint16_t *>(row) + key);
}

// A lane's part of the mask, left as bits so that nothing waits for the loads until it is used.
struct Biases {
  uint32_t bits[KEYS / 8][2];

  __device__ void load(const char *row, int first, const aotp_attention_plan &plan) {
#pragma unroll
    for (int n = 0; n < KEYS / 8; n++)
#pragma unroll
      for (int i = 0; i < 2; i++)
        bits[n][i] = bias_fetch(row, first + n * 8 + threadIdx.x % 4 * 2 + i, plan);
  }

  // Whether any lane sees a key. `seen` counts from the chunk's first.
  __device__ bool unpack(float (&biases)[KEYS / 8][2], int seen, bool anchored,
                         const aotp_attention_plan &plan) const {
    bool visible = false;
#pragma unroll
    for (int n = 0; n < KEYS / 8; n++)
#pragma unroll
      for (int i = 0; i < 2; i++) {
        bool inside = n * 8 + int(threadIdx.x) % 4 * 2 + i < seen;
        biases[n][i] = inside ? bias_from_bits(bits[n][i], plan) : minus_infinity();
        visible |= !(anchored ? bias_is_faint(biases[n][i]) : bias_hides(biases[n][i], plan.rule));
      }
    return __any_sync(~0u, visible);
  }
};

// A warp's attention so far. A lane has the maximum and a part of the sum of row lane / 4. The
// output is transposed: out[n][i] is of row 2 (lane % 4) + i % 2.
struct Partial {
  float out[HEAD_SIZE / 16][4] = {};
  float most = minus_infinity(), sum = 0;

  __device__ void add(const Row &query, const Chunk &chunk, float (&weights)[KEYS / 8][2], int seen,
                      const aotp_attention_plan &plan) {
    float now = most;
#pragma unroll
    for (int n = 0; n < KEYS / 8; n++) {
      float products[4] = {};
#pragma unroll
      for (int k = 0; k < ROW_BYTES / 16; k += 2) {
        const uint32_t *q = query.pieces[k / 4].words + k % 4;
        const uint32_t *b = chunk.keys[n].pieces[k / 4].words + k % 4;
        multiply(products, {q[0], 0, q[1], 0}, b[0], b[1]);
      }
#pragma unroll
      for (int i = 0; i < 2; i++) {
        float score = products[i] * plan.scale + weights[n][i];
        score =
            __fmul_rn(plan.rule == AOTP_SOFTMAX_FUSED ? score : score_kept_finite(score), LOG2_E);
        weights[n][i] = n * 8 + int(threadIdx.x) % 4 * 2 + i < seen ? score : minus_infinity();
        now = fmaxf(now, weights[n][i]);
      }
    }
    now = quad_max(now);
    float decay = weight_of(most, now);
    most = now;
    sum *= decay;
#pragma unroll
    for (int n = 0; n < KEYS / 8; n++)
#pragma unroll
      for (int i = 0; i < 2; i++)
        sum += weights[n][i] = weight_of(weights[n][i], now);
    values_add(chunk, weights, decay);
  }

  // Tensor cores round sums towards zero, so each chunk's starts afresh.
  __device__ void values_add(const Chunk &chunk, const float (&weights)[KEYS / 8][2], float decay) {
    float decays[2] = {__shfl_sync(~0u, decay, threadIdx.x % 4 * 8),
                       __shfl_sync(~0u, decay, threadIdx.x % 4 * 8 + 4)};
#pragma unroll
    for (int n = 0; n < HEAD_SIZE / 16; n++) {
      float added[4] = {};
#pragma unroll
      for (int k = 0; k < KEYS / 8; k += SINGLE ? 1 : 2) {
        auto word = [&](int group, int key, int w) {
          return chunk.values[group][key][w / 4].words[w % 4];
        };
        auto pair = [&](int group, int halves) {
          return __byte_perm(word(group, 0, n), word(group, 1, n), halves);
        };
        if constexpr (SINGLE)
          multiply(
              added,
              {word(k, 0, 2 * n), word(k, 0, 2 * n + 1), word(k, 1, 2 * n), word(k, 1, 2 * n + 1)},
              __float_as_uint(weights[k][0]), __float_as_uint(weights[k][1]));
        else
          multiply(added,
                   {pair(k, 0x5410), pair(k, 0x7632), pair(k + 1, 0x5410), pair(k + 1, 0x7632)},
                   pair_pack(weights[k][0], weights[k][1]),
                   pair_pack(weights[k + 1][0], weights[k + 1][1]));
      }
#pragma unroll
      for (int i = 0; i < 4; i++)
        out[n][i] = out[n][i] * decays[i % 2] + added[i];
    }
  }

  __device__ void publish(float (*rows)[PARTIAL]) const {
    constexpr int PIECE = 16 / BYTES;
#pragma unroll
    for (int n = 0; n < HEAD_SIZE / 16; n += 2)
#pragma unroll
      for (int i = 0; i < 2; i++) {
        int column = (2 * n / PIECE * 8 + threadIdx.x / 4) * PIECE + 2 * n % PIECE;
        *reinterpret_cast<float4 *>(&rows[threadIdx.x % 4 * 2 + i][column]) = {
            out[n][i], out[n][i + 2], out[n + 1][i], out[n + 1][i + 2]};
      }
    float total = quad_sum(sum);
    if (threadIdx.x % 4 == 0)
      *reinterpret_cast<float2 *>(&rows[threadIdx.x / 4][MOST]) = {most, total};
  }
};

// ---- Merging ----

// Of one row, by a warp, whose lanes have two of each 64 columns.
struct Merged {
  float2 out[HEAD_SIZE / 64] = {};
  float most = minus_infinity(), sum = 0;

  // At most 32 partial rows, `pitch` floats apart.
  __device__ Merged(const float *rows, int count, int pitch) {
    float2 own = {minus_infinity(), 0};
    if (threadIdx.x < count)
      own = *reinterpret_cast<const float2 *>(rows + threadIdx.x * pitch + MOST);
    most = own.x;
    for (int step = 1; step < 32; step *= 2)
      most = fmaxf(most, __shfl_xor_sync(~0u, most, step));
    float weight = weight_of(own.x, most);
    sum = weight * own.y;
    for (int step = 1; step < 32; step *= 2)
      sum += __shfl_xor_sync(~0u, sum, step);
#pragma unroll 8
    for (int i = 0; i < count; i++) {
      float share = __shfl_sync(~0u, weight, i);
#pragma unroll
      for (int n = 0; n < HEAD_SIZE / 64; n++) {
        float2 part = reinterpret_cast<const float2 *>(rows + i * pitch)[n * 32 + threadIdx.x];
        out[n] = {out[n].x + share * part.x, out[n].y + share * part.y};
      }
    }
  }

  __device__ void publish(float *row) const {
#pragma unroll
    for (int n = 0; n < HEAD_SIZE / 64; n++)
      reinterpret_cast<float2 *>(row)[n * 32 + threadIdx.x] = out[n];
    if (threadIdx.x == 0)
      *reinterpret_cast<float2 *>(row + MOST) = {most, sum};
  }

  __device__ void finish(char *row, const aotp_attention_plan &plan) const {
    float factor = row_factor(sum, plan.rule);
#pragma unroll
    for (int n = 0; n < HEAD_SIZE / 64; n++) {
      int pair = n * 32 + threadIdx.x;
      if (2 * pair >= plan.value_size)
        break;
      if (SINGLE)
        reinterpret_cast<float2 *>(row)[pair] = {out[n].x * factor, out[n].y * factor};
      else
        reinterpret_cast<uint32_t *>(row)[pair] = pair_pack(out[n].x * factor, out[n].y * factor);
    }
  }
};

// The rows of the blocks that split the same keys.
struct Tile {
  uint32_t batch, key_head, first, count;

  __device__ Tile(uint32_t index, const aotp_attention_plan &plan) {
    uint32_t key_heads = plan.heads / plan.heads_per_key;
    batch = index / plan.query_tiles / key_heads;
    key_head = index / plan.query_tiles % key_heads;
    first = index % plan.query_tiles * ROWS;
    count = min(ROWS, plan.queries * plan.heads_per_key - int(first));
  }

  // Rows past the end are the last one.
  __device__ int query(uint32_t row, const aotp_attention_plan &plan) const {
    return (first + min(row, count - 1)) / plan.heads_per_key;
  }
  __device__ int64_t offset(uint32_t row, aotp_attention_strides strides,
                            const aotp_attention_plan &plan) const {
    uint32_t head =
        key_head * plan.heads_per_key + (first + min(row, count - 1)) % plan.heads_per_key;
    return batch * strides.batch + head * strides.head + query(row, plan) * strides.row;
  }
};

// The mask may not be written yet, so this is a guess: it starts to bring the keys and values that
// the warp will want into the second cache, and says whether that has its first chunk.
__device__ inline bool chunks_prefetch(const char *key, const char *value, const char *mask,
                                       int first, int stride, const aotp_attention_plan &plan) {
  constexpr int LINES = ROW_BYTES / 128;
  int row = first + threadIdx.x / LINES, at = threadIdx.x % LINES * 128;
  uint32_t bits[HINTED_TURNS];
#pragma unroll
  for (int turn = 0; turn < HINTED_TURNS; turn++)
    bits[turn] = bias_fetch(mask, row + turn * stride, plan);
  auto wanted = [&](int turn) {
    return row + turn * stride < plan.keys && !bias_is_faint(bias_from_bits(bits[turn], plan));
  };
#pragma unroll
  for (int turn = 0; turn < HINTED_TURNS; turn++) {
    if (wanted(turn) && at < plan.key_size * BYTES)
      asm volatile("prefetch.L2 [%0];" ::"l"(key + (row + turn * stride) * plan.key.row + at));
    if (wanted(turn) && at < plan.value_size * BYTES)
      asm volatile("prefetch.L2 [%0];" ::"l"(value + (row + turn * stride) * plan.value.row + at));
  }
  return __any_sync(~0u, wanted(0));
}

#if CLUSTER
#define BLOCKS __cluster_dims__(ROWS)
#else
#define BLOCKS
#endif

extern "C" __global__ void BLOCKS __launch_bounds__(32 * AOTP_DECODE_WARPS(ROW_BYTES))
    attention(char *out, float *partials, const char *query, const char *key, const char *value,
              const char *mask, aotp_attention_plan plan) {
  extern __shared__ __align__(16) float of_warps[][ROWS][PARTIAL];
#if CLUSTER
  __shared__ __align__(16) float of_blocks[ROWS][PARTIAL]; // Block r finishes row r.
  __cluster_barrier_arrive_relaxed();
#endif
  uint32_t splits = CLUSTER ? ROWS : plan.splits, split = blockIdx.x % splits;
  Tile tile(blockIdx.x / splits, plan);
  key += tile.batch * plan.key.batch + tile.key_head * plan.key.head;
  value += tile.batch * plan.value.batch + tile.key_head * plan.value.head;
  query += tile.offset(threadIdx.x / 4, plan.query, plan);
  int seen = keys_seen_by(tile.query(threadIdx.x / 4, plan), plan);
  int end = keys_seen_by(tile.query(ROWS, plan), plan);
  int first = (threadIdx.y * splits + split) * KEYS, stride = blockDim.y * splits * KEYS;
  bool loaded =
      chunks_prefetch(key, value, mask + tile.offset(ROWS, plan.mask, plan), first, stride, plan);
  mask += tile.offset(threadIdx.x / 4, plan.mask, plan);
#if CLUSTER
  char *finished = out + tile.offset(split, plan.out, plan);
#endif

  asm volatile("// aotp:wait" ::: "memory");
  asm volatile("// aotp:launch_dependents" ::: "memory");
  Biases next;
  Row own;
  Chunk chunk;
  next.load(mask, first, plan);
  // A row's four lanes look for an anchor at eight keys. Missing one costs only time.
  int probe = max(seen, 0) / 8;
  uint32_t probes[2] = {bias_fetch(mask, threadIdx.x % 4 * probe, plan),
                        bias_fetch(mask, (threadIdx.x % 4 + 4) * probe, plan)};
  own.load(query, plan.key_size);
  if (loaded)
    chunk.load(key, value, first, plan);
  bool anchored = bias_anchors(
      quad_max(fmaxf(bias_from_bits(probes[0], plan), bias_from_bits(probes[1], plan))));
  Partial partial;
  for (; first < end; first += stride, loaded = false) {
    float biases[KEYS / 8][2];
    bool visible = next.unpack(biases, seen - first, anchored, plan);
    if (visible && !loaded)
      chunk.load(key, value, first, plan);
    if (first + stride < end)
      next.load(mask, first + stride, plan);
    if (visible)
      partial.add(own, chunk, biases, seen - first, plan);
  }
  partial.publish(of_warps[threadIdx.y]);
  __syncthreads();

#if CLUSTER
  __cluster_barrier_wait(); // All blocks have started.
  for (int row = threadIdx.y; row < tile.count; row += blockDim.y)
    Merged(of_warps[0][row], blockDim.y, ROWS * PARTIAL)
        .publish(static_cast<float *>(__cluster_map_shared_rank(of_blocks[split], row)));
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
  if (split < tile.count && threadIdx.y == 0)
    Merged(of_blocks[0], ROWS, PARTIAL).finish(finished, plan);
#else
  for (int row = threadIdx.y; row < tile.count; row += blockDim.y) {
    Merged merged(of_warps[0][row], blockDim.y, ROWS * PARTIAL);
    if (splits == 1)
      merged.finish(out + tile.offset(row, plan.out, plan), plan);
    else
      merged.publish(partials + (blockIdx.x * ROWS + row) * PARTIAL);
  }
#endif
}

#if !CLUSTER
// A warp for each row.
extern "C" __global__ void merge(char *out, const float *partials, aotp_attention_plan plan) {
  Tile tile(blockIdx.x, plan);
  char *row = out + tile.offset(threadIdx.y, plan.out, plan);
  asm volatile("// aotp:wait" ::: "memory");
  if (threadIdx.y < tile.count)
    Merged(partials + (blockIdx.x * plan.splits * ROWS + threadIdx.y) * PARTIAL, plan.splits,
           ROWS * PARTIAL)
        .finish(row, plan);
}
#endif
