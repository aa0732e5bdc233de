// PTX: parsing, the analysis of its accesses, and its rewriting for every architecture.
#include "compiler/backend/fatbin/compatibility.h"
#include "compiler/backend/fatbin/files.h"
#include "tests/fuzz/input.h"

static void port(Arena *arena, const PtxModule *ptx) {
  Module module = {.name = "kernel", .ptx = ptx, .pdl = true};
  Model model = {.name = "net", .modules = {&module, 1, 1}};
  for (size_t i = 0; i < ptx->entries.count; i++)
    PUSH(arena, &model.kernels,
         (Kernel){.name = ptx->entries.items[i].name, .entry = ptx->entries.items[i].name});
  for (size_t i = 0; i < gpu_count; i++) {
    Compatibility compat = module_compatibility(
        arena, &model, 0, (Architecture){.number = gpus[i].number, .code = true});
    REQUIRE(compat.level != COMPAT_IMPOSSIBLE || compat.why);
  }
  REQUIRE(kernel_files(arena, &model, &(Architectures){0}).count > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  Diag diag = {0};
  Source source = {"kernel.ptx", input_text(&arena, data, size)};
  PtxModule ptx;
  if (succeeded(ptx_parse(&arena, &source, &ptx, &diag), &diag))
    port(&arena, &ptx);
  arena_release(&arena);
  return 0;
}
