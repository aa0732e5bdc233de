// Reads the members of a zip archive that lies in memory, as a project links no zlib. Failures
// return false, with the cause in `why`.
#ifndef AOTP_RUNNER_ZIP_FILE_H
#define AOTP_RUNNER_ZIP_FILE_H

#include "host-tensor.h"

typedef struct {
  const char *name; // Not terminated.
  size_t name_bytes;
  const uint8_t *packed;
  uint64_t packed_bytes, bytes;
  uint32_t crc;
  uint16_t flags, method;
} ZipMember;

typedef bool ZipVisitor(void *user, const ZipMember *member, aotp_message *why);

// Visits each member in the order of the archive's directory, until a visit fails.
bool zip_visit(const void *bytes, size_t size, ZipVisitor *visit, void *user, aotp_message *why);
// Sets `data` to the member's checked bytes. They lie in the archive, or else in `*owned`, which
// the caller frees even after a failure.
bool zip_extract(const ZipMember *member, const void **data, void **owned, aotp_message *why);

// inflate.c: whether `in` is a DEFLATE stream (RFC 1951) of exactly `out_bytes`.
bool inflate_exactly(const uint8_t *in, size_t in_bytes, uint8_t *out, size_t out_bytes);

#endif
