#include "compiler/backend/project/template.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static Arena arena;

static const char *fill(const char *text, const Hole *holes, Diag *diag) {
  return template_fill_text(&arena, &(Source){"t.in", {text, strlen(text)}}, holes, diag);
}

static void fills_holes_once(void **state) {
  (void)state;
  Diag diag = {0};
  assert_string_equal(fill("@A@_@B_C@ @lower@ a@b @@", HOLES({"A", "@B_C@"}, {"B_C", "x"}), &diag),
                      "@B_C@_x @lower@ a@b @@");
  assert_string_equal(fill("{\n@A@\n}\n", HOLES({"A", "1\n2\n"}), &diag), "{\n1\n2\n}\n");
  assert_false(diag.failed);
}

static void refuses_an_unfilled_hole(void **state) {
  (void)state;
  Diag diag = {0};
  fill("@A@\n  @B@\n", HOLES({"A", ""}), &diag);
  assert_true(diag.failed);
  assert_int_equal(diag.line, 2);
  assert_non_null(strstr(diag.message, "@B@"));
}

static void keeps_strings_text(void **state) {
  (void)state;
  assert_string_equal(cmake_string(&arena, "a b\")${X};\\"), "\"a b\\\")\\${X}\\;\\\\\"");
  assert_string_equal(markdown_code(&arena, "<b>|[x]\n`"), "`<b>\\|[x]_'`");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(fills_holes_once),
      cmocka_unit_test(refuses_an_unfilled_hole),
      cmocka_unit_test(keeps_strings_text),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  arena_release(&arena);
  return failures;
}
