#include "compiler/package/torch_files.h"

#include "compiler/package/host_object.h"
#include "compiler/package/member_reader.h"
#include "compiler/support/path.h"
#include "compiler/support/table.h"
#include "compiler/support/text.h"

#include <inttypes.h>
#include <string.h>

#define MAX_MODELS 256
#define MAX_STREAMED_OBJECTS 8 // Of a model; each costs a pass over the archive.
#define LISTING_COST 8         // Bytes of lists and tables for each byte that an object lists.
#define WEIGHTS_SYMBOL "_binary_constants_bin_start"
#define HASH_NAME_BYTES 52 // PyTorch names most files by a hash of their contents.

typedef struct TorchBinaries {
  Table files; // The members of the model's folder, by base name.
  LIST(const Member *) objects;
  const Member *weights_blob, *weights_bin;
  uint64_t *budget_bytes; // What all of the package's models may still unpack.

  bool objects_read;
  Table embedded; // A Source for each kernel inside an object, by its start symbol.
  MemberRange constants;
  uint64_t constants_object_end;
} TorchBinaries;

// ---- Models ----

static bool has_folder(const Package *package, const char *folder) {
  for (size_t i = 0; i < package->members.count; i++)
    if (strstr(package->members.items[i].path, folder))
      return true;
  return false;
}

static TorchBinaries *list_folder(Arena *arena, const Package *package, const char *wrapper) {
  TorchBinaries *binaries = NEW(arena, TorchBinaries);
  binaries->files.arena = binaries->embedded.arena = arena;
  size_t folder_size = (size_t)(path_base(wrapper) - wrapper);
  for (size_t i = 0; i < package->members.count; i++) {
    const Member *member = &package->members.items[i];
    const char *base = path_base(member->path);
    if (base != member->path + folder_size || strncmp(member->path, wrapper, folder_size) != 0)
      continue;
    table_put(&binaries->files, base, member);
    if (ends_with(base, ".o") || ends_with(base, ".so"))
      PUSH(arena, &binaries->objects, member);
    if (ends_with(base, "_weights.blob"))
      binaries->weights_blob = member;
    if (ends_with(base, "_serialized_weights.bin"))
      binaries->weights_bin = member;
  }
  return binaries;
}

static bool add_model(Arena *arena, const Package *package, const Member *wrapper,
                      TorchModels *models, Diag *diag) {
  const char *folder = path_base(path_folder(arena, wrapper->path));
  TorchFiles files = {*folder ? folder : "model", &wrapper->source, .package = package};
  if (models->count == MAX_MODELS)
    return diag_file_error(diag, package->path,
                           "the package has more than the limit of %d models; split it",
                           MAX_MODELS);
  for (size_t i = 0; i < models->count; i++)
    if (equal(models->items[i].name, files.name))
      return diag_file_error(diag, package->path,
                             "'%s' and '%s' are both wrappers of the model '%s'; keep the files "
                             "of one export in each model's folder",
                             models->items[i].wrapper->name, wrapper->path, files.name);
  files.binaries = list_folder(arena, package, wrapper->path);
  files.binaries->budget_bytes =
      models->count > 0 ? models->items[0].binaries->budget_bytes
                        : arena_copy(arena, &(uint64_t){PACKAGE_MAX_HELD_BYTES}, sizeof(uint64_t));
  files.siblings = models->count > 0 ? models->items[0].siblings : NEW(arena, struct Siblings *);
  PUSH(arena, models, files);
  return true;
}

static bool check_not_torch(Arena *arena, const Package *package, Diag *diag) {
  if (has_folder(package, "data/aotinductor/"))
    return diag_file_error(diag, package->path,
                           "the compiled model has no *.wrapper.cpp, which describes its steps; "
                           "export it again with a current PyTorch, and keep all of its files");
  if (package_find(arena, package, "archive_format") ||
      package_find(arena, package, "serialized_exported_program.json"))
    return diag_file_error(
        diag, package->path,
        "this is an exported program (from torch.export.save) that was never "
        "compiled; run 'aoti-package export FILE -o DIR --arch LIST', which needs "
        "PyTorch but no GPU, or give the result of "
        "torch._inductor.aoti_compile_and_package");
  if (package_find(arena, package, "data.pkl"))
    return diag_file_error(diag, package->path,
                           "this is a checkpoint or TorchScript file, not a compiled model; load "
                           "it in Python and call "
                           "aoti_package.export, or give the result of "
                           "torch._inductor.aoti_compile_and_package");
  return true;
}

bool torch_files_find(Arena *arena, const Package *package, TorchModels *models, Diag *diag) {
  *models = (TorchModels){0};
  for (size_t i = 0; i < package->members.count; i++) {
    const Member *member = &package->members.items[i];
    if (ends_with(member->path, ".wrapper.cpp") && !add_model(arena, package, member, models, diag))
      return false;
  }
  return models->count > 0 || check_not_torch(arena, package, diag);
}

// ---- Objects ----

static bool is_kernel_symbol(const char *symbol) {
  return starts_with(symbol, "__") && ends_with(symbol + 2, "_start");
}

static bool spend(TorchBinaries *binaries, const Member *member, uint64_t bytes, Diag *diag) {
  if (bytes > *binaries->budget_bytes)
    return diag_file_error(diag, member->path,
                           "the package's kernels take more than the limit of %" PRIu64
                           " MiB; split it",
                           PACKAGE_MAX_HELD_BYTES / MIB);
  *binaries->budget_bytes -= bytes;
  return true;
}

// An object's kernels lie side by side, so they are fetched as one piece.
static bool read_embedded(Arena *arena, TorchBinaries *binaries, const Member *member,
                          const HostObject *object, Diag *diag) {
  uint64_t start = UINT64_MAX, end = 0;
  for (size_t i = 0; i < object->ranges.count; i++) {
    const ObjectRange *range = &object->ranges.items[i];
    if (!is_kernel_symbol(range->symbol))
      continue;
    start = range->offset_bytes < start ? range->offset_bytes : start;
    if (range->offset_bytes + range->size_bytes > end)
      end = range->offset_bytes + range->size_bytes;
  }
  if (!spend(binaries, member, LISTING_COST * object->listed_bytes, diag))
    return false;
  if (start > end)
    return true;
  if (!spend(binaries, member, end - start, diag))
    return false;
  char *data = arena_alloc(arena, (size_t)(end - start), 1);
  for (size_t i = 0; i < object->ranges.count; i++) {
    const ObjectRange *range = &object->ranges.items[i];
    if (!is_kernel_symbol(range->symbol))
      continue;
    Source *code = NEW(arena, Source);
    *code =
        (Source){member->path, {data + (range->offset_bytes - start), (size_t)range->size_bytes}};
    table_put(&binaries->embedded, range->symbol, code);
  }
  MemberReader reader = {.diag = diag};
  bool ok = member_read(&reader, member, start, data, (size_t)(end - start));
  return member_reader_close(&reader) && ok;
}

static bool read_objects(Arena *arena, TorchBinaries *binaries, Diag *diag) {
  for (size_t i = 0, streamed = 0; i < binaries->objects.count && !binaries->objects_read; i++) {
    const Member *member = binaries->objects.items[i];
    if (!member->bytes.data && ++streamed > MAX_STREAMED_OBJECTS)
      return diag_file_error(diag, member->path,
                             "the model has more than the limit of %d libraries and large objects; "
                             "keep the files of one export in each model's folder",
                             MAX_STREAMED_OBJECTS);
    HostObject object;
    if (!host_object_read(arena, member, &object, diag) ||
        !read_embedded(arena, binaries, member, &object, diag))
      return false;
    for (size_t j = 0; j < object.ranges.count; j++) {
      const ObjectRange *range = &object.ranges.items[j];
      if (!equal(range->symbol, WEIGHTS_SYMBOL))
        continue;
      if (binaries->constants.member)
        return diag_file_error(diag, member->path,
                               "'%s' holds weights too; keep the files of one export in each "
                               "model's folder",
                               binaries->constants.member->path);
      binaries->constants = (MemberRange){member, range->offset_bytes, range->size_bytes};
      binaries->constants_object_end = object.end_bytes;
    }
  }
  binaries->objects_read = true;
  return true;
}

// ---- Kernels ----

static const Member *kernel_file(Arena *arena, const TorchFiles *files, const char *stem) {
  static const char *const extensions[] = {"ptx", "fatbin", "cubin"};
  const Member *member = NULL;
  for (size_t i = 0; i < COUNT(extensions) && !member; i++)
    member = table_get(&files->binaries->files, arena_format(arena, "%s.%s", stem, extensions[i]));
  return member;
}

static bool refuse_shared_file(const Member *member, Loc loc, Diag *diag) {
  return diag_error(diag, loc,
                    "the model launches several variants of this kernel, and PyTorch wrote them "
                    "all to '%s', so only one is left; export without "
                    "aot_inductor.package_cpp_only",
                    path_base(member->path));
}

static bool is_loaded_twice(Arena *arena, const TorchFiles *files, const char *path) {
  const char *call = arena_format(arena, "loadKernel(\"%s\"", path);
  const char *first = strstr(files->wrapper->text.data, call);
  return first && strstr(first + 1, call);
}

static bool has_other_variant(Arena *arena, const TorchFiles *files, const char *function,
                              const char *symbol) {
  const char *prefix = arena_format(arena, "__%s_", function);
  for (const char *at = files->wrapper->text.data; (at = strstr(at, prefix)); at++) {
    const char *number = at + strlen(prefix);
    if (starts_with(number + strspn(number, "0123456789"), "_start") && !starts_with(at, symbol))
      return true;
  }
  return false;
}

static bool read_kernel_file(Arena *arena, TorchFiles *files, const Member *member,
                             KernelCode *code, Diag *diag) {
  *code = (KernelCode){.ptx = member->source};
  return member->source.text.data || kernel_code_recover(arena, member->path, member->bytes,
                                                         files->binaries->budget_bytes, code, diag);
}

static bool refuse_missing(const TorchFiles *files, const char *name, Loc loc, Diag *diag) {
  bool folds = strstr(files->wrapper->text.data, "folded_constants_map") != NULL;
  return diag_error(
      diag, loc, "the package has no PTX, cubin or fatbin for the kernel '%s'; %s", name,
      folds ? "PyTorch leaves out the kernels that fold weights when they are "
              "embedded, so export without aot_inductor.use_runtime_constant_folding, "
              "or without aot_inductor.package_cpp_only and embed_kernel_binary"
            : "export it again, and keep all of the package's files");
}

static bool kernel_by_path(Arena *arena, TorchFiles *files, const char *path, Loc loc,
                           KernelCode *code, Diag *diag) {
  const char *stem = path_stem(arena, path);
  const Member *member = kernel_file(arena, files, stem);
  if (!member)
    return refuse_missing(files, path_base(path), loc, diag);
  bool named_by_user = strlen(stem) != HASH_NAME_BYTES && !strstr(stem, "triton_");
  if (named_by_user && is_loaded_twice(arena, files, path))
    return refuse_shared_file(member, loc, diag);
  return read_kernel_file(arena, files, member, code, diag);
}

static bool kernel_by_symbol(Arena *arena, TorchFiles *files, const char *symbol, Loc loc,
                             KernelCode *code, Diag *diag) {
  const char *name = arena_copy(arena, symbol + 2, strlen(symbol + 2) - strlen("_start"));
  const Member *member = kernel_file(arena, files, name);
  if (member)
    return read_kernel_file(arena, files, member, code, diag);
  if (!read_objects(arena, files->binaries, diag))
    return false;
  const Source *embedded = table_get(&files->binaries->embedded, symbol);
  if (embedded)
    return kernel_code_recover(arena, arena_format(arena, "%s(%s)", embedded->name, symbol),
                               embedded->text, files->binaries->budget_bytes, code, diag);
  // A user's own kernel has a number in its symbol that its file lacks.
  const char *number = strrchr(name, '_');
  if (!number || number[1 + strspn(number + 1, "0123456789")])
    return refuse_missing(files, name, loc, diag);
  const char *function = arena_copy(arena, name, (size_t)(number - name));
  member = kernel_file(arena, files, function);
  if (!member)
    return refuse_missing(files, name, loc, diag);
  if (has_other_variant(arena, files, function, symbol))
    return refuse_shared_file(member, loc, diag);
  return read_kernel_file(arena, files, member, code, diag);
}

bool torch_files_kernel(Arena *arena, TorchFiles *files, const char *origin, Loc loc,
                        KernelCode *code, Diag *diag) {
  return is_kernel_symbol(origin) ? kernel_by_symbol(arena, files, origin, loc, code, diag)
                                  : kernel_by_path(arena, files, origin, loc, code, diag);
}

// ---- Weights ----

// The last argument of the wrapper's base class says whether its library holds the weights. If not,
// the symbols enclose a placeholder, which a small model's weights could be mistaken for.
static bool weights_are_outside(const TorchFiles *files) {
  static const char before[] = "std::move(cubin_dir),";
  const char *at = strstr(files->wrapper->text.data, before);
  return at && starts_with(at + strlen(before) + strspn(at + strlen(before), " \n"), "false");
}

static bool refuse_no_weights(const TorchFiles *files, Diag *diag) {
  return diag_file_error(
      diag, files->package->path,
      "the weights of the model '%s' are not in the package; export with "
      "aot_inductor.package_constants_in_so left on, or with aot_inductor."
      "package_constants_on_disk_format set, and keep all of the package's files",
      files->name);
}

const Source *torch_files_weights_config(const TorchFiles *files) {
  const Member *member = table_get(&files->binaries->files, "weights_config.json");
  return member && weights_are_outside(files) ? &member->source : NULL;
}

// Past 2 GB the symbols enclose a size and a random number. The weights follow the library, from
// the next page on, and end with that number.
static bool appended_weights(const TorchBinaries *binaries, MemberRange *range, Diag *diag) {
  enum { MIN_PAGE_BYTES = 16 * 1024, MAX_PAGE_BYTES = 64 * 1024 };
  const Member *member = range->member;
  MemberReader reader = {.diag = diag};
  uint64_t size_bytes = 0;
  member_read(&reader, member, range->offset_bytes, &size_bytes, sizeof size_bytes);
  if (!member_reader_close(&reader))
    return false;
  uint64_t offset = member->size_bytes - size_bytes, end = binaries->constants_object_end;
  if (size_bytes < sizeof(uint64_t) || size_bytes > member->size_bytes || offset <= end ||
      offset - end > MAX_PAGE_BYTES || offset % MIN_PAGE_BYTES != 0)
    return diag_file_error(diag, member->path,
                           "the %" PRIu64 " bytes of weights that should follow the library are "
                           "cut short or misplaced; copy or export the package again",
                           size_bytes);
  *range = (MemberRange){member, offset, size_bytes - sizeof(uint64_t)};
  return true;
}

bool torch_files_weights(Arena *arena, TorchFiles *files, MemberRange *range, Diag *diag) {
  TorchBinaries *binaries = files->binaries;
  const Member *blob = binaries->weights_blob, *bin = binaries->weights_bin;
  if (blob) {
    *range = (MemberRange){blob, 0, blob->size_bytes};
    return true;
  }
  if (weights_are_outside(files))
    return refuse_no_weights(files, diag);
  if (bin && bin->size_bytes >= sizeof(uint64_t)) { // It ends with a random number.
    *range = (MemberRange){bin, 0, bin->size_bytes - sizeof(uint64_t)};
    return true;
  }
  if (!read_objects(arena, binaries, diag))
    return false;
  *range = binaries->constants;
  if (!range->member)
    return refuse_no_weights(files, diag);
  bool appended = range->size_bytes == 2 * sizeof(uint64_t) &&
                  range->member->size_bytes > binaries->constants_object_end;
  return !appended || appended_weights(binaries, range, diag);
}
