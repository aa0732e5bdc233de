// A zip archive ends with a record that locates its directory, whose entries locate the members.
// Sizes are taken from there, since a writer that cannot seek leaves the members' own at zero.
#include "zip-file.h"

#include <stdlib.h>
#include <string.h>

enum { LOCAL_BYTES = 30, ENTRY_BYTES = 46, END_BYTES = 22, LOCATOR_BYTES = 20, END64_BYTES = 56 };
enum { STORED = 0, DEFLATED = 8, ENCRYPTED = 1, ZIP64_FIELD = 1, MAX_DEFLATE_RATIO = 1032 };

typedef struct {
  const uint8_t *bytes;
  uint64_t size;
} Archive;

static uint64_t number_at(const uint8_t *at, size_t bytes) {
  uint64_t value = 0;
  memcpy(&value, at, bytes);
  return value;
}

// NULL unless `bytes` lie at that offset and start with `signature`.
static const uint8_t *record_at(Archive archive, uint64_t offset, uint64_t bytes,
                                const char *signature) {
  const bool is_there = offset <= archive.size && bytes <= archive.size - offset &&
                        memcmp(archive.bytes + offset, signature, strlen(signature)) == 0;
  return is_there ? archive.bytes + offset : NULL;
}

static bool find_directory(Archive archive, uint64_t *offset, uint64_t *count) {
  const uint8_t *end = NULL;
  uint64_t at = archive.size - END_BYTES + 1;
  for (unsigned comment_bytes = 0; !end && comment_bytes <= UINT16_MAX; comment_bytes++)
    end = record_at(archive, --at, END_BYTES, "PK\5\6");
  if (!end)
    return false;
  const uint8_t *locator = record_at(archive, at - LOCATOR_BYTES, LOCATOR_BYTES, "PK\6\7");
  const uint8_t *wide =
      locator ? record_at(archive, number_at(locator + 8, 8), END64_BYTES, "PK\6\6") : NULL;
  *count = wide ? number_at(wide + 32, 8) : number_at(end + 10, 2);
  *offset = wide ? number_at(wide + 48, 8) : number_at(end + 16, 4);
  return true;
}

// Those of the three numbers that are all ones have their values in an extra field, in order.
static void widen(uint64_t *const numbers[3], const uint8_t *extra, size_t extra_bytes) {
  for (size_t at = 0, end; at + 4 <= extra_bytes; at = end) {
    end = at + 4 + number_at(extra + at + 2, 2);
    if (number_at(extra + at, 2) != ZIP64_FIELD || end > extra_bytes)
      continue;
    at += 4;
    for (int i = 0; i < 3; i++)
      if (*numbers[i] == UINT32_MAX && at + 8 <= end) {
        *numbers[i] = number_at(extra + at, 8);
        at += 8;
      }
  }
}

// Moves `offset` on to the next entry.
static bool read_entry(Archive archive, uint64_t *offset, ZipMember *member) {
  const uint8_t *entry = record_at(archive, *offset, ENTRY_BYTES, "PK\1\2");
  if (!entry)
    return false;
  const size_t name_bytes = number_at(entry + 28, 2), extra_bytes = number_at(entry + 30, 2);
  if (!record_at(archive, *offset + ENTRY_BYTES, name_bytes + extra_bytes, ""))
    return false;
  *offset += ENTRY_BYTES + name_bytes + extra_bytes + number_at(entry + 32, 2);
  *member = (ZipMember){.name = (const char *)entry + ENTRY_BYTES,
                        .name_bytes = name_bytes,
                        .flags = (uint16_t)number_at(entry + 8, 2),
                        .method = (uint16_t)number_at(entry + 10, 2),
                        .crc = (uint32_t)number_at(entry + 16, 4),
                        .packed_bytes = number_at(entry + 20, 4),
                        .bytes = number_at(entry + 24, 4)};
  uint64_t start = number_at(entry + 42, 4);
  widen((uint64_t *[]){&member->bytes, &member->packed_bytes, &start},
        entry + ENTRY_BYTES + name_bytes, extra_bytes);
  const uint8_t *local = record_at(archive, start, LOCAL_BYTES, "PK\3\4");
  if (!local)
    return false;
  start += LOCAL_BYTES + number_at(local + 26, 2) + number_at(local + 28, 2);
  member->packed = record_at(archive, start, member->packed_bytes, "");
  return member->packed != NULL;
}

bool zip_visit(const void *bytes, size_t size, ZipVisitor *visit, void *user, aotp_message *why) {
  const Archive archive = {bytes, size};
  uint64_t offset, count, packed_bytes = 0;
  if (!find_directory(archive, &offset, &count))
    return explain(why, "it is a zip archive that is cut short");
  for (ZipMember member; count > 0; count--) {
    // Members that share their bytes could make a small file take any time.
    if (!read_entry(archive, &offset, &member) || (packed_bytes += member.packed_bytes) > size)
      return explain(why, "it is a zip archive with a damaged directory");
    if (!visit(user, &member, why))
      return false;
  }
  return true;
}

static uint32_t crc_of(const uint8_t *data, size_t bytes) {
  uint32_t table[256], crc = UINT32_MAX;
  for (uint32_t i = 0; i < 256; i++) {
    table[i] = i;
    for (int bit = 0; bit < 8; bit++)
      table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
  }
  for (size_t i = 0; i < bytes; i++)
    crc = table[(crc ^ data[i]) & 0xff] ^ crc >> 8;
  return ~crc;
}

bool zip_extract(const ZipMember *member, const void **data, void **owned, aotp_message *why) {
  if (member->flags & ENCRYPTED || (member->method != STORED && member->method != DEFLATED))
    return explain(why,
                   "it is encrypted, or compressed in another way than numpy.savez_compressed");
  bool is_whole = member->method == STORED
                      ? member->bytes == member->packed_bytes
                      : member->bytes / MAX_DEFLATE_RATIO <= member->packed_bytes;
  *data = member->packed;
  if (is_whole && member->method == DEFLATED) {
    *data = *owned = calloc(member->bytes + 1, 1);
    if (!*owned)
      return explain(why, "out of memory");
    is_whole = inflate_exactly(member->packed, member->packed_bytes, *owned, member->bytes);
  }
  return (is_whole && crc_of(*data, member->bytes) == member->crc) || explain(why, "it is damaged");
}
