// The fake driver's graphs. Nodes may depend only on nodes added before them, which rules out
// cycles; a child graph becomes one node that holds the child's work in order.
#include "tests/fake_driver/fake.h"

#include <stdlib.h>

typedef struct {
  void *handle;
  bool is_child;
  Op **ops;
  size_t op_count;
  Edge *edges;
  size_t edge_count;
} Node;

// A graph, or an instantiated copy of one.
typedef struct {
  Object object;
  Node *nodes;
  size_t node_count;
  const void *source; // The graph that was instantiated.
} Graph;

typedef struct {
  Object object;
  Graph *graph;
  size_t index;
} NodeHandle;

static size_t launches;

static void node_add_op(Node *node, Op *op) {
  node->ops = must_grow(node->ops, node->op_count, sizeof(Op *));
  node->ops[node->op_count++] = op_share(op);
}

static void node_drop_ops(Node *node) {
  while (node->op_count)
    op_drop(node->ops[--node->op_count]);
}

static void node_add_edge(Node *node, Edge edge) {
  node->edges = must_grow(node->edges, node->edge_count, sizeof edge);
  node->edges[node->edge_count++] = edge;
}

static void node_take_child(Node *node, const Graph *child) {
  node->is_child = true;
  for (size_t n = 0; n < child->node_count; n++)
    for (size_t i = 0; i < child->nodes[n].op_count; i++)
      node_add_op(node, child->nodes[n].ops[i]);
}

static void release_graph(Object *object) {
  Graph *graph = (Graph *)object;
  for (size_t i = 0; i < graph->node_count; i++) {
    Node *node = &graph->nodes[i];
    void *handle = object_peek(node->handle, NODE);
    if (handle)
      object_free(handle);
    node_drop_ops(node);
    free(node->ops);
    free(node->edges);
  }
  free(graph->nodes);
}

static Node *graph_append(Graph *graph) {
  graph->nodes = must_grow(graph->nodes, graph->node_count, sizeof(Node));
  graph->nodes[graph->node_count] = (Node){0};
  return &graph->nodes[graph->node_count++];
}

static CuResult node_index(const void *graph, const void *handle, size_t *index) {
  const NodeHandle *node = object_find(handle, NODE);
  if (!node)
    return FAKE_INVALID_VALUE;
  *index = node->index;
  if (node->graph->object.handle != graph)
    return FAULT(FAKE_INVALID_VALUE, "the node is another graph's");
  return CU_OK;
}

static CuResult connect(Graph *graph, size_t from, size_t to, FakeEdge kind) {
  Node *node = &graph->nodes[to];
  if (from >= to)
    return FAULT(FAKE_INVALID_VALUE, "node %zu depends on the later node %zu", to, from);
  for (size_t i = 0; i < node->edge_count; i++)
    if (node->edges[i].from == from)
      return FAULT(FAKE_INVALID_VALUE, "nodes %zu and %zu have an edge already", from, to);
  if (kind == FAKE_PROGRAMMATIC_EDGE && (node->is_child || graph->nodes[from].is_child))
    return FAULT(FAKE_INVALID_VALUE, "a programmatic edge must join two kernels");
  node_add_edge(node, (Edge){from, kind});
  return CU_OK;
}

// The node is the graph's last from then on.
static CuResult add_node(void **handle, Graph *graph, void *const *after, size_t after_count) {
  const size_t index = graph->node_count;
  NodeHandle *node = object_new(NODE, sizeof *node, NULL, NULL);
  node->graph = graph;
  node->index = index;
  *handle = graph_append(graph)->handle = node->object.handle;
  for (size_t i = 0, from; i < after_count; i++) {
    TRY(node_index(graph->object.handle, after[i], &from));
    TRY(connect(graph, from, index, FAKE_FULL_EDGE));
  }
  return CU_OK;
}

void *graph_from_capture(Op **ops, size_t count) {
  Graph *graph = object_new(GRAPH, sizeof *graph, NULL, release_graph);
  for (size_t i = 0; i < count; i++) {
    Node *node = graph_append(graph);
    node_add_op(node, ops[i]);
    if (i)
      node_add_edge(node, (Edge){i - 1, FAKE_FULL_EDGE});
  }
  return graph->object.handle;
}

CuResult cu_graph_create(void **handle, unsigned flags) {
  ENTER(graph_create, NEEDS_INIT);
  if (flags)
    return FAULT(FAKE_INVALID_VALUE, "flags must be 0");
  *handle = graph_from_capture(NULL, 0);
  return CU_OK;
}

CuResult cu_graph_destroy(void *handle) {
  BEGIN(graph_destroy, NEEDS_INIT);
  return call_release(&call, handle, GRAPH);
}

CuResult cu_graph_add_kernel(void **node, void *handle, void *const *after, size_t after_count,
                             const CuKernelNode *launch) {
  ENTER(graph_add_kernel, NEEDS_CONTEXT);
  Graph *graph = object_find(handle, GRAPH);
  if (!graph)
    return FAKE_INVALID_VALUE;
  Op *op;
  TRY(kernel_op(launch, &op));
  const CuResult result = add_node(node, graph, after, after_count);
  node_add_op(&graph->nodes[graph->node_count - 1], op);
  op_drop(op);
  return result;
}

CuResult cu_graph_add_child(void **node, void *handle, void *const *after, size_t after_count,
                            void *child_handle) {
  ENTER(graph_add_child, NEEDS_CONTEXT);
  Graph *graph = object_find(handle, GRAPH);
  const Graph *child = object_find(child_handle, GRAPH);
  if (!graph || !child || graph == child)
    return FAKE_INVALID_VALUE;
  TRY(add_node(node, graph, after, after_count));
  node_take_child(&graph->nodes[graph->node_count - 1], child);
  return CU_OK;
}

static CuResult edge_kind(const CuEdge *edge, FakeEdge *kind) {
  *kind = edge && edge->type ? FAKE_PROGRAMMATIC_EDGE : FAKE_FULL_EDGE;
  if (edge && (edge->type > CU_EDGE_PROGRAMMATIC || edge->to_port ||
               (!edge->type && edge->from_port == CU_PORT_PROGRAMMATIC)))
    return FAULT(FAKE_INVALID_VALUE, "the edge's type and ports do not agree");
  if (*kind == FAKE_PROGRAMMATIC_EDGE && fake.config.architecture < 90)
    return FAULT(FAKE_NOT_SUPPORTED, "programmatic edges need sm_90");
  return CU_OK;
}

CuResult cu_graph_add_edges(void *handle, void *const *from, void *const *to, const CuEdge *edges,
                            size_t count) {
  ENTER(graph_add_edges, NEEDS_INIT);
  Graph *graph = object_find(handle, GRAPH);
  if (!graph)
    return FAKE_INVALID_VALUE;
  for (size_t i = 0, first, second; i < count; i++) {
    FakeEdge kind;
    TRY(edge_kind(edges ? &edges[i] : NULL, &kind));
    TRY(node_index(handle, from[i], &first));
    TRY(node_index(handle, to[i], &second));
    TRY(connect(graph, first, second, kind));
  }
  return CU_OK;
}

// ---- Instantiated graphs ----

CuResult cu_graph_instantiate(void **handle, void *graph_handle, unsigned long long flags) {
  ENTER(graph_instantiate, NEEDS_CONTEXT);
  (void)flags;
  const Graph *graph = object_find(graph_handle, GRAPH);
  if (!graph)
    return FAKE_INVALID_VALUE;
  Graph *exec = object_new(EXEC, sizeof *exec, call.context, release_graph);
  exec->source = graph_handle;
  for (const Node *node = graph->nodes; exec->node_count < graph->node_count; node++) {
    Node *copy = graph_append(exec);
    copy->is_child = node->is_child;
    for (size_t i = 0; i < node->op_count; i++)
      node_add_op(copy, node->ops[i]);
    for (size_t i = 0; i < node->edge_count; i++)
      node_add_edge(copy, node->edges[i]);
  }
  *handle = exec->object.handle;
  return CU_OK;
}

CuResult cu_exec_destroy(void *handle) {
  BEGIN(exec_destroy, NEEDS_INIT);
  return call_release(&call, handle, EXEC);
}

static Node *exec_node(const void *handle, const void *node, bool is_child) {
  const Graph *exec = object_find(handle, EXEC);
  size_t index;
  if (!exec || node_index(exec->source, node, &index))
    return NULL;
  if (index < exec->node_count && exec->nodes[index].is_child == is_child)
    return &exec->nodes[index];
  report_fault("the node is of another kind, or was added after instantiation");
  return NULL;
}

CuResult cu_exec_set_kernel(void *handle, void *node_handle, const CuKernelNode *launch) {
  ENTER(exec_set_kernel, NEEDS_CONTEXT);
  Node *node = exec_node(handle, node_handle, false);
  if (!node)
    return FAKE_INVALID_VALUE;
  Op *op;
  TRY(kernel_op(launch, &op));
  if (op->cluster_blocks != node->ops[0]->cluster_blocks) {
    op_drop(op);
    return FAULT(FAKE_INVALID_VALUE, "the node was added with another size of cluster");
  }
  op_drop(node->ops[0]);
  node->ops[0] = op;
  return CU_OK;
}

// A change of topology is no fault: a caller cannot know of it, and may instantiate anew.
CuResult cu_exec_set_child(void *handle, void *node_handle, void *child_handle) {
  ENTER(exec_set_child, NEEDS_CONTEXT);
  Node *node = exec_node(handle, node_handle, true);
  const Graph *child = object_find(child_handle, GRAPH);
  if (!node || !child || child->node_count != node->op_count)
    return FAKE_INVALID_VALUE;
  node_drop_ops(node);
  node_take_child(node, child);
  return CU_OK;
}

static void record_launch(const Graph *exec, const void *stream) {
  size_t *last_step = must_alloc(exec->node_count * sizeof *last_step);
  Edge *edges = must_alloc((exec->node_count + 1) * sizeof *edges);
  Op *nothing = op_new(); // Stands for an empty child, so that paths through it remain.
  launches++;
  for (size_t n = 0; n < exec->node_count; n++) {
    const Node *node = &exec->nodes[n];
    size_t count = node->edge_count;
    for (size_t e = 0; e < count; e++)
      edges[e] = (Edge){last_step[node->edges[e].from], node->edges[e].kind};
    for (size_t i = 0; i < node->op_count || i == 0; i++, count = 1) {
      last_step[n] = fake_step_count();
      steps_record(node->op_count ? node->ops[i] : nothing, stream, launches, edges, count);
      edges[0] = (Edge){last_step[n], FAKE_FULL_EDGE};
    }
  }
  op_drop(nothing);
  free(edges);
  free(last_step);
}

static bool is_ready(const Node *node, const bool *done) {
  for (size_t e = 0; e < node->edge_count; e++)
    if (!done[node->edges[e].from])
      return false;
  return true;
}

static void enqueue_latest_first(const Graph *exec, void *stream) {
  bool *done = must_alloc(exec->node_count);
  for (size_t left = exec->node_count; left; left--) {
    size_t n = exec->node_count - 1;
    while (done[n] || !is_ready(&exec->nodes[n], done))
      n--;
    done[n] = true;
    for (size_t i = 0; i < exec->nodes[n].op_count; i++)
      stream_enqueue(stream, op_share(exec->nodes[n].ops[i]));
  }
  free(done);
}

CuResult cu_exec_upload(void *handle, void *stream) {
  ENTER(exec_upload, NEEDS_CONTEXT);
  if (!object_find(handle, EXEC))
    return FAKE_INVALID_VALUE;
  return stream_check_direct(stream, "a graph upload");
}

CuResult cu_exec_launch(void *handle, void *stream) {
  ENTER(exec_launch, NEEDS_CONTEXT);
  const Graph *exec = object_find(handle, EXEC);
  if (!exec)
    return FAKE_INVALID_VALUE;
  TRY(stream_check_direct(stream, "a graph launch"));
  for (size_t n = 0; n < exec->node_count; n++)
    for (size_t i = 0; i < exec->nodes[n].op_count; i++)
      TRY(op_check(exec->nodes[n].ops[i]));
  record_launch(exec, stream);
  enqueue_latest_first(exec, stream);
  return CU_OK;
}
