// The refusal of a --keep that names nothing.
#ifndef CLI_KEEP_H
#define CLI_KEEP_H

#include "compiler/ir/model.h"

// Says what the user may have meant.
bool keeps_check(Arena *arena, const Keeps *keeps, const Models *models, const char *package,
                 Diag *diag);

#endif
