// The weights file is one that the runtime accepts, in whatever order the package holds its parts.
#include "compiler/backend/output/tree.h"
#include "compiler/backend/output/weights.h"
#include "runtime/weights_file.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { LARGE_BYTES = 700001, SMALL_BYTES = 5 };

static Bytes written_file(Arena *arena, const Model *model) {
  char scratch[] = P_tmpdir "/aotp-weights-XXXXXX";
  assert_non_null(mkdtemp(scratch));
  Diag diag = {0};
  OutputFolder folder;
  assert_true(output_folder_open(arena, scratch, false, &folder, &diag) &&
              weights_write(&folder, "w", model, stderr) && output_folder_commit(&folder));
  output_folder_close(&folder);
  FILE *file = fopen(arena_format(arena, "%s/w", scratch), "rb");
  assert_non_null(file);
  char *data = arena_alloc(arena, 2, LARGE_BYTES);
  Bytes bytes = {data, fread(data, 1, 2 * LARGE_BYTES, file)};
  fclose(file);
  tree_remove(scratch);
  return bytes;
}

static void check_file(uint64_t large_offset, uint64_t small_offset) {
  Arena arena = {0};
  char *source = arena_alloc(&arena, LARGE_BYTES + SMALL_BYTES, 1);
  for (size_t i = 0; i < LARGE_BYTES + SMALL_BYTES; i++)
    source[i] = (char)(1 + i % 113);
  Member member = {.size_bytes = LARGE_BYTES + SMALL_BYTES, .bytes.data = source};
  Weight weights[] = {
      {"large", .from = {&member, large_offset, LARGE_BYTES}},
      {"derived", .kind = AOTP_WEIGHT_DERIVED, .from.size_bytes = 64},
      {"empty", .from = {&member, 0, 0}},
      {"small", .from = {&member, small_offset, SMALL_BYTES}},
  };
  Model model = {.weights = {weights, COUNT(weights), COUNT(weights)}};
  model_lay_out_weights(&model);

  char *want = arena_alloc(&arena, model.payload_bytes, 1);
  memcpy(want, source + large_offset, LARGE_BYTES);
  memcpy(want + weights[3].offset_bytes, source + small_offset, SMALL_BYTES);
  aotp_checksum hash = {0};
  aotp_checksum_add(&hash, want, model.payload_bytes);

  Bytes file = written_file(&arena, &model);
  const aotp_weights_header *header = (const void *)file.data;
  assert_null(aotp_weights_header_fault(header, file.size, (uint64_t[]){model.identity, 0},
                                        model.payload_bytes));
  assert_memory_equal(header + 1, want, model.payload_bytes);
  assert_true(header->checksum == aotp_checksum_value(&hash));
  arena_release(&arena);
}

static void test_in_order(void **state) {
  (void)state;
  check_file(0, LARGE_BYTES);
}

static void test_out_of_order(void **state) {
  (void)state;
  check_file(SMALL_BYTES, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(test_in_order),
                                     cmocka_unit_test(test_out_of_order)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
