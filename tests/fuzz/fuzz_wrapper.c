// A PyTorch wrapper with its PTX, its steps on the CPU and its JSON, through the importer and on to
// a project. Whatever follows a vertical tab is the folder for --operators.
#include "compiler/cli/pipeline.h"
#include "compiler/frontend/operators/operators.h"
#include "tests/fuzz/input.h"

#include <string.h>

static bool operators_given(Arena *arena, const uint8_t *data, size_t size, TorchFiles *files,
                            Diag *diag) {
  if (size == 0)
    return true;
  Package *package = NEW(arena, Package);
  Operators *operators = NEW(arena, Operators);
  *package = input_package(arena, data, size);
  files->operators = operators;
  return operators_read(arena, package, operators, NEW(arena, Strings), diag);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  Diag diag = {0};
  const uint8_t *tab = memchr(data, '\v', size);
  const size_t own = tab ? (size_t)(tab - data) : size;
  Package package = input_package(&arena, data, own);
  TorchModels models;
  Model model = {.name = "net", .source_name = "model"};
  const PassOptions options = {.keeps = {&(Keep){.pattern = "buf[13]"}, 1, 1}};
  if (succeeded(torch_files_find(&arena, &package, &models, &diag), &diag) && models.count > 0 &&
      succeeded(operators_given(&arena, data + own, size - own, models.items, &diag), &diag) &&
      succeeded(torch_import(&arena, models.items, options, &model, &diag), &diag))
    make_project(&arena, &model);
  arena_release(&arena);
  return 0;
}
