// Streams the bytes of members, wherever they lie. Reading in the order of `ordinal` and offset is
// one pass over the package; going back starts a new one.
#ifndef PACKAGE_MEMBER_READER_H
#define PACKAGE_MEMBER_READER_H

#include "compiler/package/archive_file.h"

// Start from `(MemberReader){.diag = diag, .verify = ...}`; it must not move after that.
typedef struct {
  Diag *diag;
  bool verify; // Whether each member is read to its end, for its checksum.
  const Member *member;
  uint64_t position_bytes;
  FILE *plain;
  ArchiveFile archive;
  size_t next_ordinal;
} MemberReader;

// A range outside the member is refused.
bool member_read(MemberReader *reader, const Member *member, uint64_t offset_bytes, void *data,
                 size_t size);
// Closes the reader, which is needed after a failure too. False if anything has failed.
bool member_reader_close(MemberReader *reader);

#endif
