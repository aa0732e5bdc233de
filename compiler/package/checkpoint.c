// A safetensors file is the length of its header in 8 bytes, the header as JSON, and the data.
#include "compiler/package/checkpoint.h"

#include "compiler/support/table.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"
#include "runtime/layout.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>

#define METADATA_KEY "__metadata__"

static aotp_dtype dtype_saved_as(const char *name) {
#define AS_TEST(type, torch_name, bytes, saved_name, ...)                                          \
  if (equal(name, saved_name))                                                                     \
    return type;
  AOTP_DTYPES(AS_TEST)
  return 0;
}

// tensor: {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}
static bool tensor_read(json_t *object, MemberRange data, SavedTensor *tensor, Diag *diag) {
  const char *dtype, *path = data.member->path;
  json_t *shape;
  json_int_t begin, end;
  if (json_unpack(object, "{s:s, s:o, s:[II!]}", "dtype", &dtype, "shape", &shape, "data_offsets",
                  &begin, &end) != 0 ||
      !json_is_array(shape))
    return diag_file_error(diag, path, "'%s' needs a dtype, a shape and two data_offsets",
                           tensor->name);
  if (begin < 0 || begin > end || (uint64_t)end > data.size_bytes)
    return diag_file_error(diag, path, "'%s' lies outside the file, which may be cut short",
                           tensor->name);
  tensor->from =
      (MemberRange){data.member, data.offset_bytes + (uint64_t)begin, (uint64_t)(end - begin)};
  if (json_array_size(shape) > AOTP_MAX_RANK)
    return true;
  aotp_tensor *layout = &tensor->layout;
  *layout = (aotp_tensor){.dtype = dtype_saved_as(dtype), .rank = (int32_t)json_array_size(shape)};
  bool has_sizes = true;
  for (int dim = 0; dim < layout->rank; dim++) {
    json_t *size = json_array_get(shape, (size_t)dim);
    layout->shape[dim] = json_integer_value(size);
    has_sizes &= json_is_integer(size) && layout->shape[dim] >= 0;
  }
  return (has_sizes && (!layout->dtype || aotp_layout_bytes(layout) == tensor->from.size_bytes)) ||
         diag_file_error(diag, path, "the data_offsets of '%s' do not fit its type and shape",
                         tensor->name);
}

// safetensors.torch.save_model keeps one of several tied tensors, and notes {"dropped": "kept"}.
static void aliases_read(Arena *arena, json_t *metadata, size_t first, Checkpoint *checkpoint) {
  Table saved = {.arena = arena};
  for (size_t i = first; json_object_size(metadata) && i < checkpoint->count; i++)
    table_put(&saved, checkpoint->items[i].name,
              arena_copy(arena, &checkpoint->items[i], sizeof(SavedTensor)));
  for (void *at = json_object_iter(metadata); at; at = json_object_iter_next(metadata, at)) {
    const char *name = json_object_iter_key(at);
    const char *target = json_string_value(json_object_iter_value(at));
    const SavedTensor *kept = target ? table_get(&saved, target) : NULL;
    if (kept && !table_get(&saved, name))
      PUSH(arena, checkpoint,
           (SavedTensor){arena_format(arena, "%s", name), kept->layout, kept->from, true});
  }
}

// header: {name: tensor, ..., "__metadata__"?: {key: text, ...}}
bool checkpoint_parse(Arena *arena, const Member *file, Bytes header, Checkpoint *checkpoint,
                      Diag *diag) {
  const uint64_t start = sizeof(uint64_t) + header.size;
  const MemberRange data = {file, start, file->size_bytes - start};
  const size_t first = checkpoint->count;
  json_error_t error;
  json_t *root =
      json_loadb(header.data, strnlen(header.data, header.size), JSON_REJECT_DUPLICATES, &error);
  bool ok =
      json_is_object(root) || diag_file_error(diag, file->path, "it is no safetensors file: %s",
                                              root ? "its header is no JSON object" : error.text);
  for (void *at = json_object_iter(root); ok && at; at = json_object_iter_next(root, at)) {
    SavedTensor tensor = {.name = arena_format(arena, "%s", json_object_iter_key(at))};
    if (equal(tensor.name, METADATA_KEY))
      continue;
    ok = tensor_read(json_object_iter_value(at), data, &tensor, diag);
    PUSH(arena, checkpoint, tensor);
  }
  aliases_read(arena, json_object_get(root, METADATA_KEY), first, checkpoint);
  json_decref(root);
  return ok;
}

static bool refuse_format(const char *path, const char *start, Diag *diag) {
  const char *why = "it is no safetensors file, or is cut short";
  if (starts_with(start, "PK\3\4") || *start == '\x80')
    why = "it is a pickle, as from torch.save, which only Python can read; write the state_dict "
          "with safetensors.torch.save_file";
  else if (starts_with(start, "version "))
    why = "it is only a pointer of Git LFS; fetch the file, as with 'git lfs pull'";
  else if (ends_with(path, ".json"))
    why = "it is no safetensors file; for a checkpoint in shards, give each of them";
  return diag_file_error(diag, path, "%s", why);
}

static bool header_read(Arena *arena, FILE *stream, Member *file, Bytes *header, Diag *diag) {
  struct stat status;
  if (fstat(fileno(stream), &status) != 0 || !S_ISREG(status.st_mode))
    return diag_file_error(diag, file->path,
                           "it is no plain file; give the checkpoint's .safetensors files");
  file->size_bytes = (uint64_t)status.st_size;
  char start[sizeof(uint64_t) + 2] = "";
  uint64_t size = 0;
  bool has_start = fread(start, 1, sizeof start - 1, stream) == sizeof start - 1;
  memcpy(&size, start, sizeof size);
  if (!has_start || start[sizeof size] != '{' || size > file->size_bytes - sizeof size)
    return refuse_format(file->path, start, diag);
  if (size > CHECKPOINT_MAX_HEADER_BYTES)
    return diag_file_error(diag, file->path, "its header is past the limit of %d MiB",
                           (int)(CHECKPOINT_MAX_HEADER_BYTES / MIB));
  char *text = arena_alloc(arena, size + 1, 1);
  *header = (Bytes){text, size};
  return (fseek(stream, sizeof size, SEEK_SET) == 0 && fread(text, 1, size, stream) == size) ||
         diag_file_error(diag, file->path, "cannot read it: %s", strerror(errno));
}

bool checkpoint_read(Arena *arena, const char *path, size_t ordinal, Checkpoint *checkpoint,
                     Diag *diag) {
  FILE *stream = fopen(path, "rb");
  if (!stream)
    return diag_file_error(diag, path, "cannot open it: %s", strerror(errno));
  Member *file = NEW(arena, Member);
  *file = (Member){.path = path, .file = path, .ordinal = ordinal};
  Bytes header = {"", 0};
  bool ok = header_read(arena, stream, file, &header, diag);
  fclose(stream);
  return ok && checkpoint_parse(arena, file, header, checkpoint, diag);
}
