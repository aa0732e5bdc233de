#include "compiler/backend/project/samples.h"

#include "compiler/support/table.h"
#include "compiler/support/text.h"

typedef struct {
  Arena *arena;
  const char *folder;
  Project *project;
  Table names; // Of each member's copy, so that one that several samples use is copied once.
} Copier;

static const char *file_argument(Copier *c, const char *option, const Member *member, size_t sample,
                                 const char *role) {
  if (!member)
    return "";
  const char *name = table_get(&c->names, member->path);
  if (!name) {
    name = arena_format(c->arena, "%zu.%s.safetensors", sample, role);
    table_put(&c->names, member->path, name);
    const char *path = arena_format(c->arena, "%s/%s", c->folder, name);
    PUSH(c->arena, &c->project->files, (ProjectFile){.path = path, .copy_of = member});
  }
  return arena_format(c->arena, "%s %s", option, name);
}

Strings samples_add(Arena *arena, const Samples *samples, const char *folder, Project *project) {
  Copier c = {arena, folder, project, {.arena = arena}};
  Strings lines = {0};
  for (size_t i = 0; i < samples->count; i++) {
    const SampleRun *sample = &samples->items[i];
    Text line = {.arena = arena};
    if (sample->method)
      text_format(&line, "--method %s ", sample->method);
    if (sample->kept_count != (i ? sample[-1].kept_count : 0))
      text_format(&line, "--kept %zu ", sample->kept_count);
    text_add(&line, file_argument(&c, "--input", sample->input, i, "in"));
    text_add(&line, file_argument(&c, " --expect", sample->expect, i, "out"));
    text_add(&line, file_argument(&c, " --written", sample->written, i, "written"));
    if (sample->tolerance >= 0)
      text_format(&line, " --max-error %.15g", sample->tolerance);
    PUSH(arena, &lines, line.data);
  }
  return lines;
}

bool models_have_samples(const Models *models) {
  for (size_t i = 0; i < models->count; i++)
    if (models->items[i].samples.count)
      return true;
  return false;
}
