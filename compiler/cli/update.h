// `aoti-package weights`: a weights file from a retrained checkpoint.
#ifndef CLI_UPDATE_H
#define CLI_UPDATE_H

#include "compiler/cli/options.h"

typedef struct {
  Arena *arena;
  const Options *options;
  FILE *out, *err;
  Strings *notes;
  Diag *diag;
} Update;

// Prints each tensor that does not fit, and writes nothing if there is one.
bool update_write(const Update *update, const Model *model, const TorchModels *torch);

#endif
