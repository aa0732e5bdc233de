#include "compiler/cli/keep.h"

#include "compiler/support/text.h"

#include <string.h>

#define MAX_SUGGESTIONS 4

typedef struct {
  Arena *arena;
  const char *wanted;
  const Intermediate *last_listing; // The last value whose step lists `wanted` as a source node.
  size_t shared_bytes;              // Of `wanted`'s start, by each of `near`.
  Strings near;
} Search;

static void name_consider(Search *s, const char *name) {
  size_t shared = 0;
  while (name && name[shared] && name[shared] == s->wanted[shared])
    shared++;
  if (name && strstr(name, s->wanted))
    shared = strlen(s->wanted);
  if (shared > s->shared_bytes)
    s->near.count = 0;
  if (shared == 0 || shared < s->shared_bytes || s->near.count == MAX_SUGGESTIONS)
    return;
  s->shared_bytes = shared;
  PUSH(s->arena, &s->near, name);
}

static void method_search(Search *s, const Model *method) {
  const char *item = arena_format(s->arena, " %s,", s->wanted);
  for (size_t i = 0; i < method->values.count; i++) {
    const Intermediate *value = &method->values.items[i];
    for (size_t at = 0; at < value->modules.count; at++)
      name_consider(s, value->modules.items[at]);
    name_consider(s, value->node);
    name_consider(s, value->buffer);
    if (strstr(arena_format(s->arena, " %s,", value->nodes), item))
      s->last_listing = value;
  }
}

static const char *advice(Arena *arena, const char *wanted, const Models *models) {
  Search s = {.arena = arena, .wanted = wanted};
  for (size_t i = 0, count; i < models->count; i++) {
    const Model *methods = model_methods(&models->items[i], &count);
    for (size_t at = 0; at < count; at++)
      method_search(&s, &methods[at]);
  }
  if (s.last_listing)
    return arena_format(arena, "Inductor fused it with its neighbours, and '%s' comes after it; ",
                        intermediate_name(s.last_listing));
  Text text = {.arena = arena};
  for (size_t i = 0; i < s.near.count; i++)
    text_format(&text, "%s'%s'%s", i ? ", " : "near it are ", s.near.items[i],
                i + 1 == s.near.count ? "; " : "");
  return text_string(&text);
}

bool keeps_check(Arena *arena, const Keeps *keeps, const Models *models, const char *package,
                 Diag *diag) {
  for (size_t i = 0; i < keeps->count; i++)
    if (!keeps->items[i].used)
      return diag_file_error(diag, package,
                             "--keep names '%s', which is no value in memory; %s'aoti-package "
                             "inspect' lists those that can be kept",
                             keeps->items[i].pattern,
                             advice(arena, keeps->items[i].pattern, models));
  return true;
}
