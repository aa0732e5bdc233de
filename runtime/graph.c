#include "runtime/graph.h"

#include "runtime/execute.h"
#include "runtime/order.h"
#include "runtime/tensor_map.h"

#include <stdlib.h>
#include <string.h>

struct aotp_graph {
  aotp_graph *next;
  aotp_commands list;
  int64_t *sizes;   // NULL for a segment.
  CuAddress *bases; // Those that its nodes point into now.
  void *graph, *executable;
  void **nodes;
};

static size_t bases_bytes(const aotp_instance *instance) {
  return (AOTP_SPACE_TENSORS + instance->tensor_count) * sizeof(CuAddress);
}

static size_t sizes_bytes(const aotp_instance *instance) {
  return instance->program->size_count * sizeof(int64_t);
}

// ---- Nodes ----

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

// Adds the node with these parents or, once the graph is executable, gives it new pointers.
static bool node_set(aotp_run *run, aotp_graph *graph, size_t index, void *const *parents,
                     size_t parent_count) {
  aotp_session *session = &run->instance->session;
  void **node = &graph->nodes[index];
  if (!graph->list.commands[index].callback) {
    aotp_bound_args args;
    CuKernelNode kernel = kernel_node(run, &graph->list, index, &args);
    if (!aotp_tensor_maps_encode(session, &graph->list, index, &args))
      return false;
    if (graph->executable ? AOTP_CU(session, exec_set_kernel, graph->executable, *node, &kernel)
                          : AOTP_CU(session, graph_add_kernel, node, graph->graph, parents,
                                    parent_count, &kernel))
      return true;
    aotp_message_add(session, " (kernel %s)", graph->list.commands[index].name);
    return false;
  }
  void *child = NULL;
  bool ok = call_capture(run, &graph->list, index, &child) &&
            (graph->executable ? AOTP_CU(session, exec_set_child, graph->executable, *node, child)
                               : AOTP_CU(session, graph_add_child, node, graph->graph, parents,
                                         parent_count, child));
  return (!child || AOTP_CU(session, graph_destroy, child)) && ok;
}

// Such a kernel may start before its parents end: it waits for them itself.
static bool starts_early(const aotp_instance *instance, const aotp_order *order, size_t index) {
  bool early = order->list->commands[index].pdl && instance->model->gpu.driver.graph_add_edges &&
               !(instance->options.flags & AOTP_NO_EARLY_LAUNCH);
  for (size_t i = 0; i < order->parent_count; i++)
    early = early && !order->list->commands[order->parents[i]].callback;
  return early;
}

static bool node_add(aotp_run *run, aotp_graph *graph, const aotp_order *order, size_t index,
                     void **parents) {
  for (size_t i = 0; i < order->parent_count; i++)
    parents[i] = graph->nodes[order->parents[i]];
  if (!starts_early(run->instance, order, index))
    return node_set(run, graph, index, parents, order->parent_count);
  const CuEdge edge = {.from_port = CU_PORT_PROGRAMMATIC, .type = CU_EDGE_PROGRAMMATIC};
  bool ok = node_set(run, graph, index, NULL, 0);
  for (size_t i = 0; ok && i < order->parent_count; i++)
    ok = AOTP_CU(&run->instance->session, graph_add_edges, graph->graph, &parents[i],
                 &graph->nodes[index], &edge, 1);
  return ok;
}

static bool graph_build(aotp_run *run, aotp_graph *graph) {
  aotp_session *session = &run->instance->session;
  aotp_order order = {.session = session,
                      .list = &graph->list,
                      .in_order = run->instance->options.flags & AOTP_NO_OVERLAP};
  void **parents = aotp_host_alloc(session, graph->list.count, sizeof *parents);
  bool ok = parents && AOTP_CU(session, graph_create, &graph->graph, 0);
  for (size_t i = 0; ok && i < graph->list.count; i++)
    ok = aotp_order_command(&order, i) && node_add(run, graph, &order, i, parents);
  aotp_order_free(&order);
  free(parents);
  return ok && AOTP_CU(session, graph_instantiate, &graph->executable, graph->graph, 0);
}

static bool command_moved(const aotp_graph *graph, size_t index, const CuAddress *bases) {
  const aotp_command *command = &graph->list.commands[index];
  for (size_t i = 0; i < command->arg_count; i++) {
    uint32_t space = graph->list.args[command->first_arg + i].space;
    if (bases[space] != graph->bases[space])
      return true;
  }
  return false;
}

static bool graph_patch(aotp_run *run, aotp_graph *graph) {
  const aotp_instance *instance = run->instance;
  if (memcmp(graph->bases, instance->bases, bases_bytes(instance)) == 0)
    return true;
  for (size_t i = 0; i < graph->list.count; i++)
    if (command_moved(graph, i, instance->bases) && !node_set(run, graph, i, NULL, 0))
      return false;
  memcpy(graph->bases, instance->bases, bases_bytes(instance));
  return true;
}

// ---- The cache ----

static void graph_drop(aotp_instance *instance, aotp_graph **link) {
  const aotp_driver *driver = &instance->model->gpu.driver;
  aotp_graph *graph = *link;
  *link = graph->next;
  if (graph->executable)
    driver->exec_destroy(graph->executable);
  if (graph->graph)
    driver->graph_destroy(graph->graph);
  aotp_commands_free(&graph->list);
  free(graph->sizes);
  free(graph->bases);
  free(graph->nodes);
  free(graph);
}

static void graphs_trim(aotp_instance *instance, size_t kept) {
  aotp_graph **link = &instance->graphs;
  for (; *link && kept > 0; kept--)
    link = &(*link)->next;
  while (*link)
    graph_drop(instance, link);
}

void aotp_graphs_free(aotp_instance *instance) {
  graphs_trim(instance, 0);
}

// Finds by commands if they are given, otherwise by sizes, and moves the graph to the front.
static aotp_graph *graph_find(aotp_instance *instance, const aotp_commands *commands) {
  for (aotp_graph **link = &instance->graphs; *link; link = &(*link)->next) {
    aotp_graph *graph = *link;
    if (commands
            ? aotp_commands_equal(&graph->list, commands)
            : graph->sizes && memcmp(graph->sizes, instance->sizes, sizes_bytes(instance)) == 0) {
      *link = graph->next;
      graph->next = instance->graphs;
      return instance->graphs = graph;
    }
  }
  return NULL;
}

aotp_graph *aotp_graph_for_sizes(aotp_instance *instance) {
  return graph_find(instance, NULL);
}

static void *bytes_copy(aotp_session *session, const void *data, size_t bytes) {
  void *copy = aotp_host_alloc(session, bytes, 1);
  return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

// The run keeps its own arrays, so that recording a segment again allocates nothing.
static bool commands_copy(aotp_session *session, aotp_commands *to, const aotp_commands *from) {
  *to = *from;
  to->commands = bytes_copy(session, from->commands, from->count * sizeof *from->commands);
  to->args = bytes_copy(session, from->args, from->arg_count * sizeof *from->args);
  to->values = bytes_copy(session, from->values, from->value_bytes);
  return to->commands && to->args && to->values;
}

static aotp_graph *graph_add(aotp_run *run) {
  aotp_instance *instance = run->instance;
  aotp_session *session = &instance->session;
  graphs_trim(instance, instance->options.max_graphs - 1);
  aotp_graph *graph = aotp_host_alloc(session, 1, sizeof *graph);
  if (!graph)
    return NULL;
  graph->next = instance->graphs;
  instance->graphs = graph;
  graph->nodes = aotp_host_alloc(session, run->commands.count, sizeof *graph->nodes);
  graph->bases = bytes_copy(session, instance->bases, bases_bytes(instance));
  if (!run->segmented)
    graph->sizes = bytes_copy(session, instance->sizes, sizes_bytes(instance));
  if (commands_copy(session, &graph->list, &run->commands) && !aotp_failed(run) &&
      graph_build(run, graph))
    return graph;
  graph_drop(instance, &instance->graphs);
  return NULL;
}

// A thread that waits for the whole GPU spoils every capture. The run then goes without a graph.
static bool run_if_interrupted(aotp_run *run, const aotp_commands *list) {
  if (!run->interrupted)
    return false;
  run->interrupted = false;
  run->instance->session.status = AOTP_OK;
  return aotp_issue_all(run, list);
}

bool aotp_graph_run(aotp_run *run, aotp_graph *graph) {
  if (graph_patch(run, graph))
    return AOTP_CU(&run->instance->session, exec_launch, graph->executable, run->stream);
  const bool ok = run_if_interrupted(run, &graph->list);
  graph_drop(run->instance, &run->instance->graphs); // It is the first, and now half patched.
  return ok;
}

bool aotp_graph_run_recorded(aotp_run *run) {
  aotp_graph *graph = run->segmented ? graph_find(run->instance, &run->commands) : NULL;
  graph = graph ? graph : graph_add(run);
  return graph ? aotp_graph_run(run, graph) : run_if_interrupted(run, &run->commands);
}
