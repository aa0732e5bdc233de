// Spans and copies, with the layouts that only exported models ask for.
#include "runtime/layout.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static aotp_tensor matrix(void *data, int64_t row_stride, int64_t column_stride) {
  return (aotp_tensor){data, AOTP_INT64, 2, {2, 3}, 1, {row_stride, column_stride}};
}

static bool holds(aotp_tensor to, aotp_tensor from) {
  return aotp_layout_holds(&to, &from);
}

static void a_model_that_takes_a_broadcast_needs_one(void **state) {
  (void)state;
  assert_true(holds(matrix(NULL, 0, 1), matrix(NULL, 0, -2)));
  assert_true(holds(matrix(NULL, 0, 1), matrix(NULL, 0, 0)));
  assert_false(holds(matrix(NULL, 0, 1), matrix(NULL, 3, 1)));
  assert_false(holds(matrix(NULL, 0, 1), matrix(NULL, 1, 0)));
}

static void a_model_that_takes_sliding_windows_needs_the_same(void **state) {
  (void)state;
  assert_true(holds(matrix(NULL, 1, 1), matrix(NULL, 1, 1)));
  assert_false(holds(matrix(NULL, 2, 1), matrix(NULL, 3, 1)));
}

static void a_layout_with_gaps_is_filled_around_them(void **state) {
  (void)state;
  int64_t source[] = {1, 2, 3, 4, 5, 6}, target[8] = {0}, want[] = {3, 6, 0, 2, 5, 0, 1, 4};
  const aotp_tensor to = matrix(target, 1, 3), from = matrix(source + 2, 3, -1);
  assert_true(holds(to, from));
  assert_int_equal(aotp_layout_bytes(&to), sizeof target);
  aotp_layout_copy(&to, &from);
  assert_memory_equal(target, want, sizeof want);
}

static void spans_count_from_the_lowest_element(void **state) {
  (void)state;
  int64_t memory[12];
  const aotp_tensor low = matrix(memory, 3, 1);
  const aotp_tensor beside = matrix(memory + 11, -3, -1), across = matrix(memory + 10, -3, -1);
  assert_false(aotp_layout_meets(&low, &beside));
  assert_true(aotp_layout_meets(&low, &across));
}

static void strides_are_row_major_unless_given(void **state) {
  (void)state;
  int64_t source[] = {1, 2, 3, 4, 5, 6}, target[6], want[] = {1, 4, 2, 5, 3, 6};
  aotp_tensor rows = matrix(source, 7, 7);
  const aotp_tensor columns = matrix(target, 1, 2), dense = matrix(NULL, 3, 1);
  rows.strided = 0;
  assert_true(aotp_layout_same(&rows, &dense));
  assert_false(aotp_layout_same(&rows, &columns));
  assert_int_equal(aotp_layout_bytes(&rows), sizeof source);
  aotp_layout_copy(&columns, &rows);
  assert_memory_equal(target, want, sizeof want);
  rows.shape[0] = rows.shape[1] = INT64_C(1) << 32;
  assert_true(aotp_layout_bytes(&rows) == SIZE_MAX);
}

static void empty_tensors_have_any_layout(void **state) {
  (void)state;
  aotp_tensor a = matrix(NULL, 0, 0), b = matrix(NULL, 3, 1);
  a.shape[0] = b.shape[0] = 0;
  assert_true(aotp_layout_same(&a, &b));
  assert_false(aotp_layout_may_repeat(&a));
  assert_int_equal(aotp_layout_bytes(&b), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_model_that_takes_a_broadcast_needs_one),
      cmocka_unit_test(a_model_that_takes_sliding_windows_needs_the_same),
      cmocka_unit_test(a_layout_with_gaps_is_filled_around_them),
      cmocka_unit_test(spans_count_from_the_lowest_element),
      cmocka_unit_test(strides_are_row_major_unless_given),
      cmocka_unit_test(empty_tensors_have_any_layout),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
