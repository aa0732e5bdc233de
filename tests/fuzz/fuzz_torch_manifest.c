// The manifests of a PyTorch package, on models of two inputs and an output, and on to a project.
#include "compiler/frontend/manifest/torch_manifest.h"
#include "tests/fuzz/input.h"

static Model small_model(Arena *arena, const char *source_name) {
  const TensorSpec tensor = {{.name = "t", .dtype = AOTP_FLOAT32}, "[]", "[]"};
  Model model = {.source_name = source_name, .run_function = "f"};
  PUSH(arena, &model.inputs, tensor);
  PUSH(arena, &model.inputs, tensor);
  PUSH(arena, &model.outputs, tensor);
  return model;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  Diag diag = {0};
  Strings notes = {0};
  Package package = input_package(&arena, data, size);
  TorchModels models;
  TorchManifests manifests;
  bool ok =
      succeeded(torch_files_find(&arena, &package, &models, &diag), &diag) &&
      succeeded(torch_manifests_read(&arena, &package, &models, &manifests, &notes, &diag), &diag);
  for (size_t i = 0; ok && i < models.count; i++) {
    Model model = small_model(&arena, models.items[i].name);
    ok = succeeded(torch_manifests_apply(&manifests, &model, &diag), &diag);
    if (ok)
      make_project(&arena, &model);
  }
  arena_release(&arena);
  return 0;
}
