// Reads the manifest of a C package (docs/c-packages.md) into its model.
#ifndef C_MANIFEST_H
#define C_MANIFEST_H

#include "compiler/frontend/manifest/reader.h"

// The model's kernels must be listed already. A name in the manifest replaces both of the model's,
// as it stands: it need not be an identifier.
bool manifest_read(Arena *arena, const Package *package, const Source *manifest, Model *model,
                   Diag *diag);

#endif
