// softmax(query key' * scale + mask) value, for one DTYPE and heads of at most HEAD_SIZE.
//
// A block takes a tile of one head's queries, and streams the keys and values through shared
// memory. Each warp keeps a running maximum, sum and output for 16 queries over its share of the
// keys; at the end, the warps that shared queries merge theirs. threadIdx.y picks the keys, .z the
// queries.
//
// In a tensor-core result, lane l holds columns 2 (l % 4) and the next, of rows l / 4 and 8 + l
// / 4.
#include "runtime/kernels/element.cuh"
#include "runtime/ops/attention.h"

constexpr bool SINGLE = DTYPE == AOTP_FLOAT32;
constexpr int BYTES = SINGLE ? 4 : 2;
constexpr int ROW_BYTES = HEAD_SIZE * BYTES;
constexpr int PITCH = AOTP_ATTENTION_PITCH_BYTES(ROW_BYTES);
constexpr int QUERIES = AOTP_ATTENTION_WARP_QUERIES;
constexpr int KEYS = AOTP_ATTENTION_WARP_KEYS(ROW_BYTES);
constexpr int PARTIAL_PITCH = AOTP_ATTENTION_PARTIAL_FLOATS(HEAD_SIZE);
constexpr float LOG2_E = 1.44269504f;

using Scores = float[KEYS / 8][4];

struct Partial {
  float out[HEAD_SIZE / 8][4];
  float most[2], sum[2]; // Of the lane's two rows; the sums cover the lane's own columns.
};

extern __shared__ __align__(16) char shared[];

// ---- Instructions ----

__device__ inline float minus_infinity() {
  return __uint_as_float(0xff800000);
}

// 2 ^ (x - most), where `most` may be minus infinity if x is too.
__device__ inline float weight_of(float x, float most) {
  float power = x - (most == minus_infinity() ? 0 : most);
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
  return power;
}

__device__ inline uint32_t pair_pack(float low, float high) {
  uint32_t pair;
  if (DTYPE == AOTP_FLOAT16)
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  else
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

#define LOAD_MATRICES(form, r, at)                                                                 \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"          \
               : "=r"((r)[0]), "=r"((r)[1]), "=r"((r)[2]), "=r"((r)[3])                            \
               : "r"(uint32_t(__cvta_generic_to_shared(at)))                                       \
               : "memory")

#define MMA(shape, type, c, a, b0, b1)                                                             \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, "            \
      "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                              \
      : "+f"((c)[0]), "+f"((c)[1]), "+f"((c)[2]), "+f"((c)[3])                                     \
      : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "r"(b0), "r"(b1))

// A float32 as the sum of two TF32 values.
__device__ inline uint32_t tf32_high(uint32_t bits) {
  return bits & 0xffffe000;
}
__device__ inline uint32_t tf32_low(uint32_t bits) {
  return __float_as_uint(__uint_as_float(bits) - __uint_as_float(tf32_high(bits))) + 0x1000;
}

// c += a b, over 32 bytes of each row of a. Three TF32 products give float32's accuracy.
__device__ inline void multiply(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  if (DTYPE == AOTP_FLOAT16) {
    MMA("m16n8k16", "f16", c, a, b0, b1);
  } else if (DTYPE == AOTP_BFLOAT16) {
    MMA("m16n8k16", "bf16", c, a, b0, b1);
  } else {
    uint32_t high[4] = {tf32_high(a[0]), tf32_high(a[1]), tf32_high(a[2]), tf32_high(a[3])};
    uint32_t low[4] = {tf32_low(a[0]), tf32_low(a[1]), tf32_low(a[2]), tf32_low(a[3])};
    MMA("m16n8k8", "tf32", c, low, tf32_high(b0), tf32_high(b1));
    MMA("m16n8k8", "tf32", c, high, tf32_low(b0), tf32_low(b1));
    MMA("m16n8k8", "tf32", c, high, tf32_high(b0), tf32_high(b1));
  }
}

// ---- Loading ----

__device__ inline int block_thread() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * 32 + threadIdx.x;
}
__device__ inline int block_threads() {
  return blockDim.z * blockDim.y * 32;
}

// A thread copies the same 16 bytes of every few rows.
constexpr unsigned ROW_PIECES = ROW_BYTES / 16;
__device__ inline int piece_row() {
  return block_thread() / ROW_PIECES;
}
__device__ inline int piece_step() {
  return block_threads() / ROW_PIECES;
}
__device__ inline int piece_column() {
  return block_thread() % ROW_PIECES * 16;
}

// A thread's way down a matrix of `rows` x `size`, outside which it finds zeros.
struct Stream {
  const char *next;
  int64_t step_bytes;
  int end_row;

  __device__ Stream(const char *matrix, int64_t stride_bytes, int first, int rows, int size)
      : next(matrix + (first + piece_row()) * stride_bytes + piece_column()),
        step_bytes(piece_step() * stride_bytes), end_row(piece_column() < size * BYTES ? rows : 0) {
  }

  // Starts to copy its next piece, which is of `row`.
  __device__ void fetch(char *to, int row) {
    asm volatile("{\n.reg .pred outside;\nsetp.ge.s32 outside, %2, %3;\n"
                 "cp.async.cg.shared.global [%0], [%1], 16, outside;\n}" ::"r"(
                     uint32_t(__cvta_generic_to_shared(to))),
                 "l"(__cvta_generic_to_global(next)), "r"(row), "r"(end_row)
                 : "memory");
    next += step_bytes;
  }
};

// A lane's part of the mask, left as bits so that nothing waits for the loads until it is added.
struct Mask {
  const char *rows[2];
  uint32_t bits[KEYS / 8][4];
  bool paired; // Every other word holds two elements.

  // Keys past the end read the last one's.
  template <typename Bits> __device__ void load_each(int key, const aotp_attention_plan &plan) {
#pragma unroll
    for (int n = 0; n < KEYS / 8; n++)
#pragma unroll
      for (int i = 0; i < 4; i++) {
        int64_t offset = min(key + n * 8 + i % 2, plan.keys - 1) * plan.mask_column_bytes;
        bits[n][i] = *reinterpret_cast<const Bits *>(rows[i / 2] + offset);
      }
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

  __device__ float paired_at(int n, int i) const {
    return float_from_bits(bits[n][i & 2] >> i % 2 * 16, DTYPE);
  }

  __device__ float at(int n, int i, int dtype) const {
    return dtype == AOTP_FLOAT32 ? __uint_as_float(bits[n][i]) : float_from_bits(bits[n][i], DTYPE);
  }
};

// ---- One warp, KEYS keys ----

__device__ inline void scores_compute(Scores &scores, const char *queries, const char *keys) {
  int lane = threadIdx.x;
  queries += lane % 16 * PITCH + lane / 16 * 16;
  keys += (lane % 8 + lane / 16 * 8) * PITCH + lane / 8 % 2 * 16;
#pragma unroll(SINGLE ? 2 : 16)
  for (int at = 0; at < ROW_BYTES; at += 32) {
    uint32_t a[4], b[4];
    LOAD_MATRICES("", a, queries + at);
#pragma unroll
    for (int n = 0; n < KEYS / 8; n += 2) {
      LOAD_MATRICES("", b, keys + n * 8 * PITCH + at);
      multiply(scores[n], a, b[0], b[1]);
      multiply(scores[n + 1], a, b[2], b[3]);
    }
  }
}

template <typename Change> __device__ inline void scores_each(Scores &scores, Change change) {
#pragma unroll
  for (int n = 0; n < KEYS / 8; n++)
#pragma unroll
    for (int i = 0; i < 4; i++)
      scores[n][i] = change(scores[n][i], n, i);
}

// Turns the scores into weights. What was summed before is to be multiplied by `decay`.
__device__ inline void scores_soften(Scores &scores, Partial &partial, float (&decay)[2]) {
#pragma unroll
  for (int row = 0; row < 2; row++) {
    float most = partial.most[row];
#pragma unroll
    for (int n = 0; n < KEYS / 8; n++)
      most = fmaxf(most, fmaxf(scores[n][2 * row], scores[n][2 * row + 1]));
    most = fmaxf(most, __shfl_xor_sync(~0u, most, 1));
    most = fmaxf(most, __shfl_xor_sync(~0u, most, 2));
    float sum = 0;
#pragma unroll
    for (int n = 0; n < KEYS / 8; n++)
#pragma unroll
      for (int i = 2 * row; i < 2 * row + 2; i++)
        sum += scores[n][i] = weight_of(scores[n][i], most);
    decay[row] = weight_of(partial.most[row], most);
    partial.most[row] = most;
    partial.sum[row] = partial.sum[row] * decay[row] + sum;
  }
}

__device__ inline void values_add_half(Partial &partial, const Scores &weights,
                                       const float (&decay)[2], const char *values) {
#pragma unroll
  for (int n = 0; n < HEAD_SIZE / 8; n++)
#pragma unroll
    for (int i = 0; i < 4; i++)
      partial.out[n][i] *= decay[i / 2];
  values += threadIdx.x % 16 * PITCH + threadIdx.x / 16 * 16;
#pragma unroll
  for (int k = 0; k < KEYS / 8; k += 2) {
    uint32_t a[4], b[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
      a[i] = pair_pack(weights[k + i / 2][i % 2 * 2], weights[k + i / 2][i % 2 * 2 + 1]);
#pragma unroll
    for (int n = 0; n < HEAD_SIZE / 8; n += 2) {
      LOAD_MATRICES(".trans", b, values + k * 8 * PITCH + n * 16);
      multiply(partial.out[n], a, b[0], b[1]);
      multiply(partial.out[n + 1], a, b[2], b[3]);
    }
  }
}

// The keys are taken in the order in which the lanes hold their weights. Tensor cores round sums
// towards zero, which would add up over a long sequence, so each tile's sum starts afresh.
__device__ inline void values_add_single(Partial &partial, const Scores &weights,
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
      partial.out[n][i] = partial.out[n][i] * decay[i / 2] + sum[i];
  }
}

// ---- Merging ----

// A row holds its output, then the maximum of each of its four lanes, then their sums.
__device__ inline float *partial_row(int query, int key_warp) {
  return reinterpret_cast<float *>(shared) +
         (key_warp * blockDim.z * QUERIES + query) * PARTIAL_PITCH;
}

__device__ inline void partial_publish(const Partial &partial) {
#pragma unroll
  for (int row = 0; row < 2; row++) {
    float *to = partial_row(threadIdx.z * QUERIES + row * 8 + threadIdx.x / 4, threadIdx.y);
#pragma unroll
    for (int n = 0; n < HEAD_SIZE / 8; n++)
      *reinterpret_cast<float2 *>(to + n * 8 + threadIdx.x % 4 * 2) = {partial.out[n][2 * row],
                                                                       partial.out[n][2 * row + 1]};
    to[HEAD_SIZE + threadIdx.x % 4] = partial.most[row];
    to[HEAD_SIZE + 4 + threadIdx.x % 4] = partial.sum[row];
  }
}

// Writes four elements of one query's output. A query that sees no key gives zeros.
template <int KEY_WARPS> __device__ inline void partials_merge(char *to, int query, int column) {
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
  float scale = sum == 0 ? 0 : __fdividef(1, sum);
  out = {out.x * scale, out.y * scale, out.z * scale, out.w * scale};
  if (SINGLE)
    *reinterpret_cast<float4 *>(to) = out;
  else
    *reinterpret_cast<uint2 *>(to) = {pair_pack(out.x, out.y), pair_pack(out.z, out.w)};
}

extern "C" __global__ void __launch_bounds__(32 * AOTP_ATTENTION_WARPS)
    attention(char *out, const char *query, const char *key, const char *value, const char *mask,
              aotp_attention_plan plan) {
  // The last queries of a causal head see the most keys, so they start first.
  int tile_queries = blockDim.z * QUERIES, stage_keys = blockDim.y * KEYS;
  int first_query = (plan.query_tiles - 1 - blockIdx.x % plan.query_tiles) * tile_queries;
  uint32_t head = blockIdx.x / plan.query_tiles % plan.heads;
  uint32_t batch = blockIdx.x / plan.query_tiles / plan.heads;
  out += batch * plan.out.batch + head * plan.out.head;
  query += batch * plan.query.batch + head * plan.query.head;
  key += batch * plan.key.batch + head / plan.heads_per_key * plan.key.head;
  value += batch * plan.value.batch + head / plan.heads_per_value * plan.value.head;
  mask += batch * plan.mask.batch + head * plan.mask.head;

  int warp_query = first_query + threadIdx.z * QUERIES;
  int lane_query = warp_query + threadIdx.x / 4;
  Mask bias = {{mask + min(lane_query, plan.queries - 1) * plan.mask.row,
                mask + min(lane_query + 8, plan.queries - 1) * plan.mask.row}};
  auto keys_seen_by = [&](int at) { return min(plan.keys, at + plan.diagonal + 1); };
  int block_keys = keys_seen_by(first_query + tile_queries - 1);
  int warp_keys = warp_query < plan.queries ? keys_seen_by(warp_query + QUERIES - 1) : 0;

  char *stages = shared + tile_queries * PITCH;
  int stage_bytes = 2 * stage_keys * PITCH;
  Stream query_stream(query, plan.query.row, first_query, plan.queries, plan.key_size);
  Stream key_stream(key, plan.key.row, 0, plan.keys, plan.key_size);
  Stream value_stream(value, plan.value.row, 0, plan.keys, plan.value_size);
  auto stage_fetch = [&](char *stage, int first) {
    char *to = stage + piece_row() * PITCH + piece_column();
    int row = first + piece_row();
#pragma unroll 1
    do {
      key_stream.fetch(to, row);
      value_stream.fetch(to + stage_keys * PITCH, row);
      to += piece_step() * PITCH;
      row += piece_step();
    } while (row < first + stage_keys);
  };
  Partial partial = {{}, {minus_infinity(), minus_infinity()}, {}};

  asm volatile("// aotp:wait" ::: "memory");
  asm volatile("// aotp:launch_dependents" ::: "memory");
  if (block_keys > 0) {
#pragma unroll 1
    for (int row = piece_row(); row < tile_queries; row += piece_step())
      query_stream.fetch(shared + row * PITCH + piece_column(), first_query + row);
    stage_fetch(stages, 0);
  }
  for (int first = 0, turn = 0; first < block_keys; first += stage_keys, turn ^= 1) {
    int warp_key = first + threadIdx.y * KEYS;
    int lane_key = warp_key + threadIdx.x % 4 * 2;
    if (plan.mask_dtype)
      bias.load(warp_key, plan);

    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    if (first + stage_keys < block_keys)
      stage_fetch(stages + (turn ^ 1) * stage_bytes, first + stage_keys);
    if (warp_key >= warp_keys)
      continue;

    const char *keys = stages + turn * stage_bytes + threadIdx.y * KEYS * PITCH;
    Scores scores = {};
    scores_compute(scores, shared + threadIdx.z * QUERIES * PITCH, keys);
    // In powers of 2. So the least float32 in a mask overflows to minus infinity, as in PyTorch.
    // The product must not fuse with taking the maximum away, or a huge score would not cancel.
    float scale = plan.scale;
    if (bias.paired)
      scores_each(scores, [&](float x, int n, int i) {
        return __fmul_rn(x * scale + bias.paired_at(n, i), LOG2_E);
      });
    else if (plan.mask_dtype)
      scores_each(scores, [&](float x, int n, int i) {
        return __fmul_rn(x * scale + bias.at(n, i, plan.mask_dtype), LOG2_E);
      });
    else
      scores_each(scores, [&](float x, int, int) { return __fmul_rn(x, scale * LOG2_E); });
    if (warp_key + KEYS > keys_seen_by(warp_query))
      scores_each(scores, [&](float score, int n, int i) {
        bool seen = lane_key + n * 8 + i % 2 < keys_seen_by(lane_query + i / 2 * 8);
        return seen ? score : minus_infinity();
      });
    float decay[2];
    scores_soften(scores, partial, decay);
    if (SINGLE)
      values_add_single(partial, scores, decay, keys + stage_keys * PITCH);
    else
      values_add_half(partial, scores, decay, keys + stage_keys * PITCH);
  }

  __syncthreads();
  partial_publish(partial);
  __syncthreads();
  constexpr unsigned GROUPS = HEAD_SIZE / 4;
  int column = block_thread() % GROUPS * 4;
  int rows = column < plan.value_size ? min(tile_queries, plan.queries - first_query) : 0;
#pragma unroll 1
  for (int row = block_thread() / GROUPS; row < rows; row += block_threads() / GROUPS) {
    char *to = out + (first_query + row) * plan.out.row + column * BYTES;
    if (blockDim.y == 4)
      partials_merge<4>(to, row, column);
    else if (blockDim.y == 2)
      partials_merge<2>(to, row, column);
    else
      partials_merge<1>(to, row, column);
  }
}
