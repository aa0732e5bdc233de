// XXH64 with seed 0, fed in pieces: fast enough to check weights while they upload. It finds
// damage, not forgery. Start from `(aotp_hash){0}`.
#ifndef AOTP_HASH_H
#define AOTP_HASH_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t lanes[4];
  uint64_t total_bytes;
  unsigned char pending[32];
} aotp_hash;

void aotp_hash_add(aotp_hash *hash, const void *data, size_t bytes);
uint64_t aotp_hash_value(const aotp_hash *hash);

#endif
