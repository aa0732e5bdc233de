// DEFLATE, for the files of numpy.savez_compressed. It decodes bit by bit: short rather than fast.
#include "zip-file.h"

#include <string.h>

enum { MAX_CODE_BITS = 15, END_OF_BLOCK = 256, LITERAL_CODES = 288, DISTANCE_CODES = 32 };
enum { LAST_LENGTH = 285, LAST_DISTANCE = 29, BAD_SYMBOL = 999 };

typedef struct {
  const uint8_t *in;
  uint8_t *out;
  size_t in_bytes, out_bytes, bits_read, written;
  bool failed;
} Inflater;

// A canonical Huffman code: how many codes each length has, and the symbols in the codes' order.
typedef struct {
  uint16_t counts[MAX_CODE_BITS + 1], symbols[LITERAL_CODES];
} Code;

static unsigned take_bits(Inflater *z, unsigned count) {
  unsigned value = 0;
  z->failed |= z->bits_read + count > 8 * z->in_bytes;
  for (unsigned i = 0; !z->failed && i < count; i++, z->bits_read++)
    value |= (z->in[z->bits_read / 8] >> z->bits_read % 8 & 1U) << i;
  return value;
}

static Code make_code(const uint8_t *lengths, unsigned count) {
  Code code = {{0}, {0}};
  unsigned next = 0;
  for (unsigned length = 1; length <= MAX_CODE_BITS; length++)
    for (unsigned symbol = 0; symbol < count; symbol++)
      if (lengths[symbol] == length) {
        code.counts[length]++;
        code.symbols[next++] = (uint16_t)symbol;
      }
  return code;
}

static unsigned take_symbol(Inflater *z, const Code *code) {
  unsigned rank = 0, shorter = 0; // Among the codes of this length; and how many came before them.
  for (unsigned length = 1; length <= MAX_CODE_BITS; length++) {
    rank = 2 * rank + take_bits(z, 1);
    if (rank < code->counts[length])
      return z->failed ? BAD_SYMBOL : code->symbols[shorter + rank];
    rank -= code->counts[length];
    shorter += code->counts[length];
  }
  return BAD_SYMBOL;
}

// Lengths and distances come in groups of `group` symbols, each with one more extra bit.
static size_t take_number(Inflater *z, unsigned symbol, unsigned group) {
  if (symbol < group)
    return symbol;
  const unsigned extra_bits = symbol / group - 1;
  return ((group + symbol % group) << extra_bits) + take_bits(z, extra_bits);
}

static bool copy_match(Inflater *z, unsigned symbol, const Code *distances) {
  const size_t length = symbol == LAST_LENGTH ? 258 : 3 + take_number(z, symbol - 257, 4);
  const unsigned distance_symbol = take_symbol(z, distances);
  if (distance_symbol > LAST_DISTANCE)
    return false;
  const size_t distance = 1 + take_number(z, distance_symbol, 2);
  if (distance > z->written || length > z->out_bytes - z->written)
    return false;
  for (size_t i = 0; i < length; i++, z->written++)
    z->out[z->written] = z->out[z->written - distance];
  return true;
}

// The distances' lengths follow the literals'.
static bool coded_block(Inflater *z, const uint8_t *lengths, unsigned literal_count,
                        unsigned distance_count) {
  const Code literals = make_code(lengths, literal_count);
  const Code distances = make_code(lengths + literal_count, distance_count);
  for (unsigned symbol; (symbol = take_symbol(z, &literals)) != END_OF_BLOCK;) {
    if (symbol < END_OF_BLOCK && z->written < z->out_bytes)
      z->out[z->written++] = (uint8_t)symbol;
    else if (symbol < END_OF_BLOCK || symbol > LAST_LENGTH || !copy_match(z, symbol, &distances))
      return false;
  }
  return true;
}

static bool fixed_block(Inflater *z) {
  uint8_t lengths[LITERAL_CODES + DISTANCE_CODES];
  for (unsigned i = 0; i < sizeof lengths; i++)
    lengths[i] = i >= LITERAL_CODES ? 5 : i < 144 || i >= 280 ? 8 : i < 256 ? 9 : 7;
  return coded_block(z, lengths, LITERAL_CODES, DISTANCE_CODES);
}

static bool dynamic_block(Inflater *z) {
  static const uint8_t order[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  const unsigned literal_count = 257 + take_bits(z, 5), distance_count = 1 + take_bits(z, 5);
  uint8_t lengths[LITERAL_CODES + DISTANCE_CODES] = {0};
  for (unsigned i = 0, given = 4 + take_bits(z, 4); i < given; i++)
    lengths[order[i]] = (uint8_t)take_bits(z, 3);
  const Code code = make_code(lengths, sizeof order);
  for (unsigned at = 0, count = literal_count + distance_count; at < count;) {
    const unsigned symbol = take_symbol(z, &code); // 16 repeats the last length; 17 and 18, zero.
    const unsigned times = symbol < 16   ? 1
                           : symbol < 18 ? 3 + take_bits(z, symbol - 14)
                                         : 11 + take_bits(z, 7);
    if (symbol == BAD_SYMBOL || times > count - at || (symbol == 16 && at == 0))
      return false;
    memset(lengths + at, symbol < 16 ? (int)symbol : symbol == 16 ? lengths[at - 1] : 0, times);
    at += times;
  }
  return coded_block(z, lengths, literal_count, distance_count);
}

static bool stored_block(Inflater *z) {
  z->bits_read = (z->bits_read + 7) / 8 * 8;
  const size_t length = take_bits(z, 16), complement = take_bits(z, 16), at = z->bits_read / 8;
  if ((length ^ complement) != UINT16_MAX || length > z->in_bytes - at ||
      length > z->out_bytes - z->written)
    return false;
  memcpy(z->out + z->written, z->in + at, length);
  z->written += length;
  z->bits_read += 8 * length;
  return true;
}

bool inflate_exactly(const uint8_t *in, size_t in_bytes, uint8_t *out, size_t out_bytes) {
  Inflater z = {.in = in, .out = out, .in_bytes = in_bytes, .out_bytes = out_bytes};
  for (bool is_last = false; !is_last;) {
    is_last = take_bits(&z, 1);
    const unsigned kind = take_bits(&z, 2);
    const bool ok = kind == 0   ? stored_block(&z)
                    : kind == 1 ? fixed_block(&z)
                                : kind == 2 && dynamic_block(&z);
    if (!ok || z.failed)
      return false;
  }
  return z.written == out_bytes;
}
