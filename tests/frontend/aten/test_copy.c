#include "tests/frontend/aten/fixture.h"

static void assert_cloned(Fixture *f, const char *shape, const char *strides, const char *want) {
  assert_true(LOWER(f, "clone", tensor(f, AOTP_FLOAT32, shape, strides)));
  assert_layout(f, f->call.results[0], shape, want);
}

// The expected strides are those of torch.empty_like.
static void clone_keeps_the_order_of_dimensions(void **state) {
  Fixture *f = *state;
  assert_cloned(f, "3 1 5", "1 77 3", "1 77 3");
  assert_cloned(f, "3 4 5", "2 60 6", "1 15 3");
  assert_cloned(f, "3 4 5", "0 1 4", "20 1 4");
  assert_cloned(f, "3 4 5", "1 0 3", "1 3 12");
  assert_cloned(f, "4 1 5", "2 2 16", "1 1 4");
  assert_cloned(f, "m 4 n", "24*n 1 8", "4*n 1 4");
}

static void clone_preserve_strides_keeps_gaps(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "clone_preserve_strides", tensor(f, AOTP_INT16, "3 4", "10 2")));
  assert_layout(f, f->call.results[0], "3 4", "10 2");
  assert_layout(f, last_operands(f)[2].tensor, "54", "1");
}

static void copy_broadcasts_and_converts(void **state) {
  Fixture *f = *state;
  Operand to = tensor(f, AOTP_FLOAT16, "n 3 4", NULL);
  assert_true(LOWER(f, "copy_", to, tensor(f, AOTP_FLOAT16, "1 1 3 1", NULL), integer(f, 0)));
  assert_layout(f, last_operands(f)[3].tensor, "n 3 4", "0 1 0");
  assert_true(LOWER(f, "copy_", to, tensor(f, AOTP_INT64, "", NULL), integer(f, 0)));
  assert_ops(f, "copy convert");
  assert_int_equal(f->program.guards.count, 0);
  assert_true(LOWER(f, "copy_", to, tensor(f, AOTP_FLOAT16, "m 3 4", NULL), integer(f, 0)));
  assert_int_equal(f->program.guards.count, 1);
}

static void copy_refuses_what_it_cannot_do(void **state) {
  Fixture *f = *state;
  Operand to = tensor(f, AOTP_FLOAT32, "3 4", NULL);
  assert_refused(f, LOWER(f, "copy_", to, tensor(f, AOTP_FLOAT32, "2 4", NULL), integer(f, 0)),
                 "[2, 4] does not broadcast to [3, 4]");
  assert_refused(f, LOWER(f, "copy_", to, tensor(f, AOTP_FLOAT32, "2 3 4", NULL), integer(f, 0)),
                 "does not broadcast");
  assert_refused(f, LOWER(f, "copy_", to, tensor(f, AOTP_FLOAT8_E5M2, "4", NULL), integer(f, 0)),
                 "cannot convert float8_e5m2 to float32");
}

static void any_type_can_be_zeroed(void **state) {
  Fixture *f = *state;
  Operand eighths = tensor(f, AOTP_FLOAT8_E5M2, "4", NULL);
  assert_true(LOWER(f, "zero_", eighths));
  assert_true(LOWER(f, "fill__Scalar", tensor(f, AOTP_INT8, "4", NULL), real(f, 2.5)));
  assert_ops(f, "fill_integer fill_float");
  assert_refused(f, LOWER(f, "fill__Scalar", eighths, real(f, 1)), "zero only");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(clone_keeps_the_order_of_dimensions),
      LOWER_TEST(clone_preserve_strides_keeps_gaps),
      LOWER_TEST(copy_broadcasts_and_converts),
      LOWER_TEST(copy_refuses_what_it_cannot_do),
      LOWER_TEST(any_type_can_be_zeroed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
