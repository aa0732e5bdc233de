// Finds a model's tensors in a checkpoint, whose names may start otherwise: a wrapper around the
// module adds a prefix, such as "module.", in training or at the export.
#ifndef CHECKPOINT_NAMING_H
#define CHECKPOINT_NAMING_H

#include "compiler/frontend/checkpoint/match.h"
#include "compiler/support/table.h"

typedef struct {
  Arena *arena;
  const MatchOptions *options;
  Table saved;   // The tensors, by their plain names.
  Rename prefix; // The one that fits most names.
} Naming;

// `wanted` are the names of the model's parameters. Refuses a name that the checkpoint has twice,
// and prefixes that fit equally well.
bool naming_find(Arena *arena, const Checkpoint *checkpoint, const Strings *wanted,
                 const MatchOptions *options, Naming *naming, Diag *diag);
// False for a tensor of something else in the checkpoint, such as an optimiser.
bool naming_covers(const Naming *naming, const SavedTensor *saved);
// NULL if the checkpoint lacks it.
const SavedTensor *naming_lookup(const Naming *naming, const char *name);

#endif
