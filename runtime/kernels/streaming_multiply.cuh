// How a warp multiplies a piece of a weight by rows of activations, both in shared memory. The
// piece is unpacked in registers, and is the tensor cores' operand of 16 rows; each 8 rows of
// activations are the other. So lane 4g + t holds the sums of columns g and g + 8 for rows 2t and
// 2t + 1. The order along the depth is free, as long as both operands keep the same.
#pragma once

#include "runtime/kernels/streaming_fetch.cuh"

#include <type_traits>

using Sum = std::conditional_t<INPUT == AOTP_INT8, int32_t, float>;

struct Chunk {
  uint32_t words[4];
};

DEVICE Chunk load_shared(uint32_t from) {
  Chunk c;
  asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(c.words[0]), "=r"(c.words[1]), "=r"(c.words[2]), "=r"(c.words[3])
               : "r"(from));
  return c;
}

// ---- Unpacking. A pair is two 16-bit floats in a word. ----

template <int TYPE> DEVICE uint32_t pair_fma(uint32_t a, uint32_t b, uint32_t c) {
  uint32_t d;
  if constexpr (TYPE == AOTP_FLOAT16)
    asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(d) : "r"(a), "r"(b), "r"(c));
  else
    asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(d) : "r"(a), "r"(b), "r"(c));
  return d;
}

// bits & mask | set, in one instruction.
DEVICE uint32_t mask_and_set(uint32_t bits, uint32_t mask, uint32_t set) {
  asm("lop3.b32 %0, %0, %1, %2, 0xEA;" : "+r"(bits) : "r"(mask), "r"(set));
  return bits;
}

// The upper halves of two floats, which is exact for a value of 8 bits.
DEVICE uint32_t upper_halves(float low, float high) {
  return __byte_perm(__float_as_uint(low), __float_as_uint(high), 0x7632);
}

// Bytes 2 * half and the next of a word of float8.
DEVICE uint32_t float8_to_halves(uint32_t word, int half) {
  const uint32_t upper = half ? 0x3424 : 0x1404; // Puts each byte in the upper half of its own.
  if constexpr (WEIGHT == AOTP_FLOAT8_E5M2)
    return __byte_perm(word, 0, upper);
  // With its fraction in line with a half's, e4m3 is 256 times too small. Its NaN, in which all
  // seven bits are set, carries into the highest bit of the exponent.
  uint32_t sizes = word & 0x7F7F7F7F;
  sizes |= (sizes + 0x01010101) & 0x80808080;
  const uint32_t small =
      mask_and_set(__byte_perm(word, 0, upper), 0x80008000, __byte_perm(sizes, 0, upper) >> 1);
  return pair_fma<AOTP_FLOAT16>(small, 0x5C005C00, 0x80008000);
}

// The same for any weight of 8 bits, as TYPE. An integer is put into the fraction of a float so
// large that it counts in ones, which is then taken away.
template <int TYPE> DEVICE uint32_t widen_pair(uint32_t word, int half) {
  if constexpr (WEIGHT != AOTP_INT8) {
    const uint32_t pair = float8_to_halves(word, half);
    return TYPE == AOTP_FLOAT16
               ? pair
               : upper_halves(to_float(AOTP_FLOAT16, pair), to_float(AOTP_FLOAT16, pair >> 16));
  } else if constexpr (TYPE == AOTP_FLOAT16) {
    const uint32_t raised = __byte_perm(word ^ 0x80808080, 0x64, half ? 0x4342 : 0x4140);
    return pair_fma<TYPE>(raised, 0x3C003C00, 0xE480E480); // - (1024 + 128)
  } else { // Only seven bits fit, so the sign says whether to take away 128 or 256.
    const uint32_t spread = __byte_perm(word, 0, half ? 0x4342 : 0x4140);
    return pair_fma<TYPE>(mask_and_set(spread, 0x007F007F, 0x43004300), 0x3F803F80,
                          mask_and_set(spread, 0x00800080, 0xC300C300));
  }
}

// Pair `i` of a word of codes: (code - 8) * scale + offset, rounded to bfloat16 as ATen does.
DEVICE uint32_t int4_pair(uint32_t word, int i, uint32_t scale_and_offset) {
  const uint32_t raised = mask_and_set(word >> 4 * i, 0x000F000F, 0x43004300);
  uint32_t scales, offsets; // Written so, the halves are picked by the multiplication itself.
  asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2; mov.b32 %0, {low, low};"
      " mov.b32 %1, {high, high}; }"
      : "=r"(scales), "=r"(offsets)
      : "r"(scale_and_offset));
  return pair_fma<AOTP_BFLOAT16>(pair_fma<AOTP_BFLOAT16>(raised, 0x3F803F80, 0xC308C308), scales,
                                 offsets);
}

// ---- Products ----

template <int TYPE>
DEVICE void multiply_fragments(int32_t (&sums)[4], const uint32_t (&a)[4], uint32_t b0,
                               uint32_t b1) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// Rows of activations in shared memory, from the depth at which a piece starts.
struct Activations {
  uint32_t start;
  int pitch, rows;

  // Rows past the last repeat it.
  __device__ uint32_t row(int index) const { return start + min(index, rows - 1) * pitch; }
};

template <int EIGHTS>
DEVICE void multiply_int4(float (&sums)[EIGHTS][4], uint32_t slot, Activations x) {
  const int lane = lane_id();
#pragma unroll
  for (int half = 0; half < 2; half++) {
    const uint32_t at = slot + half * STRIP_BYTES / 2 + lane * AOTP_CHUNK_BYTES;
    const Chunk low = load_shared(at), high = load_shared(at + STRIP_BYTES);
#pragma unroll
    for (int j = 0; j < 4; j++) {
      const uint32_t scales = slot + SCALES_START + (half * 4 + j) * 64 + lane / 4 * 4;
      const uint32_t low_scale = load_shared_word(scales),
                     high_scale = load_shared_word(scales + 32);
      uint32_t w[2][4];
#pragma unroll
      for (int i = 0; i < 4; i++) {
        w[i / 2][i % 2 * 2] = int4_pair(low.words[j], i, low_scale);
        w[i / 2][i % 2 * 2 + 1] = int4_pair(high.words[j], i, high_scale);
      }
#pragma unroll
      for (int e = 0; e < EIGHTS; e++) {
        uint32_t b[4];
        load_fragment<AOTP_BFLOAT16, false>(b, x.row(8 * e + lane % 8) + (half * 4 + j) * 64 +
                                                   lane / 8 * AOTP_CHUNK_BYTES);
        multiply_fragments<AOTP_BFLOAT16>(sums[e], w[0], b[0], b[1]);
        multiply_fragments<AOTP_BFLOAT16>(sums[e], w[1], b[2], b[3]);
      }
    }
  }
}

// The functions below take a chunk of lines g and g + 8, and `place`: where in a row the
// activations of its depth start, in bytes.

template <int EIGHTS>
DEVICE void multiply_alike(Sum (&sums)[EIGHTS][4], const Chunk &low, const Chunk &high,
                           Activations x, int place) {
#pragma unroll
  for (int e = 0; e < EIGHTS; e++) {
    const Chunk b = load_shared(x.row(8 * e + lane_id() / 4) + place);
#pragma unroll
    for (int i = 0; i < 4; i += 2)
      multiply_fragments<INPUT>(sums[e],
                                {low.words[i], high.words[i], low.words[i + 1], high.words[i + 1]},
                                b.words[i], b.words[i + 1]);
  }
}

// float32 keeps every bit, which tensor cores cannot.
DEVICE void multiply_floats(float (&sums)[4], const Chunk &low, const Chunk &high, Activations x,
                            int place) {
#pragma unroll 1
  for (int row = 0; row < x.rows; row++) {
    const Chunk b = load_shared(x.row(row) + place);
    float dots[2] = {};
#pragma unroll
    for (int i = 0; i < 8; i++)
      dots[i / 4] = fmaf(__uint_as_float((i < 4 ? low : high).words[i % 4]),
                         __uint_as_float(b.words[i % 4]), dots[i / 4]);
#pragma unroll
    for (int i = 0; i < 4; i++)
      dots[i % 2] += __shfl_xor_sync(~0U, dots[i % 2], 1 + i / 2);
#pragma unroll
    for (int i = 0; i < 4; i++)
      sums[i] += row == lane_id() % 4 * 2 + i % 2 ? dots[i / 2] : 0;
  }
}

// Four floats are each the sum of three bfloat16, so the products are exact. Tensor cores round
// toward zero, which must not build up in `sums`.
DEVICE void multiply_in_thirds(float (&sums)[4], const uint32_t (&w)[4], const Chunk &floats) {
  float rest[4], part[4] = {};
  for (int i = 0; i < 4; i++)
    rest[i] = __uint_as_float(floats.words[i]);
#pragma unroll
  for (int third = 0; third < 3; third++) {
    multiply_fragments<AOTP_BFLOAT16>(part, w, upper_halves(rest[0], rest[1]),
                                      upper_halves(rest[2], rest[3]));
    for (float &value : rest)
      value = isinf(value) ? 0 : value - __uint_as_float(__float_as_uint(value) & 0xFFFF0000);
  }
  for (int i = 0; i < 4; i++)
    sums[i] += part[i];
}

template <int EIGHTS>
DEVICE void multiply_widened(float (&sums)[EIGHTS][4], const Chunk &low, const Chunk &high,
                             Activations x, int place) {
  constexpr int WIDE = INPUT == AOTP_FLOAT32 ? AOTP_BFLOAT16 : INPUT;
  uint32_t w[4][4];
#pragma unroll
  for (int i = 0; i < 16; i++)
    w[i / 4][i % 4] = widen_pair<WIDE>((i % 2 ? high : low).words[i / 4], i % 4 / 2);
#pragma unroll
  for (int e = 0; e < EIGHTS; e++) {
#pragma unroll
    for (int i = 0; i < INPUT_BYTES; i++) {
      const Chunk b = load_shared(x.row(8 * e + lane_id() / 4) + place + i * AOTP_CHUNK_BYTES);
      if constexpr (INPUT == AOTP_FLOAT32) {
        multiply_in_thirds(sums[e], w[i], b);
      } else {
        multiply_fragments<WIDE>(sums[e], w[2 * i % 4], b.words[0], b.words[1]);
        multiply_fragments<WIDE>(sums[e], w[2 * i % 4 + 1], b.words[2], b.words[3]);
      }
    }
  }
}

template <int EIGHTS, typename Number>
DEVICE void multiply_piece(Number (&sums)[EIGHTS][4], uint32_t slot, Activations x) {
  if constexpr (IS_INT4) {
    multiply_int4(sums, slot, x);
  } else {
#pragma unroll(INPUT_BYTES == 4 ? 1 : 2)
    for (int half = 0; half < 2; half++) {
      const int chunk = half * 4 + lane_id() % 4, place = chunk * PIECE_DEPTH / 8 * INPUT_BYTES;
      const uint32_t at = slot + strip_offset(lane_id() / 4, chunk);
      const Chunk low = load_shared(at), high = load_shared(at + STRIP_BYTES);
      if constexpr (WEIGHT == AOTP_FLOAT32)
        multiply_floats(sums[0], low, high, x, place);
      else if constexpr (WEIGHT == INPUT)
        multiply_alike(sums, low, high, x, place);
      else
        multiply_widened(sums, low, high, x, place);
    }
  }
}

// ---- From a sum to an element of the result ----

// As loaded, so that nothing waits for the loads before the values are used.
struct Finish {
  uint32_t row_scale = 0x3F800000, scale = 0, bias = 0;
  bool has_scale = false;

  __device__ Finish() {}
  __device__ Finish(const aotp_streaming_params &p, const aotp_streamed_weight &w,
                    const char *a_scales, const char *scales, const char *biases, int row,
                    int column) {
    has_scale = scales && !IS_INT4;
    if (a_scales)
      row_scale = load_bits(AOTP_FLOAT32, a_scales + row * p.a_scale_stride * 4);
    if (has_scale)
      scale =
          load_bits(w.scale_dtype, scales + column * w.scale_stride * element_bytes(w.scale_dtype));
    if (biases)
      bias = load_bits(w.bias_dtype, biases + (row * w.bias_row + column * w.bias_column) *
                                                  element_bytes(w.bias_dtype));
  }

  // Of an int32 or a float32.
  __device__ uint32_t bits(const aotp_streamed_weight &w, Sum sum) const {
    if (INPUT == AOTP_INT8)
      return sum;
    const float factor =
        __uint_as_float(row_scale) * (has_scale ? to_float(w.scale_dtype, scale) : 1);
    return __float_as_uint(fmaf(sum, factor, to_float(w.bias_dtype, bias)));
  }
};

DEVICE void store_result(const aotp_streamed_weight &w, char *out, int row, int column,
                         uint32_t bits) {
  const int64_t place = row * w.out_row + column * w.out_column;
  if (INPUT == AOTP_INT8 || w.out_dtype == AOTP_FLOAT32)
    ((uint32_t *)out)[place] = bits;
  else
    ((uint16_t *)out)[place] = (uint16_t)to_pair(w.out_dtype, __uint_as_float(bits), 0);
}
