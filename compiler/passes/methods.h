// Joins the models of a package as the methods of one library. Each method keeps a Program and a
// Model of its own, so that no pass knows of the others; the library's Model gets one list of
// weights and one of kernels, and each method learns where its own lie in those.
#ifndef PASSES_METHODS_H
#define PASSES_METHODS_H

#include "compiler/ir/program.h"

// `programs` are those of `library->methods`.

// Before the passes: merges the stored weights by name, and makes what one method writes state in
// all of them, so that none folds it. Refuses weights of one name that differ.
bool methods_share_weights(Program *programs, Model *library, Strings *notes, Diag *diag);
// After the passes: merges kernels and derived weights that are the same, and all other facts.
void methods_link(Program *programs, Model *library);

#endif
