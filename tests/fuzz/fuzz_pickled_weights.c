// A line of weights_config.json, and then the file that torch.save wrote for its weight "w".
#include "compiler/package/pickled_weights.h"
#include "tests/fuzz/input.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const uint8_t *newline = memchr(data, '\n', size);
  if (!newline)
    return 0;
  Arena arena = {0};
  Diag diag = {0};
  const size_t line = (size_t)(newline - data) + 1;
  const Source config = {"data/aotinductor/m/weights_config.json", input_text(&arena, data, line)};
  Member file = {"data/weights/w0", size - line, .bytes = {(const char *)data + line, size - line}};
  const Package package = {"input", {&file, 1, 1}};
  MemberRange range = {.size_bytes = 16};
  const PickledWeight weight = {"w", 1, (const int64_t[]){1}, 0, &range};
  if (succeeded(pickled_weights_locate(&arena, &package, &config, &weight, 1, &diag), &diag))
    REQUIRE(range.member == &file && range.offset_bytes + range.size_bytes <= file.size_bytes);
  arena_release(&arena);
  return 0;
}
