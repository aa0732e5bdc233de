#include "compiler/cli/inspect.h"

bool inspect_has_facts(const Finding *finding) {
  size_t count;
  const Model *last = model_methods(&finding->model, &count);
  last += count - 1; // The import stops at one that is refused.
  for (size_t i = 0; i < last->calls.count; i++)
    if (!last->calls.items[i].supported)
      return true;
  return !finding->diag.failed;
}

uint64_t inspect_stored_bytes(const Model *model) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < model->weights.count; i++)
    if (model->weights.items[i].kind != AOTP_WEIGHT_DERIVED)
      bytes += model->weights.items[i].from.size_bytes;
  return bytes;
}

const char *inspect_weight_kind(const Weight *weight) {
  static const char *const names[] = {[AOTP_WEIGHT_SHARED] = "shared",
                                      [AOTP_WEIGHT_STATE] = "state",
                                      [AOTP_WEIGHT_LOAD_ONLY] = "load-only",
                                      [AOTP_WEIGHT_DERIVED] = "derived"};
  return names[weight->kind];
}

const char *inspect_target(Arena *arena, const Module *module) {
  Architecture target = {module->cubin_architecture, module->cubin_specific ? 'a' : 0, true, false};
  if (module->ptx)
    target = (Architecture){module->ptx->architecture, module->ptx->suffix, true, true};
  return arena_format(arena, "sm_%s", architecture_name(arena, target));
}

Compatibility inspect_compatibility(Arena *arena, const Model *model, const Kernel *kernel,
                                    const Gpu *gpu) {
  return kernel_compatibility(arena, model, kernel,
                              (Architecture){.number = gpu->number, .code = true});
}
