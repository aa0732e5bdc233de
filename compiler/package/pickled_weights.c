#include "compiler/package/pickled_weights.h"

#include "compiler/package/member_reader.h"
#include "compiler/support/path.h"
#include "compiler/support/text.h"

#include <jansson.h>

#define HEAD_BYTES 8192 // Holds the small entries before the storage.
#define DESCRIPTOR_SIGNATURE 0x08074b50U
#define REMEDY "; keep the files of one export together, or export again"

// Where the bytes of the entry "…/data/0" start, or 0.
static uint64_t storage_offset(const char *head, size_t size) {
  struct archive *zip = archive_read_new();
  struct archive_entry *entry;
  uint64_t offset = 0;
  archive_read_support_format_zip_streamable(zip);
  bool open = archive_read_open_memory(zip, head, size) == ARCHIVE_OK;
  while (open && !offset && archive_read_next_header(zip, &entry) == ARCHIVE_OK)
    if (archive_entry_pathname(entry) && ends_with(archive_entry_pathname(entry), "/data/0"))
      offset = (uint64_t)archive_filter_bytes(zip, 0);
  archive_read_free(zip);
  return offset;
}

// A zip's data descriptor follows the storage, which shows that it has the size declared.
static bool storage_locate(MemberReader *reader, const Member *member, MemberRange *range) {
  char head[HEAD_BYTES];
  size_t size = member->size_bytes < sizeof head ? (size_t)member->size_bytes : sizeof head;
  if (!member_read(reader, member, 0, head, size))
    return false;
  *range = (MemberRange){member, storage_offset(head, size), range->size_bytes};
  struct {
    uint32_t signature, checksum, size_bytes;
  } after = {0};
  uint64_t end = range->offset_bytes + range->size_bytes;
  if (range->offset_bytes && !member_read(reader, member, end, &after, sizeof after))
    return false;
  return (after.signature == DESCRIPTOR_SIGNATURE &&
          after.size_bytes == (uint32_t)range->size_bytes) ||
         diag_file_error(reader->diag, member->path,
                         "this is not a saved tensor of %llu bytes, as the wrapper declares" REMEDY,
                         (unsigned long long)range->size_bytes);
}

// entry = [file, sizes, strides, offset]
static const char *file_of(json_t *entry, const PickledWeight *weight) {
  const char *file;
  json_t *sizes, *strides;
  json_int_t offset;
  bool same = json_unpack(entry, "[sooI]", &file, &sizes, &strides, &offset) == 0 &&
              offset == weight->offset && json_array_size(strides) == (size_t)weight->rank;
  for (int dim = 0; same && dim < weight->rank; dim++)
    same = json_integer_value(json_array_get(strides, (size_t)dim)) == weight->strides[dim];
  return same ? file : NULL;
}

bool pickled_weights_locate(Arena *arena, const Package *package, const Source *config,
                            const PickledWeight *weights, size_t count, Diag *diag) {
  json_t *root = json_loadb(config->text.data, config->text.size, 0, NULL);
  const char *data = config->name; // data/aotinductor/MODEL/weights_config.json
  for (int i = 0; i < 3; i++)
    data = path_folder(arena, data);
  MemberReader reader = {.diag = diag};
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) {
    const char *file = file_of(json_object_get(root, weights[i].name), &weights[i]);
    const Member *member =
        file ? package_find(arena, package,
                            arena_format(arena, "%s/weights/%s", *data ? data : ".", file))
             : NULL;
    ok = member ? storage_locate(&reader, member, weights[i].range)
                : diag_file_error(diag, config->name,
                                  "it names no file of the package for the weight '%s', laid out "
                                  "as the wrapper declares" REMEDY,
                                  weights[i].name);
  }
  json_decref(root);
  return member_reader_close(&reader) && ok;
}
