// Sorts steps into levels. The planner shares no memory within a level, so the runtime, which
// orders steps by the bytes they touch, finds those of a level free to run at once.
#ifndef PASSES_OVERLAP_H
#define PASSES_OVERLAP_H

#include "compiler/ir/program.h"

// A level for each step, in the wrapper's order.
void steps_keep_order(Steps *steps);
// Moves each step up to just after those that it depends on.
void steps_overlap(Program *program, Steps *steps);

#endif
