// CUDA graphs made from recorded commands, and an instance's bounded cache of them. A whole run's
// graph is found by its sizes; a segment's, which may depend on data, by its very commands.
#ifndef AOTP_GRAPH_H
#define AOTP_GRAPH_H

#include "runtime/instance.h"

// Starts a run. Gives the graph of a whole run at the instance's sizes, or NULL.
aotp_graph *aotp_graph_for_sizes(aotp_instance *instance);
// Patches the pointers that have changed, and launches.
bool aotp_graph_run(aotp_run *run, aotp_graph *graph);
// Finds, updates or builds the graph of the run's recorded commands, and runs it.
bool aotp_graph_run_recorded(aotp_run *run);

// Whether sizes keep changing, and the cache has room for graphs that may never be run.
bool aotp_graphs_may_look_ahead(const aotp_instance *instance);
// Whether a whole run at the instance's sizes has a graph.
bool aotp_graph_exists(aotp_instance *instance);
// Makes the run's recorded commands such a graph, and leaves it to a later run.
void aotp_graph_prepare(aotp_run *run);

void aotp_graphs_free(aotp_instance *instance);

#endif
