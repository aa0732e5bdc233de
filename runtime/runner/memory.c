// --memory: what the library has allocated for one instance and its runs, beside the prediction.
#include "model-runner.h"

#include <inttypes.h>

static bool is_bounded(const aotp_signature *signature) {
  for (size_t i = 0; i < signature->input_count; i++)
    for (int dim = 0; dim < signature->inputs[i].rank; dim++)
      if (signature->inputs[i].max[dim] == INT64_MAX)
        return false;
  return true;
}

static bool all_are_bounded(void) {
  bool bounded = is_bounded(MODEL(describe)());
  const char *name;
  for (size_t i = 1;
       aotp_added.method_name && aotp_added.method_describe && (name = aotp_added.method_name(i));
       i++)
    bounded = bounded && is_bounded(aotp_added.method_describe(name));
  return bounded;
}

static uint64_t total_of(const aotp_memory *memory) {
  return memory->weights + memory->state + memory->workspace + memory->staging;
}

static void print_row(const char *label, uint64_t allocated, uint64_t predicted, bool is_known) {
  const double mebibyte = 1 << 20;
  printf("%-10s %12.2f", label, (double)allocated / mebibyte);
  if (is_known)
    printf(" %12.2f", (double)predicted / mebibyte);
  putchar('\n');
}

bool print_allocations(Model *model) {
  aotp_memory held;
  if (aotp_added.memory(model, &held) != AOTP_OK)
    return complain("%s", MODEL(model_error)(model));
  const aotp_memory budget = aotp_added.budget();
  const bool bounded = all_are_bounded();
  const uint64_t used = held.gpu_total - held.gpu_free, ours = total_of(&held);
  const uint64_t others = used > ours ? used - ours : 0;
  printf("%-10s %12s %12s\n", "MiB", "allocated", "predicted");
  print_row("weights", held.weights, budget.weights, true);
  print_row("state", held.state, budget.state, true);
  print_row("workspace", held.workspace, budget.workspace, bounded);
  print_row("staging", held.staging, budget.staging, bounded);
  print_row("total", ours, total_of(&budget), bounded);
  print_row("loading", held.loading, budget.loading, true);
  print_row("peak", held.peak, budget.peak, bounded);
  print_row("driver", others, 0, false);
  printf("The driver's share holds the context, the kernels, and any other process on this GPU.\n");
  printf("gpu_bytes=%" PRIu64 "\ndriver_bytes=%" PRIu64 "\n", ours, others);
  if (bounded)
    printf("predicted_bytes=%" PRIu64 "\n", total_of(&budget));
  else
    printf("An input has no upper bound, so the workspace and staging have no prediction.\n");
  return true;
}
