// Reads what `NAME-run --tune` found: the kernel variant to use for each piece of work.
#ifndef MANIFEST_TUNING_H
#define MANIFEST_TUNING_H

#include "compiler/ir/model.h"

#define TUNING_MAX_BYTES (4 * MIB)
#define TUNING_MAX_ROWS 10000 // Of one model.

// Each row goes to the model whose identity its header names; the weights must have been laid out.
// A later row for the same work replaces an earlier one.
bool tuning_read(Arena *arena, const char *path, Models *models, Diag *diag);
bool tuning_parse(Arena *arena, const Source *source, Models *models, Diag *diag);

#endif
