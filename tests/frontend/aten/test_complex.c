#include "tests/frontend/aten/fixture.h"

static Operand numbers(Fixture *f, const char *shape, const char *strides) {
  return tensor(f, AOTP_COMPLEX64, shape, strides);
}

static Operand result(const Fixture *f) {
  return operand_read(f->call.results[0]);
}

static void a_rotary_embedding_takes_one_op(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "slice_Tensor", numbers(f, "4096 8", NULL), integer(f, 0), ABSENT,
                    operand_scalar(f->n), integer(f, 1)));
  assert_true(LOWER(f, "reshape", result(f), list(f, "1 1 n 8")));
  Operand turns = result(f);
  assert_true(LOWER(f, "view_as_complex", tensor(f, AOTP_FLOAT32, "m 4 n 8 2", "64*n 16 64 2 1")));
  assert_true(LOWER(f, "mul_Tensor", result(f), turns));
  assert_true(LOWER(f, "view_as_real", result(f)));
  assert_layout(f, f->call.results[0], "m 4 n 8 2", "64*n 16 64 2 1");
  assert_ops(f, "elementwise");
  assert_int_equal(f->program.guards.count, 0);
}

static void slices_count_as_in_python(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "slice_Tensor", numbers(f, "3 10", NULL), integer(f, -1), integer(f, -7),
                    integer(f, INT64_MAX), integer(f, 3)));
  assert_layout(f, f->call.results[0], "3 3", "10 3");
  assert_true(sym_is(f->call.results[0]->offset_bytes, 3 * 8));
}

static void reshape_copies_only_when_it_must(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "permute", numbers(f, "n 1 6", NULL), list(f, "2 1 0")));
  assert_true(LOWER(f, "squeeze_dim", result(f), integer(f, 1)));
  Operand turned = result(f);
  assert_true(LOWER(f, "reshape", turned, list(f, "2 3 -1")));
  assert_layout(f, f->call.results[0], "2 3 n", "3 1 6");
  assert_ops(f, "");
  assert_true(LOWER(f, "reshape", turned, list(f, "-1")));
  assert_layout(f, f->call.results[0], "6*n", NULL);
  assert_ops(f, "copy");
}

static void refusals_name_their_cause(void **state) {
  Fixture *f = *state;
  Operand z = numbers(f, "3 2", NULL);
  Operand x = tensor(f, AOTP_FLOAT32, "3 2", "3 1");
  assert_refused(f, LOWER(f, "mul_Tensor", x, x), "float32 is not");
  assert_refused(f, LOWER(f, "polar", x, z), "complex64 is not");
  assert_refused(f, LOWER(f, "view_as_complex", x), "even element");
  assert_refused(f, LOWER(f, "view_as_complex", z), "dense pairs");
  assert_refused(f, LOWER(f, "view_as_real", x), "complex tensor");
  assert_refused(f, LOWER(f, "permute", z, list(f, "1 1")), "named once");
  assert_refused(f, LOWER(f, "reshape", z, list(f, "4 -1")), "new shape");
  assert_refused(f, LOWER(f, "slice_Tensor", z, integer(f, 0), ABSENT, ABSENT, integer(f, 0)),
                 "positive step");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(a_rotary_embedding_takes_one_op),
      LOWER_TEST(slices_count_as_in_python),
      LOWER_TEST(reshape_copies_only_when_it_must),
      LOWER_TEST(refusals_name_their_cause),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
