// The weights file: this header, little-endian, then the payload. The tool writes it and the
// runtime reads it, from disk, from memory or from inside the library.
#ifndef AOTP_WEIGHTS_FILE_H
#define AOTP_WEIGHTS_FILE_H

#include "runtime/aotp.h"

#define AOTP_WEIGHTS_MAGIC "AOTPWGTS"
#define AOTP_WEIGHTS_VERSION 1

typedef struct {
  char magic[8];
  uint32_t version;
  uint32_t header_bytes; // sizeof this struct.
  uint64_t identity;     // Of the computation and of the payload's layout.
  uint64_t payload_bytes;
  uint64_t checksum; // Of the payload: runtime/hash.h.
  uint8_t zero[24];
} aotp_weights_header;

// NULL if `header` starts a whole, well-formed file of `file_bytes` for this computation; otherwise
// static text that says what is wrong. `header` is not read when the file is too short for one.
const char *aotp_weights_header_fault(const aotp_weights_header *header, uint64_t file_bytes,
                                      uint64_t identity, uint64_t payload_bytes);

#endif
