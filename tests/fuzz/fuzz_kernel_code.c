// Cubins and fatbins, with their compression.
#include "compiler/package/kernel_code.h"
#include "tests/fuzz/input.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arena arena = {0};
  Diag diag = {0};
  KernelCode code;
  uint64_t budget_bytes = MIB;
  Bytes binary = {(const char *)data, size};
  if (succeeded(kernel_code_recover(&arena, "kernel", binary, &budget_bytes, &code, &diag), &diag))
    REQUIRE(code.ptx.text.data ? strlen(code.ptx.text.data) == code.ptx.text.size
                               : code.cubin.size > 0);
  arena_release(&arena);
  return 0;
}
