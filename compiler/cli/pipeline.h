// One model of a PyTorch package becomes C, kernels and weights: the front end, the passes, emit.
#ifndef CLI_PIPELINE_H
#define CLI_PIPELINE_H

#include "compiler/ir/model.h"

// Each is a set of passes, from pass_named.
typedef struct {
  unsigned disabled;
  unsigned printed; // The IR goes to `ir` after these.
  FILE *ir;
  Bounds bounds;
  Keeps keeps;
  Strings write_only; // Patterns of the state that is rightly never read.
  bool exact_float32;
} PassOptions;

// The pass of that name, or the last for NULL; 0 if there is none.
unsigned pass_named(const char *name, bool only_optional);
const char *pass_names(Arena *arena, bool only_optional);

// `model->name` is set by the caller. When calls that we cannot run are the cause of a failure,
// `model->calls` lists every one of them, and the inputs and weights are filled in.
bool torch_import(Arena *arena, TorchFiles *files, PassOptions options, Model *model, Diag *diag);
// The same for several, as the methods of one library. After a failure it has those that were read.
bool torch_import_methods(Arena *arena, const TorchModels *models, PassOptions options,
                          Model *library, Strings *notes, Diag *diag);

#endif
