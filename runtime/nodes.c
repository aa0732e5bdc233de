#include "runtime/nodes.h"

#include "runtime/execute.h"
#include "runtime/order.h"
#include "runtime/tensor_map.h"

#include <stdlib.h>
#include <string.h>

static CuKernelNode kernel_node(const aotp_run *run, const aotp_commands *list, size_t index,
                                aotp_bound_args *args) {
  const aotp_command *command = &list->commands[index];
  aotp_commands_bind(list, index, run->instance->bases, args);
  CuKernelNode node = {
      .function = command->function, .shared_bytes = command->shared_bytes, .args = args->pointers};
  memcpy(node.grid, command->grid, sizeof node.grid);
  memcpy(node.block, command->block, sizeof node.block);
  return node;
}

// A library's work becomes a graph of its own. `child` may be set even on failure. The stream is
// non-blocking and the mode relaxed, so other threads may use the default stream and allocate.
static bool call_capture(aotp_run *run, const aotp_commands *list, size_t index, void **child) {
  aotp_session *session = &run->instance->session;
  void *stream = run->instance->stream;
  if (!AOTP_CU(session, capture_begin, stream, CU_CAPTURE_RELAXED))
    return false;
  bool issued = aotp_issue(run, list, index, stream);
  const CuResult ended = session->gpu->driver.capture_end(stream, child);
  run->interrupted = ended == CU_CAPTURE_INVALIDATED;
  return aotp_check(session, ended, offsetof(aotp_driver, capture_end)) && issued;
}

// Adds the node with these parents or, once the graph is executable, sets it anew.
static bool node_set(aotp_run *run, aotp_nodes *nodes, const aotp_commands *list, size_t index,
                     void *const *parents, size_t parent_count) {
  aotp_session *session = &run->instance->session;
  void **node = &nodes->handles[index];
  if (!list->commands[index].callback) {
    aotp_bound_args args;
    CuKernelNode kernel = kernel_node(run, list, index, &args);
    if (!aotp_tensor_maps_encode(session, list, index, &args))
      return false;
    if (nodes->executable ? AOTP_CU(session, exec_set_kernel, nodes->executable, *node, &kernel)
                          : AOTP_CU(session, graph_add_kernel, node, nodes->graph, parents,
                                    parent_count, &kernel))
      return true;
    aotp_message_add(session, " (kernel %s)", list->commands[index].name);
    return false;
  }
  void *child = NULL;
  bool ok = call_capture(run, list, index, &child) &&
            (nodes->executable ? AOTP_CU(session, exec_set_child, nodes->executable, *node, child)
                               : AOTP_CU(session, graph_add_child, node, nodes->graph, parents,
                                         parent_count, child));
  return (!child || AOTP_CU(session, graph_destroy, child)) && ok;
}

// Such a kernel may start before its parents end: it waits for them itself.
static bool starts_early(const aotp_instance *instance, const aotp_commands *list, size_t index,
                         const uint32_t *edges) {
  bool early = list->commands[index].pdl && instance->model->gpu.driver.graph_add_edges &&
               !(instance->options.flags & AOTP_NO_EARLY_LAUNCH);
  for (size_t i = 0; i < edges[0]; i++)
    early = early && !list->commands[edges[1 + i]].callback;
  return early;
}

static bool node_add(aotp_run *run, aotp_nodes *nodes, const aotp_commands *list, size_t index,
                     const uint32_t *edges, void **parents) {
  for (size_t i = 0; i < edges[0]; i++)
    parents[i] = nodes->handles[edges[1 + i]];
  if (!starts_early(run->instance, list, index, edges))
    return node_set(run, nodes, list, index, parents, edges[0]);
  const CuEdge edge = {.from_port = CU_PORT_PROGRAMMATIC, .type = CU_EDGE_PROGRAMMATIC};
  bool ok = node_set(run, nodes, list, index, NULL, 0);
  for (size_t i = 0; ok && i < edges[0]; i++)
    ok = AOTP_CU(&run->instance->session, graph_add_edges, nodes->graph, &parents[i],
                 &nodes->handles[index], &edge, 1);
  return ok;
}

static void graph_destroy(const aotp_driver *driver, aotp_nodes *nodes) {
  if (nodes->executable)
    driver->exec_destroy(nodes->executable);
  if (nodes->graph)
    driver->graph_destroy(nodes->graph);
  free(nodes->handles);
  *nodes = (aotp_nodes){.edges = nodes->edges, .hazards = nodes->hazards};
}

static bool graph_build(aotp_run *run, aotp_nodes *nodes, const aotp_commands *list) {
  aotp_session *session = &run->instance->session;
  graph_destroy(&session->gpu->driver, nodes);
  nodes->handles = aotp_host_alloc(session, list->count, sizeof(void *));
  void **parents = aotp_host_alloc(session, list->count, sizeof *parents);
  bool ok = nodes->handles && parents && AOTP_CU(session, graph_create, &nodes->graph, 0);
  const uint32_t *edges = nodes->edges;
  for (size_t i = 0; ok && i < list->count; i++, edges += 1 + edges[0])
    ok = node_add(run, nodes, list, i, edges, parents);
  free(parents);
  return ok && AOTP_CU(session, graph_instantiate, &nodes->executable, nodes->graph, 0);
}

// Adds to the edges those that `list` needs, and tells whether there were any.
static bool edges_extend(aotp_instance *instance, aotp_nodes *nodes, const aotp_commands *list,
                         bool *changed) {
  aotp_order order = {.session = &instance->session,
                      .list = list,
                      .in_order = instance->options.flags & AOTP_NO_OVERLAP};
  uint32_t *edges = NULL;
  const uint32_t *old = nodes->edges;
  size_t count = 0, capacity = 0;
  bool ok = true;
  *changed = !old;
  for (size_t i = 0; ok && i < list->count; i++) {
    ok = aotp_order_command(&order, i, old ? old + 1 : NULL, old ? old[0] : 0) &&
         aotp_host_grow(order.session, &edges, &capacity,
                        count + order.parent_count + list->count - i, sizeof *edges);
    if (!ok)
      break;
    edges[count] = (uint32_t)order.parent_count;
    for (size_t parent = 0; parent < order.parent_count; parent++)
      edges[count + 1 + parent] = order.parents[parent];
    if (old) {
      *changed |=
          old[0] != edges[count] || memcmp(old, edges + count, (1 + old[0]) * sizeof *old) != 0;
      old += 1 + old[0];
    }
    count += 1 + order.parent_count;
  }
  aotp_order_free(&order);
  free(nodes->edges);
  nodes->edges = edges;
  return ok;
}

static bool nodes_patch(aotp_run *run, aotp_nodes *nodes, const aotp_commands *list,
                        const aotp_commands *held, const CuAddress *held_bases) {
  for (size_t i = 0; i < list->count; i++)
    if (!aotp_command_same(list, run->instance->bases, held, held_bases, i) &&
        !node_set(run, nodes, list, i, NULL, 0))
      return false;
  return true;
}

// A node can be given another function, but the size of its clusters is set when it is added.
static bool commands_alike(const aotp_command *a, const aotp_command *b) {
  return a->callback == b->callback && a->pdl == b->pdl &&
         (a->function == b->function || (!a->clustered && !b->clustered));
}

bool aotp_nodes_alike(const aotp_commands *a, const aotp_commands *b) {
  bool alike = a->count == b->count;
  for (size_t i = 0; alike && i < a->count; i++)
    alike = commands_alike(&a->commands[i], &b->commands[i]);
  return alike;
}

bool aotp_nodes_set(aotp_run *run, aotp_nodes *nodes, const aotp_commands *list,
                    const aotp_commands *held, const CuAddress *held_bases) {
  aotp_session *session = &run->instance->session;
  if (list->commands == held->commands)
    return nodes_patch(run, nodes, list, held, held_bases);
  bool changed = false;
  if (!aotp_hazards_avoided(&nodes->hazards, list, held) &&
      (!edges_extend(run->instance, nodes, list, &changed) ||
       (nodes->executable && !aotp_hazards_find(session, &nodes->hazards, list, nodes->edges))))
    return false;
  if (changed)
    return graph_build(run, nodes, list);
  if (nodes_patch(run, nodes, list, held, held_bases))
    return true;
  // The driver refuses some changes, as when a library launches more kernels for other sizes.
  if (session->status != AOTP_ERROR_DRIVER || run->interrupted)
    return false;
  session->status = AOTP_OK;
  return graph_build(run, nodes, list);
}

void aotp_nodes_free(const aotp_driver *driver, aotp_nodes *nodes) {
  graph_destroy(driver, nodes);
  free(nodes->edges);
  free(nodes->hazards.pairs);
}
