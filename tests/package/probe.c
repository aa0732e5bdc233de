// Prints one part of a PyTorch package's first model, without reading its wrapper's code.
//   package_probe PACKAGE models | weights | ORIGIN-OF-A-KERNEL
#include "compiler/package/member_reader.h"
#include "compiler/package/torch_files.h"
#include "compiler/support/text.h"

static bool print_weights(Arena *arena, TorchFiles *files, Diag *diag) {
  MemberRange range;
  if (!torch_files_weights(arena, files, &range, diag))
    return false;
  MemberReader reader = {.diag = diag, .verify = true};
  unsigned char *data = arena_alloc(arena, range.size_bytes, 1);
  member_read(&reader, range.member, range.offset_bytes, data, range.size_bytes);
  fwrite(data, 1, range.size_bytes, stdout);
  return member_reader_close(&reader);
}

static bool print_kernel(Arena *arena, TorchFiles *files, const char *origin, Diag *diag) {
  KernelCode code;
  if (!torch_files_kernel(arena, files, origin, NOWHERE, &code, diag))
    return false;
  if (code.ptx.text.data)
    fputs(code.ptx.text.data, stdout);
  else
    printf("%zu bytes for sm_%d%s", code.cubin.size, code.cubin_architecture,
           code.cubin_specific ? "a" : "");
  return true;
}

static bool probe(Arena *arena, const char *path, const char *part, Diag *diag) {
  Package package;
  TorchModels models;
  if (!package_read(arena, path, &package, diag) ||
      !torch_files_find(arena, &package, &models, diag))
    return false;
  if (equal(part, "models") || models.count == 0) {
    for (size_t i = 0; i < models.count; i++)
      puts(models.items[i].name);
    return true;
  }
  return equal(part, "weights") ? print_weights(arena, models.items, diag)
                                : print_kernel(arena, models.items, part, diag);
}

int main(int argc, char **argv) {
  Arena arena = {0};
  Diag diag = {0};
  bool ok = argc == 3 && probe(&arena, argv[1], argv[2], &diag);
  if (!ok)
    diag_print(&diag, stderr);
  arena_release(&arena);
  return !ok;
}
