// While the GPU runs one of a series of evenly growing shapes, the host makes the next one's graph.
#ifndef AOTP_AHEAD_H
#define AOTP_AHEAD_H

#include "runtime/instance.h"

// Follows the launch of a whole run's graph. It cannot fail: a run with no graph makes its own.
void aotp_look_ahead(aotp_instance *instance);
// Before a run that may look ahead. A method of fixed sizes needs nothing.
bool aotp_ahead_ensure(aotp_instance *instance);
void aotp_ahead_free(aotp_instance *instance);

#endif
