// How a lane stores the chunks that its sums are with HOLDS_CHUNKS: one in every eighth row, for
// each span of 32 of the warp's columns. Nothing passes through shared memory, and no warp waits.
#pragma once

#include "runtime/kernels/gemm_multiply.cuh"
#include "runtime/kernels/gemm_output.cuh"

struct HeldChunks {
  static constexpr int COUNT = WARP_ROWS / 8, SPANS = WARP_COLUMNS / 32;
  static constexpr int SLOTS = COUNT < 4 ? COUNT : 4;
  // Where registers are free, operands arrive while the tile is multiplied.
  static constexpr bool STARTS_EARLY = SPANS == 1;
  struct Biases {
    uint32_t bits[8];
  };

  const aotp_gemm_params &p;
  char *out;
  const char *bias;
  const bool fused = has_epilogue();
  Vec4 at;       // Of the first chunk of the span in hand.
  Biases biases; // Of that row.

  __device__ HeldChunks(const aotp_gemm_params &p, char *out, const char *bias, Vec4 corner,
                        const Warp &warp)
      : p(p), out(out),
        bias(bias), at{corner.batch, corner.row + int(warp.row + warp.lane / 4),
                       corner.column + int(warp.column + column_held(warp.lane, 0))} {}

  __device__ bool can_store() const {
    constexpr uint32_t NEEDED = AOTP_GEMM_OUT_CHUNKS | AOTP_GEMM_OUT_EVEN;
    return fused || ((p.flags & (NEEDED | AOTP_GEMM_OUT_FLOAT)) == NEEDED && p.columns % 8 == 0);
  }

  __device__ bool has(int chunk, int span = 0) const {
    return 8 * chunk < (at.column + 32 * span < p.columns ? p.rows - at.row : 0);
  }

  __device__ Biases load_biases(int chunk, int span) const {
    Biases loaded = {};
    if (!bias || !has(chunk, span))
      return loaded;
    const char *from =
        bias + ELEMENT_BYTES * (at.batch * p.bias.batch + (at.row + 8 * chunk) * p.bias.row +
                                (at.column + 32 * span) * p.bias.column);
#pragma unroll
    for (int i = 0; i < 8; i++, from += ELEMENT_BYTES * p.bias.column)
      loaded.bits[i] = load_bits(DTYPE, from);
    return loaded;
  }

  template <int CHUNK> __device__ void fetch() const {
    if (CHUNK < COUNT && fused && has(CHUNK))
      epilogue_fetch<CHUNK % SLOTS>(at.batch, at.row + 8 * CHUNK, at.column);
  }

  __device__ void start_span() const {
    if (!fused || !has(0))
      return;
    for_slots<SLOTS>([&](auto chunk) { fetch<chunk.value>(); });
    epilogue_columns(at.batch, at.column);
  }

  __device__ void start() {
    biases = load_biases(0, 0);
    start_span();
  }

  DEVICE float &sum_of(Sums &sums, int chunk, int i) {
    return sums[chunk / 2][i / 2][chunk % 2 * 2 + i % 2];
  }

  __device__ void add_biases(Sums &sums, int first, int end) const {
#pragma unroll
    for (int i = 0; i < 8; i++) {
      const float added = p.beta * to_float(DTYPE, biases.bits[i]);
#pragma unroll
      for (int chunk = first; chunk < end; chunk++)
        sum_of(sums, chunk, i) = fmaf(p.alpha, sum_of(sums, chunk, i), added);
    }
  }

  template <int CHUNK> __device__ void store(Sums &sums, char *to) const {
    const auto sum = [&](int i) { return sum_of(sums, CHUNK, i); };
    const Lanes lanes = {{sum(0), sum(1), sum(2), sum(3)}, {sum(4), sum(5), sum(6), sum(7)}};
    if (!fused)
      store_chunk_if(has(CHUNK), to, to_chunk(DTYPE, lanes));
    else if (has(CHUNK))
      epilogue_store<CHUNK % SLOTS>(at.batch, at.row + 8 * CHUNK, at.column, lanes);
    fetch<CHUNK + SLOTS>();
  }

  // Each span moves into the registers of the first, so that they share their code.
  __device__ void finish(Sums &sums) {
#pragma unroll 1
    for (int span = 0; span < SPANS; span++) {
      if (p.bias.row == 0) {
        add_biases(sums, 0, COUNT);
      } else {
#pragma unroll
        for (int chunk = 0; chunk < COUNT; chunk++) {
          biases = load_biases(chunk, 0);
          add_biases(sums, chunk, chunk + 1);
        }
      }
      if (span + 1 < SPANS)
        biases = load_biases(0, 1);
      char *to = out + ELEMENT_BYTES * (at.batch * p.out.batch + at.row * p.out.row + at.column);
      for_slots<COUNT>([&](auto chunk) {
        store<chunk.value>(sums, to);
        to += ELEMENT_BYTES * 8 * p.out.row;
      });
      if (span + 1 == SPANS)
        break;
      at.column += 32;
      start_span();
      for_sums([&](int i, int j, int k) {
        if (j + 4 < COLUMN_FRAGMENTS)
          sums[i][j][k] = sums[i][j + 4][k];
      });
    }
  }
};
