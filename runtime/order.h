// Finds which earlier commands each command must wait for, from the bytes that they read and write.
#ifndef AOTP_ORDER_H
#define AOTP_ORDER_H

#include "runtime/commands.h"

typedef struct aotp_access aotp_access;
typedef struct aotp_ancestry aotp_ancestry;

// Start from `{.session, .list}`, and free at the end. The list may be a stretch of a longer one,
// whose arguments it shares.
typedef struct {
  aotp_session *session;
  const aotp_commands *list;
  bool in_order; // Each command waits for the one before.
  uint32_t *parents;
  size_t parent_count, parent_capacity;

  aotp_access *accesses;
  uint32_t *leaves; // For each argument of the list, its place among `accesses`.
  const aotp_command_arg **reads, **writes;
  size_t width; // The leaves of each of these trees: a power of two.
  aotp_ancestry *ancestries;
  size_t since_opaque; // The last opaque command's index plus 1.
} aotp_order;

// Sets `parents` for each command in turn, the latest first, to those it needs and those in `also`.
// Most that follow from other parents are left out.
bool aotp_order_command(aotp_order *order, size_t index, const uint32_t *also, size_t also_count);
void aotp_order_free(aotp_order *order);

#endif
