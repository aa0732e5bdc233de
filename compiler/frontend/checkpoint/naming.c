#include "compiler/frontend/checkpoint/naming.h"

#include "compiler/support/text.h"

#include <string.h>

#define COMPILED_PART "_orig_mod." // torch.compile adds it, at any depth.
#define MAX_PREFIX_BYTES 256

static const char *plain_name(Arena *arena, const char *name) {
  Text text = {.arena = arena};
  for (const char *at; (at = strstr(name, COMPILED_PART)); name = at + strlen(COMPILED_PART))
    text_add_bytes(&text, name, (size_t)(at - name));
  text_add(&text, name);
  return text_string(&text);
}

// The longest --rename that fits counts. One that ends with no dot fits whole parts of a name.
static const char *renamed(const Naming *naming, const char *name) {
  const Rename *best = NULL;
  for (size_t i = 0; i < naming->options->renames.count; i++) {
    const Rename *rename = &naming->options->renames.items[i];
    size_t size = strlen(rename->declared);
    if (starts_with(name, rename->declared) &&
        (size == 0 || name[size - 1] == '.' || name[size] == '.' || !name[size]) &&
        (!best || size >= strlen(best->declared)))
      best = rename;
  }
  return plain_name(naming->arena, best ? arena_format(naming->arena, "%s%s", best->saved,
                                                       name + strlen(best->declared))
                                        : name);
}

// Of whole parts, with the last dot.
static size_t common_prefix_bytes(const Strings *names) {
  size_t size = names->count ? strnlen(names->items[0], MAX_PREFIX_BYTES) : 0;
  for (size_t i = 0; i < names->count; i++)
    while (size > 0 && (names->items[0][size - 1] != '.' ||
                        strncmp(names->items[0], names->items[i], size) != 0))
      size--;
  return size;
}

typedef struct {
  Rename prefix;
  size_t votes;
} Candidate;

typedef struct {
  Candidate best, rival; // The rival has as many votes, or none.
} Election;

static void candidate_enter(Election *election, const Candidate *candidate) {
  const Candidate *best = &election->best;
  if (candidate->votes > best->votes)
    *election = (Election){.best = *candidate};
  else if (candidate->votes == best->votes && *best->prefix.saved &&
           candidate->prefix.declared == best->prefix.declared)
    *election =
        *candidate->prefix.saved ? (Election){*best, *candidate} : (Election){.best = *candidate};
}

// Tries each start of a saved name in place of the first `cut` bytes of the wanted ones. Where both
// have a prefix, the checkpoint's must be on all of its names too, or one layer might pass for
// another.
static void prefixes_try(Arena *arena, const Strings *saved, const Strings *wanted, size_t cut,
                         Election *election) {
  const char *declared = arena_copy(arena, wanted->items[0], cut);
  const size_t most = cut ? common_prefix_bytes(saved) : MAX_PREFIX_BYTES;
  Table rests = {.arena = arena}, candidates = {.arena = arena};
  for (size_t i = 0; i < wanted->count; i++)
    table_put(&rests, wanted->items[i] + cut, wanted);
  LIST(const Candidate *) all = {0};
  for (size_t i = 0; i < saved->count; i++) {
    const char *name = saved->items[i];
    for (size_t size = 0; size <= most && name[size]; size++) {
      if ((size > 0 && name[size - 1] != '.') || !table_get(&rests, name + size))
        continue;
      Candidate **slot = (Candidate **)table_slot(&candidates, (Bytes){name, size});
      if (!*slot) {
        *slot = NEW(arena, Candidate);
        (*slot)->prefix = (Rename){arena_copy(arena, name, size), declared};
        PUSH(arena, &all, *slot);
      }
      (*slot)->votes++;
    }
  }
  for (size_t i = 0; i < all.count; i++)
    candidate_enter(election, all.items[i]);
}

bool naming_find(Arena *arena, const Checkpoint *checkpoint, const Strings *wanted,
                 const MatchOptions *options, Naming *naming, Diag *diag) {
  *naming = (Naming){arena, options, {.arena = arena}, {"", ""}};
  Strings saved = {0}, names = {0};
  for (size_t i = 0; i < checkpoint->count; i++) {
    const SavedTensor *tensor = &checkpoint->items[i];
    const char *name = plain_name(arena, tensor->name);
    const SavedTensor *other = table_get(&naming->saved, name);
    if (other)
      return diag_file_error(diag, tensor->from.member->path,
                             "'%s' is in '%s' too; give the files of one checkpoint", name,
                             other->from.member->path);
    table_put(&naming->saved, name, tensor);
    PUSH(arena, &saved, name);
  }
  for (size_t i = 0; i < wanted->count; i++)
    PUSH(arena, &names, renamed(naming, wanted->items[i]));
  Election election = {.best.prefix = naming->prefix};
  for (size_t cut = 0, common = common_prefix_bytes(&names); names.count && cut <= common; cut++)
    if (cut == 0 || names.items[0][cut - 1] == '.')
      prefixes_try(arena, &saved, &names, cut, &election);
  naming->prefix = election.best.prefix;
  return !election.rival.votes ||
         diag_error(diag, NOWHERE,
                    "the checkpoint has the model's tensors under both '%s' and '%s'; choose with "
                    "--rename %s=%s",
                    naming->prefix.saved, election.rival.prefix.saved, naming->prefix.saved,
                    naming->prefix.declared);
}

bool naming_covers(const Naming *naming, const SavedTensor *saved) {
  return starts_with(plain_name(naming->arena, saved->name), naming->prefix.saved);
}

const SavedTensor *naming_lookup(const Naming *naming, const char *name) {
  const Rename *prefix = &naming->prefix;
  name = renamed(naming, name);
  name += starts_with(name, prefix->declared) ? strlen(prefix->declared) : 0;
  return table_get(&naming->saved, arena_format(naming->arena, "%s%s", prefix->saved, name));
}
