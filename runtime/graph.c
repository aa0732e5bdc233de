// Sizes that come back get a graph of their own, which is launched with no more ado. Sizes that are
// new in run after run, as when a cache grows, share a graph that each run updates. Such a graph is
// cut into parts of growing length, so that the GPU runs one while the host updates the next.
// Sizes that ahead.c foresees take turns in two graphs, of which the idle one is updated.
#include "runtime/graph.h"

#include "runtime/execute.h"
#include "runtime/hash.h"
#include "runtime/nodes.h"

#include <stdlib.h>
#include <string.h>

#define NOVEL_RUNS 2 // So many runs of new sizes in a row are not yet taken for growth.
#define LEAST_GRAPHS_TO_LOOK_AHEAD 4
#define MAX_PARTS 4
#define FIRST_PART_COMMANDS 24
#define PART_RATIO 4

struct aotp_graph {
  aotp_graph *next;
  aotp_commands list;
  CuAddress *bases; // Those that its nodes point into now.
  int64_t *sizes;
  bool whole;    // It is a whole run, of these sizes.
  bool growing;  // It is shared by sizes that do not come back.
  bool foreseen; // It was made before its run, and its sizes have not come back.
  uint64_t turn; // Of the run that used it last.
  aotp_nodes parts[MAX_PARTS];
};

static size_t bases_bytes(const aotp_instance *instance) {
  return (AOTP_SPACE_TENSORS + instance->tensor_count) * sizeof(CuAddress);
}

static size_t sizes_bytes(const aotp_instance *instance) {
  return instance->method.size_count * sizeof(int64_t);
}

// ---- The cache ----

static void graph_drop(aotp_instance *instance, aotp_graph **link) {
  aotp_graph *graph = *link;
  *link = graph->next;
  for (size_t i = 0; i < MAX_PARTS; i++)
    aotp_nodes_free(&instance->model->gpu.driver, &graph->parts[i]);
  aotp_commands_free(&graph->list);
  free(graph->sizes);
  free(graph->bases);
  free(graph);
}

static void graphs_trim(aotp_instance *instance, size_t kept) {
  aotp_graph **link = &instance->graphs.first;
  for (; *link && kept > 0; kept--)
    link = &(*link)->next;
  while (*link)
    graph_drop(instance, link);
}

void aotp_graphs_free(aotp_instance *instance) {
  graphs_trim(instance, 0);
}

static aotp_graph *graph_to_front(aotp_graphs *graphs, aotp_graph **link) {
  aotp_graph *graph = *link;
  *link = graph->next;
  graph->next = graphs->first;
  graph->turn = graphs->turn;
  return graphs->first = graph;
}

static bool is_growing(const aotp_graphs *graphs) {
  return graphs->novel > NOVEL_RUNS;
}

static void sizes_note(aotp_instance *instance) {
  aotp_graphs *graphs = &instance->graphs;
  aotp_hash hash = {0};
  aotp_hash_add(&hash, instance->sizes, sizes_bytes(instance));
  const uint64_t value = aotp_hash_value(&hash);
  graphs->novel++;
  for (size_t back = 0; back < instance->options.max_graphs && back < AOTP_RECENT_SIZES; back++)
    if (graphs->recent[(graphs->turn - back) % AOTP_RECENT_SIZES] == value) {
      graphs->novel = 0;
      break;
    }
  graphs->recent[++graphs->turn % AOTP_RECENT_SIZES] = value;
}

static aotp_graph **link_for_sizes(aotp_instance *instance) {
  for (aotp_graph **link = &instance->graphs.first; *link; link = &(*link)->next) {
    const aotp_graph *graph = *link;
    if (graph->whole && !graph->growing &&
        memcmp(graph->sizes, instance->sizes, sizes_bytes(instance)) == 0)
      return link;
  }
  return NULL;
}

aotp_graph *aotp_graph_for_sizes(aotp_instance *instance) {
  sizes_note(instance);
  aotp_graph **link = link_for_sizes(instance);
  if (!link)
    return NULL;
  (*link)->foreseen &= instance->graphs.novel > 0;
  return graph_to_front(&instance->graphs, link);
}

static aotp_graph *graph_with_commands(aotp_graphs *graphs, const aotp_commands *list) {
  for (aotp_graph **link = &graphs->first; *link; link = &(*link)->next)
    if ((!(*link)->growing || is_growing(graphs)) && aotp_commands_equal(&(*link)->list, list))
      return graph_to_front(graphs, link);
  return NULL;
}

// The one that growth used longest ago, which among a run's segments is this very segment's; or
// else the one that would have to make room for a new graph.
static aotp_graph *graph_to_update(aotp_instance *instance, const aotp_commands *list) {
  aotp_graphs *graphs = &instance->graphs;
  const bool growing = is_growing(graphs);
  aotp_graph **found = NULL;
  size_t count = 0;
  for (aotp_graph **link = &graphs->first; *link; link = &(*link)->next) {
    const aotp_graph *graph = *link;
    const bool is_last = ++count == instance->options.max_graphs;
    if (graph->growing == growing &&
        ((growing && graph->turn != graphs->turn) || (is_last && !found)) &&
        aotp_nodes_alike(&graph->list, list))
      found = link;
  }
  return found ? graph_to_front(graphs, found) : NULL;
}

static aotp_graph *graph_add(aotp_instance *instance) {
  aotp_session *session = &instance->session;
  aotp_graphs *graphs = &instance->graphs;
  graphs_trim(instance, instance->options.max_graphs - 1);
  aotp_graph *graph = aotp_host_alloc(session, 1, sizeof *graph);
  if (!graph)
    return NULL;
  *graph = (aotp_graph){.next = graphs->first,
                        .bases = aotp_host_alloc(session, bases_bytes(instance), 1),
                        .sizes = aotp_host_alloc(session, sizes_bytes(instance), 1),
                        .growing = is_growing(graphs),
                        .turn = graphs->turn};
  graphs->first = graph;
  if (session->status == AOTP_OK)
    return graph;
  graph_drop(instance, &graphs->first);
  return NULL;
}

// ---- Launching ----

// No part is shorter than all before it together.
static size_t part_end(const aotp_graph *graph, size_t part, size_t count) {
  size_t end = FIRST_PART_COMMANDS;
  for (size_t i = 0; i < part; i++)
    end *= PART_RATIO;
  return graph->growing && part + 1 < MAX_PARTS && 2 * end <= count ? end : count;
}

static aotp_commands stretch_of(const aotp_commands *list, size_t begin, size_t end) {
  return (aotp_commands){.commands = list->count ? list->commands + begin : NULL,
                         .args = list->args,
                         .values = list->values,
                         .count = end - begin,
                         .arg_count = list->arg_count};
}

// A thread that waits for the whole GPU spoils every capture. The run then goes without a graph.
static bool run_if_interrupted(aotp_run *run, aotp_commands rest) {
  if (!run->interrupted)
    return false;
  run->interrupted = false;
  run->instance->session.status = AOTP_OK;
  return aotp_issue_all(run, &rest);
}

// After the nodes of the cache's first graph have been set to the run's recorded commands.
static bool graph_adopt(aotp_run *run, aotp_graph *graph) {
  aotp_instance *instance = run->instance;
  memcpy(graph->sizes, instance->sizes, sizes_bytes(instance));
  graph->whole = !run->segmented;
  // The run keeps its own arrays, so that recording a segment again allocates nothing.
  if (aotp_commands_copy(&instance->session, &graph->list, &run->commands))
    return true;
  graph_drop(instance, &instance->graphs.first);
  return false;
}

// `graph` is the first of the cache, and `list` is its own or one that is to replace that.
static bool graph_launch(aotp_run *run, aotp_graph *graph, const aotp_commands *list) {
  aotp_instance *instance = run->instance;
  const bool as_it_is =
      list == &graph->list && memcmp(graph->bases, instance->bases, bases_bytes(instance)) == 0;
  for (size_t part = 0, begin = 0, end; begin < list->count; part++, begin = end) {
    end = part_end(graph, part, list->count);
    const aotp_commands stretch = stretch_of(list, begin, end),
                        held = stretch_of(&graph->list, begin, end);
    aotp_nodes *nodes = &graph->parts[part];
    if ((!as_it_is && !aotp_nodes_set(run, nodes, &stretch, &held, graph->bases)) ||
        !AOTP_CU(&instance->session, exec_launch, nodes->executable, run->stream)) {
      const bool ok = run_if_interrupted(run, stretch_of(list, begin, list->count));
      graph_drop(instance, &instance->graphs.first);
      return ok;
    }
  }
  memcpy(graph->bases, instance->bases, bases_bytes(instance));
  return list == &graph->list || graph_adopt(run, graph);
}

bool aotp_graph_run(aotp_run *run, aotp_graph *graph) {
  return graph_launch(run, graph, &graph->list);
}

bool aotp_graph_run_recorded(aotp_run *run) {
  aotp_instance *instance = run->instance;
  aotp_graph *graph =
      run->segmented ? graph_with_commands(&instance->graphs, &run->commands) : NULL;
  if (graph)
    return aotp_graph_run(run, graph);
  graph = graph_to_update(instance, &run->commands);
  graph = graph ? graph : graph_add(instance);
  return graph && graph_launch(run, graph, &run->commands);
}

// ---- Graphs made before their runs ----

bool aotp_graphs_may_look_ahead(const aotp_instance *instance) {
  const aotp_graphs *graphs = &instance->graphs;
  return graphs->novel > 0 && graphs->turn > 1 &&
         instance->options.max_graphs >= LEAST_GRAPHS_TO_LOOK_AHEAD;
}

bool aotp_graph_exists(aotp_instance *instance) {
  return link_for_sizes(instance) != NULL;
}

static aotp_graph *graph_to_prepare(aotp_instance *instance, const aotp_commands *list) {
  aotp_graphs *graphs = &instance->graphs;
  for (aotp_graph **link = &graphs->first; *link; link = &(*link)->next)
    if ((*link)->foreseen && (*link)->turn != graphs->turn &&
        aotp_nodes_alike(&(*link)->list, list))
      return graph_to_front(graphs, link);
  aotp_graph *graph = graph_add(instance);
  if (graph) {
    graph->growing = false;
    graph->foreseen = true;
  }
  return graph;
}

void aotp_graph_prepare(aotp_run *run) {
  aotp_instance *instance = run->instance;
  aotp_graph *graph = graph_to_prepare(instance, &run->commands);
  if (!graph)
    return;
  if (aotp_nodes_set(run, graph->parts, &run->commands, &graph->list, graph->bases) &&
      (!instance->model->gpu.driver.exec_upload ||
       AOTP_CU(&instance->session, exec_upload, graph->parts->executable, run->stream))) {
    memcpy(graph->bases, instance->bases, bases_bytes(instance));
    graph_adopt(run, graph);
  } else {
    graph_drop(instance, &instance->graphs.first);
  }
}
