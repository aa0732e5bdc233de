// Matmuls and convolutions on sm_90a. A block stays on its multiprocessor and takes one tile after
// another, with three kinds of warp that each run ahead of the next:
//   fetchers     start tensor copies of A and of B into a ring of stages
//   multipliers  hold the sums, and leave them in a staging area
//   writers      take them from there, through the epilogue if there is one, to the output
// ENTRY names the kernel, DTYPE is an aotp_dtype, TILE one of AOTP_HOPPER_TILES, CLUSTER_BLOCKS
// its cluster's size, and BY_ROWS says that B is dense along its columns.
#include "runtime/kernels/epilogue.cuh"
#include "runtime/kernels/gemm_output.cuh"
#include "runtime/kernels/hopper.cuh"
#include "runtime/ops/hopper_tiles.h"

#include <type_traits>

constexpr aotp_hopper_tile tiles[] = {AOTP_HOPPER_TILES(AOTP_TILE_ROW)};
constexpr int ROWS = tiles[TILE].rows, COLUMNS = tiles[TILE].columns;
constexpr bool TURNED = AOTP_HOPPER_IS_TURNED(tiles[TILE]);
constexpr int WIDTH = TURNED ? ROWS : COLUMNS; // Of a warpgroup's product.
constexpr int MULTIPLIERS = AOTP_HOPPER_MULTIPLIERS(tiles[TILE]), WRITERS = tiles[TILE].writers;
constexpr int CLUSTER = tiles[TILE].cluster, RESIDENTS = tiles[TILE].residents;
constexpr int THREADS = AOTP_HOPPER_THREADS(tiles[TILE]);
constexpr int FETCHERS = WRITERS < 4 ? 2 : 4; // Warps. Two writers lie in the same warpgroup.

constexpr int ELEMENT_BYTES = element_bytes(DTYPE);
constexpr int CHUNK_ELEMENTS = AOTP_CHUNK_BYTES / ELEMENT_BYTES;
constexpr int LINE_BYTES = AOTP_HOPPER_STAGE_BYTES, STAGE_DEPTH = LINE_BYTES / ELEMENT_BYTES;
constexpr int A_BYTES = ROWS * LINE_BYTES, B_BYTES = COLUMNS * LINE_BYTES;
constexpr int PANEL_BYTES = STAGE_DEPTH * LINE_BYTES; // 64 columns of B, if BY_ROWS.

// Shared memory holds the stages, the staging area, the bias and the barriers. A row of the staging
// area is padded against bank conflicts.
constexpr int BIAS_BYTES = COLUMNS * 8, BARRIER_BYTES = 256, MOST_STAGES = 12;
constexpr int BARRIERS_AT = AOTP_HOPPER_BLOCK_BYTES(tiles[TILE]) - BARRIER_BYTES;
constexpr int BIAS_AT = BARRIERS_AT - 2 * MULTIPLIERS * BIAS_BYTES;

struct Staging {
  int pitch, at, stages;

  __device__ constexpr Staging(int element_bytes)
      : pitch((COLUMNS + 8) * element_bytes), at(BIAS_AT - ROWS * pitch),
        stages(at / (A_BYTES + B_BYTES) < MOST_STAGES ? at / (A_BYTES + B_BYTES) : MOST_STAGES) {}
};

// Where there is room, an epilogue gets its sums unrounded. A row then has the lower four of each
// chunk, and after HIGH_AT the others.
constexpr int HIGH_AT = 2 * COLUMNS + 16;
DEVICE bool stages_floats() {
  return ELEMENT_BYTES == 2 && !TURNED && ROWS * COLUMNS <= 128 * 128 && has_epilogue();
}
DEVICE Staging staging() {
  return Staging(stages_floats() ? 4 : ELEMENT_BYTES);
}

static_assert(Staging(ELEMENT_BYTES).stages >= 3 && (!BY_ROWS || COLUMNS % 64 == 0));
static_assert(!TURNED || (!BY_ROWS && ELEMENT_BYTES == 2));

// A thread's registers. The fetchers give up theirs to the others.
constexpr int START_REGISTERS = 65536 / RESIDENTS / THREADS / 8 * 8, FETCHER_REGISTERS = 32;
constexpr int MULTIPLIER_REGISTERS =
    WIDTH / 2 + 32 > START_REGISTERS ? WIDTH / 2 + 32 : START_REGISTERS;
constexpr int WRITER_REGISTERS =
    (START_REGISTERS * THREADS / 128 - FETCHER_REGISTERS - MULTIPLIERS * MULTIPLIER_REGISTERS) /
    ((WRITERS + 3) / 4) / 8 * 8;
constexpr bool SHARES_REGISTERS = WRITERS >= 4 && START_REGISTERS < 160;
// ptxas takes no single instruction that needs more registers than a thread starts with.
constexpr int PARTS = WIDTH / 2 + 26 > START_REGISTERS ? 2 : 1, PART_WIDTH = WIDTH / PARTS;

extern __shared__ __align__(1024) char shared[];

DEVICE uint32_t barrier_at(int index) {
  return shared_address(shared) + BARRIERS_AT + 8 * index;
}
constexpr int STAGED = 2 * MOST_STAGES, WRITTEN = STAGED + 1;

// A place in the ring of stages.
struct Stage {
  uint32_t index = 0, parity = 0;
  __device__ uint32_t full() const { return barrier_at(index); }
  __device__ uint32_t empty() const { return barrier_at(MOST_STAGES + index); }
  __device__ uint32_t a() const { return shared_address(shared) + index * (A_BYTES + B_BYTES); }
  __device__ uint32_t b() const { return a() + A_BYTES; }
  __device__ void advance() {
    if (++index == staging().stages) {
      index = 0;
      parity ^= 1;
    }
  }
};

struct Tile {
  int batch, row, column;
};

struct Work {
  const aotp_gemm_params &p;
  const aotp_hopper_plan &plan;
  const uint32_t rank = blockIdx.x % CLUSTER, first = blockIdx.x / CLUSTER;
  const uint32_t step = gridDim.x / CLUSTER;

  __device__ Tile tile(uint32_t number) const {
    const uint32_t across = take_remainder(number, plan.band_tiles);
    const uint32_t down = take_remainder(number, plan.row_tiles);
    const uint32_t band = take_remainder(number, plan.bands);
    return {(int)number, (int)(down * CLUSTER + rank) * ROWS,
            (int)(band * plan.band_tiles.value + across) * COLUMNS};
  }
  __device__ int taps() const { return p.axes[1].taps.value * p.axes[2].taps.value; }
};

// ---- Fetchers: one thread for each operand ----

DEVICE void fetch_a(const Work &w, const TensorMap &map) {
  const aotp_axis &down = w.p.axes[1], &across = w.p.axes[2];
  Stage stage;
  prefetch_map(map);
  wait_for_predecessors();
  for (uint32_t number = w.first; number < w.plan.tiles; number += w.step) {
    const Tile tile = w.tile(number);
    uint32_t image = tile.row;
    const int x = across.origin + take_remainder(image, across.outputs) * across.step;
    const int y = down.origin + take_remainder(image, down.outputs) * down.step;
    for (int tap = 0; tap < w.taps(); tap++) {
      uint32_t tap_y = tap;
      const uint32_t tap_x = take_remainder(tap_y, across.taps);
#pragma unroll 1
      for (int i = 0; i < w.plan.tap_stages; i++, stage.advance()) {
        barrier_wait(stage.empty(), stage.parity ^ 1);
        barrier_expect(stage.full(), A_BYTES);
        if (w.plan.gathers)
          load_pixels(stage.a(), map, stage.full(), i * STAGE_DEPTH, x, y, image,
                      tap_x * across.tap_step, tap_y * down.tap_step);
        else
          load_box(stage.a(), map, stage.full(), i * STAGE_DEPTH, tile.row,
                   w.p.a.batch ? tile.batch : 0);
      }
    }
  }
}

// This block's share of a stage, for all of its cluster.
DEVICE void fetch_b_stage(const Work &w, const TensorMap &map, Stage stage, int depth, int column,
                          int layer) {
  const auto load = [&](uint32_t offset, int x, int y) {
    if (CLUSTER > 1)
      load_box_for((1 << CLUSTER) - 1, stage.b() + offset, map, stage.full(), x, y, layer);
    else
      load_box(stage.b() + offset, map, stage.full(), x, y, layer);
  };
  if constexpr (BY_ROWS)
    for (int panel = w.rank; panel < COLUMNS / 64; panel += CLUSTER)
      load(panel * PANEL_BYTES, column + 64 * panel, depth);
  else
    load(w.rank * (B_BYTES / CLUSTER), depth, column + w.rank * (COLUMNS / CLUSTER));
}

// Weights start to arrive while the kernels before this one still run.
DEVICE void fetch_b(const Work &w, const TensorMap &map) {
  Stage stage;
  if (!(w.p.flags & AOTP_GEMM_B_CONSTANT))
    wait_for_predecessors();
  for (uint32_t number = w.first; number < w.plan.tiles; number += w.step) {
    const Tile tile = w.tile(number);
    for (int tap = 0; tap < w.taps(); tap++)
#pragma unroll 1
      for (int i = 0; i < w.plan.tap_stages; i++, stage.advance()) {
        barrier_wait(stage.empty(), stage.parity ^ 1);
        barrier_expect(stage.full(), B_BYTES);
        fetch_b_stage(w, map, stage, i * STAGE_DEPTH, tile.column, w.p.b.batch ? tile.batch : tap);
      }
  }
}

// ---- Multipliers ----

struct Multiplier {
  const Work &w;
  const char *bias;
  const uint32_t group, thread = threadIdx.x % 128, lane = threadIdx.x % 32;
  const uint32_t warp_row = group * 64 + thread / 32 * 16; // A column, if TURNED.
  float sums[WIDTH / 2];
  Stage stage, spent;

  __device__ bool has_matrix_bias() const {
    return !TURNED && DTYPE != AOTP_FLOAT32 && w.p.bias.row != 0;
  }

  // Such as a residual. It lies in aligned pairs, and what is past its edges repeats the last.
  __device__ void start_from_matrix_bias(Tile tile) {
    const aotp_gemm_params &p = w.p;
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int row = min(tile.row + (int)(warp_row + lane / 4) + 8 * half, p.rows - 1);
      const uint32_t *pairs =
          (const uint32_t *)(bias + (tile.batch * p.bias.batch + row * p.bias.row) * ELEMENT_BYTES);
#pragma unroll
      for (int i = 2 * half; i < WIDTH / 2; i += 4)
        sums[i] = __uint_as_float(
            pairs[min(tile.column / 2 + i / 4 * 4 + (int)lane % 4, p.columns / 2 - 1)]);
    }
#pragma unroll
    for (int i = 0; i < WIDTH / 2; i += 2) {
      sums[i + 1] = p.beta * to_float(DTYPE, __float_as_uint(sums[i]) >> 16);
      sums[i] = p.beta * to_float(DTYPE, __float_as_uint(sums[i]));
    }
  }

  __device__ uint32_t bias_bits(Tile tile, int column) const {
    const aotp_gemm_params &p = w.p;
    column += tile.column;
    const int64_t at = tile.batch * p.bias.batch + column * p.bias.column;
    return column < p.columns ? load_bits(DTYPE, bias + at * ELEMENT_BYTES) : 0;
  }

  // A bias that all rows share is loaded a tile ahead, two columns to a thread.
  __device__ uint2 load_shared_bias(uint32_t number) const {
    if (!bias || has_matrix_bias() || number >= w.plan.tiles || (!TURNED && thread >= COLUMNS / 2))
      return {};
    const Tile tile = w.tile(number);
    if (TURNED)
      return {bias_bits(tile, warp_row + lane / 4), bias_bits(tile, warp_row + lane / 4 + 8)};
    return {bias_bits(tile, 2 * thread), bias_bits(tile, 2 * thread + 1)};
  }

  // Tiles take turns between two areas, so one meeting is enough.
  __device__ void start_from_shared_bias(uint2 bits, uint32_t turn) {
    float4 *area = (float4 *)(shared + BIAS_AT + (2 * group + turn) * BIAS_BYTES);
    const float left = w.p.beta * to_float(DTYPE, bits.x);
    const float right = w.p.beta * to_float(DTYPE, bits.y);
    if (!TURNED) {
      if (thread < COLUMNS / 2)
        area[thread] = {left, right, left, right};
      meet(1 + group, 128);
    }
#pragma unroll
    for (int i = 0; i < WIDTH / 2; i += 4) {
      const float4 four = TURNED ? float4{left, left, right, right} : area[i + lane % 4];
      sums[i] = four.x, sums[i + 1] = four.y, sums[i + 2] = four.z, sums[i + 3] = four.w;
    }
  }

  __device__ void release(Stage which) const {
    if (CLUSTER == 1 && thread == 0)
      barrier_arrive(which.empty());
    if (CLUSTER > 1 && thread < CLUSTER)
      barrier_arrive_at(which.empty(), thread);
  }

  // One stage's products are still running when the next one's are issued.
  __device__ void multiply(int stages) {
    pin_sums(sums);
#pragma unroll 1
    for (int i = 0; i == 0 || i < stages; i++, spent = stage, stage.advance()) {
      const uint64_t a =
          matrix_descriptor((TURNED ? stage.b() : stage.a()) + group * 64 * LINE_BYTES);
      const uint64_t b =
          matrix_descriptor(TURNED ? stage.a() : stage.b(), BY_ROWS ? PANEL_BYTES : 16);
      barrier_wait(stage.full(), stage.parity);
      wgmma_fence();
#pragma unroll
      for (int step = 0; step < 4; step++)
#pragma unroll
        for (int part = 0; part < PARTS; part++)
          wgmma<DTYPE, PART_WIDTH, BY_ROWS>(
              ((float(*)[PART_WIDTH / 2]) sums)[part], descriptor_plus(a, step * 32),
              descriptor_plus(b, step * (BY_ROWS ? 2048 : 32) + part * PART_WIDTH * LINE_BYTES));
      wgmma_commit();
      wgmma_wait<1>();
      if (i > 0)
        release(spent);
    }
    wgmma_wait<0>();
    pin_sums(sums);
    release(spent);
  }

  __device__ void stage_sums() const {
    if (DTYPE == AOTP_FLOAT32 || stages_floats()) {
      char *to = shared + staging().at + (warp_row + lane / 4) * staging().pitch + lane % 2 * 8 +
                 lane / 2 % 2 * (DTYPE == AOTP_FLOAT32 ? 16 : HIGH_AT);
#pragma unroll
      for (int i = 0; i < WIDTH / 2; i += 2)
        *(float2 *)(to + i % 4 * 4 * staging().pitch + i / 4 * 8 * ELEMENT_BYTES) = {sums[i],
                                                                                     sums[i + 1]};
    } else {
      const uint32_t row = TURNED ? lane / 16 * 8 + lane % 8 : warp_row + lane % 16;
      const uint32_t column = TURNED ? warp_row + (lane & 8) : lane / 16 * 8;
      const uint32_t to =
          shared_address(shared) + staging().at + row * staging().pitch + column * 2;
      const auto pair = [&](int i) { return to_pair(DTYPE, sums[i], sums[i + 1]); };
#pragma unroll
      for (int i = 0; i < WIDTH / 2; i += 8)
        store_fragment<TURNED>(to + i * (TURNED ? 2 * staging().pitch : 4), pair(i), pair(i + 2),
                               pair(i + 4), pair(i + 6));
    }
  }

  __device__ void run() {
    const int stages = w.taps() * w.plan.tap_stages;
    wait_for_predecessors();
    uint2 bits = load_shared_bias(w.first);
    for (uint32_t number = w.first, turn = 0; number < w.plan.tiles; number += w.step, turn ^= 1) {
      if (has_matrix_bias())
        start_from_matrix_bias(w.tile(number));
      else
        start_from_shared_bias(bits, turn);
      bits = load_shared_bias(number + w.step);
      multiply(stages);
      barrier_wait(barrier_at(WRITTEN), turn ^ 1);
      stage_sums();
      __syncwarp();
      if (lane == 0)
        barrier_arrive(barrier_at(STAGED));
    }
  }
};

// ---- Writers: a thread keeps to one chunk of columns ----

constexpr int ROW_CHUNKS = COLUMNS / CHUNK_ELEMENTS, ROW_STEP = 32 * WRITERS / ROW_CHUNKS;
constexpr int THREAD_ROWS = (ROWS + ROW_STEP - 1) / ROW_STEP;
constexpr int SLOTS = THREAD_ROWS < 4 ? THREAD_ROWS : 4;

DEVICE Lanes lanes_of(uint4 bits, uint4 high) {
  if (stages_floats())
    return {from_chunk(AOTP_FLOAT32, bits).low, from_chunk(AOTP_FLOAT32, high).low};
  return from_chunk(DTYPE, bits);
}

struct Writer {
  const Work &w;
  char *out;
  const int thread;
  const int first_row = thread / ROW_CHUNKS, chunk = thread % ROW_CHUNKS;

  __device__ void store_plain(Tile tile, int row, int column, uint4 bits) const {
    const aotp_gemm_params &p = w.p;
    char *to = out + (tile.batch * p.out.batch + row * p.out.row + column) * ELEMENT_BYTES;
    *(uint4 *)to = bits;
  }

  // The other operands of an epilogue are fetched while the tile is still being multiplied.
  __device__ void write(Tile tile, uint32_t turn) const {
    const int column = tile.column + chunk * CHUNK_ELEMENTS;
    const bool has_work = first_row < ROW_STEP && column < w.p.columns;
    const int end = has_work ? min(tile.row + ROWS, w.p.rows) : 0;
    int row = tile.row + first_row;
    const auto fetch = [&](int first) {
      for_slots<SLOTS>([&](auto slot) {
        if (first + slot.value * ROW_STEP < end)
          epilogue_fetch<slot.value>(tile.batch, first + slot.value * ROW_STEP, column);
      });
    };
    if (has_epilogue() && has_work) {
      fetch(row);
      epilogue_columns(tile.batch, column);
    }
    barrier_wait(barrier_at(STAGED), turn);
    const char *from =
        shared + staging().at + first_row * staging().pitch + chunk * AOTP_CHUNK_BYTES;
#pragma unroll 1
    for (; row < end; row += SLOTS * ROW_STEP, from += SLOTS * ROW_STEP * staging().pitch) {
      uint4 bits[SLOTS], high[SLOTS];
      for_slots<SLOTS>([&](auto slot) {
        const char *own = from + slot.value * ROW_STEP * staging().pitch;
        if (row + slot.value * ROW_STEP < end) {
          bits[slot.value] = *(const uint4 *)own;
          high[slot.value] = stages_floats() ? *(const uint4 *)(own + HIGH_AT) : uint4{};
        }
      });
      for_slots<SLOTS>([&](auto slot) {
        const int here = row + slot.value * ROW_STEP;
        if (here < end && has_epilogue())
          epilogue_store<slot.value>(tile.batch, here, column,
                                     lanes_of(bits[slot.value], high[slot.value]));
        else if (here < end)
          store_plain(tile, here, column, bits[slot.value]);
      });
      // All at once: a warp that waits for one of its loads also waits for the later ones.
      if (THREAD_ROWS > SLOTS && has_epilogue())
        fetch(row + SLOTS * ROW_STEP);
    }
  }

  // For images whose channels lie apart: neighbouring threads write neighbouring pixels.
  __device__ void write_pixels(Tile tile, uint32_t turn) const {
    using Element = std::conditional_t<ELEMENT_BYTES == 4, uint32_t, uint16_t>;
    constexpr int PIXELS = ROWS == 64 || WRITERS < 4 ? 64 : 128;
    const aotp_gemm_params &p = w.p;
    const int chunks = min(ROW_CHUNKS, (p.columns - tile.column) / CHUNK_ELEMENTS);
    barrier_wait(barrier_at(STAGED), turn);
#pragma unroll 1
    for (int row = thread % PIXELS; row < min(ROWS, p.rows - tile.row); row += PIXELS) {
      Element *pixel = (Element *)out + out_offset<true>(p, {0, tile.row + row, tile.column});
      const uint4 *staged = (const uint4 *)(shared + staging().at + row * staging().pitch);
#pragma unroll 1
      for (int at = thread / PIXELS; at < chunks; at += 32 * WRITERS / PIXELS) {
        const uint4 bits = staged[at];
        const uint32_t words[] = {bits.x, bits.y, bits.z, bits.w};
        Element *to = pixel + at * CHUNK_ELEMENTS * p.out.column;
#pragma unroll
        for (int i = 0; i < CHUNK_ELEMENTS; i++, to += p.out.column)
          *to = Element(words[i * ELEMENT_BYTES / 4] >> i * ELEMENT_BYTES % 4 * 8);
      }
    }
  }

  __device__ void run() const {
    wait_for_predecessors();
#pragma unroll 1
    for (uint32_t number = w.first, turn = 0; number < w.plan.tiles; number += w.step, turn ^= 1) {
      if (!BY_ROWS && !has_epilogue() && w.p.flags & AOTP_GEMM_OUT_BY_ROWS)
        write_pixels(w.tile(number), turn);
      else
        write(w.tile(number), turn);
      __syncwarp();
      if (thread % 32 == 0)
        barrier_arrive(barrier_at(WRITTEN));
    }
  }
};

DEVICE void start_barriers() {
  if (threadIdx.x < staging().stages) {
    barrier_init(barrier_at(threadIdx.x), 2);
    barrier_init(barrier_at(MOST_STAGES + threadIdx.x), MULTIPLIERS * CLUSTER);
  } else if (threadIdx.x == MOST_STAGES) {
    barrier_init(barrier_at(STAGED), 4 * MULTIPLIERS);
    barrier_init(barrier_at(WRITTEN), WRITERS);
  }
  publish_barriers();
  if (CLUSTER > 1)
    meet_cluster<false>();
  else
    __syncthreads();
}

template <int COUNT> DEVICE void set_registers() {
  if constexpr (SHARES_REGISTERS && COUNT < START_REGISTERS)
    give_up_registers<COUNT>();
  else if constexpr (SHARES_REGISTERS && COUNT > START_REGISTERS)
    take_registers<COUNT>();
}

#if CLUSTER_BLOCKS > 1 // A kernel that states even a size of 1 is launched as clusters.
#define CLUSTER_SIZE __cluster_dims__(CLUSTER)
#else
#define CLUSTER_SIZE
#endif
static_assert(CLUSTER_BLOCKS == CLUSTER);

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENTS) CLUSTER_SIZE
    ENTRY(char *out, const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
          const char *bias, const __grid_constant__ aotp_gemm_params p,
          const __grid_constant__ aotp_hopper_plan plan) {
  const uint32_t warp = __shfl_sync(~0u, threadIdx.x / 32, 0), group = warp / 4;
  if (threadIdx.x == 32)
    prefetch_map(b);
  start_barriers();
  const Work w = {p, plan};
  if (warp < FETCHERS) {
    set_registers<FETCHER_REGISTERS>();
    if (warp == 0 && elect_one())
      fetch_a(w, a);
    if (warp == 1 && elect_one())
      fetch_b(w, b);
  } else if (group > 0 && group <= MULTIPLIERS) {
    set_registers<MULTIPLIER_REGISTERS>();
    Multiplier{w, bias, group - 1}.run();
  } else {
    set_registers<WRITER_REGISTERS>();
    Writer{w, out, (int)threadIdx.x % (32 * WRITERS)}.run();
  }
  if (CLUSTER > 1) // The other block may still arrive at this one's barriers.
    meet_cluster<false>();
}
