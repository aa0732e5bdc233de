#include "compiler/passes/offsets.h"

#include <stdlib.h>

typedef struct {
  double key;
  uint32_t item;
} Ranked;

typedef struct {
  int64_t begin, end;
} Extent;

typedef struct {
  PlanItem *items;
  size_t count;
  Ranked *order;
  Extent *taken;
  int64_t *offsets; // -1 until placed.
} Placement;

static bool neighbours_find(Arena *arena, PlanItem *items, size_t count) {
  size_t pairs = 0;
  for (size_t i = 0; i < count; i++) {
    for (size_t j = i + 1; j < count && items[j].first <= items[i].last; j++) {
      if (++pairs > PLAN_MAX_PAIRS)
        return false;
      PUSH(arena, &items[i].neighbours, (uint32_t)j);
      PUSH(arena, &items[j].neighbours, (uint32_t)i);
    }
  }
  return true;
}

static int highest_first(const void *a, const void *b) {
  const Ranked *x = a, *y = b;
  return x->key != y->key ? (x->key < y->key) - (x->key > y->key)
                          : (x->item > y->item) - (x->item < y->item);
}

static int lowest_first(const void *a, const void *b) {
  const Extent *x = a, *y = b;
  return (x->begin > y->begin) - (x->begin < y->begin);
}

// The lowest gap among its placed neighbours that the item fits.
static int64_t gap_find(const Placement *placement, const PlanItem *item) {
  size_t count = 0;
  for (size_t i = 0; i < item->neighbours.count; i++) {
    uint32_t other = item->neighbours.items[i];
    int64_t begin = placement->offsets[other];
    if (begin >= 0)
      placement->taken[count++] = (Extent){begin, begin + placement->items[other].size_bytes};
  }
  qsort(placement->taken, count, sizeof(Extent), lowest_first);
  int64_t at = 0;
  for (size_t i = 0; i < count && placement->taken[i].begin < at + item->size_bytes; i++)
    at = placement->taken[i].end > at ? placement->taken[i].end : at;
  return at;
}

static int64_t place_in_order(const Placement *placement) {
  qsort(placement->order, placement->count, sizeof(Ranked), highest_first);
  for (size_t i = 0; i < placement->count; i++)
    placement->offsets[i] = -1;
  int64_t total = 0;
  for (size_t i = 0; i < placement->count; i++) {
    uint32_t index = placement->order[i].item;
    const PlanItem *item = &placement->items[index];
    int64_t end = (placement->offsets[index] = gap_find(placement, item)) + item->size_bytes;
    total = end > total ? end : total;
  }
  return total;
}

// No one order is best, so several are tried.
#define FIRST_ORDERS 3
#define REFINEMENTS 24

static double key_of(const PlanItem *item, int attempt) {
  double size = (double)item->size_bytes, life = (double)(item->last - item->first + 1);
  return attempt == 1 ? size * life : attempt == 2 ? -(double)item->first : size;
}

// Later attempts start from the order by size, and each moves ahead what ended up too high.
static void order_set(const Placement *placement, int attempt, int64_t live_bytes) {
  for (size_t i = 0; i < placement->count; i++) {
    Ranked *ranked = &placement->order[i];
    if (attempt <= FIRST_ORDERS)
      *ranked = (Ranked){key_of(&placement->items[i], attempt), (uint32_t)i};
    else if (placement->offsets[ranked->item] + placement->items[ranked->item].size_bytes >
             live_bytes)
      ranked->key *= 2.5;
  }
}

int64_t plan_offsets(Arena *arena, PlanItem *items, size_t count) {
  if (!neighbours_find(arena, items, count))
    return -1;
  Placement placement = {items, count, NEW_ARRAY(arena, Ranked, count),
                         NEW_ARRAY(arena, Extent, count), NEW_ARRAY(arena, int64_t, count)};
  int64_t live_bytes = plan_live_bytes(arena, items, count), best = INT64_MAX;
  for (int attempt = 0; attempt < FIRST_ORDERS + REFINEMENTS && best > live_bytes; attempt++) {
    order_set(&placement, attempt, live_bytes);
    int64_t total = place_in_order(&placement);
    for (size_t i = 0; total < best && i < count; i++)
      items[i].offset_bytes = placement.offsets[i];
    best = total < best ? total : best;
  }
  return best;
}

int64_t plan_live_bytes(Arena *arena, const PlanItem *items, size_t count) {
  size_t end = 0;
  for (size_t i = 0; i < count; i++)
    end = items[i].last >= end ? items[i].last + 1 : end;
  int64_t *changes = NEW_ARRAY(arena, int64_t, end + 1);
  for (size_t i = 0; i < count; i++) {
    changes[items[i].first] += items[i].size_bytes;
    changes[items[i].last + 1] -= items[i].size_bytes;
  }
  int64_t live = 0, most = 0;
  for (size_t time = 0; time < end; time++) {
    live += changes[time];
    most = live > most ? live : most;
  }
  return most;
}
