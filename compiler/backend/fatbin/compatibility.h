// Says which architectures a model's kernels can be built for, and why not for the others.
#ifndef FATBIN_COMPATIBILITY_H
#define FATBIN_COMPATIBILITY_H

#include "compiler/ir/model.h"
#include "compiler/ptx/architecture.h"

typedef enum { COMPAT_UNUSED, COMPAT_AS_IS, COMPAT_REWRITTEN, COMPAT_IMPOSSIBLE } CompatLevel;

typedef struct {
  CompatLevel level;
  // For a table: "" as it is; what is rewritten ("stmatrix"); or what is in the way ("wgmma",
  // "shared memory", "no PTX").
  const char *cause;
  const char *why; // Of an impossible one: names the kernel, the cause and what to do.
  Loc loc;         // Of the instruction in the way, if it is one.
} Compatibility;

// 90 for a built-in variant that uses sm_90a, which other architectures do without; else 0.
int module_only_architecture(const Module *module);
// A module is built whole, so an instruction in another of its kernels is in the way too.
Compatibility kernel_compatibility(Arena *arena, const Model *model, const Kernel *kernel,
                                   Architecture architecture);
// For every kernel of model->modules[module], those that the model does not list included.
Compatibility module_compatibility(Arena *arena, const Model *model, size_t module,
                                   Architecture architecture);

// The first that is impossible among all modules and kernels; otherwise one that says only `level`.
Compatibility model_compatibility(Arena *arena, const Model *model, Architecture architecture);

// What the package's own kernels were written for; built-in kernels only set a floor. Never empty.
Architectures model_default_architectures(Arena *arena, const Model *model);
// Refuses a named architecture that some kernel cannot have, and a keyword that leaves none. The
// empty list stands for the default. `notes` gets a line for each reason that a keyword skips some.
bool model_check_architectures(Arena *arena, const Model *model, const Architectures *wanted,
                               Strings *notes, Diag *diag);

#endif
