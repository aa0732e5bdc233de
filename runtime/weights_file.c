#include "runtime/weights_file.h"

#include <string.h>

#define LFS_POINTER "version https://git-lfs"

const char *aotp_weights_header_fault(const aotp_weights_header *header, uint64_t file_bytes,
                                      const uint64_t identities[AOTP_WEIGHTS_VERSIONS],
                                      uint64_t payload_bytes) {
  static const uint8_t zero[sizeof header->zero] = {0};
  if (file_bytes < sizeof *header)
    return "it is cut short, or is no weights file";
  if (memcmp(header->magic, AOTP_WEIGHTS_MAGIC, sizeof header->magic) != 0)
    return memcmp(header, LFS_POINTER, strlen(LFS_POINTER)) == 0
               ? "it is a Git LFS pointer, which 'git lfs pull' replaces with the file"
               : "it is no weights file";
  if (header->version < 1 || header->version > AOTP_WEIGHTS_VERSIONS)
    return "its format version is not one that this library reads";
  if (header->header_bytes != sizeof *header || memcmp(header->zero, zero, sizeof zero) != 0)
    return "its header is damaged";
  if (header->identity != identities[header->version - 1] || header->payload_bytes != payload_bytes)
    return "it belongs to another computation (another model, other export options, or small "
           "weights that the export baked into kernels)";
  if (file_bytes - sizeof *header < payload_bytes)
    return "it is cut short";
  if (file_bytes - sizeof *header > payload_bytes)
    return "it is damaged: there are bytes after its end";
  return NULL;
}

static uint64_t piece_finish(aotp_hash piece, uint64_t index) {
  aotp_hash_add(&piece, &index, sizeof index);
  return aotp_hash_value(&piece);
}

uint64_t aotp_checksum_piece(uint64_t index, const void *piece, size_t bytes) {
  aotp_hash hash = {0};
  aotp_hash_add(&hash, piece, bytes);
  return piece_finish(hash, index);
}

void aotp_checksum_add(aotp_checksum *checksum, const void *data, size_t bytes) {
  for (size_t done = 0, part; done < bytes; done += part) {
    size_t room = AOTP_WEIGHTS_PIECE_BYTES - checksum->piece.total_bytes;
    part = bytes - done < room ? bytes - done : room;
    aotp_hash_add(&checksum->piece, (const char *)data + done, part);
    if (part == room) {
      checksum->sum = aotp_checksum_value(checksum);
      checksum->piece = (aotp_hash){0};
    }
    checksum->total_bytes += part;
  }
}

uint64_t aotp_checksum_value(const aotp_checksum *checksum) {
  uint64_t index = checksum->total_bytes / AOTP_WEIGHTS_PIECE_BYTES;
  return checksum->sum + (checksum->piece.total_bytes ? piece_finish(checksum->piece, index) : 0);
}
