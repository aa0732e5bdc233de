#include "runtime/order.h"

#include <stdlib.h>

// Each tracked argument of the list is a leaf of two trees, one for reads and one for writes, in
// the order of where it begins. Node n has the children 2n and 2n + 1, and holds the live access
// below it that ends last. An access is live from its command until a write covers it.
struct aotp_access {
  const aotp_command_arg *arg;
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
  return aotp_arg_is_ordered(arg) && arg->begin < arg->end;
}

static bool is_before(uint32_t space, uint64_t offset, uint32_t other_space,
                      uint64_t other_offset) {
  return space != other_space ? space < other_space : offset < other_offset;
}

static int first_to_begin(const void *a, const void *b) {
  const aotp_command_arg *x = ((const aotp_access *)a)->arg, *y = ((const aotp_access *)b)->arg;
  return is_before(y->space, y->begin, x->space, x->begin) -
         is_before(x->space, x->begin, y->space, y->begin);
}

static bool order_begin(aotp_order *order) {
  const aotp_commands *list = order->list;
  order->ancestries = aotp_host_alloc(order->session, list->count, sizeof(aotp_ancestry));
  order->accesses = aotp_host_alloc(order->session, list->arg_count, sizeof(aotp_access));
  order->leaves = aotp_host_alloc(order->session, list->arg_count, sizeof(uint32_t));
  if (!order->ancestries || !order->accesses || !order->leaves)
    return false;
  size_t count = 0;
  for (uint32_t command = 0; command < list->count; command++) {
    const aotp_command_arg *args = list->args + list->commands[command].first_arg;
    for (size_t i = 0; i < list->commands[command].arg_count; i++)
      if (is_tracked(&args[i]))
        order->accesses[count++] = (aotp_access){&args[i], command};
  }
  qsort(order->accesses, count, sizeof(aotp_access), first_to_begin);
  for (order->width = 1; order->width < count;)
    order->width *= 2;
  for (size_t i = 0; i < count; i++)
    order->leaves[order->accesses[i].arg - list->args] = (uint32_t)i;
  order->reads = aotp_host_alloc(order->session, 2 * order->width, sizeof(void *));
  order->writes = aotp_host_alloc(order->session, 2 * order->width, sizeof(void *));
  return order->reads && order->writes;
}

static void node_update(const aotp_command_arg **tree, size_t node) {
  const aotp_command_arg *a = tree[2 * node], *b = tree[2 * node + 1];
  tree[node] = !a || (b && is_before(a->space, a->end, b->space, b->end)) ? b : a;
}

// Makes a parent of each live access that meets `access`, among the `width` leaves below `node`.
static bool conflicts_collect(aotp_order *order, const aotp_command_arg **tree, size_t node,
                              size_t width, aotp_access access) {
  const aotp_command_arg *arg = access.arg, *last = tree[node];
  if (!last || !is_before(arg->space, arg->begin, last->space, last->end))
    return true;
  const aotp_access first = order->accesses[node * width - order->width];
  if (!is_before(first.arg->space, first.arg->begin, arg->space, arg->end))
    return true;
  if (width > 1) {
    const bool ok = conflicts_collect(order, tree, 2 * node, width / 2, access) &&
                    conflicts_collect(order, tree, 2 * node + 1, width / 2, access);
    node_update(tree, node);
    return ok;
  }
  const bool settled = first.command < order->since_opaque;
  if (settled ||
      (arg->flags & AOTP_ARG_WRITE && arg->begin <= last->begin && last->end <= arg->end))
    tree[node] = NULL;
  return settled || first.command == access.command || parent_add(order, first.command);
}

static bool access_add(aotp_order *order, const aotp_command_arg *arg) {
  const size_t leaf = order->leaves[arg - order->list->args];
  const bool writes = arg->flags & AOTP_ARG_WRITE;
  if (!conflicts_collect(order, order->writes, 1, order->width, order->accesses[leaf]) ||
      (writes && !conflicts_collect(order, order->reads, 1, order->width, order->accesses[leaf])))
    return false;
  const aotp_command_arg **tree = writes ? order->writes : order->reads;
  size_t node = order->width + leaf;
  for (tree[node] = arg; node /= 2;)
    node_update(tree, node);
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
    return ok;
  }
  for (size_t i = 0; ok && i < command->arg_count; i++) {
    const aotp_command_arg *arg = &order->list->args[command->first_arg + i];
    ok = !is_tracked(arg) || access_add(order, arg);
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

bool aotp_order_command(aotp_order *order, size_t index, const uint32_t *also, size_t also_count) {
  if ((index == 0 && !order_begin(order)) || !parents_collect(order, index))
    return false;
  for (size_t i = 0; i < also_count; i++)
    if (!parent_add(order, also[i]))
      return false;
  parents_reduce(order, index);
  return true;
}

void aotp_order_free(aotp_order *order) {
  free(order->parents);
  free(order->accesses);
  free(order->leaves);
  free(order->reads);
  free(order->writes);
  free(order->ancestries);
}
