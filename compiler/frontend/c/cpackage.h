// The front end for C packages: .c, .h and .ptx files as they are, with an optional manifest.
#ifndef C_CPACKAGE_H
#define C_CPACKAGE_H

#include "compiler/ir/model.h"

// The caller sets both names of the model, which a manifest may replace with any text. `notes` gets
// a line if the package holds code that is not built.
bool cpackage_import(Arena *arena, const Package *package, Model *model, Strings *notes,
                     Diag *diag);

#endif
