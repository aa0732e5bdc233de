// A C package: its manifest, and the scan of its sources.
#include "compiler/frontend/c/cpackage.h"
#include "tests/fuzz/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  Diag diag = {0};
  Strings notes = {0};
  Package package = input_package(&arena, data, size);
  Model model = {.name = "net", .source_name = "model"};
  if (succeeded(cpackage_import(&arena, &package, &model, &notes, &diag), &diag))
    make_project(&arena, &model);
  arena_release(&arena);
  return 0;
}
