// One CUDA graph, made from a stretch of recorded commands and kept in step with later ones.
#ifndef AOTP_NODES_H
#define AOTP_NODES_H

#include "runtime/hazards.h"
#include "runtime/instance.h"

// Start from zero.
typedef struct {
  void *graph, *executable;
  void **handles;
  uint32_t *edges;      // For each node, the number of its parents, and then their indices.
  aotp_hazards hazards; // Known once it has been given other commands.
} aotp_nodes;

// Whether one graph could hold either list, given the right edges.
bool aotp_nodes_alike(const aotp_commands *a, const aotp_commands *b);

// Makes the graph launch `list` at the instance's bases. If it is built, it holds `held`, which is
// alike, at `held_bases`: only the nodes that differ are set then, unless `list` needs an edge that
// the graph lacks. It is then built anew with the old edges too, so that this soon stops happening.
// On failure the nodes are fit only to be freed.
bool aotp_nodes_set(aotp_run *run, aotp_nodes *nodes, const aotp_commands *list,
                    const aotp_commands *held, const CuAddress *held_bases);
void aotp_nodes_free(const aotp_driver *driver, aotp_nodes *nodes);

#endif
