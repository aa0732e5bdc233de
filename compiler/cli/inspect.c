#include "compiler/cli/inspect.h"

#include "runtime/arithmetic.h"
#include "runtime/budget.h"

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

Budget inspect_budget(Arena *arena, const Model *model) {
  aotp_weight_info *weights = NEW_ARRAY(arena, aotp_weight_info, model->weights.count);
  for (size_t i = 0; i < model->weights.count; i++)
    weights[i] = (aotp_weight_info){.kind = model->weights.items[i].kind,
                                    .bytes = model->weights.items[i].from.size_bytes};
  const aotp_memory most = aotp_budget(
      &(aotp_program){.weights = weights,
                      .weight_count = model->weights.count,
                      .workspace_bytes = (uint64_t)aotp_max(model->workspace_bytes, 0),
                      .prepare_workspace_bytes = (uint64_t)model->prepare_workspace_bytes,
                      .draws_random = model->draws_random,
                      .staging_bytes = (uint64_t)aotp_max(model->staging_bytes, 0)});
  const bool bounded = model->workspace_bytes >= 0 && model->staging_bytes >= 0;
  return (Budget){
      .weights = (int64_t)most.weights,
      .state = (int64_t)most.state,
      .workspace = model->workspace_bytes < 0 ? -1 : (int64_t)most.workspace,
      .staging = model->staging_bytes < 0 ? -1 : (int64_t)most.staging,
      .total = bounded ? (int64_t)(most.weights + most.state + most.workspace + most.staging) : -1,
      .loading = (int64_t)most.loading,
      .peak = bounded ? (int64_t)most.peak : -1};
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
