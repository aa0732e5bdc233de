// Pairs a model's weights with the tensors of a retrained state_dict.
#ifndef CHECKPOINT_MATCH_H
#define CHECKPOINT_MATCH_H

#include "compiler/ir/model.h"
#include "compiler/package/checkpoint.h"

// The model's names that start with `declared` start with `saved` in the checkpoint.
typedef struct {
  const char *saved, *declared;
} Rename;

typedef struct {
  LIST(Rename) renames;
  Strings ignored; // Patterns of names to pass over, in the model and in the checkpoint.
} MatchOptions;

typedef struct {
  const SavedTensor **sources; // For each weight; NULL where it keeps the package's value.
  size_t count;                // Of those that are not NULL.
  Strings faults;              // One for each tensor that is missing or does not fit.
} Match;

// `torch` are the model's parts of its package, and empty for a C package. False if the checkpoint
// cannot be read or understood; a match with faults is no failure here.
bool checkpoint_match(Arena *arena, const Model *model, const TorchModels *torch,
                      const Checkpoint *checkpoint, const MatchOptions *options, Match *match,
                      Strings *notes, Diag *diag);

#endif
