#include "tests/frontend/aten/fixture.h"

static Operand half(Fixture *f, const char *shape, const char *strides) {
  return tensor(f, AOTP_BFLOAT16, shape, strides);
}

static Operand ends(Fixture *f, const char *shape) {
  return tensor(f, AOTP_INT32, shape, NULL);
}

static bool grouped(Fixture *f, Operand left, Operand right, Operand offsets) {
  return LOWER(f, "_grouped_mm", left, right, offsets, ABSENT, ABSENT);
}

static GroupedMatmulOp last_op(const Fixture *f) {
  return op_grouped_matmul(&f->program.run.items[f->program.run.count - 1]);
}

static void groups_of_rows_take_weights_as_they_lie(void **state) {
  Fixture *f = *state;
  assert_true(grouped(f, half(f, "n 32", NULL), half(f, "4 32 13", "416 1 32"), ends(f, "4")));
  assert_layout(f, f->call.results[0], "n 13", "16 1");
  assert_string_equal(last_op(f).kernel->entry, "grouped_matmul_bfloat16_64x64");
  assert_true(grouped(f, half(f, "8 32", NULL), half(f, "4 32 16", NULL), ends(f, "4")));
  assert_string_equal(last_op(f).kernel->entry, "grouped_matmul_by_rows_bfloat16_16x32");
  assert_ops(f, "grouped_matmul grouped_matmul");
}

static void the_fallback_of_transformers_has_dense_rows(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "transformers::grouped_mm_fallback", half(f, "n 32", NULL),
                    half(f, "4 32 13", "416 1 32"), ends(f, "4")));
  assert_layout(f, f->call.results[0], "n 13", NULL);
  assert_ops(f, "grouped_matmul");
}

static void groups_of_columns_are_transposed(void **state) {
  Fixture *f = *state;
  assert_true(grouped(f, half(f, "4 5 32", NULL), half(f, "32 20", "1 32"), ends(f, "4")));
  assert_layout(f, f->call.results[0], "5 20", "24 1");
  assert_layout(f, last_op(f).out, "20 5", "1 24");
  assert_layout(f, last_op(f).a, "20 32", NULL);
  assert_layout(f, last_op(f).b, "4 32 5", "160 1 32");
}

static void groups_of_depth_are_dense_along_it(void **state) {
  Fixture *f = *state;
  assert_true(grouped(f, half(f, "5 32", NULL), half(f, "40 24", NULL), ends(f, "3")));
  assert_layout(f, f->call.results[0], "3 5 24", NULL);
  assert_layout(f, last_op(f).b, "32 24", "1 32");
  assert_ops(f, "copy grouped_matmul");
}

static void two_batches_are_a_matmul(void **state) {
  Fixture *f = *state;
  assert_true(grouped(f, half(f, "3 5 32", NULL), half(f, "3 32 9", "288 1 32"), ABSENT));
  assert_layout(f, f->call.results[0], "3 5 9", "80 16 1");
  assert_ops(f, "matmul");
}

static void refusals_name_their_cause(void **state) {
  Fixture *f = *state;
  Operand x = half(f, "8 8", NULL), w = half(f, "4 8 8", NULL), four = ends(f, "4");
  assert_refused(f, grouped(f, half(f, "8", NULL), w, four), "2 or 3 dimensions");
  assert_refused(f, grouped(f, x, w, ABSENT), "takes offs");
  assert_refused(f, grouped(f, w, w, four), "takes offs");
  assert_refused(f, grouped(f, x, w, tensor(f, AOTP_INT64, "4", NULL)), "int32");
  assert_refused(f, grouped(f, x, w, ends(f, "5")), "numbers of groups");
  assert_refused(f, grouped(f, half(f, "8 16", NULL), w, four), "inner sizes");
  assert_refused(f, LOWER(f, "_grouped_mm", x, w, four, x, ABSENT), "bias");
  assert_refused(f, LOWER(f, "_grouped_mm", x, w, four, ABSENT, integer(f, AOTP_FLOAT32)),
                 "out_dtype");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(groups_of_rows_take_weights_as_they_lie),
      LOWER_TEST(the_fallback_of_transformers_has_dense_rows),
      LOWER_TEST(groups_of_columns_are_transposed),
      LOWER_TEST(groups_of_depth_are_dense_along_it),
      LOWER_TEST(two_batches_are_a_matmul),
      LOWER_TEST(refusals_name_their_cause),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
