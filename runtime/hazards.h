// Tells quickly that a graph's edges still order its commands, once their buffers have moved.
//
// A hazard is a pair of arguments that point into one space, of which one at least is written, and
// whose commands no path of edges joins. The edges are enough while no such pair overlaps.
#ifndef AOTP_HAZARDS_H
#define AOTP_HAZARDS_H

#include "runtime/commands.h"

// Start from zero, and free `pairs` at the end.
typedef struct {
  uint32_t (*pairs)[2]; // Counted from the first argument of the first command.
  size_t count, capacity;
  bool known;
} aotp_hazards;

// `edges` has, for each command, the number of its parents and then their indices. The hazards stay
// unknown where there are so many that ordering the commands anew is as quick.
bool aotp_hazards_find(aotp_session *session, aotp_hazards *hazards, const aotp_commands *list,
                       const uint32_t *edges);
// Whether the edges that ordered `held` are known to order `list`, which has as many commands.
bool aotp_hazards_avoided(const aotp_hazards *hazards, const aotp_commands *list,
                          const aotp_commands *held);

#endif
