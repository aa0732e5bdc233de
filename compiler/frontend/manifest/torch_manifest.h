// The manifests of a PyTorch package, which give what PyTorch leaves out of it: names, samples
// and its own version.
//
// A model's manifest is in its own folder or, if it is the only model, at the top of the package.
// A file of that name that lacks the form of a manifest is another tool's, and is left out with a
// note. One that has the form must fit its model.
#ifndef MANIFEST_TORCH_MANIFEST_H
#define MANIFEST_TORCH_MANIFEST_H

#include "compiler/ir/model.h"
#include "compiler/support/table.h"

typedef struct {
  const char *path; // Of the one at the top; or NULL.
  const char *name; // Any text; or NULL.
  Strings methods;  // The models to join, in order.
  Samples samples;  // Those at the top that name their methods.
  Table by_model;
} TorchManifests;

// `models` are all that the package has. Each gets its version of PyTorch, and its facts.
bool torch_manifests_read(Arena *arena, const Package *package, const TorchModels *models,
                          TorchManifests *manifests, Strings *notes, Diag *diag);
// Call it after the import, which it never affects: even after a failed one, for the inputs' names.
bool torch_manifests_apply(const TorchManifests *manifests, Model *model, Diag *diag);

#endif
