#include "tests/frontend/aten/fixture.h"

static const Op *last_op(const Fixture *f) {
  return &f->program.run.items[f->program.run.count - 1];
}

static bool int8_weight(Fixture *f, aotp_dtype dtype, const char *input) {
  return LOWER(f, "_weight_int8pack_mm", tensor(f, dtype, input, NULL),
               tensor(f, AOTP_INT8, "24 64", NULL), tensor(f, dtype, "24", NULL));
}

static bool int4_weight(Fixture *f, aotp_dtype codes, const char *shape, int64_t group) {
  return LOWER(f, "_weight_int4pack_mm", tensor(f, AOTP_BFLOAT16, "3 256", NULL),
               tensor(f, codes, shape, NULL), integer(f, group),
               tensor(f, AOTP_BFLOAT16, "2 16 2", NULL));
}

static bool scaled(Fixture *f, const char *row_scales, const char *column_scales, Operand dtype) {
  return LOWER(f, "_scaled_mm", tensor(f, AOTP_FLOAT8_E4M3FN, "100 64", NULL),
               tensor(f, AOTP_FLOAT8_E5M2, "64 32", "1 64"),
               tensor(f, AOTP_FLOAT32, row_scales, NULL),
               tensor(f, AOTP_FLOAT32, column_scales, NULL), ABSENT, ABSENT, dtype, integer(f, 0));
}

static void the_rows_choose_the_kernels(void **state) {
  Fixture *f = *state;
  assert_true(int8_weight(f, AOTP_FLOAT16, "2 64"));
  assert_string_equal(op_matvec(last_op(f)).kernel->entry, "matvec_int8_float16");
  assert_true(int8_weight(f, AOTP_FLOAT32, "100 64"));
  assert_string_equal(op_quantised_matmul(last_op(f)).kernel->entry,
                      "quantised_matmul_int8_float32");
  assert_null(op_quantised_matmul(last_op(f)).matvec);
  assert_true(int8_weight(f, AOTP_BFLOAT16, "n 64"));
  assert_layout(f, f->call.results[0], "n 24", NULL);
  assert_string_equal(op_quantised_matmul(last_op(f)).matvec->entry, "matvec_int8_bfloat16");
  assert_ops(f, "matvec quantised_matmul quantised_matmul");
}

static void a_weight_that_lies_by_rows_is_turned_as_int8(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "_int_mm_out", tensor(f, AOTP_INT32, "100 32", NULL),
                    tensor(f, AOTP_INT8, "100 64", NULL), tensor(f, AOTP_INT8, "64 32", NULL)));
  assert_layout(f, op_quantised_matmul(last_op(f)).weight, "32 64", NULL);
  assert_int_equal(op_quantised_matmul(last_op(f)).weight->dtype, AOTP_INT8);
  assert_ops(f, "copy quantised_matmul");
}

static void int4_of_few_inner_tiles_is_packed_anew(void **state) {
  Fixture *f = *state;
  assert_true(int4_weight(f, AOTP_INT32, "2 2 32 4", 128));
  assert_layout(f, f->call.results[0], "3 16", NULL);
  assert_true(int4_weight(f, AOTP_INT32, "2 4 32 2", 128));
  assert_layout(f, op_matvec(last_op(f)).weights.tensors[0], "2 2 32 4", NULL);
  assert_ops(f, "matvec copy copy matvec");
}

static void float8_activations_are_widened_and_weights_are_not(void **state) {
  Fixture *f = *state;
  assert_true(scaled(f, "100 1", "1 1", integer(f, AOTP_BFLOAT16)));
  QuantisedMatmulOp q = op_quantised_matmul(last_op(f));
  assert_string_equal(q.kernel->entry, "quantised_matmul_float8_e5m2_float16");
  assert_layout(f, q.a_scales, "100", NULL);
  assert_layout(f, q.scales, "32", "0");
  assert_int_equal(q.out->dtype, AOTP_BFLOAT16);
  assert_ops(f, "convert quantised_matmul");
}

static void refusals_name_their_cause(void **state) {
  Fixture *f = *state;
  Operand half = integer(f, AOTP_FLOAT16);
  assert_refused(f, int8_weight(f, AOTP_FLOAT64, "2 64"), "the input is float64");
  assert_refused(f, int8_weight(f, AOTP_FLOAT16, "2 48"), "inner sizes");
  assert_refused(f, int4_weight(f, AOTP_UINT8, "16 128", 128), "quantise the model on a GPU");
  assert_refused(f, int4_weight(f, AOTP_INT32, "2 2 32 4", 16), "must have 32, 64, 128 or 256");
  assert_refused(f, int4_weight(f, AOTP_INT32, "2 2 32 4", 64), "depth of the groups");
  assert_refused(f, scaled(f, "100 2", "1 32", half), "one for each row");
  assert_refused(f, scaled(f, "100 1", "1 16", half), "number of scales");
  assert_refused(f, scaled(f, "1", "1", ABSENT), "the result is float8_e4m3fn");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(the_rows_choose_the_kernels),
      LOWER_TEST(a_weight_that_lies_by_rows_is_turned_as_int8),
      LOWER_TEST(int4_of_few_inner_tiles_is_packed_anew),
      LOWER_TEST(float8_activations_are_widened_and_weights_are_not),
      LOWER_TEST(refusals_name_their_cause),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
