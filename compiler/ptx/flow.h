// A graph of which values are computed from which, ignoring the order of instructions. Forwards it
// finds what kind of thing each value may be; backwards, what each may end up being used for. Both
// take time in proportion to its size.
#ifndef PTX_FLOW_H
#define PTX_FLOW_H

#include "compiler/support/arena.h"

// Bits. The sum of two values is of the later kind.
enum {
  FLOW_ZERO = 1,     // May be a null pointer.
  FLOW_NUMBER = 2,   // Based on no pointer.
  FLOW_ARGUMENT = 4, // Based on a 64-bit parameter that is not declared a pointer.
  FLOW_FOREIGN = 8,  // 64 bits from memory: an index, or a pointer to anywhere.
  FLOW_OWN = 16,     // Based on a variable, or in local, shared or constant memory.
  FLOW_POINTER = 32, // Based on a pointer parameter.
};

// How a node's kinds follow from its inputs'.
typedef enum {
  FLOW_ANY,        // It is one of them.
  FLOW_FIXED,      // They do not.
  FLOW_SUM,        // left + right
  FLOW_DIFFERENCE, // left - right
  FLOW_ADDRESS,    // It is one of them, and the code treats it as a pointer.
} FlowRule;

typedef struct {
  uint32_t left, right;
  uint32_t first_in, first_out; // 1 + an edge's index, or 0.
  uint8_t rule, kinds;
  uint8_t uses; // Bits of the caller's.
} FlowNode;

typedef struct {
  uint32_t from, to, next_in, next_out;
} FlowEdge;

// Start from `(Flow){.arena = arena}`.
typedef struct {
  Arena *arena;
  LIST(FlowNode) nodes;
  LIST(FlowEdge) edges;
} Flow;

uint32_t flow_node(Flow *flow, FlowRule rule, unsigned kinds);
uint32_t flow_pair(Flow *flow, FlowRule rule, uint32_t left, uint32_t right);
void flow_edge(Flow *flow, uint32_t from, uint32_t to);
// A node with no kind and no input is an undefined value, and counts as a number.
void flow_spread_kinds(Flow *flow);
// Gives each node's uses to all that it is computed from.
void flow_spread_uses(Flow *flow);

#endif
