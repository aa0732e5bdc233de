#include "tests/frontend/aten/fixture.h"

enum { SCRATCH = 5, DIM };

static bool topk(Fixture *f, Operand self, Operand k, int dim) {
  return LOWER(f, "topk", self, k, integer(f, dim), integer(f, 1), integer(f, 1));
}

static void sort_follows_its_input(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "sort_stable", tensor(f, AOTP_FLOAT16, "4 700 6", "2 48 8"), ABSENT,
                    integer(f, -2), integer(f, 0)));
  assert_layout(f, f->call.results[0], "4 700 6", "1 24 4");
  assert_layout(f, f->call.results[1], "4 700 6", "1 24 4");
  assert_int_equal(f->call.results[1]->dtype, AOTP_INT64);
  assert_true(sym_is(last_operands(f)[DIM].scalar, 1));
  assert_int_equal(last_operands(f)[SCRATCH].kind, OPERAND_NONE);
}

static void long_rows_get_scratch_for_what_they_keep(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "sort", tensor(f, AOTP_INT64, "n 3", NULL), integer(f, 0), integer(f, 0)));
  assert_layout(f, last_operands(f)[SCRATCH].tensor, "2 3 n 16", NULL);
  assert_true(topk(f, tensor(f, AOTP_FLOAT32, "5 10000", "1 5"), integer(f, 7), 1));
  assert_layout(f, last_operands(f)[SCRATCH].tensor, "2 5 35 8", NULL);
  assert_layout(f, f->call.results[0], "5 7", NULL);
}

static void k_is_checked_now_or_on_each_run(void **state) {
  Fixture *f = *state;
  assert_true(topk(f, tensor(f, AOTP_FLOAT32, "", NULL), integer(f, 1), -1));
  assert_layout(f, f->call.results[1], "", NULL);
  assert_int_equal(f->program.guards.count, 0);
  assert_true(topk(f, tensor(f, AOTP_FLOAT32, "n", NULL), integer(f, 7), 0));
  assert_int_equal(f->program.guards.count, 1);
  assert_refused(f, topk(f, tensor(f, AOTP_FLOAT32, "5", NULL), integer(f, 7), 0),
                 "7 elements from a dimension of 5");
}

static void refusals_name_their_cause(void **state) {
  Fixture *f = *state;
  Operand one = integer(f, 1);
  assert_refused(f, topk(f, tensor(f, AOTP_FLOAT32, "5", NULL), one, 1), "no dimension 1");
  assert_refused(f, topk(f, tensor(f, AOTP_COMPLEX64, "5", NULL), one, 0), "complex64");
  assert_refused(f, topk(f, tensor(f, AOTP_INT8, "2147483648", NULL), one, 0), "at most");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(sort_follows_its_input),
      LOWER_TEST(long_rows_get_scratch_for_what_they_keep),
      LOWER_TEST(k_is_checked_now_or_on_each_run),
      LOWER_TEST(refusals_name_their_cause),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
