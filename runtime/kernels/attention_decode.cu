// Attention for a few queries, whose time is that of reading the keys and values.
//
// The rows of a block are the queries of the heads that share a key head. Several blocks split the
// keys, which they deal out to their warps in turn, so that a cache that is partly filled gives all
// the same work. A warp reads straight into the registers that tensor cores take, and only keys
// that the mask leaves. Warps merge in shared memory. Blocks merge in that of their CLUSTER, or by
// a second kernel; either way in a fixed order, and with no block waiting for one that may not run.
//
// With so little work, each instruction after the wait adds to the time, so the usual cache has a
// path that computes no addresses.
#include "runtime/kernels/attention_mma.cuh"
#if CLUSTER
#include "runtime/kernels/attention_cluster.cuh"
#endif

constexpr int ROWS = AOTP_DECODE_ROWS, WARPS = AOTP_DECODE_WARPS;
constexpr int KEYS = AOTP_DECODE_WARP_KEYS(ROW_BYTES);
constexpr int PARTIAL = AOTP_DECODE_PARTIAL_FLOATS(HEAD_SIZE);
constexpr int MOST = HEAD_SIZE; // A partial row holds its output, its maximum and its sum.
constexpr int HINTED_TURNS = 4;

// ---- Loading: not through the first cache, which could keep what was there before the wait. ----

struct Piece {
  uint32_t words[4];
};

// A lane's pieces of a row, which are STEP bytes apart. Those from `left_bytes` on are zeros.
template <int STEP, int N>
__device__ inline void pieces_load(Piece (&pieces)[N], const char *first, int left_bytes) {
#pragma unroll
  for (int p = 0; p < N; p++) {
    const uint4 *at = reinterpret_cast<const uint4 *>(first + p * STEP);
    uint4 piece = p * STEP < left_bytes ? __ldcg(at) : uint4{};
    pieces[p] = {{piece.x, piece.y, piece.z, piece.w}};
  }
}

// A lane's share of a row of queries or keys. A sum of products takes them in any order.
using Row = Piece[ROW_BYTES / 64];

// Where a lane's share of a chunk starts. Its scores are of the keys of its values.
struct Start {
  int row, byte;
};
__device__ inline Start key_start() {
  return {int(threadIdx.x / 4), int(threadIdx.x % 4 * 16)};
}
__device__ inline Start value_start() {
  return {int(threadIdx.x % 4 * 2), int(threadIdx.x / 4 * 16)};
}
__device__ inline int value_row(int j) {
  return j / 2 * 8 + j % 2;
}

// A lane's share of KEYS keys and values.
struct Chunk {
  Row keys[KEYS / 8];
  Piece values[KEYS / 4][ROW_BYTES / 128];

  // `key` and `value` are at the lane's start in the first chunk. A WHOLE chunk is dense.
  template <bool WHOLE>
  __device__ void load(const char *key, const char *value, int first,
                       const aotp_attention_plan &plan) {
    int64_t key_pitch = WHOLE ? ROW_BYTES : plan.key.row;
    int64_t value_pitch = WHOLE ? ROW_BYTES : plan.value.row;
    auto left_bytes = [&](Start start, int row, int size) {
      return WHOLE                                 ? ROW_BYTES
             : start.row + row < plan.keys - first ? size * BYTES - start.byte
                                                   : 0;
    };
    key += first * key_pitch;
    value += first * value_pitch;
#pragma unroll
    for (int n = 0; n < KEYS / 8; n++)
      pieces_load<64>(keys[n], key + n * 8 * key_pitch,
                      left_bytes(key_start(), n * 8, plan.key_size));
#pragma unroll
    for (int j = 0; j < KEYS / 4; j++)
      pieces_load<128>(values[j], value + value_row(j) * value_pitch,
                       left_bytes(value_start(), value_row(j), plan.value_size));
  }
};

// N elements of a mask's row: element j is that of the key first + step(j), or minus infinity
// unless that is below `seen`.
template <int TYPE, int N, typename Step>
__device__ inline void elements_load(float (&biases)[N], const char *row, int first, Step step,
                                     int seen) {
  uint32_t bits[N];
#pragma unroll
  for (int j = 0; j < N; j++) {
    bits[j] = TYPE == AOTP_FLOAT32 ? 0xff800000 : TYPE == AOTP_FLOAT16 ? 0xfc00 : 0xff80;
    if constexpr (TYPE == AOTP_FLOAT32)
      asm volatile("{ .reg .pred p; setp.lt.s32 p, %2, %3; @p ld.global.cg.u32 %0, [%1]; }"
                   : "+r"(bits[j])
                   : "l"(reinterpret_cast<const uint32_t *>(row) + first + step(j)), "r"(step(j)),
                     "r"(seen - first));
    else
      asm volatile("{ .reg .pred p; setp.lt.s32 p, %2, %3; @p ld.global.cg.u16 %0, [%1]; }"
                   : "+r"(bits[j])
                   : "l"(reinterpret_cast<const uint16_t *>(row) + first + step(j)), "r"(step(j)),
                     "r"(seen - first));
  }
#pragma unroll
  for (int j = 0; j < N; j++)
    biases[j] = float_from_bits(bits[j], TYPE);
}

// The same for a mask of any type, or none. Returns the largest.
template <int N, typename Step>
__device__ inline float biases_load(float (&biases)[N], const char *row, int first, Step step,
                                    int seen, const aotp_attention_plan &plan) {
  if (plan.mask_dtype == DTYPE) {
    elements_load<DTYPE>(biases, row, first, step, seen);
  } else if (!SINGLE && plan.mask_dtype) {
    elements_load<AOTP_FLOAT32>(biases, row, first, step, seen);
  } else {
#pragma unroll
    for (int j = 0; j < N; j++)
      biases[j] = step(j) < seen - first ? 0 : minus_infinity();
  }
  float most = biases[0];
#pragma unroll
  for (int j = 1; j < N; j++)
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(most) : "f"(biases[j]));
  return most;
}

// Which chunks of a mask's rows a warp must take.
struct Sieve {
  bool has_probed = false, is_anchored = false;

  // `most` is the lane's largest element of the chunk.
  __device__ bool passes(float most, const char *row, int seen, const aotp_attention_plan &plan) {
    if (__any_sync(~0u, !bias_is_faint(most)))
      return true;
    if (!__any_sync(~0u, !bias_hides(most, plan.rule)))
      return false;
    if (!has_probed) { // A row's four lanes look at eight keys. Missing an anchor costs only time.
      int step = max(seen, 0) / 8;
      float probes[2];
      is_anchored = bias_anchors(quad_max(biases_load(
          probes, row, threadIdx.x % 4 * step, [&](int j) { return 4 * j * step; }, seen, plan)));
      has_probed = true;
    }
    return __any_sync(~0u, !is_anchored && !bias_hides(most, plan.rule));
  }
};

// ---- One warp ----

// A warp's attention so far. A lane has the maximum and a part of the sum of row lane / 4. The
// output is transposed: out[n][i] is of row 2 (lane % 4) + i % 2.
struct Partial {
  float out[HEAD_SIZE / 16][4] = {};
  float most = minus_infinity(), sum = 0;

  __device__ void add(const Row &query, const Chunk &chunk, float (&weights)[KEYS / 4],
                      const aotp_attention_plan &plan) {
    if (plan.rule != AOTP_SOFTMAX_FUSED)
#pragma unroll
      for (int j = 0; j < KEYS / 4; j++)
        weights[j] = score_kept_finite(weights[j]);
    float now = most;
#pragma unroll
    for (int n = 0; n < KEYS / 8; n++) {
      float products[2][4] = {}; // The upper 8 rows of a product take a piece's second half.
#pragma unroll
      for (int p = 0; p < ROW_BYTES / 64; p++) {
        const uint32_t *q = query[p].words, *b = chunk.keys[n][p].words;
        multiply(products[0], {q[0], q[2], q[1], q[3]}, b[0], b[1]);
        multiply(products[1], {q[0], q[2], q[1], q[3]}, b[2], b[3]);
      }
#pragma unroll
      for (int i = 0; i < 2; i++) {
        float product = products[0][i] + products[1][2 + i];
        weights[2 * n + i] = __fmul_rn(fmaf(product, plan.scale, weights[2 * n + i]), LOG2_E);
        now = fmaxf(now, weights[2 * n + i]);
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
        sum += weights[2 * n + i] = weight_of(weights[2 * n + i], now);
    values_add(chunk, weights, decay);
  }

  // Tensor cores round sums towards zero, so each chunk's starts afresh.
  __device__ void values_add(const Chunk &chunk, const float (&weights)[KEYS / 4], float decay) {
    float decays[2] = {__shfl_sync(~0u, decay, threadIdx.x % 4 * 8),
                       __shfl_sync(~0u, decay, threadIdx.x % 4 * 8 + 4)};
#pragma unroll
    for (int n = 0; n < HEAD_SIZE / 16; n++) {
      float added[4] = {};
#pragma unroll
      for (int k = 0; k < KEYS / 8; k += SINGLE ? 1 : 2) {
        auto word = [&](int group, int key, int w) {
          return chunk.values[2 * group + key][w / 4].words[w % 4];
        };
        auto pair = [&](int group, int halves) {
          return __byte_perm(word(group, 0, n), word(group, 1, n), halves);
        };
        if constexpr (SINGLE)
          multiply(
              added,
              {word(k, 0, 2 * n), word(k, 0, 2 * n + 1), word(k, 1, 2 * n), word(k, 1, 2 * n + 1)},
              __float_as_uint(weights[2 * k]), __float_as_uint(weights[2 * k + 1]));
        else
          multiply(added,
                   {pair(k, 0x5410), pair(k, 0x7632), pair(k + 1, 0x5410), pair(k + 1, 0x7632)},
                   pair_pack(weights[2 * k], weights[2 * k + 1]),
                   pair_pack(weights[2 * k + 2], weights[2 * k + 3]));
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

// Four columns of one row.
struct Merged {
  static constexpr int AT_ONCE = 8, ROW_THREADS = HEAD_SIZE / 4;
  int column = threadIdx.x % ROW_THREADS * 4;
  float4 out = {};
  float most = minus_infinity(), sum = 0;

  // The first `count` of AT_ONCE partial rows, `pitch` floats apart.
  __device__ void add(const float *rows, int pitch, int count = AT_ONCE) {
    float2 ends[AT_ONCE];
    float4 parts[AT_ONCE];
    float now = most;
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      const float *row = rows + min(i, count - 1) * pitch;
      ends[i] = *reinterpret_cast<const float2 *>(row + MOST);
      parts[i] = *reinterpret_cast<const float4 *>(row + column);
      now = fmaxf(now, ends[i].x);
    }
    float decay = weight_of(most, now);
    out = {out.x * decay, out.y * decay, out.z * decay, out.w * decay};
    sum *= decay;
    most = now;
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      float share = i < count ? weight_of(ends[i].x, now) : 0;
      sum += share * ends[i].y;
      out = {out.x + share * parts[i].x, out.y + share * parts[i].y, out.z + share * parts[i].z,
             out.w + share * parts[i].w};
    }
  }

  template <typename Store> __device__ void publish(Store store) const {
    store(column, out);
    if (column == 0)
      store(MOST, {most, sum});
  }

  __device__ void finish(char *row, const aotp_attention_plan &plan) const {
    if (column < plan.value_size)
      four_store(row + column * BYTES, out, row_factor(sum, plan.rule));
  }
};
static_assert(WARPS == Merged::AT_ONCE && ROWS == Merged::AT_ONCE);

__device__ inline uint32_t merged_row() {
  return (threadIdx.y * 32 + threadIdx.x) / Merged::ROW_THREADS;
}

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

__device__ inline void prefetch(const char *at) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
}

// The mask may not be written yet, so this is a guess: it starts to bring the keys and values that
// the warp will want into the second cache, and says whether that has its first chunk.
__device__ inline bool chunks_prefetch(const char *key, const char *value, const char *mask,
                                       int first, int stride, int end,
                                       const aotp_attention_plan &plan) {
  constexpr int LINES = ROW_BYTES / 128;
  int row = first + threadIdx.x / LINES, at = threadIdx.x % LINES * 128;
  float hints[HINTED_TURNS];
  biases_load(
      hints, mask, row, [&](int turn) { return turn * stride; }, end, plan);
#pragma unroll
  for (int turn = 0; turn < HINTED_TURNS; turn++) {
    if (bias_is_faint(hints[turn]))
      continue;
    if (at < plan.key_size * BYTES)
      prefetch(key + (row + turn * stride) * plan.key.row + at);
    if (at < plan.value_size * BYTES)
      prefetch(value + (row + turn * stride) * plan.value.row + at);
  }
  return __any_sync(~0u, !bias_is_faint(hints[0]));
}

#if CLUSTER
#define BLOCKS __cluster_dims__(ROWS)
#else
#define BLOCKS
#endif

// With half of the registers, a block fits beside the matvec before it, and prefetches meanwhile.
constexpr int RESIDENTS = CLUSTER && ROW_BYTES == 128 ? 2 : 1;

extern "C" __global__ void BLOCKS __launch_bounds__(32 * WARPS, RESIDENTS)
    attention(char *out, float *partials, const char *query, const char *key, const char *value,
              const char *mask, aotp_attention_plan plan) {
  __shared__ __align__(16) float of_warps[WARPS][ROWS][PARTIAL];
  uint32_t splits = CLUSTER ? ROWS : plan.splits, split = blockIdx.x % splits;
#if CLUSTER
  __shared__ __align__(16) float of_blocks[ROWS][PARTIAL]; // Block r finishes row r.
  __shared__ uint64_t arrived;
  if (threadIdx.x == 0 && threadIdx.y == 0)
    inbox_open(&arrived, sizeof of_blocks);
  __cluster_barrier_arrive_relaxed();
#endif
  Tile tile(blockIdx.x / splits, plan);
  key += tile.batch * plan.key.batch + tile.key_head * plan.key.head;
  value += tile.batch * plan.value.batch + tile.key_head * plan.value.head;
  int end = keys_seen_by(tile.query(ROWS, plan), plan);
  int warp = __shfl_sync(~0u, threadIdx.y, 0); // Which the compiler then knows to be uniform.
  int first = (warp * splits + split) * KEYS, stride = WARPS * splits * KEYS;
  bool is_likely = chunks_prefetch(key, value, mask + tile.offset(ROWS, plan.mask, plan), first,
                                   stride, end, plan);
  key += key_start().row * plan.key.row + key_start().byte;
  value += value_start().row * plan.value.row + value_start().byte;
  int seen = keys_seen_by(tile.query(threadIdx.x / 4, plan), plan);
  query += tile.offset(threadIdx.x / 4, plan.query, plan);
  mask += tile.offset(threadIdx.x / 4, plan.mask, plan);
  out += tile.offset(CLUSTER ? split : merged_row(), plan.out, plan);
  prefetch(query), prefetch(plan.mask_dtype ? mask : out),
      prefetch(out); // Which has their addresses ready.
  if (first + KEYS <= plan.dense_keys)
    prefetch(key), prefetch(value);
#if CLUSTER
  __cluster_barrier_wait();
#endif

  asm volatile("// aotp:wait" ::: "memory");
  asm volatile("// aotp:launch_dependents" ::: "memory");
  Row own;
  pieces_load<64>(own, query + key_start().byte, plan.key_size * BYTES - key_start().byte);
  Sieve sieve;
  Partial partial;
  // A chunk that is likely to be seen is read along with its mask, and any other after it.
#pragma unroll 1
  for (; first < end; first += stride) {
    float biases[KEYS / 4];
    auto is_seen = [&] {
      float most = biases_load(biases, mask, first + value_start().row, value_row, seen, plan);
      return sieve.passes(most, mask, seen, plan);
    };
    if (!is_likely && !is_seen())
      continue;
    Chunk chunk;
    if (first + KEYS <= plan.dense_keys)
      chunk.load<true>(key, value, first, plan);
    else
      chunk.load<false>(key, value, first, plan);
    if ((is_likely = is_seen()))
      partial.add(own, chunk, biases, plan);
  }
  partial.publish(of_warps[warp]);
  __syncthreads();

  uint32_t row = merged_row();
  uint32_t merging = __ballot_sync(~0u, row < tile.count);
  if (row >= tile.count)
    return;
  Merged merged;
  merged.add(of_warps[0][row], ROWS * PARTIAL);
#if CLUSTER
  merged.publish(
      [&](int at, float4 four) { inbox_send(row, &of_blocks[split][at], four, &arrived); });
  __syncwarp(merging); // Or half a warp could wait for what the other half has yet to send.
  if (row == 0 && split < tile.count) {
    barrier_wait(shared_address(&arrived), 0);
    merged = {};
    merged.add(of_blocks[0], PARTIAL);
    merged.finish(out, plan);
  }
#else
  partials += (blockIdx.x * ROWS + row) * PARTIAL;
  if (splits == 1)
    merged.finish(out, plan);
  else
    merged.publish([&](int at, float4 four) { *reinterpret_cast<float4 *>(partials + at) = four; });
#endif
}

#if !CLUSTER
extern "C" __global__ void merge(char *out, const float *partials, aotp_attention_plan plan) {
  Tile tile(blockIdx.x, plan);
  out += tile.offset(merged_row(), plan.out, plan);
  partials += (blockIdx.x * plan.splits * ROWS + merged_row()) * PARTIAL;
  asm volatile("// aotp:wait" ::: "memory");
  asm volatile("// aotp:launch_dependents" ::: "memory");
  if (merged_row() >= tile.count)
    return;
  Merged merged;
#pragma unroll 2
  for (int first = 0; first < plan.splits; first += Merged::AT_ONCE)
    merged.add(partials + first * ROWS * PARTIAL, ROWS * PARTIAL, plan.splits - first);
  merged.finish(out, plan);
}
#endif
