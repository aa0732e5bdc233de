// Holds the table of needs and the rewrites against NVIDIA's own assembler.
#include "compiler/ptx/extract.h"
#include "compiler/ptx/port.h"
#include "compiler/support/embedded.h"
#include "tests/ptx/fixture.h"
#include "tests/ptx/forms.h"

#include <stdlib.h>
#include <unistd.h>

#define FIRST_CODE_LINE 5 // In what parse_code makes.

// What ptxas prints; `accepted` says whether it succeeded.
static const char *assemble(Arena *arena, const char *ptxas, const char *target, const char *text,
                            bool *accepted) {
  const char *stem = arena_format(arena, "%s/assembler-%d", WORK_FOLDER, (int)getpid());
  const char *input = arena_format(arena, "%s.ptx", stem),
             *log = arena_format(arena, "%s.log", stem);
  FILE *file = fopen(input, "w");
  assert_non_null(file);
  fputs(text, file);
  assert_int_equal(fclose(file), 0);
  // NOLINTNEXTLINE(cert-env33-c): the build's own paths.
  *accepted = system(arena_format(arena, "'%s' -arch=%s -o /dev/null '%s' >'%s' 2>&1", ptxas,
                                  target, input, log)) == 0;
  const char *printed = read_file(arena, log).data;
  unlink(input);
  unlink(log);
  return printed;
}

static void check_architecture(Arena *arena, const char *all, int number) {
  const char *name = number == 90 ? "90a" : arena_format(arena, "%d", number);
  const char *text = arena_format(arena,
                                  ".version 8.5\n.target sm_%s\n.address_size 64\n"
                                  ".visible .entry k() {" REGISTERS "%s}\n",
                                  name, all);
  bool accepted;
  const char *log =
      assemble(arena, PTXAS, arena_format(arena, "compute_%s", name), text, &accepted);
  assert_int_equal(accepted, number == 90);
  char *rest, *lines = arena_copy(arena, all, strlen(all));
  int line = FIRST_CODE_LINE;
  for (char *code = strtok_r(lines, "\n", &rest); code; code = strtok_r(NULL, "\n", &rest)) {
    const PtxModule *module = parse_code(arena, code);
    PtxObstacle obstacle;
    bool lacks = ptx_find_obstacle(arena, module, number, &obstacle) ||
                 *ptx_rewritten_topics(arena, module, number);
    if (lacks != (strstr(log, arena_format(arena, "line %d; error", line++)) != NULL))
      fail_msg("ptxas %s this for sm_%s: %s", lacks ? "accepts" : "refuses", name, code);
  }
}

static void needs_are_those_of_ptxas(void **state) {
  static const int numbers[] = {75, 80, 86, 87, 89, 90};
  for (size_t i = 0; i < COUNT(numbers); i++)
    check_architecture(*state, read_file(*state, "instructions.txt").data, numbers[i]);
}

static void check_forms(Arena *arena, const char *ptxas) {
  for (int number = 75; number <= 80; number += 5) {
    const PtxModule *module = parse(arena, forms_for(arena, number).ptx.data);
    PtxObstacle obstacle;
    if (ptx_find_obstacle(arena, module, number, &obstacle))
      fail_msg("%s is not rewritten for sm_%d", obstacle.instruction, number);
    bool accepted;
    const char *log = assemble(arena, ptxas, number == 75 ? "sm_75" : "sm_87",
                               ptx_write(arena, module, number, PTX_NO_WAITS).data, &accepted);
    assert_string_equal(log, "");
    assert_true(accepted);
  }
}

static void every_rewrite_assembles(void **state) {
  check_forms(*state, PTXAS);
}

static void every_rewrite_assembles_with_an_older_toolkit(void **state) {
  if (!*OLD_CUDA)
    skip();
  check_forms(*state, OLD_CUDA "/bin/ptxas");
}

static void an_entry_assembles_without_the_rest_of_its_module(void **state) {
  Arena *arena = *state;
  const PtxModule *module = parse(arena, embedded_find("kernels/random.ptx").data);
  for (size_t i = 0; i < module->entries.count; i += 4) {
    const char *text = ptx_extract(arena, module, module->entries.items[i].name).data;
    assert_int_equal(parse(arena, text)->entries.count, 1);
    bool accepted;
    assert_string_equal(assemble(arena, PTXAS, "sm_87", text, &accepted), "");
    assert_true(accepted);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(needs_are_those_of_ptxas),
      cmocka_unit_test(every_rewrite_assembles),
      cmocka_unit_test(every_rewrite_assembles_with_an_older_toolkit),
      cmocka_unit_test(an_entry_assembles_without_the_rest_of_its_module),
  };
  return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
