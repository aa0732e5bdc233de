#include "tests/frontend/aten/fixture.h"

static Operand doubles(Fixture *f, const char *shape, const char *strides) {
  return tensor(f, AOTP_FLOAT64, shape, strides);
}

static void float64_needs_no_copies_and_is_never_channels_last(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "mm_out", doubles(f, "n 3", NULL), doubles(f, "n 7", "14 2"),
                    doubles(f, "7 3", "0 1")));
  Operand one = list(f, "1"), zero = list(f, "0");
  assert_true(LOWER(f, "convolution", doubles(f, "2 4 5 5", "100 1 20 4"),
                    doubles(f, "6 4 3 3", NULL), ABSENT, one, zero, one, integer(f, 0), zero,
                    integer(f, 1)));
  assert_layout(f, f->call.results[0], "2 6 3 3", NULL);
  assert_ops(f, "direct_matmul direct_convolution");
  assert_refused(f,
                 LOWER(f, "mm_dtype_out", tensor(f, AOTP_FLOAT32, "3 3", NULL),
                       doubles(f, "3 3", NULL), doubles(f, "3 3", NULL), integer(f, AOTP_FLOAT32)),
                 "mixes float64 with float32");
}

static bool backward(Fixture *f, const char *gradient, const char *input, const char *wanted) {
  return LOWER(f, "convolution_backward", doubles(f, gradient, NULL), doubles(f, input, NULL),
               doubles(f, "6 2 3", NULL), list(f, ""), list(f, "2"), list(f, "0"), list(f, "1"),
               integer(f, 0), list(f, "0"), integer(f, 2), list(f, wanted));
}

static void gradients_have_the_shapes_of_their_tensors(void **state) {
  Fixture *f = *state;
  assert_true(backward(f, "5 6 4", "5 4 10", "1 1 0"));
  assert_layout(f, f->call.results[0], "5 4 10", NULL);
  assert_layout(f, f->call.results[1], "6 2 3", NULL);
  assert_true(backward(f, "n 6 4", "n 4 9", "1 0 0"));
  assert_null(f->call.results[1]);
  assert_refused(f, backward(f, "n 6 4", "n 4 9", "0 1 0"), "must be a fixed number");
  assert_refused(f, backward(f, "5 6 4", "5 4 11", "1 0 0"), "the gradient's shape");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(float64_needs_no_copies_and_is_never_channels_last),
      LOWER_TEST(gradients_have_the_shapes_of_their_tensors),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
