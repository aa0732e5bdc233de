// softmax(query key' * scale + mask) value, for one DTYPE and heads of at most HEAD_SIZE.
//
// A block takes a tile of one head's queries, and streams the keys and values through shared
// memory. Each warp keeps a running maximum, sum and output for its queries over its share of the
// keys; at the end, the warps that shared queries merge theirs. threadIdx.y picks the keys, .z the
// queries. In the WIDE kernel, for large problems, a warp has all the keys and twice the queries,
// so it reads shared memory half as often.
#include "runtime/kernels/attention_mma.cuh"

constexpr int PITCH = AOTP_ATTENTION_PITCH_BYTES(ROW_BYTES);
constexpr int QUERIES = AOTP_ATTENTION_WARP_QUERIES(WIDE);
constexpr int TILES = QUERIES / 16; // The rows of a tensor-core product.
constexpr int KEYS = AOTP_ATTENTION_WARP_KEYS(WIDE, ROW_BYTES);
constexpr int PARTIAL_PITCH = AOTP_ATTENTION_PARTIAL_FLOATS(HEAD_SIZE);
constexpr int UNROLLED_ROWS = WIDE ? 16 : 1;

using Output = float[HEAD_SIZE / 8][4];
using WarpSoftmax = Softmax<WIDE>;

extern __shared__ __align__(16) char shared[];

#define LOAD_MATRICES(form, r, at)                                                                 \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"          \
               : "=r"((r)[0]), "=r"((r)[1]), "=r"((r)[2]), "=r"((r)[3])                            \
               : "r"(uint32_t(__cvta_generic_to_shared(at)))                                       \
               : "memory")

// ---- Loading ----

__device__ inline int key_warps() {
  return WIDE ? 1 : blockDim.y;
}
__device__ inline int key_warp() {
  return WIDE ? 0 : threadIdx.y;
}
__device__ inline int block_thread() {
  return (threadIdx.z * key_warps() + key_warp()) * 32 + threadIdx.x;
}
__device__ inline int block_threads() {
  return (WIDE ? AOTP_ATTENTION_WARPS : blockDim.z * blockDim.y) * 32;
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

// Starts to copy `count` rows from `first` on, of a matrix of `rows` x `size` among zeros.
__device__ inline void rows_fetch(char *to, const char *matrix, int64_t stride_bytes, int first,
                                  int count, int rows, int size) {
  if (!WIDE && piece_row() >= count) // Of small heads, one step of the block spans more rows.
    return;
  const char *from = matrix + (first + piece_row()) * stride_bytes + piece_column();
  int inside = piece_column() < size * BYTES ? rows - first - piece_row() : 0;
  to += piece_row() * PITCH + piece_column();
#pragma unroll UNROLLED_ROWS
  for (int row = 0; row < count; row += piece_step(), from += piece_step() * stride_bytes)
    asm volatile("{\n.reg .pred outside;\nsetp.ge.s32 outside, %2, %3;\n"
                 "cp.async.cg.shared.global [%0], [%1], 16, outside;\n}" ::"r"(
                     uint32_t(__cvta_generic_to_shared(to + row * PITCH))),
                 "l"(__cvta_generic_to_global(from)), "r"(row), "r"(inside)
                 : "memory");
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

__device__ inline void scores_compute(Scores<KEYS> (&scores)[TILES], const char *queries,
                                      const char *keys) {
  int lane = threadIdx.x;
  queries += lane % 16 * PITCH + lane / 16 * 16;
  keys += (lane % 8 + lane / 16 * 8) * PITCH + lane / 8 % 2 * 16;
#pragma unroll(SINGLE ? 2 : 16)
  for (int at = 0; at < ROW_BYTES; at += 32) {
    uint32_t a[TILES][4], b[4];
#pragma unroll
    for (int t = 0; t < TILES; t++)
      LOAD_MATRICES("", a[t], queries + t * 16 * PITCH + at);
#pragma unroll
    for (int n = 0; n < KEYS / 8; n += 2) {
      LOAD_MATRICES("", b, keys + n * 8 * PITCH + at);
#pragma unroll
      for (int t = 0; t < TILES; t++) {
        multiply(scores[t][n], a[t], b[0], b[1]);
        multiply(scores[t][n + 1], a[t], b[2], b[3]);
      }
    }
  }
}

__device__ inline void values_add_half(Output (&out)[TILES], const Scores<KEYS> (&weights)[TILES],
                                       WarpSoftmax (&softmax)[TILES], const char *values) {
  values += threadIdx.x % 16 * PITCH + threadIdx.x / 16 * 16;
#pragma unroll
  for (int k = 0; k < KEYS / 8; k += 2) {
    uint32_t a[TILES][4], b[4];
#pragma unroll
    for (int t = 0; t < TILES; t++)
      softmax[t].pack(a[t], weights[t], k / 2);
#pragma unroll
    for (int n = 0; n < HEAD_SIZE / 8; n += 2) {
      LOAD_MATRICES(".trans", b, values + k * 8 * PITCH + n * 16);
#pragma unroll
      for (int t = 0; t < TILES; t++) {
        multiply(out[t][n], a[t], b[0], b[1]);
        multiply(out[t][n + 1], a[t], b[2], b[3]);
      }
    }
  }
}

// The keys are taken in the order in which the lanes hold their weights. Tensor cores round sums
// towards zero, which would add up over a long sequence, so each tile's sum starts afresh.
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

__device__ inline void partial_publish(const Output &out, const WarpSoftmax &softmax) {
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

// Writes 16 rows that the warp has alone. It gathers them where their queries were.
__device__ inline void tile_write(char *to, int rows, char *tile, const Output &out,
                                  const WarpSoftmax &softmax, const aotp_attention_plan &plan) {
#pragma unroll
  for (int row = 0; row < 2; row++) {
    float factor = row_factor(softmax.sum(row), plan.rule);
    uint32_t *pairs = reinterpret_cast<uint32_t *>(tile + (row * 8 + threadIdx.x / 4) * PITCH);
#pragma unroll
    for (int n = 0; n < HEAD_SIZE / 8; n++)
      pairs[n * 4 + threadIdx.x % 4] =
          pair_pack(out[n][2 * row] * factor, out[n][2 * row + 1] * factor);
  }
  __syncwarp();
#pragma unroll
  for (int piece = 0; piece < 16 * ROW_PIECES; piece += 32) {
    int row = (piece + threadIdx.x) / ROW_PIECES, column = piece_column();
    if (row < rows && column < plan.value_size * BYTES)
      *reinterpret_cast<uint4 *>(to + row * plan.out.row + column) =
          *reinterpret_cast<const uint4 *>(tile + row * PITCH + column);
  }
}

// ---- The kernel ----

extern "C" __global__ void __launch_bounds__(32 * AOTP_ATTENTION_WARPS)
    attention(char *out, const char *query, const char *key, const char *value, const char *mask,
              const uint8_t *blocks, aotp_attention_plan plan) {
  int tile_queries = block_threads() / 32 / key_warps() * QUERIES, stage_keys = key_warps() * KEYS;
  Place place = place_find(blockIdx.x, tile_queries, plan);
  uint32_t batch = place.batch, head = place.head;
  out += batch * plan.out.batch + head * plan.out.head;
  query += batch * plan.query.batch + head * plan.query.head;
  key += batch * plan.key.batch + head / plan.heads_per_key * plan.key.head;
  value += batch * plan.value.batch + head / plan.heads_per_value * plan.value.head;
  mask += batch * plan.mask.batch + head * plan.mask.head;

  int warp_query = place.first_query + threadIdx.z * QUERIES;
  int lane_query = warp_query + threadIdx.x / 4;
  Mask bias = {{mask + min(lane_query, plan.queries - 1) * plan.mask.row,
                mask + min(lane_query + 8, plan.queries - 1) * plan.mask.row}};
  int warp_keys = warp_query < plan.queries ? keys_seen_by(warp_query + QUERIES - 1, plan) : 0;

  char *queries = shared + threadIdx.z * QUERIES * PITCH, *stages = shared + tile_queries * PITCH;
  int stage_bytes = 2 * stage_keys * PITCH;
  auto stage_fetch = [&](char *stage, int first) {
    rows_fetch(stage, key, plan.key.row, first, stage_keys, plan.keys, plan.key_size);
    rows_fetch(stage + stage_keys * PITCH, value, plan.value.row, first, stage_keys, plan.keys,
               plan.value_size);
  };
  Output sums[TILES] = {};
  WarpSoftmax softmax[TILES];

  asm volatile("// aotp:wait" ::: "memory");
  asm volatile("// aotp:launch_dependents" ::: "memory");
  KeyWalk walk = walk_start(blocks, place, tile_queries, stage_keys, plan);
  Step next = walk.next(plan);
  if (next.key >= 0) {
    rows_fetch(shared, query, plan.query.row, place.first_query, tile_queries, plan.queries,
               plan.key_size);
    stage_fetch(stages, next.key);
  }
  for (int turn = 0; next.key >= 0; turn ^= 1) {
    Step step = {next.key + key_warp() * KEYS, next.biased};
    if (!WIDE && step.biased)
      bias.load(step.key, plan);
    next = walk.next(plan);

    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    if (next.key >= 0)
      stage_fetch(stages + (turn ^ 1) * stage_bytes, next.key);
    if (step.key >= warp_keys)
      continue;

    const char *keys = stages + turn * stage_bytes + key_warp() * KEYS * PITCH;
    Scores<KEYS> scores[TILES] = {};
    scores_compute(scores, queries, keys);
    float factors[TILES], decay[2];
#pragma unroll
    for (int t = 0; t < TILES; t++) {
      factors[t] =
          scores_finish(scores[t], warp_query + 16 * t, step, plan, [&](int row, int column) {
            WIDE ? scores_bias(scores[t], mask, row, column, plan) : bias.add_to(scores[t], plan);
          });
      if (softmax[t].raise(scores[t], factors[t], decay) && !SINGLE)
        rows_scale(sums[t], decay);
    }
#pragma unroll
    for (int t = 0; t < TILES; t++) // With no branch from here on, these overlap the products.
      softmax[t].weigh(scores[t], factors[t]);
    if (SINGLE)
      values_add_single(sums[0], scores[0], decay, keys + stage_keys * PITCH);
    else
      values_add_half(sums, scores, softmax, keys + stage_keys * PITCH);
  }

  if (WIDE) {
#pragma unroll
    for (int t = 0; t < TILES; t++)
      tile_write(out + (warp_query + 16 * t) * plan.out.row, plan.queries - warp_query - 16 * t,
                 queries + 16 * t * PITCH, sums[t], softmax[t], plan);
  } else {
    __syncthreads();
    partial_publish(sums[0], softmax[0]);
    __syncthreads();
    partials_write(out + place.first_query * plan.out.row,
                   min(tile_queries, plan.queries - place.first_query), plan);
  }
}
