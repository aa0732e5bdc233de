#include "compiler/package/archive_file.h"

#include "compiler/package/mistaken.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#define BLOCK_BYTES ((size_t)128 * 1024)

static bool damaged(ArchiveFile *file, const char *name, const char *cause) {
  return diag_file_error(file->diag, file->path,
                         "%s is damaged or cut short (%s); copy or export the package again", name,
                         cause ? cause : "it ends early");
}

bool archive_file_check_size(ArchiveFile *file, uint64_t total_bytes, uint64_t more_bytes) {
  if (more_bytes <= file->limit_bytes && total_bytes <= file->limit_bytes - more_bytes)
    return true;
  return diag_file_error(file->diag, file->path,
                         "the archive unpacks to more than the limit of %" PRIu64
                         " MiB plus %d times its size; if you trust it, unpack it and give the "
                         "folder",
                         ARCHIVE_FREE_BYTES / MIB, ARCHIVE_MAX_RATIO);
}

static la_ssize_t unpack_block(struct archive *entries, void *user, const void **block) {
  (void)entries;
  ArchiveFile *file = user;
  int status = Z_OK;
  la_ssize_t size = file->gzip ? gzread(file->gzip, file->block, BLOCK_BYTES)
                               : archive_read_data(file->unpacker, file->block, BLOCK_BYTES);
  if (file->gzip)
    gzerror(file->gzip, &status);
  if (size < 0 || status != Z_OK) {
    damaged(file, "the archive",
            file->gzip ? "its gzip data is wrong" : archive_error_string(file->unpacker));
    return ARCHIVE_FATAL;
  }
  if (!archive_file_check_size(file, file->unpacked_bytes, (uint64_t)size))
    return ARCHIVE_FATAL;
  file->unpacked_bytes += (uint64_t)size;
  *block = file->block;
  return size;
}

// Decompression is a layer of its own, so that it is bounded and reaches the final checksum.
// gzip goes through zlib, because libarchive does not check that format's checksum.
static bool open_unpacker(ArchiveFile *file) {
  file->gzip = gzopen(file->path, "rbe");
  if (file->gzip && !gzdirect(file->gzip))
    return true;
  gzclose(file->gzip);
  file->gzip = NULL;
  file->unpacker = archive_read_new();
  archive_read_support_filter_bzip2(file->unpacker);
  archive_read_support_filter_xz(file->unpacker);
  archive_read_support_filter_zstd(file->unpacker);
  archive_read_support_format_raw(file->unpacker);
  struct archive_entry *entry;
  return archive_read_open_filename(file->unpacker, file->path, BLOCK_BYTES) == ARCHIVE_OK &&
         archive_filter_count(file->unpacker) == 2 && // One compression, over the file itself.
         archive_read_next_header(file->unpacker, &entry) == ARCHIVE_OK;
}

static bool open_compressed(ArchiveFile *file) {
  archive_read_free(file->entries);
  file->entries = archive_read_new();
  archive_read_support_format_tar(file->entries);
  file->block = malloc(BLOCK_BYTES);
  return file->block && open_unpacker(file) &&
         archive_read_open(file->entries, file, NULL, unpack_block, NULL) == ARCHIVE_OK;
}

static bool open_plain(ArchiveFile *file, bool verify) {
  file->entries = archive_read_new();
  archive_read_support_format_zip_seekable(file->entries);
  archive_read_support_format_tar(file->entries);
  archive_read_set_format_option(file->entries, "zip", "mac-ext", NULL);
  if (!verify)
    archive_read_set_format_option(file->entries, "zip", "ignorecrc32", "1");
  return archive_read_open_filename(file->entries, file->path, BLOCK_BYTES) == ARCHIVE_OK;
}

bool archive_file_open(ArchiveFile *file, const char *path, bool verify, Diag *diag) {
  *file = (ArchiveFile){.path = path, .diag = diag};
  struct stat status;
  if (stat(path, &status) != 0 || access(path, R_OK) != 0)
    return diag_file_error(diag, path, "cannot read the package: %s", strerror(errno));
  file->limit_bytes = ARCHIVE_FREE_BYTES + ARCHIVE_MAX_RATIO * (uint64_t)status.st_size;
  return open_plain(file, verify) || open_compressed(file) ||
         diag_file_error(diag, path, "%s", mistaken_package(path));
}

static bool drain(ArchiveFile *file) {
  const void *block;
  la_ssize_t size = 0;
  while (file->block && (size = unpack_block(NULL, file, &block)) > 0)
    continue;
  return size == 0;
}

bool archive_file_next(ArchiveFile *file, struct archive_entry **entry) {
  int status = archive_read_next_header(file->entries, entry);
  if (status == ARCHIVE_EOF) {
    *entry = NULL;
    return drain(file);
  }
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
    return damaged(file, "the archive", archive_error_string(file->entries));
  if (!archive_entry_pathname(*entry))
    return diag_file_error(file->diag, file->path,
                           "a member's name is missing or is not UTF-8; rename it");
  return true;
}

bool archive_file_read(ArchiveFile *file, const char *name, void *data, size_t size) {
  for (char *at = data; size > 0;) {
    la_ssize_t got = archive_read_data(file->entries, at, size);
    if (got <= 0)
      return damaged(file, name, got < 0 ? archive_error_string(file->entries) : NULL);
    at += got;
    size -= (size_t)got;
  }
  return true;
}

bool archive_file_end_entry(ArchiveFile *file, const char *name) {
  char extra;
  la_ssize_t got = archive_read_data(file->entries, &extra, 1);
  return got == 0 ||
         damaged(file, name,
                 got < 0 ? archive_error_string(file->entries) : "it is longer than declared");
}

void archive_file_close(ArchiveFile *file) {
  archive_read_free(file->entries);
  archive_read_free(file->unpacker);
  gzclose(file->gzip);
  free(file->block);
  *file = (ArchiveFile){0};
}
