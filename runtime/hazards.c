#include "runtime/hazards.h"

#include <stdlib.h>

#define MAX_COMMANDS 8192 // Their ancestors take 8 MiB.
#define MAX_UNORDERED 256 // Both are averages for a command.
#define MAX_HAZARDS 64

static bool is_hazard(const aotp_command_arg *a, const aotp_command_arg *b) {
  return a->space == b->space && aotp_arg_is_ordered(a) && aotp_arg_is_ordered(b) &&
         (a->flags | b->flags) & AOTP_ARG_WRITE;
}

static bool pairs_add(aotp_session *session, aotp_hazards *hazards, const aotp_commands *list,
                      const aotp_command *one, const aotp_command *other) {
  const uint32_t first = list->commands[0].first_arg;
  for (uint32_t a = one->first_arg; a < one->first_arg + one->arg_count; a++)
    for (uint32_t b = other->first_arg; b < other->first_arg + other->arg_count; b++) {
      if (!is_hazard(&list->args[a], &list->args[b]))
        continue;
      if (!aotp_host_grow(session, &hazards->pairs, &hazards->capacity, hazards->count + 1,
                          sizeof *hazards->pairs))
        return false;
      hazards->pairs[hazards->count][0] = a - first;
      hazards->pairs[hazards->count++][1] = b - first;
    }
  return true;
}

// A row of `ancestors` has a bit for each command that ends before the row's own starts.
static void ancestors_inherit(uint64_t *ancestors, size_t words, size_t index,
                              const uint32_t *edges) {
  uint64_t *own = ancestors + index * words;
  for (const uint32_t *parent = edges + 1; parent <= edges + edges[0]; parent++) {
    for (size_t word = 0; word <= *parent / 64; word++)
      own[word] |= ancestors[*parent * words + word];
    own[*parent / 64] |= (uint64_t)1 << *parent % 64;
  }
}

bool aotp_hazards_find(aotp_session *session, aotp_hazards *hazards, const aotp_commands *list,
                       const uint32_t *edges) {
  hazards->count = 0;
  hazards->known = list->count <= MAX_COMMANDS;
  if (!hazards->known)
    return true;
  const size_t words = list->count / 64 + 1;
  uint64_t *ancestors = aotp_host_alloc(session, list->count * words, sizeof *ancestors);
  bool ok = ancestors != NULL;
  for (size_t i = 0, unordered = 0; ok && hazards->known && i < list->count; i++) {
    ancestors_inherit(ancestors, words, i, edges);
    edges += 1 + edges[0];
    for (size_t earlier = 0; ok && earlier < i; earlier++) {
      if (ancestors[i * words + earlier / 64] >> earlier % 64 & 1)
        continue;
      unordered++;
      ok = pairs_add(session, hazards, list, &list->commands[earlier], &list->commands[i]);
    }
    hazards->known =
        unordered <= MAX_UNORDERED * list->count && hazards->count <= MAX_HAZARDS * list->count;
  }
  free(ancestors);
  return ok;
}

// Then they have the same hazards.
static bool accesses_alike(const aotp_commands *a, const aotp_commands *b) {
  for (size_t i = 0; i < a->count; i++) {
    const aotp_command *one = &a->commands[i], *other = &b->commands[i];
    if (one->arg_count != other->arg_count || one->opaque != other->opaque)
      return false;
    const aotp_command_arg *x = a->args + one->first_arg, *y = b->args + other->first_arg;
    for (size_t arg = 0; arg < one->arg_count; arg++)
      if (x[arg].flags != y[arg].flags || x[arg].space != y[arg].space)
        return false;
  }
  return true;
}

bool aotp_hazards_avoided(const aotp_hazards *hazards, const aotp_commands *list,
                          const aotp_commands *held) {
  if (!hazards->known || !accesses_alike(list, held))
    return false;
  for (size_t i = 0; i < hazards->count; i++) {
    const aotp_command_arg *args = list->args + list->commands[0].first_arg;
    const aotp_command_arg *a = &args[hazards->pairs[i][0]], *b = &args[hazards->pairs[i][1]];
    if (a->begin < b->end && b->begin < a->end)
      return false;
  }
  return true;
}
