// A checkpoint's header, and on to the match of its tensors with a small model's.
#include "compiler/frontend/checkpoint/match.h"
#include "runtime/layout.h"
#include "tests/fuzz/input.h"

#include <string.h>

static void match_small_model(Arena *arena, const Checkpoint *checkpoint, Diag *diag) {
  const char *tied[] = {"net.a.w", "net.b"};
  const Source wrapper = {"w.cpp", {"\ntmp0 = 0.0\n", 12}};
  Model model = {.name = "net"};
  PUSH(arena, &model.weights,
       (Weight){.name = tied[0], .dtype = AOTP_FLOAT16, .rank = 2, .shape = {2, 1}});
  PUSH(arena, &model.facts.tied, (Strings){tied, 2, 2});
  PUSH(arena, &model.facts.baked,
       (BakedTensor){"net.c", {.data = &(float){0}, .dtype = AOTP_FLOAT32}});
  Match match;
  succeeded(checkpoint_match(arena, &model,
                             &(TorchModels){&(TorchFiles){.wrapper = &wrapper}, 1, 1}, checkpoint,
                             &(MatchOptions){0}, &match, &(Strings){0}, diag),
            diag);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint64_t header_bytes;
  if (size < sizeof header_bytes)
    return 0;
  memcpy(&header_bytes, data, sizeof header_bytes);
  if (header_bytes > size - sizeof header_bytes)
    header_bytes = size - sizeof header_bytes;
  Arena arena = {0};
  Diag diag = {0};
  Checkpoint checkpoint = {0};
  const Member file = {.path = "file", .size_bytes = size, .bytes = {(const char *)data, size}};
  const Bytes header = {file.bytes.data + sizeof header_bytes, header_bytes};
  if (succeeded(checkpoint_parse(&arena, &file, header, &checkpoint, &diag), &diag)) {
    for (size_t i = 0; i < checkpoint.count; i++) {
      const SavedTensor *saved = &checkpoint.items[i];
      REQUIRE(saved->from.offset_bytes + saved->from.size_bytes <= size);
      REQUIRE(!saved->layout.dtype || aotp_layout_bytes(&saved->layout) == saved->from.size_bytes);
    }
    match_small_model(&arena, &checkpoint, &diag);
  }
  arena_release(&arena);
  return 0;
}
