#include "compiler/ptx/flow.h"

typedef LIST(uint32_t) Worklist;

uint32_t flow_node(Flow *flow, FlowRule rule, unsigned kinds) {
  PUSH(flow->arena, &flow->nodes, (FlowNode){.rule = (uint8_t)rule, .kinds = (uint8_t)kinds});
  return (uint32_t)flow->nodes.count - 1;
}

uint32_t flow_pair(Flow *flow, FlowRule rule, uint32_t left, uint32_t right) {
  uint32_t node = flow_node(flow, rule, 0);
  flow->nodes.items[node].left = left;
  flow->nodes.items[node].right = right;
  flow_edge(flow, left, node);
  flow_edge(flow, right, node);
  return node;
}

void flow_edge(Flow *flow, uint32_t from, uint32_t to) {
  FlowNode *source = &flow->nodes.items[from], *target = &flow->nodes.items[to];
  PUSH(flow->arena, &flow->edges, (FlowEdge){from, to, target->first_in, source->first_out});
  source->first_out = target->first_in = (uint32_t)flow->edges.count;
}

static unsigned sum_kinds(unsigned left, unsigned right) {
  unsigned kinds = 0;
  for (unsigned a = 1; a <= left; a <<= 1)
    for (unsigned b = 1; b <= right; b <<= 1)
      if ((left & a) && (right & b))
        kinds |= a > b ? a : b;
  return kinds;
}

static unsigned kinds_from(const Flow *flow, const FlowNode *node, unsigned input) {
  unsigned left = flow->nodes.items[node->left].kinds, right = flow->nodes.items[node->right].kinds;
  switch ((FlowRule)node->rule) {
  case FLOW_ANY:
    return input;
  case FLOW_SUM:
    return sum_kinds(left, right);
  case FLOW_DIFFERENCE: // That of two pointers is based on neither.
    return right & (FLOW_OWN | FLOW_POINTER) ? FLOW_FOREIGN : sum_kinds(left, FLOW_NUMBER);
  case FLOW_ADDRESS:
    return input & FLOW_ARGUMENT ? (input & ~(unsigned)FLOW_ARGUMENT) | FLOW_POINTER : input;
  case FLOW_FIXED:
    break;
  }
  return 0;
}

void flow_spread_kinds(Flow *flow) {
  FlowNode *nodes = flow->nodes.items;
  Worklist work = {0};
  for (uint32_t i = 0; i < flow->nodes.count; i++) {
    if (!nodes[i].kinds && !nodes[i].first_in)
      nodes[i].kinds = FLOW_NUMBER;
    if (nodes[i].kinds)
      PUSH(flow->arena, &work, i);
  }
  while (work.count) {
    const FlowNode *node = &nodes[work.items[--work.count]];
    for (uint32_t at = node->first_out; at; at = flow->edges.items[at - 1].next_out) {
      uint32_t to = flow->edges.items[at - 1].to;
      unsigned added = kinds_from(flow, &nodes[to], node->kinds) & ~(unsigned)nodes[to].kinds;
      nodes[to].kinds |= (uint8_t)added;
      if (added)
        PUSH(flow->arena, &work, to);
    }
  }
}

void flow_spread_uses(Flow *flow) {
  FlowNode *nodes = flow->nodes.items;
  Worklist work = {0};
  for (uint32_t i = 0; i < flow->nodes.count; i++)
    if (nodes[i].uses)
      PUSH(flow->arena, &work, i);
  while (work.count) {
    const FlowNode *node = &nodes[work.items[--work.count]];
    for (uint32_t at = node->first_in; at; at = flow->edges.items[at - 1].next_in) {
      uint32_t from = flow->edges.items[at - 1].from;
      if (node->uses & ~nodes[from].uses)
        PUSH(flow->arena, &work, from);
      nodes[from].uses |= node->uses;
    }
  }
}
