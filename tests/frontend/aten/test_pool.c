#include "tests/frontend/aten/fixture.h"

static bool average(Fixture *f, const char *shape, const char *window, const char *step,
                    const char *padding, bool ceil_mode) {
  return LOWER(f, "avg_pool2d", tensor(f, AOTP_FLOAT16, shape, NULL), list(f, window),
               list(f, step), list(f, padding), integer(f, ceil_mode), integer(f, 1), ABSENT);
}

static void assert_adaptive(Fixture *f, const char *shape, const char *strides,
                            const char *want_shape, const char *want_strides) {
  assert_true(
      LOWER(f, "adaptive_max_pool2d", tensor(f, AOTP_FLOAT32, shape, strides), list(f, "3 2")));
  assert_layout(f, f->call.results[0], want_shape, want_strides);
  assert_layout(f, f->call.results[1], want_shape, want_strides);
}

static void windows_are_counted_as_in_pytorch(void **state) {
  Fixture *f = *state;
  assert_true(average(f, "2 20 21", "7", "", "0", false));
  assert_layout(f, f->call.results[0], "2 2 3", NULL);
  assert_true(average(f, "2 20 21", "7 6", "4", "3 0", true));
  assert_layout(f, f->call.results[0], "2 6 5", NULL);
  assert_true(average(f, "2 20 20", "6", "8", "3", true));
  assert_layout(f, f->call.results[0], "2 3 3", NULL);
}

static void only_batches_of_images_keep_channels_last(void **state) {
  Fixture *f = *state;
  assert_adaptive(f, "m 8 n 30", "240*n 1 240 8", "m 8 3 2", "48 1 16 8");
  assert_adaptive(f, "m 8 n 30", NULL, "m 8 3 2", NULL);
  assert_adaptive(f, "2 1 30 30", NULL, "2 1 3 2", NULL);
  assert_adaptive(f, "8 30 30", "1 240 8", "8 3 2", NULL);
  assert_true(LOWER(f, "_adaptive_avg_pool3d", tensor(f, AOTP_FLOAT32, "2 8 9 9", "648 1 72 8"),
                    list(f, "2 2 2")));
  assert_layout(f, f->call.results[0], "2 2 2 2", NULL);
}

static void refusals_name_their_cause(void **state) {
  Fixture *f = *state;
  assert_refused(f, average(f, "20 20", "7", "", "0", false), "3 or 4 dimensions");
  assert_refused(f, average(f, "2 0 20", "7", "", "0", false), "a channel must have");
  assert_refused(f, average(f, "2 5 20", "7", "", "0", false), "larger than its input");
  assert_refused(f, average(f, "2 20 20", "7", "0", "0", false), "must be positive");
  assert_refused(f, average(f, "2 20 20", "7", "", "4", false), "at most half");
  assert_refused(f, average(f, "2 20 20", "7 7 7", "", "0", false), "1 or 2 sizes");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(windows_are_counted_as_in_pytorch),
      LOWER_TEST(only_batches_of_images_keep_channels_last),
      LOWER_TEST(refusals_name_their_cause),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
