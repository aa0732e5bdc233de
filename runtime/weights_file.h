// The weights file: this header, little-endian, then the payload. The tool writes it and the
// runtime reads it, from disk, from memory or from inside the library.
#ifndef AOTP_WEIGHTS_FILE_H
#define AOTP_WEIGHTS_FILE_H

#include "runtime/hash.h"

#define AOTP_WEIGHTS_MAGIC "AOTPWGTS"
#define AOTP_WEIGHTS_VERSIONS 2 // They differ only in how the identity is made.

typedef struct {
  char magic[8];
  uint32_t version;
  uint32_t header_bytes; // sizeof this struct.
  uint64_t identity;     // Of the computation and of the payload's layout.
  uint64_t payload_bytes;
  uint64_t checksum; // Of the payload: see below.
  uint8_t zero[24];
} aotp_weights_header;

// NULL if `header` starts a whole, well-formed file of `file_bytes` for this computation; otherwise
// static text that says what is wrong. `header` is not read when the file is too short for one.
const char *aotp_weights_header_fault(const aotp_weights_header *header, uint64_t file_bytes,
                                      const uint64_t identities[AOTP_WEIGHTS_VERSIONS],
                                      uint64_t payload_bytes);

// The checksum is the sum, modulo 2^64, of XXH64(piece, then its index as 8 bytes) over the pieces
// of the payload, so that threads can check them in any order. The last piece may be shorter.
#define AOTP_WEIGHTS_PIECE_BYTES ((size_t)1 << 20)

uint64_t aotp_checksum_piece(uint64_t index, const void *piece, size_t bytes);

// The same over a payload that comes in order, in parts of any size. Start from zero.
typedef struct {
  uint64_t total_bytes, sum;
  aotp_hash piece;
} aotp_checksum;

void aotp_checksum_add(aotp_checksum *checksum, const void *data, size_t bytes);
uint64_t aotp_checksum_value(const aotp_checksum *checksum);

#endif
