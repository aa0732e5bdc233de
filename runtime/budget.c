#include "runtime/budget.h"

uint64_t aotp_padded(uint64_t bytes) {
  return bytes + (-bytes % AOTP_WORKSPACE_ALIGNMENT);
}

uint64_t aotp_weights_bytes(const aotp_program *program, aotp_weight_kind kind) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < program->weight_count; i++)
    if (program->weights[i].kind == kind)
      bytes += aotp_padded(program->weights[i].bytes);
  return bytes;
}

aotp_memory aotp_budget(const aotp_program *program) {
  const uint64_t state = aotp_weights_bytes(program, AOTP_WEIGHT_STATE);
  aotp_memory most = {.weights = aotp_weights_bytes(program, AOTP_WEIGHT_SHARED) +
                                 aotp_weights_bytes(program, AOTP_WEIGHT_DERIVED) + state,
                      .state = state + (program->draws_random ? 2 * sizeof(uint64_t) : 0),
                      .workspace = program->workspace_bytes,
                      .staging = program->staging_bytes,
                      .loading = aotp_weights_bytes(program, AOTP_WEIGHT_LOAD_ONLY) +
                                 program->prepare_workspace_bytes};
  for (size_t i = 0; i < program->method_count; i++)
    if (program->methods[i].workspace_bytes > most.workspace)
      most.workspace = program->methods[i].workspace_bytes;
  const uint64_t running = most.state + most.workspace + most.staging;
  most.peak = most.weights + (running > most.loading ? running : most.loading);
  return most;
}
