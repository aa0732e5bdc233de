// Writes a module's PTX for an architecture, free of comments, debug information and the paths of
// the machine that compiled it.
#ifndef PTX_PORT_H
#define PTX_PORT_H

#include "compiler/ptx/architecture.h"
#include "compiler/ptx/ptx.h"

// Why a module cannot be built for an architecture.
typedef struct {
  const char *topic;       // Such as "wgmma".
  const char *instruction; // Such as "wgmma.fence.sync.aligned".
  const char *function;    // That holds it.
  bool in_entry;
  Loc loc;
  Architecture needed; // With a suffix, that one alone; otherwise the oldest that will do.
  bool obsolete;       // PTX has dropped the instruction, and `needed` means nothing.
} PtxObstacle;

// False where there is none.
bool ptx_find_obstacle(Arena *arena, const PtxModule *module, int architecture,
                       PtxObstacle *obstacle);
// What is rewritten for `architecture`, such as "stmatrix, bf16 arithmetic"; "" for nothing.
const char *ptx_rewritten_topics(Arena *arena, const PtxModule *module, int architecture);
// The suffix that the module's target cannot do without, or 0.
char ptx_needed_suffix(const PtxModule *module);
// The next architecture after `architecture` that gets other code, or 0.
int ptx_next_variant(const PtxModule *module, int architecture);

#define PTX_FIRST_WITH_WAITS 90

// Where griddepcontrol goes. Its lines end in "// From sm_90", for the build to drop them before.
typedef enum {
  PTX_NO_WAITS,
  PTX_WAITS_AT_TOP,
  PTX_WAITS_AT_MARKS, // At "// aotp:wait" and "// aotp:launch_dependents" in entries that have
                      // them.
} PtxWaits;

// The code for `architecture`, which must meet no obstacle. The header names a target that has all
// of it.
Bytes ptx_write(Arena *arena, const PtxModule *module, int architecture, PtxWaits waits);

#endif
