#include "tests/fuzz/input.h"

#include "compiler/backend/fatbin/compatibility.h"
#include "compiler/backend/project/project.h"
#include "compiler/support/text.h"

#include <stdlib.h>
#include <string.h>

void require(bool holds, const char *condition) {
  if (holds)
    return;
  fprintf(stderr, "does not hold: %s\n", condition);
  abort();
}

bool succeeded(bool ok, const Diag *diag) {
  REQUIRE(ok ? !diag->failed : diag->failed && diag->message[0]);
  return ok;
}

Bytes input_text(Arena *arena, const uint8_t *data, size_t size) {
  const char *text = arena_copy(arena, data, size);
  return (Bytes){text, strlen(text)};
}

static int compare_members(const void *a, const void *b) {
  return strcmp(((const Member *)a)->path, ((const Member *)b)->path);
}

Package input_package(Arena *arena, const uint8_t *data, size_t size) {
  Package package = {.path = "input", .members.items = NEW(arena, Member)};
  for (char *rest = arena_copy(arena, data, size), *text; (text = strsep(&rest, "\f"));) {
    const char *path = strsep(&text, "\n");
    if (!text)
      continue;
    Member member = {path, strlen(text), {.name = path}, .ordinal = package.members.count};
    member.bytes = (Bytes){text, strlen(text)};
    if (!ends_with(path, ".bin"))
      member.source.text = member.bytes;
    PUSH(arena, &package.members, member);
  }
  qsort(package.members.items, package.members.count, sizeof(Member), compare_members);
  return package;
}

void make_project(Arena *arena, Model *model) {
  model_lay_out_weights(model);
  for (size_t i = 0; i < model->weights.count; i++) {
    const MemberRange *from = &model->weights.items[i].from;
    if (model->weights.items[i].kind != AOTP_WEIGHT_DERIVED && from->size_bytes > 0)
      REQUIRE(from->offset_bytes <= from->member->size_bytes &&
              from->size_bytes <= from->member->size_bytes - from->offset_bytes);
  }
  Diag diag = {0};
  Strings notes = {0};
  ProjectOptions options = {.name = model->name = "net"};
  Project project;
  succeeded(model_check_architectures(arena, model, &options.architectures, &notes, &diag) &&
                project_make(arena, &(Models){model, 1, 1}, &options, &project, &diag),
            &diag);
}
