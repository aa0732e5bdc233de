#include "compiler/package/member_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

static bool skip_to(MemberReader *reader, uint64_t offset_bytes) {
  char block[32 * 1024];
  while (reader->position_bytes < offset_bytes) {
    uint64_t left = offset_bytes - reader->position_bytes;
    size_t size = left < sizeof block ? (size_t)left : sizeof block;
    if (!archive_file_read(&reader->archive, reader->member->path, block, size))
      return false;
    reader->position_bytes += size;
  }
  return true;
}

static bool leave_member(MemberReader *reader) {
  const Member *member = reader->member;
  bool ok = !reader->diag->failed;
  if (ok && member && member->in_archive && reader->verify)
    ok = skip_to(reader, member->size_bytes) &&
         archive_file_end_entry(&reader->archive, member->path);
  if (reader->plain)
    fclose(reader->plain);
  reader->plain = NULL;
  reader->member = NULL;
  reader->position_bytes = 0;
  return ok;
}

static bool changed(MemberReader *reader, const Member *member) {
  return diag_file_error(reader->diag, member->file,
                         "the file changed while it was being read; run the command again");
}

static bool enter_archive(MemberReader *reader, const Member *member) {
  if (!reader->archive.entries || member->ordinal < reader->next_ordinal) {
    archive_file_close(&reader->archive);
    reader->next_ordinal = 0;
    if (!archive_file_open(&reader->archive, member->file, reader->verify, reader->diag))
      return false;
  }
  struct archive_entry *entry = NULL;
  do {
    if (!archive_file_next(&reader->archive, &entry))
      return false;
  } while (entry && reader->next_ordinal++ < member->ordinal);
  return (entry && (uint64_t)archive_entry_size(entry) == member->size_bytes) ||
         changed(reader, member);
}

static bool enter_member(MemberReader *reader, const Member *member) {
  if (!leave_member(reader))
    return false;
  reader->member = member;
  if (member->in_archive)
    return enter_archive(reader, member);
  reader->plain = fopen(member->file, "rbe");
  return reader->plain ||
         diag_file_error(reader->diag, member->file, "cannot read it: %s", strerror(errno));
}

bool member_read(MemberReader *reader, const Member *member, uint64_t offset_bytes, void *data,
                 size_t size) {
  if (offset_bytes > member->size_bytes || size > member->size_bytes - offset_bytes)
    return diag_file_error(reader->diag, member->path,
                           "%zu bytes are needed at offset %" PRIu64 ", but the file has %" PRIu64
                           "; it is damaged or cut short, so copy or export the package again",
                           size, offset_bytes, member->size_bytes);
  const char *held = member->bytes.data ? member->bytes.data : member->source.text.data;
  if (held) {
    memcpy(data, held + offset_bytes, size);
    return true;
  }
  bool goes_on = reader->member == member && offset_bytes >= reader->position_bytes;
  if (!goes_on && !enter_member(reader, member))
    return false;
  if (!member->in_archive)
    return (fseeko(reader->plain, (off_t)offset_bytes, SEEK_SET) == 0 &&
            fread(data, 1, size, reader->plain) == size) ||
           changed(reader, member);
  if (!skip_to(reader, offset_bytes))
    return false;
  reader->position_bytes += size;
  return archive_file_read(&reader->archive, member->path, data, size);
}

bool member_reader_close(MemberReader *reader) {
  bool ok = leave_member(reader);
  archive_file_close(&reader->archive);
  return ok;
}
