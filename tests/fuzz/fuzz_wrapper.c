// A PyTorch wrapper with its PTX, through the importer and on to a project.
#include "compiler/cli/pipeline.h"
#include "tests/fuzz/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  Diag diag = {0};
  Package package = input_package(&arena, data, size);
  TorchModels models;
  Model model = {.name = "net", .source_name = "model"};
  if (succeeded(torch_files_find(&arena, &package, &models, &diag), &diag) && models.count > 0 &&
      succeeded(torch_import(&arena, models.items, (PassOptions){0}, &model, &diag), &diag))
    make_project(&arena, &model);
  arena_release(&arena);
  return 0;
}
