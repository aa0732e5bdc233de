// Opens a zip or a tar archive, plain or compressed, for one pass over its entries.
#ifndef PACKAGE_ARCHIVE_FILE_H
#define PACKAGE_ARCHIVE_FILE_H

#include "compiler/package/package.h"

#include <archive.h>
#include <archive_entry.h>

// An archive may unpack to this many bytes, plus this many times its own size.
#define ARCHIVE_FREE_BYTES (1024 * MIB)
#define ARCHIVE_MAX_RATIO 100

// Must not move while it is open.
typedef struct {
  const char *path;
  Diag *diag;
  struct archive *entries;
  uint64_t limit_bytes;
  // Of a compressed tar archive.
  struct gzFile_s *gzip;
  struct archive *unpacker;
  char *block;
  uint64_t unpacked_bytes;
} ArchiveFile;

// With `verify` false, a zip's checksums are not computed. Close it after a failure too.
bool archive_file_open(ArchiveFile *file, const char *path, bool verify, Diag *diag);
// `*entry` is NULL at the end, by when the checksum of a compressed tar archive has been checked.
bool archive_file_next(ArchiveFile *file, struct archive_entry **entry);
// Exactly `size` more bytes of the current entry, which messages call `name`.
bool archive_file_read(ArchiveFile *file, const char *name, void *data, size_t size);
// Checks that the current entry ends here, and its checksum.
bool archive_file_end_entry(ArchiveFile *file, const char *name);
// Refuses an archive that unpacks to `total_bytes` and `more_bytes` on top, if that is too much.
bool archive_file_check_size(ArchiveFile *file, uint64_t total_bytes, uint64_t more_bytes);
void archive_file_close(ArchiveFile *file);

#endif
