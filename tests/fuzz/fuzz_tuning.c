// A tuning file, for a model with the identity 7 and the kernel "k".
#include "compiler/frontend/manifest/tuning.h"
#include "tests/fuzz/input.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  Diag diag = {0};
  Model model = {.name = "net", .identity = 7};
  PUSH(&arena, &model.kernels, (Kernel){.name = "k"});
  const Source source = {"tuning", {arena_copy(&arena, data, size), size}};
  succeeded(tuning_parse(&arena, &source, &(Models){&model, 1, 1}, &diag), &diag);
  for (size_t i = 1; i < model.tuning.count; i++)
    REQUIRE(strcmp(model.tuning.items[i - 1].work, model.tuning.items[i].work) < 0);
  arena_release(&arena);
  return 0;
}
