// Moves the ops that depend on nothing but weights from each run to the load.
#ifndef PASSES_FOLD_H
#define PASSES_FOLD_H

#include "compiler/ir/program.h"

// What such ops leave for the runs becomes derived weights.
void program_fold(Program *program);
// Marks the stored weights that no run touches, so that they are freed after the load.
void program_mark_load_only(Program *program);

#endif
