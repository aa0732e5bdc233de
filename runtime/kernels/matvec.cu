// Few rows times up to three weights, at the speed of memory. ENTRY names the kernel.
//
// A block keeps its rows in shared memory and takes one unit of 16 columns after another. Eight
// warps share the depth, each with a ring of pieces that is filled before the kernel's predecessors
// end. Further warps add up their sums for a batch of units, always in one order, and store them.
// No block waits for another.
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
  // The block's units are `step` apart.
  __device__ int step() const { return first.w.blocks; }
  __device__ int strip(int unit, int which) const {
    return unit + (__umulhi(2 * unit, first.w.reciprocal) + which) * first.w.distance;
  }
  __device__ int pitch() const { return aotp_staged_pitch(WEIGHT, INPUT, p.pieces); }
  // A line is one row of one unit of the batch.
  __device__ Sum *sums(int turn, int warp, int line) const {
    return (Sum *)(shared + AOTP_MATVEC_PROLOGUE_BYTES) +
           ((turn * WARPS + warp) * p.batch * p.block_rows + line) * UNIT;
  }
};

// All warps meet once for each batch. The sums take turns, so those of the next may be written at
// once.
DEVICE void hand_over_sums() {
  __syncwarp();
  asm volatile("barrier.sync.aligned 0;" ::: "memory");
}

DEVICE void streamers_meet() {
  __syncwarp();
  asm volatile("barrier.sync.aligned 1, %0;" ::"n"(STREAMERS) : "memory");
}

// Spares a later access the misses in the caches of parameters and of addresses.
DEVICE void prefetch(const char *pointer) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(pointer));
}

// The instruction takes only a constant, and each choice of one costs a branch.
DEVICE void wait_for_oldest(int stages) {
  if (stages >= 6)
    wait_for_copies<5>();
  else if (stages >= 4)
    wait_for_copies<3>();
  else
    wait_for_copies<1>();
}

// Goes through the pieces of one warp, unit by unit.
struct Fetcher {
  const Block &block;
  int warp, unit, piece;
  Strip strips[2];

  __device__ Fetcher(const Block &of, int own) : block(of), warp(own) {
    start(warp < block.p.pieces ? block.first_unit() : block.first.w.units);
  }

  __device__ bool is_done() const { return unit >= block.first.w.units; }

  __device__ void start(int next) {
    const Product &first = block.first, &last = block.last;
    unit = next;
    piece = warp;
    if (is_done())
      return;
    strips[0] = {first.w, first.weight, first.scales, block.strip(unit, 0)};
    strips[1] = {last.w, last.weight, last.scales, block.strip(unit, 1)};
  }

  __device__ void fetch(uint32_t slot) {
    if (!is_done()) {
      fetch_piece(slot, strips, block.first.w, block.p.depth, piece);
      piece += WARPS;
      if (piece >= block.p.pieces)
        start(unit + block.step());
    }
    commit_copies();
  }
};

// For a prologue's row: zeros from its last whole chunk to the end of its last piece.
DEVICE void pad_row(const Block &block) {
  const int chunk = block.p.depth * INPUT_BYTES / AOTP_CHUNK_BYTES + threadIdx.x;
  if (chunk < block.p.pieces * PIECE_DEPTH * INPUT_BYTES / AOTP_CHUNK_BYTES)
    ((uint4 *)(shared + block.p.rows_start))[chunk] = {};
  streamers_meet();
}

// With zeros up to the end of the last piece.
DEVICE void fetch_rows(const Block &block, uint32_t to, const char *from) {
  const aotp_streaming_params &p = block.p;
#pragma unroll 1
  for (int row = 0; row < block.rows; row++, to += block.pitch(), from += p.a_pitch)
#pragma unroll 1
    for (int at = threadIdx.x * AOTP_CHUNK_BYTES; at < p.pieces * PIECE_DEPTH * INPUT_BYTES;
         at += STREAMERS * AOTP_CHUNK_BYTES)
      copy_chunk_async<true>(true, to + at, from + at, clamp_to_chunk(p.depth * INPUT_BYTES - at));
  commit_copies();
}

DEVICE void stream(const Block &block, const char *a, int warp) {
  const aotp_streaming_params &p = block.p;
  const int lane = lane_id();
  const uint32_t rows = shared_start() + p.rows_start;
  const uint32_t ring = shared_start() + p.rings_start + warp * p.stages * PIECE_BYTES;
  asm volatile("// matvec:constants" ::: "memory");
  Fetcher fetcher(block, warp);
#pragma unroll 1
  for (int stage = 0; stage < p.stages; stage++)
    fetcher.fetch(ring + stage * PIECE_BYTES);
  if (a) {
    a += block.first_row * p.a_pitch;
    prefetch(a);
  } else {
    pad_row(block);
  }
  wait_for_predecessors();
  if (a)
    fetch_rows(block, rows, a);
  asm volatile("// matvec:prologue %0 %1" ::"r"(rows), "r"(shared_start()) : "memory");
  if (a || p.stages == 1)
    wait_for_copies<0>();
  streamers_meet();

  int stage = 0, turn = 0, place = 0;
#pragma unroll 1
  for (int unit = block.first_unit(); unit < block.first.w.units;) {
    Sum sums[1][4] = {};
#pragma unroll 1
    for (int piece = warp; piece < p.pieces; piece += WARPS) {
      wait_for_oldest(p.stages);
      __syncwarp();
      multiply_piece(sums, ring + stage * PIECE_BYTES,
                     {rows + piece * PIECE_DEPTH * INPUT_BYTES, block.pitch(), block.rows});
      __syncwarp();
      fetcher.fetch(ring + stage * PIECE_BYTES);
      stage = stage + 1 == p.stages ? 0 : stage + 1;
    }
    Sum *own = block.sums(turn, warp, place * p.block_rows + lane % 4 * 2) + lane / 4;
#pragma unroll
    for (int i = 0; i < 4; i++)
      if (lane % 4 * 2 + i % 2 < block.rows)
        own[i % 2 * UNIT + i / 2 * 8] = sums[0][i];
    unit += block.step();
    if (++place == p.batch || unit >= block.first.w.units) {
      hand_over_sums();
      turn ^= 1;
      place = 0;
    }
  }
}

// A thread has one column of one line in each batch. It gets all else ready before the sums come.
DEVICE void finish(const Block &block, const char *a_scales) {
  const aotp_streaming_params &p = block.p;
  const int place = threadIdx.x % UNIT, which = place / AOTP_STRIP_COLUMNS;
  const int line = (threadIdx.x - STREAMERS) / UNIT, own_unit = line / p.block_rows;
  const int own_row = line % p.block_rows, row = block.first_row + own_row;
  const Product product = which ? block.last : block.first;
  const aotp_streamed_weight &w = product.w;
  if (product.out)
    prefetch(product.out);
  int turn = 0;
#pragma unroll 1
  for (int first = block.first_unit(); first < block.first.w.units;
       first += p.batch * block.step()) {
    const int unit = first + own_unit * block.step();
    const int column = block.strip(unit, which) * AOTP_STRIP_COLUMNS + place % AOTP_STRIP_COLUMNS;
    const bool exists = own_unit < p.batch && unit < block.first.w.units && own_row < block.rows &&
                        column < w.columns;
    asm volatile("// matvec:places %0 %1 %2 %3 %4" ::"r"(block.index), "r"(row), "r"(column),
                 "r"(unit), "r"((int)exists)
                 : "memory");
    wait_for_predecessors();
    Finish finish;
    if (exists)
      finish = {p, w, a_scales, product.scales, product.bias, row, column};
    asm volatile("// matvec:operands" ::: "memory");
    hand_over_sums();
    Sum sum = 0;
#pragma unroll
    for (int warp = 0; warp < WARPS; warp++)
      sum += block.sums(turn, warp, exists ? line : 0)[place];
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
  launch_dependents();
  if (!p.is_constant)
    wait_for_predecessors();
  const int index =
      (blockIdx.x >= p.weights[1].first_block) + (blockIdx.x >= p.weights[2].first_block);
  const Product first = index == 0 ? PRODUCT(0) : index == 1 ? PRODUCT(1) : PRODUCT(2);
  const int first_row = blockIdx.y * p.block_rows;
  const Block block = {p,         index,
                       first,     p.is_paired ? PRODUCT(1) : first,
                       first_row, min(p.block_rows, p.rows - first_row)};
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0); // Tells the compiler that it is uniform.
  if (warp < WARPS)
    stream(block, a, warp);
  else
    finish(block, a_scales);
}
