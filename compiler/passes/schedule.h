// Sorts ops into levels. The planner shares no memory within a level, so the runtime, which
// orders ops by the bytes they touch, finds those of a level free to run at once.
#ifndef PASSES_SCHEDULE_H
#define PASSES_SCHEDULE_H

#include "compiler/ir/program.h"

// A level for each op, in the wrapper's order.
void ops_keep_order(Ops *ops);
// Moves each op up to just after those that it depends on.
void ops_schedule(Program *program, Ops *ops);

#endif
