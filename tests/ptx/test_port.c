#include "compiler/ptx/port.h"
#include "tests/ptx/fixture.h"

#define WAIT "\tgriddepcontrol.wait; // From sm_90\n"
#define LAUNCH "\tgriddepcontrol.launch_dependents; // From sm_90\n"

static void leaves_no_path_or_debug_information(void **state) {
  const PtxModule *module = parse(*state, read_file(*state, "kernels/checked.ptx").data);
  const char *text = ptx_write(*state, module, 90, PTX_NO_WAITS).data;
  static const char *const gone[] = {"home", "debug", ".loc", ".file", "//", "/*", "$L__tmp0"};
  for (size_t i = 0; i < COUNT(gone); i++)
    assert_lacks(text, gone[i]);
  assert_contains(text, "assertFile_0[5] = {97, 46, 112, 121};");
  assert_contains(text, "$str[6] = {98, 46, 99, 117, 0};");
  assert_contains(text, "$str$1[4] = {97, 47, 98, 0};"); // A message, not a file.
  assert_contains(text, "\n$L__tmp1:\n");
  assert_contains(text, "\tld.global.nc.b32 %r1, [ %rd1 + 0 ];\n");
  assert_contains(text, ".version 8.5\n.target sm_90\n");
}

static void rewrites_only_where_needed(void **state) {
  const PtxModule *module = parse_code(*state, "add.rn.bf16 h0, h1, h2;\n"
                                               "cvt.rn.f16x2.e4m3x2 r0, h0;");
  assert_string_equal(ptx_rewritten_topics(*state, module, 87), "bf16 arithmetic, fp8 conversion");
  assert_string_equal(ptx_rewritten_topics(*state, module, 89), "bf16 arithmetic");
  assert_string_equal(ptx_rewritten_topics(*state, module, 90), "");
  assert_int_equal(ptx_next_variant(module, 80), 89);
  assert_int_equal(ptx_next_variant(module, 89), 90);
  assert_int_equal(ptx_next_variant(module, 90), 0);

  const char *ada = ptx_write(*state, module, 89, PTX_NO_WAITS).data;
  assert_contains(ada, ".target sm_89\n");
  assert_contains(ada, "fma.rn.bf16 h0, h2, %aotp_k, h1;");
  assert_contains(ada, "\tcvt.rn.f16x2.e4m3x2 r0, h0;");
  assert_contains(ptx_write(*state, module, 90, PTX_NO_WAITS).data, "\tadd.rn.bf16 h0, h1, h2;");
}

static void names_the_worst_obstacle(void **state) {
  const PtxModule *module =
      parse_code(*state, "elect.sync r0|p, -1;\n@p wgmma.fence.sync.aligned;");
  PtxObstacle obstacle;
  assert_false(ptx_find_obstacle(*state, module, 90, &obstacle));
  assert_true(ptx_find_obstacle(*state, module, 100, &obstacle));
  assert_true(ptx_find_obstacle(*state, module, 87, &obstacle));
  assert_string_equal(obstacle.instruction, "wgmma.fence.sync.aligned");
  assert_string_equal(obstacle.function, "k");
  assert_string_equal(architecture_name(*state, obstacle.needed), "90a");
  assert_int_equal(loc_line(obstacle.loc), 6);
  assert_contains(ptx_write(*state, module, 90, PTX_NO_WAITS).data, ".target sm_90a\n");
}

static void keeps_family_code_in_its_family(void **state) {
  const PtxModule *module = parse(*state, ".version 8.8\n.target sm_100f\n"
                                          ".entry k() { tcgen05.fence::before_thread_sync; }");
  PtxObstacle obstacle;
  assert_false(ptx_find_obstacle(*state, module, 103, &obstacle));
  assert_true(ptx_find_obstacle(*state, module, 110, &obstacle));
  assert_int_equal(ptx_needed_suffix(module), 'f');
}

static void guesses_at_nothing(void **state) {
  static const char *const codes[] = {
      "novel.b32 r0;",
      "add.novel.bf16 h0, h1, h2;",
      "stmatrix.sync.aligned.m8n8.x4.shared.b16 [r0], {r1, r2};",
      ".reg .b16 %aotp_k; add.bf16 h0, h1, %aotp_k;",
  };
  for (size_t i = 0; i < COUNT(codes); i++) {
    PtxObstacle obstacle;
    assert_true(ptx_find_obstacle(*state, parse_code(*state, codes[i]), 87, &obstacle));
    assert_false(ptx_find_obstacle(*state, parse_code(*state, codes[i]), 90, &obstacle));
  }
}

static void waits_before_anything_else(void **state) {
  const PtxModule *module =
      parse(*state, ".version 7.0\n.target sm_80\n.func f() { ret; }\n"
                    ".entry a() { .reg .b32 r; top: ld.global.nc.b32 r, [8];\n// aotp:wait\n}\n"
                    ".entry b() {}");
  const char *text = ptx_write(*state, module, 90, PTX_WAITS_AT_TOP).data;
  assert_contains(text, ".version 7.8\n.target sm_90\n");
  assert_contains(text, "f()\n{\n\tret;\n}");
  assert_contains(text, ".b32 r;\n" WAIT LAUNCH "top:\n\tld.global.b32 r, [8];\n}");
  assert_contains(text, "b()\n{\n" WAIT LAUNCH "}");
  assert_lacks(ptx_write(*state, module, 90, PTX_NO_WAITS).data, "griddepcontrol");
}

static void waits_at_marks(void **state) {
  const PtxModule *module =
      parse(*state, HEADER ".entry both() { // aotp:launch_dependents\nbrkpt; // aotp:wait \n"
                           "trap; // aotp:wait\n}\n"
                           ".entry wait() { brkpt; // aotp:wait\n.loc 1 1 1\nexit; }\n"
                           ".entry launch() { brkpt; // aotp:launch_dependents\n}\n"
                           ".entry neither() { brkpt; // aotp:waiting\n}\n");
  const char *text = ptx_write(*state, module, 90, PTX_WAITS_AT_MARKS).data;
  assert_contains(text, "both()\n{\n" LAUNCH "\tbrkpt;\n" WAIT "\ttrap;\n" WAIT "}");
  assert_contains(text, "wait()\n{\n\tbrkpt;\n" WAIT LAUNCH "\texit;\n}");
  assert_contains(text, "launch()\n{\n" WAIT "\tbrkpt;\n" LAUNCH "}");
  assert_contains(text, "neither()\n{\n" WAIT LAUNCH "\tbrkpt;\n}");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(leaves_no_path_or_debug_information),
      cmocka_unit_test(rewrites_only_where_needed),
      cmocka_unit_test(names_the_worst_obstacle),
      cmocka_unit_test(keeps_family_code_in_its_family),
      cmocka_unit_test(guesses_at_nothing),
      cmocka_unit_test(waits_before_anything_else),
      cmocka_unit_test(waits_at_marks),
  };
  return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
