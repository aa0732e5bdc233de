// Describes the models of a package, for people or as JSON.
#ifndef CLI_INSPECT_H
#define CLI_INSPECT_H

#include "compiler/backend/fatbin/compatibility.h"

typedef struct {
  Model model;
  Diag diag; // Why it is refused, if it is.
} Finding;

typedef struct {
  Arena *arena;
  const char *path;
  bool is_torch;
  const Finding *findings;
  size_t count;
} Inspection;

void inspect_print_text(const Inspection *inspection, FILE *stream);
void inspect_print_json(const Inspection *inspection, FILE *stream);

// What both forms share.

// True unless it was refused for something other than its calls, which leaves nothing to rely on.
bool inspect_has_facts(const Finding *finding);
uint64_t inspect_stored_bytes(const Model *model);
// The GPU memory of a model and one instance, at the bounds; negative where nothing bounds it.
typedef struct {
  int64_t weights, state, workspace, staging, total;
  int64_t loading, peak; // What only a load holds, and the most at any time.
} Budget;
Budget inspect_budget(Arena *arena, const Model *model);
const char *inspect_weight_kind(const Weight *weight);
const char *inspect_target(Arena *arena, const Module *module); // Such as "sm_90a".
Compatibility inspect_compatibility(Arena *arena, const Model *model, const Kernel *kernel,
                                    const Gpu *gpu);

#endif
