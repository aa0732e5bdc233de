#include "tests/frontend/aten/fixture.h"

static Operand floats(Fixture *f, const char *shape) {
  return tensor(f, AOTP_FLOAT32, shape, NULL);
}

static bool kthvalue(Fixture *f, Operand input, int64_t k, int64_t dim, bool keep) {
  return LOWER(f, "kthvalue", input, integer(f, k), integer(f, dim), integer(f, keep));
}

static bool histc(Fixture *f, double min, double max) {
  return LOWER(f, "histc", tensor(f, AOTP_INT32, "n 2", NULL), integer(f, 8), real(f, min),
               real(f, max));
}

static bool segments(Fixture *f, const char *reduction, Operand lengths, Operand offsets) {
  Operand name = {.kind = OPERAND_STRING, .string = reduction};
  return LOWER(f, "segment_reduce", floats(f, "2 m 3"), name, lengths, ABSENT, offsets,
               integer(f, 1), integer(f, 0), ABSENT);
}

static void a_sum_of_integers_widens(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "cumsum", tensor(f, AOTP_BOOL, "4 9", "1 4"), integer(f, -1), ABSENT));
  assert_int_equal(f->call.results[0]->dtype, AOTP_INT64);
  assert_layout(f, f->call.results[0], "4 9", NULL);
  assert_ops(f, "convert scan");
}

static void only_long_rows_are_scanned_with_scratch(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "cummax", floats(f, "3 1024"), integer(f, 1)));
  assert_null(op_scan(f->program.run.items).scratch);
  assert_true(LOWER(f, "cummax", floats(f, "3 1025"), integer(f, 1)));
  assert_layout(f, op_scan(f->program.run.items).scratch, "6 16", NULL);
}

static void kthvalue_keeps_only_k_of_a_sorted_row(void **state) {
  Fixture *f = *state;
  assert_true(kthvalue(f, tensor(f, AOTP_FLOAT16, "n 50 6", "1 n 50*n"), 3, 1, true));
  assert_layout(f, f->call.results[1], "n 1 6", NULL);
  assert_layout(f, op_sort(f->program.run.items).values, "n 6 3", NULL);
  assert_true(kthvalue(f, floats(f, ""), 1, 0, true));
  assert_layout(f, f->call.results[0], "", NULL);
}

static void a_median_of_perhaps_nothing_starts_from_nan(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "median", floats(f, "4 5")));
  assert_ops(f, "sort pick_sorted");
  assert_true(LOWER(f, "median", floats(f, "n 5")));
  assert_ops(f, "sort pick_sorted fill_float copy sort pick_sorted");
}

static void a_histogram_without_a_range_finds_it(void **state) {
  Fixture *f = *state;
  assert_true(histc(f, 0, 0));
  assert_ops(f, "sort sort fill_integer histogram convert");
  assert_int_equal(f->call.results[0]->dtype, AOTP_INT32);
}

static void offsets_hold_one_more_than_the_segments(void **state) {
  Fixture *f = *state;
  assert_true(segments(f, "max", ABSENT, tensor(f, AOTP_INT32, "2 5", NULL)));
  assert_layout(f, f->call.results[0], "2 4 3", NULL);
  assert_true(segments(f, "max", tensor(f, AOTP_INT32, "2 5", NULL), ABSENT));
  assert_layout(f, f->call.results[0], "2 5 3", NULL);
  assert_ops(f, "reduce_segments scan reduce_segments");
}

static void a_hash_scans_rows_that_end_in_a_zero(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "hash_tensor", floats(f, "4 n 3"), list(f, "0 2"), integer(f, 1), ABSENT));
  assert_layout(f, f->call.results[0], "1 n 1", NULL);
  assert_ops(f, "fill_integer convert scan copy");
  assert_layout(f, op_convert(&f->program.run.items[1]).to, "4 n 3", "3 13 1");
}

static void refusals_name_their_cause(void **state) {
  Fixture *f = *state;
  assert_refused(f, kthvalue(f, floats(f, "4 5"), 6, 1, false), "k is larger");
  assert_refused(f, kthvalue(f, floats(f, "4 0"), 1, 1, false), "the reduced dimension");
  assert_refused(f, histc(f, 2, 1), "min must not exceed max");
  assert_refused(f, segments(f, "sum", ABSENT, ABSENT), "lengths or offsets");
  assert_refused(f, segments(f, "sum", tensor(f, AOTP_INT64, "3 5", NULL), ABSENT),
                 "before the axis");
  assert_refused(f, segments(f, "any", tensor(f, AOTP_INT64, "2 5", NULL), ABSENT), "'any'");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(a_sum_of_integers_widens),
      LOWER_TEST(only_long_rows_are_scanned_with_scratch),
      LOWER_TEST(kthvalue_keeps_only_k_of_a_sorted_row),
      LOWER_TEST(a_median_of_perhaps_nothing_starts_from_nan),
      LOWER_TEST(a_histogram_without_a_range_finds_it),
      LOWER_TEST(offsets_hold_one_more_than_the_segments),
      LOWER_TEST(a_hash_scans_rows_that_end_in_a_zero),
      LOWER_TEST(refusals_name_their_cause),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
