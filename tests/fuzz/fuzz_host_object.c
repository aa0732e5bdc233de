// The symbols of a .o or .so.
#include "compiler/package/host_object.h"
#include "tests/fuzz/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  Diag diag = {0};
  Member member = {.path = "a.o", .size_bytes = size, .bytes = {(const char *)data, size}};
  HostObject object;
  succeeded(host_object_read(&arena, &member, &object, &diag), &diag);
  for (size_t i = 0; i < object.ranges.count; i++) {
    const ObjectRange *range = &object.ranges.items[i];
    REQUIRE(range->offset_bytes <= size && range->size_bytes <= size - range->offset_bytes);
  }
  arena_release(&arena);
  return 0;
}
