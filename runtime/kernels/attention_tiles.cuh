// What attention.cu and attention_wide.cu share: rows on their way through shared memory to the
// tensor cores.
#ifndef KERNELS_ATTENTION_TILES_CUH
#define KERNELS_ATTENTION_TILES_CUH

#include "runtime/kernels/attention_mma.cuh"

constexpr int PITCH = AOTP_ATTENTION_PITCH_BYTES(ROW_BYTES);
constexpr unsigned ROW_PIECES = ROW_BYTES / 16;

using Output = float[HEAD_SIZE / 8][4]; // Of 16 queries.

extern __shared__ __align__(16) char shared[];

// Starts to copy 16 bytes into shared memory, or zeros.
__device__ inline void copy_unless(bool is_outside, uint32_t to, const char *from) {
  asm volatile("{\n.reg .pred outside;\nsetp.ne.s32 outside, %2, 0;\n"
               "cp.async.cg.shared.global [%0], [%1], 16, outside;\n}" ::"r"(to),
               "l"(__cvta_generic_to_global(from)), "r"((int)is_outside)
               : "memory");
}

// A block's thread, which copies the same 16 bytes of every few rows.
struct Copier {
  unsigned thread, threads;

  __device__ int first_row() const { return thread / ROW_PIECES; }
  __device__ int column() const { return thread % ROW_PIECES * 16; }

  // Starts to copy `count` rows from `first` on, of a matrix of `rows` x `size` among zeros.
  template <int UNROLLED>
  __device__ void fetch(char *to, const char *matrix, int64_t stride_bytes, int first, int count,
                        int rows, int size) const {
    if (first_row() >= count) // Of small heads, one step of the block spans more rows.
      return;
    const int step = threads / ROW_PIECES;
    const char *from = matrix + (first + first_row()) * stride_bytes + column();
    int inside = column() < size * BYTES ? rows - first - first_row() : 0;
    to += first_row() * PITCH + column();
#pragma unroll UNROLLED
    for (int row = 0; row < count; row += step, from += step * stride_bytes)
      copy_unless(row >= inside, __cvta_generic_to_shared(to + row * PITCH), from);
  }
};

// The matrices of one head.
struct Head {
  char *out;
  const char *query, *key, *value, *mask;

  __device__ void move_to(Place place, const aotp_attention_plan &plan) {
    uint32_t batch = place.batch, head = place.head;
    out += batch * plan.out.batch + head * plan.out.head;
    query += batch * plan.query.batch + head * plan.query.head;
    key += batch * plan.key.batch + head / plan.heads_per_key * plan.key.head;
    value += batch * plan.value.batch + head / plan.heads_per_value * plan.value.head;
    mask += batch * plan.mask.batch + head * plan.mask.head;
  }
};

#define LOAD_MATRICES(form, r, at)                                                                 \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"          \
               : "=r"((r)[0]), "=r"((r)[1]), "=r"((r)[2]), "=r"((r)[3])                            \
               : "r"(uint32_t(__cvta_generic_to_shared(at)))                                       \
               : "memory")

// Each loads 32 bytes of 16 rows, as tensor cores take them. threadIdx.x is the lane.
__device__ inline void queries_load(uint32_t (&a)[4], const char *from) {
  LOAD_MATRICES("", a, from + threadIdx.x % 16 * PITCH + threadIdx.x / 16 * 16);
}
__device__ inline void keys_load(uint32_t (&b)[4], const char *from) {
  unsigned lane = threadIdx.x;
  LOAD_MATRICES("", b, from + (lane % 8 + lane / 16 * 8) * PITCH + lane / 8 % 2 * 16);
}
__device__ inline void values_load(uint32_t (&b)[4], const char *from) {
  LOAD_MATRICES(".trans", b, from + threadIdx.x % 16 * PITCH + threadIdx.x / 16 * 16);
}

// Adds the values of 16 keys, for TILES times 16 queries, in 16-bit types.
template <int TILES>
__device__ inline void values_add(Output (&out)[TILES], const uint32_t (&weights)[TILES][4],
                                  const char *values) {
#pragma unroll
  for (int n = 0; n < HEAD_SIZE / 8; n += 2) {
    uint32_t b[4];
    values_load(b, values + n * 16);
#pragma unroll
    for (int t = 0; t < TILES; t++) {
      multiply(out[t][n], weights[t], b[0], b[1]);
      multiply(out[t][n + 1], weights[t], b[2], b[3]);
    }
  }
}

#endif
