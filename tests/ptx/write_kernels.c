// write_kernels FOLDER SHARED_BYTES FILE...
// Writes the kernel files of a model called "net", with a module for each NAME.ptx, and for each
// NAME.cubin, which is for sm_80.
#include "compiler/backend/fatbin/files.h"
#include "tests/ptx/fixture.h"

#include <stdlib.h>

static void module_add(Arena *arena, Model *model, const char *path, uint32_t shared_bytes) {
  const char *file = strrchr(path, '/') + 1;
  const char *name = arena_copy(arena, file, strcspn(file, "."));
  Module module = {name, .alias = arena_format(arena, "__%s_start", name), .exported = true};
  if (ends_with(path, ".ptx")) {
    module.ptx = parse(arena, read_file(arena, path).data);
    module.pdl = true;
  } else {
    module.cubin = read_file(arena, path);
    module.cubin_architecture = 80;
  }
  PUSH(arena, &model->kernels,
       (Kernel){name, name, model->modules.count, .shared_bytes = shared_bytes});
  PUSH(arena, &model->modules, module);
}

int main(int argc, char **argv) {
  Arena arena = {0};
  Model model = {.name = "net"};
  for (int i = 3; i < argc; i++)
    module_add(&arena, &model, argv[i], (uint32_t)strtoul(argv[2], NULL, 10));
  KernelFiles files = kernel_files(&arena, &model, &(Architectures){0});
  for (size_t i = 0; i < files.count; i++) {
    Bytes text = files.items[i].text;
    FILE *file = fopen(arena_format(&arena, "%s/%s", argv[1], files.items[i].path), "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(text.data, 1, text.size, file), text.size);
    assert_int_equal(fclose(file), 0);
  }
  arena_release(&arena);
  return 0;
}
