#include "runtime/order.h"

#include <stdlib.h>

struct aotp_access {
  aotp_command_arg arg;
  uint32_t command;
};

// What is known to end before a command starts. Knowing too little costs only a needless edge.
struct aotp_ancestry {
  uint32_t prefix; // All commands below this.
  uint64_t recent; // Bit k: the command k + 1 places back.
};

static bool parent_add(aotp_order *order, size_t command) {
  if (!aotp_host_grow(order->session, &order->parents, &order->parent_capacity,
                      order->parent_count + 1, sizeof *order->parents))
    return false;
  order->parents[order->parent_count++] = (uint32_t)command;
  return true;
}

static bool is_tracked(const aotp_command_arg *arg) {
  return arg->flags & (AOTP_ARG_READ | AOTP_ARG_WRITE) && arg->space >= AOTP_SPACE_STATE &&
         arg->begin < arg->end;
}

static bool access_add(aotp_order *order, size_t command, const aotp_command_arg *arg) {
  size_t kept = 0;
  for (size_t i = 0; i < order->access_count; i++) {
    const aotp_access earlier = order->accesses[i];
    bool conflicts = earlier.arg.space == arg->space && earlier.arg.begin < arg->end &&
                     arg->begin < earlier.arg.end &&
                     (earlier.arg.flags | arg->flags) & AOTP_ARG_WRITE;
    if (conflicts && earlier.command != command && !parent_add(order, earlier.command))
      return false;
    bool covered = conflicts && arg->flags & AOTP_ARG_WRITE && arg->begin <= earlier.arg.begin &&
                   earlier.arg.end <= arg->end;
    if (!covered)
      order->accesses[kept++] = earlier;
  }
  order->access_count = kept;
  if (!aotp_host_grow(order->session, &order->accesses, &order->access_capacity, kept + 1,
                      sizeof *order->accesses))
    return false;
  order->accesses[order->access_count++] = (aotp_access){*arg, (uint32_t)command};
  return true;
}

static bool parents_collect(aotp_order *order, size_t index) {
  const aotp_command *command = &order->list->commands[index];
  order->parent_count = 0;
  bool ok = !order->since_opaque || parent_add(order, order->since_opaque - 1);
  if (command->opaque || order->in_order) {
    for (size_t earlier = order->since_opaque; ok && earlier < index; earlier++)
      ok = parent_add(order, earlier);
    order->since_opaque = index + 1;
    order->access_count = 0;
    return ok;
  }
  for (size_t i = 0; ok && i < command->arg_count; i++) {
    const aotp_command_arg *arg = &order->list->args[command->first_arg + i];
    ok = !is_tracked(arg) || access_add(order, index, arg);
  }
  return ok;
}

static bool is_ancestor(const aotp_ancestry *of, size_t index, size_t earlier) {
  size_t back = index - earlier - 1;
  return earlier < of->prefix || (back < 64 && of->recent >> back & 1);
}

static int latest_first(const void *a, const void *b) {
  uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
  return (x < y) - (x > y);
}

static void parents_reduce(aotp_order *order, size_t index) {
  aotp_ancestry *own = &order->ancestries[index];
  size_t kept = 0;
  if (order->parent_count > 1)
    qsort(order->parents, order->parent_count, sizeof *order->parents, latest_first);
  for (size_t i = 0; i < order->parent_count; i++) {
    uint32_t parent = order->parents[i];
    if (is_ancestor(own, index, parent) || (kept && order->parents[kept - 1] == parent))
      continue;
    order->parents[kept++] = parent;
    const aotp_ancestry *inherited = &order->ancestries[parent];
    size_t back = index - parent - 1;
    if (back < 64)
      own->recent |= (inherited->recent << 1 | 1) << back;
    uint32_t prefix = inherited->prefix + (inherited->prefix == parent);
    own->prefix = prefix > own->prefix ? prefix : own->prefix;
    while (own->prefix < index && is_ancestor(own, index, own->prefix))
      own->prefix++;
  }
  order->parent_count = kept;
}

bool aotp_order_command(aotp_order *order, size_t index) {
  if (!order->ancestries)
    order->ancestries = aotp_host_alloc(order->session, order->list->count, sizeof(aotp_ancestry));
  if (!order->ancestries || !parents_collect(order, index))
    return false;
  parents_reduce(order, index);
  return true;
}

void aotp_order_free(aotp_order *order) {
  free(order->parents);
  free(order->accesses);
  free(order->ancestries);
}
