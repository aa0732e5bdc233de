#include "tests/frontend/aten/fixture.h"

#include <string.h>

static Operand floats(Fixture *f, const char *shape, const char *strides) {
  return tensor(f, AOTP_FLOAT32, shape, strides);
}

static Operand result(const Fixture *f) {
  return operand_read(f->call.results[0]);
}

static const Op *last_op(const Fixture *f) {
  return &f->selected.items[f->selected.count - 1];
}

static bool fft(Fixture *f, const char *name, Operand x, const char *dims, Operand last) {
  return LOWER(f, name, x, list(f, dims), integer(f, 0), last);
}

static void an_fft_puts_its_dimensions_innermost(void **state) {
  Fixture *f = *state;
  assert_true(fft(f, "_fft_r2c", floats(f, "2 64 n", NULL), "1", integer(f, 1)));
  assert_layout(f, f->call.results[0], "2 33 n", "33*n 1 33");
  assert_true(fft(f, "_fft_c2r", result(f), "1", integer(f, 64)));
  assert_layout(f, f->call.results[0], "2 64 n", "64*n 1 64");
  assert_int_equal(f->call.results[0]->dtype, AOTP_FLOAT32);
  assert_ops(f, "fft fft");
  // cuFFT takes the real dimension of this one apart from the other.
  assert_true(fft(f, "_fft_r2c", floats(f, "6 8", NULL), "0 1", integer(f, 1)));
  assert_layout(f, f->call.results[0], "6 5", "1 6");
}

static void only_a_long_or_rough_fft_has_scratch(void **state) {
  Fixture *f = *state;
  const char *shapes[][2] = {
      {"3 2048", NULL}, {"3 127", NULL}, {"3 4096", "2 3 4096"}, {"3 131", "2 4 512"}};
  for (size_t i = 0; i < COUNT(shapes); i++) {
    assert_true(fft(f, "_fft_r2c", floats(f, shapes[i][0], NULL), "1", integer(f, 1)));
    if (shapes[i][1])
      assert_layout(f, op_fft(last_op(f)).scratch, shapes[i][1], NULL);
    else
      assert_null(op_fft(last_op(f)).scratch);
  }
  assert_true(fft(f, "_fft_r2c", floats(f, "3 n", NULL), "1", integer(f, 1)));
  assert_layout(f, op_fft(last_op(f)).scratch, "2 4 4*n", NULL);
}

static void types_promote_as_in_pytorch(void **state) {
  Fixture *f = *state;
  Operand scalar = tensor(f, AOTP_COMPLEX128, "", NULL);
  assert_true(LOWER(f, "mul_Tensor", floats(f, "3", NULL), scalar));
  assert_int_equal(f->call.results[0]->dtype, AOTP_COMPLEX64);
  assert_true(LOWER(f, "mul_Tensor", tensor(f, AOTP_FLOAT64, "3", NULL), result(f)));
  assert_int_equal(f->call.results[0]->dtype, AOTP_COMPLEX128);
  assert_true(LOWER(f, "abs", result(f)));
  assert_int_equal(f->call.results[0]->dtype, AOTP_FLOAT64);
  assert_true(LOWER(f, "digamma", tensor(f, AOTP_INT64, "3", NULL)));
  assert_int_equal(f->call.results[0]->dtype, AOTP_FLOAT32);
  assert_true(LOWER(f, "gcd", tensor(f, AOTP_UINT8, "3", NULL), tensor(f, AOTP_INT8, "3", NULL)));
  assert_int_equal(f->call.results[0]->dtype, AOTP_INT16);
}

static void a_project_gets_only_the_functions_that_it_calls(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "digamma", floats(f, "n", NULL)));
  const PtxModule *module = f->model.modules.items[0].ptx;
  assert_int_equal(module->entries.count, 1);
  assert_string_equal(module->entries.items[0].name, "function_digamma");
  assert_null(strstr(module->source.text.data, "zeta"));
}

static void every_draw_updates_one_generator(void **state) {
  Fixture *f = *state;
  assert_false(f->model.draws_random);
  assert_true(LOWER(f, "randint_low_out", tensor(f, AOTP_INT64, "4", NULL), integer(f, INT64_MIN),
                    integer(f, INT64_MAX), list(f, "4")));
  const Tensor *generator = op_random(last_op(f)).generator;
  assert_true(LOWER(f, "multinomial", floats(f, "n 9", NULL), integer(f, 1), integer(f, 0)));
  assert_layout(f, f->call.results[0], "n 1", NULL);
  assert_ptr_equal(op_categorical(last_op(f)).generator, generator);
  assert_int_equal(generator->buffer->kind, BUFFER_GENERATOR);
  assert_true(f->model.draws_random);
  assert_int_equal(f->model.weights.count, 0);
}

static void refusals_name_their_cause(void **state) {
  Fixture *f = *state;
  Operand x = floats(f, "3 4", NULL), one = integer(f, 1);
  assert_refused(f, fft(f, "_fft_r2c", tensor(f, AOTP_FLOAT16, "8", NULL), "0", one), ".float()");
  assert_refused(f, fft(f, "_fft_r2c", x, "1 -1", one), "named once");
  assert_refused(f, fft(f, "_fft_r2c", floats(f, "3 0", NULL), "1", one), "points");
  assert_refused(f, fft(f, "_fft_r2c", x, "1 0", one), "before 2.13");
  assert_refused(f, fft(f, "_fft_r2c", floats(f, "3 4", "1 3"), "0 1", one), "before 2.13");
  assert_refused(f, LOWER(f, "digamma", tensor(f, AOTP_COMPLEX64, "3", NULL)), "complex64");
  assert_refused(f, LOWER(f, "multinomial", x, integer(f, 5), integer(f, 0)), "more samples");
  assert_refused(f, LOWER(f, "randint_low_out", x, one, one, list(f, "3 4")), "is empty");
  assert_refused(f, LOWER(f, "_thnn_fused_lstm_cell", x, x, x, ABSENT, ABSENT), "broadcast");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(an_fft_puts_its_dimensions_innermost),
      LOWER_TEST(only_a_long_or_rough_fft_has_scratch),
      LOWER_TEST(types_promote_as_in_pytorch),
      LOWER_TEST(a_project_gets_only_the_functions_that_it_calls),
      LOWER_TEST(every_draw_updates_one_generator),
      LOWER_TEST(refusals_name_their_cause),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
