// From sizes and lifetimes to offsets in one block of memory. Knows nothing of the IR.
#ifndef PASSES_OFFSETS_H
#define PASSES_OFFSETS_H

#include "compiler/support/arena.h"

#define PLAN_ALIGNMENT 256
#define PLAN_MAX_PAIRS ((size_t)1 << 23) // Of items alive together.

typedef struct {
  int64_t size_bytes; // A multiple of PLAN_ALIGNMENT, from 1 to 2^40.
  size_t first, last; // It is alive at both.
  int64_t offset_bytes;
  LIST(uint32_t) neighbours; // The items alive together with it; set with the offset.
} PlanItem;

// The bytes that all need, or -1 past PLAN_MAX_PAIRS. The items are sorted by `first`.
int64_t plan_offsets(Arena *arena, PlanItem *items, size_t count);
// The largest sum of sizes alive at once, which no plan can beat.
int64_t plan_live_bytes(Arena *arena, const PlanItem *items, size_t count);

#endif
