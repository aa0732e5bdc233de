#include "tests/frontend/aten/fixture.h"

static Operand floats(Fixture *f, const char *shape) {
  return tensor(f, AOTP_FLOAT32, shape, NULL);
}

static Operand text(const char *string) {
  return (Operand){.kind = OPERAND_STRING, .string = string};
}

static bool solve(Fixture *f, const char *a, const char *b) {
  return LOWER(f, "_linalg_solve_ex", floats(f, a), floats(f, b), ABSENT, ABSENT);
}

static void small_systems_take_one_kernel(void **state) {
  Fixture *f = *state;
  assert_true(solve(f, "n 6 6", "n 6 2"));
  assert_ops(f, "solve");
  assert_layout(f, f->call.results[0], "n 6 2", "12 1 6");
  assert_layout(f, f->call.results[3], "n", NULL);
  assert_int_equal(f->call.results[3]->dtype, AOTP_INT32);
  assert_false(f->model.reads_scalars);
}

static void large_and_shared_matrices_are_factored_first(void **state) {
  Fixture *f = *state;
  assert_true(solve(f, "33 33", "33"));
  assert_layout(f, f->call.results[0], "33", NULL);
  assert_true(solve(f, "3 3", "5 3 2"));
  assert_layout(f, f->call.results[3], "", NULL);
  assert_ops(f, "lu substitute lu substitute");
}

static void vectors_are_told_from_matrices_as_in_pytorch(void **state) {
  Fixture *f = *state;
  assert_true(solve(f, "4 4 4", "4 4"));
  assert_layout(f, f->call.results[0], "4 4", "1 4");
  assert_true(solve(f, "5 4 4", "4 4"));
  assert_layout(f, f->call.results[0], "5 4 4", "16 1 4");
  assert_int_equal(f->program.guards.count, 0);
  assert_true(solve(f, "n 4 4", "4 4"));
  assert_int_equal(f->program.guards.count, 1);
}

static void scratch_is_only_for_what_shared_memory_cannot_hold(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "linalg_cholesky_ex", floats(f, "7 156 156"), ABSENT, ABSENT));
  assert_null(op_cholesky(&f->selected.items[0]).scratch);
  assert_true(LOWER(f, "linalg_cholesky_ex", floats(f, "7 157 157"), ABSENT, ABSENT));
  assert_layout(f, op_cholesky(&f->selected.items[1]).scratch, "7 24649", NULL);
}

static void results_have_the_strides_of_cuda(void **state) {
  Fixture *f = *state;
  Operand a = floats(f, "2 5 3"), yes = integer(f, 1), no = integer(f, 0);
  assert_true(LOWER(f, "_linalg_svd", a, yes, yes, ABSENT));
  assert_layout(f, f->call.results[0], "2 5 5", "25 1 5");
  assert_layout(f, f->call.results[2], "2 3 3", NULL);
  assert_true(LOWER(f, "_linalg_svd", a, no, no, ABSENT));
  assert_layout(f, f->call.results[0], "0", NULL);
  assert_true(LOWER(f, "linalg_qr", a, text("reduced")));
  assert_layout(f, f->call.results[0], "2 5 3", "15 1 5");
  assert_layout(f, f->call.results[1], "2 3 3", "9 1 3");
  assert_true(LOWER(f, "linalg_eig", floats(f, "2 3 3")));
  assert_layout(f, f->call.results[1], "2 3 3", NULL);
  assert_int_equal(f->call.results[0]->dtype, AOTP_COMPLEX64);
  assert_true(LOWER(f, "linalg_lu", a, ABSENT));
  assert_layout(f, f->call.results[1], "2 5 3", NULL);
  assert_true(LOWER(f, "linalg_pinv_atol_rtol_tensor", a, ABSENT, ABSENT, ABSENT));
  assert_layout(f, f->call.results[0], "2 3 5", NULL);
}

static void a_failed_factorisation_fails_the_run_by_name(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "_linalg_check_errors", tensor(f, AOTP_INT32, "n", NULL),
                    text("linalg.cholesky"), integer(f, 0)));
  assert_ops(f, "failures read check");
  assert_string_equal(f->selected.items[2].message,
                      "linalg.cholesky: a matrix is not positive-definite");
  assert_true(f->model.reads_scalars);
  assert_true(LOWER(f, "cholesky", floats(f, "3 3"), integer(f, 1)));
  assert_ops(f, "failures read check cholesky failures read check");
}

static void refusals_name_their_cause(void **state) {
  Fixture *f = *state;
  assert_refused(f, solve(f, "1025 1025", "1025"), "one side must be at most 1024");
  assert_refused(f, solve(f, "3 4", "3"), "square");
  assert_refused(f, solve(f, "3 3", "4 2"), "the number of equations");
  assert_refused(f, solve(f, "2 3 3", "5 3 1"), "does not broadcast");
  assert_refused(f, LOWER(f, "_linalg_det", tensor(f, AOTP_COMPLEX64, "3 3", NULL)), "complex64");
  assert_refused(f, LOWER(f, "_linalg_det", floats(f, "3")), "is no matrix");
  assert_refused(f, LOWER(f, "linalg_qr", floats(f, "3 3"), text("raw")), "'raw'");
  assert_true(LOWER(f, "linalg_qr", floats(f, "100000 3"), text("r")));
  assert_int_equal(f->program.guards.count, 0);
  assert_true(LOWER(f, "_linalg_det", floats(f, "n n")));
  assert_int_equal(f->program.guards.count, 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(small_systems_take_one_kernel),
      LOWER_TEST(large_and_shared_matrices_are_factored_first),
      LOWER_TEST(vectors_are_told_from_matrices_as_in_pytorch),
      LOWER_TEST(scratch_is_only_for_what_shared_memory_cannot_hold),
      LOWER_TEST(results_have_the_strides_of_cuda),
      LOWER_TEST(a_failed_factorisation_fails_the_run_by_name),
      LOWER_TEST(refusals_name_their_cause),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
