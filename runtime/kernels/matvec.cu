// Few rows times up to three weights, at the speed of memory. ENTRY names the kernel.
//
// A block keeps its rows in shared memory and takes one unit of 16 columns after another. Eight
// warps share the depth, each with a ring of pieces that is filled before the kernel's predecessors
// end. Further warps add up their sums, always in one order, and store them. No block waits for
// another.
//
// The tool may print the bodies of neighbouring kernels at the marks "// matvec:", whose operands
// compiler/passes/matvec/print.c reads.
#include "runtime/kernels/streaming_multiply.cuh"

constexpr int WARPS = AOTP_MATVEC_WARPS, STREAMERS = 32 * WARPS;
constexpr int UNIT = AOTP_UNIT_COLUMNS;

struct Product {
  char *out;
  const char *weight, *scales, *bias;
  aotp_streamed_weight w;
};

// What a block does. Shared memory holds the prologue's own bytes, the sums, the rows and the
// rings.
struct Block {
  const aotp_streaming_params &p;
  int index;           // Of `first`.
  Product first, last; // Those of a unit's two strips.
  int first_row, rows;

  __device__ int first_unit() const { return blockIdx.x - first.w.first_block; }
  __device__ int strip(int unit, int which) const {
    const int distance = first.w.distance;
    if (distance <= 1)
      return unit + (unit + which) * distance;
    return unit + (unit / distance + which) * distance;
  }
  __device__ int pieces() const { return (p.depth + PIECE_DEPTH - 1) / PIECE_DEPTH; }
  __device__ int pitch() const { return aotp_staged_pitch(WEIGHT, INPUT, pieces()); }
  __device__ Sum *sums(int turn, int warp, int row) const {
    return (Sum *)(shared + AOTP_MATVEC_PROLOGUE_BYTES) +
           ((turn * WARPS + warp) * p.block_rows + row) * UNIT;
  }
  __device__ int rows_start() const {
    return AOTP_MATVEC_PROLOGUE_BYTES + aotp_matvec_sums_bytes(p.block_rows);
  }
  __device__ int rings_start() const {
    return (rows_start() + p.block_rows * pitch() + 127) & ~127;
  }
};

// All warps meet once for each unit. The sums take turns, so those of the next may be written at
// once.
DEVICE void hand_over_sums() {
  asm volatile("barrier.sync 0;" ::: "memory");
}

DEVICE void streamers_meet() {
  asm volatile("barrier.sync 1, %0;" ::"n"(STREAMERS) : "memory");
}

template <int MOST = AOTP_MATVEC_MOST_STAGES> DEVICE void wait_for_oldest(int stages) {
  if (MOST == 1 || stages == MOST)
    wait_for_copies<MOST - 1>();
  else
    wait_for_oldest<MOST - (MOST > 1)>(stages);
}

// Goes through the pieces of one warp, unit by unit.
struct Fetcher {
  const Block &block;
  int unit, piece;
  uint64_t policy;
  Strip strips[2];

  __device__ void fetch(uint32_t slot) {
    const int warp = threadIdx.x / 32;
    const Product &first = block.first, &last = block.last;
    if (unit < first.w.units && piece < block.pieces()) {
      if (piece == warp) {
        strips[0] = {first.w, first.weight, first.scales, block.strip(unit, 0)};
        strips[1] = {last.w, last.weight, last.scales, block.strip(unit, 1)};
      }
      fetch_piece(slot, strips, first.w, block.p.depth, piece, policy);
      piece += WARPS;
      if (piece >= block.pieces()) {
        piece = warp;
        unit += first.w.blocks;
      }
    }
    commit_copies();
  }
};

// Zeros from the last whole chunk of each row to the end of its last piece.
DEVICE void pad_rows(const Block &block) {
  const int whole = block.p.depth * INPUT_BYTES / AOTP_CHUNK_BYTES;
  const int chunk = whole + threadIdx.x;
  if (chunk < block.pieces() * PIECE_DEPTH * INPUT_BYTES / AOTP_CHUNK_BYTES)
#pragma unroll 1
    for (int row = 0; row < block.rows; row++)
      ((uint4 *)(shared + block.rows_start() + row * block.pitch()))[chunk] = {};
  streamers_meet();
}

DEVICE void stage_rows(const Block &block, const char *a) {
  const int bytes = block.p.depth * INPUT_BYTES, whole = bytes / AOTP_CHUNK_BYTES;
  char *to = shared + block.rows_start();
  a += block.first_row * block.p.a_pitch;
  // The warps share the rows, so that all loads are on their way at once.
  const int team = block.rows == 1 ? STREAMERS : block.rows == 2 ? 128 : block.rows <= 4 ? 64 : 32;
  const int row = threadIdx.x >> (__ffs(team) - 1), member = threadIdx.x & (team - 1);
  if (row >= block.rows)
    return;
  to += row * block.pitch();
  a += row * block.p.a_pitch;
#pragma unroll 1
  for (int chunk = member; chunk < whole; chunk += 4 * team) {
    uint4 loaded[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
      if (chunk + i * team < whole)
        loaded[i] = load_chunk(a + (chunk + i * team) * AOTP_CHUNK_BYTES);
#pragma unroll
    for (int i = 0; i < 4; i++)
      if (chunk + i * team < whole)
        ((uint4 *)to)[chunk + i * team] = loaded[i];
  }
  const int ragged = whole * AOTP_CHUNK_BYTES + member;
  if (ragged < bytes)
    to[ragged] = *(const volatile char *)(a + ragged);
}

DEVICE void stream(const Block &block, const char *a) {
  const aotp_streaming_params &p = block.p;
  const int warp = threadIdx.x / 32, lane = lane_id();
  const uint32_t rows = shared_start() + block.rows_start();
  const uint32_t ring = shared_start() + block.rings_start() + warp * p.stages * PIECE_BYTES;
  asm volatile("// matvec:constants" ::: "memory");
  Fetcher fetcher = {block, block.first_unit(), warp, cache_policy(gridDim.y == 1)};
#pragma unroll 1
  for (int stage = 0; stage < p.stages; stage++)
    fetcher.fetch(ring + stage * PIECE_BYTES);
  pad_rows(block);
  wait_for_predecessors();
  launch_dependents();
  if (a)
    stage_rows(block, a);
  asm volatile("// matvec:prologue %0 %1" ::"r"(rows), "r"(shared_start()) : "memory");
  streamers_meet();

  int stage = 0, turn = 0;
#pragma unroll 1
  for (int unit = block.first_unit(); unit < block.first.w.units; unit += block.first.w.blocks) {
    Sum sums[1][4] = {};
#pragma unroll 1
    for (int piece = warp; piece < block.pieces(); piece += WARPS) {
      wait_for_oldest(p.stages);
      __syncwarp();
      multiply_piece(sums, ring + stage * PIECE_BYTES,
                     {rows + piece * PIECE_DEPTH * INPUT_BYTES, block.pitch(), block.rows});
      __syncwarp();
      fetcher.fetch(ring + stage * PIECE_BYTES);
      stage = stage + 1 == p.stages ? 0 : stage + 1;
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
      if (lane % 4 * 2 + i % 2 < block.rows)
        block.sums(turn, warp, lane % 4 * 2 + i % 2)[lane / 4 + i / 2 * 8] = sums[0][i];
    hand_over_sums();
    turn ^= 1;
  }
}

// A thread has one column of each unit, in one row. It gets all else ready before the sums come.
DEVICE void finish(const Block &block, const char *a_scales) {
  const int place = threadIdx.x % UNIT, which = place / AOTP_STRIP_COLUMNS;
  const int own_row = (threadIdx.x - STREAMERS) / UNIT, row = block.first_row + own_row;
  const Product product = which ? block.last : block.first;
  const aotp_streamed_weight &w = product.w;
  int turn = 0;
#pragma unroll 1
  for (int unit = block.first_unit(); unit < block.first.w.units; unit += block.first.w.blocks) {
    const int column = block.strip(unit, which) * AOTP_STRIP_COLUMNS + place % AOTP_STRIP_COLUMNS;
    const bool exists = own_row < block.rows && column < w.columns;
    asm volatile("// matvec:places %0 %1 %2 %3 %4" ::"r"(block.index), "r"(row), "r"(column),
                 "r"(unit), "r"((int)exists)
                 : "memory");
    wait_for_predecessors();
    launch_dependents();
    Finish finish;
    if (exists)
      finish = {block.p, w, a_scales, product.scales, product.bias, row, column};
    asm volatile("// matvec:operands" ::: "memory");
    hand_over_sums();
    Sum sum = 0;
#pragma unroll
    for (int warp = 0; warp < WARPS; warp++)
      sum += block.sums(turn, warp, min(own_row, block.rows - 1))[place];
    const uint32_t bits = finish.bits(w, sum);
    if (exists && product.out)
      store_result(w, product.out, row, column, bits);
    asm volatile("// matvec:epilogue %0" ::"r"(bits) : "memory");
    turn ^= 1;
  }
}

#define PRODUCT_PARAMETERS(i)                                                                      \
  char *out##i, const char *weight##i, const char *scales##i, const char *bias##i
#define PRODUCT(i) (Product{out##i, weight##i, scales##i, bias##i, p.weights[i]})

extern "C" __global__ void __launch_bounds__(STREAMERS + AOTP_MATVEC_ROWS * UNIT, 2)
    ENTRY(const aotp_streaming_params p, const char *a, const char *a_scales, PRODUCT_PARAMETERS(0),
          PRODUCT_PARAMETERS(1), PRODUCT_PARAMETERS(2)) {
  if (!p.is_constant)
    wait_for_predecessors();
  const int index =
      (blockIdx.x >= p.weights[1].first_block) + (blockIdx.x >= p.weights[2].first_block);
  const Product first = index == 0 ? PRODUCT(0) : index == 1 ? PRODUCT(1) : PRODUCT(2);
  const int first_row = blockIdx.y * p.block_rows;
  const Block block = {p,         index,
                       first,     p.is_paired ? PRODUCT(1) : first,
                       first_row, min(p.block_rows, p.rows - first_row)};
  if (threadIdx.x < STREAMERS)
    stream(block, a);
  else
    finish(block, a_scales);
}
