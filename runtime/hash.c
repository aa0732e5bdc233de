#include "runtime/hash.h"

#include <string.h>

#define PRIME1 0x9E3779B185EBCA87ULL
#define PRIME2 0xC2B2AE3D27D4EB4FULL
#define PRIME3 0x165667B19E3779F9ULL
#define PRIME4 0x85EBCA77C2B2AE63ULL
#define PRIME5 0x27D4EB2F165667C5ULL
#define STRIPE 32

static inline uint64_t rotate(uint64_t x, int bits) {
  return x << bits | x >> (64 - bits);
}

static inline uint64_t word_at(const unsigned char *at) {
  uint64_t word;
  memcpy(&word, at, sizeof word);
  return word;
}

static inline uint64_t mix(uint64_t lane, uint64_t word) {
  return rotate(lane + word * PRIME2, 31) * PRIME1;
}

static void add_stripes(uint64_t *lanes, const unsigned char *at, size_t count) {
  uint64_t a = lanes[0], b = lanes[1], c = lanes[2], d = lanes[3];
  for (; count > 0; count--, at += STRIPE) {
    a = mix(a, word_at(at));
    b = mix(b, word_at(at + 8));
    c = mix(c, word_at(at + 16));
    d = mix(d, word_at(at + 24));
  }
  memcpy(lanes, (uint64_t[]){a, b, c, d}, STRIPE);
}

void aotp_hash_add(aotp_hash *hash, const void *data, size_t bytes) {
  if (bytes == 0)
    return;
  if (hash->total_bytes == 0)
    memcpy(hash->lanes, (uint64_t[]){PRIME1 + PRIME2, PRIME2, 0, -PRIME1}, STRIPE);
  const unsigned char *at = data;
  size_t held = hash->total_bytes % STRIPE;
  hash->total_bytes += bytes;
  if (held > 0) {
    size_t taken = bytes < STRIPE - held ? bytes : STRIPE - held;
    memcpy(hash->pending + held, at, taken);
    if (held + taken < STRIPE)
      return;
    add_stripes(hash->lanes, hash->pending, 1);
    at += taken;
    bytes -= taken;
  }
  add_stripes(hash->lanes, at, bytes / STRIPE);
  memcpy(hash->pending, at + bytes - bytes % STRIPE, bytes % STRIPE);
}

static uint64_t merge_lanes(const uint64_t *lanes) {
  uint64_t h =
      rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) + rotate(lanes[3], 18);
  for (int i = 0; i < 4; i++)
    h = (h ^ mix(0, lanes[i])) * PRIME1 + PRIME4;
  return h;
}

uint64_t aotp_hash_value(const aotp_hash *hash) {
  uint64_t h = hash->total_bytes >= STRIPE ? merge_lanes(hash->lanes) : PRIME5;
  h += hash->total_bytes;
  const unsigned char *at = hash->pending, *end = at + hash->total_bytes % STRIPE;
  for (; end - at >= 8; at += 8)
    h = rotate(h ^ mix(0, word_at(at)), 27) * PRIME1 + PRIME4;
  if (end - at >= 4) {
    uint32_t half;
    memcpy(&half, at, sizeof half);
    h = rotate(h ^ half * PRIME1, 23) * PRIME2 + PRIME3;
    at += sizeof half;
  }
  for (; at < end; at++)
    h = rotate(h ^ *at * PRIME5, 11) * PRIME1;
  h = (h ^ h >> 33) * PRIME2;
  h = (h ^ h >> 29) * PRIME3;
  return h ^ h >> 32;
}
