#include "tests/frontend/aten/fixture.h"

static Operand floats(Fixture *f, const char *shape) {
  return tensor(f, AOTP_FLOAT32, shape, NULL);
}

static bool resize(Fixture *f, Operand input, const char *sizes) {
  return LOWER(f, "_upsample_bicubic2d_aa", input, list(f, sizes), integer(f, 0), ABSENT, ABSENT);
}

static bool pool_by_position(Fixture *f, const char *input, const char *regions) {
  return LOWER(f, "torchvision::ps_roi_pool", floats(f, input), floats(f, regions), real(f, 0.25),
               integer(f, 2), integer(f, 3));
}

// A 3 x 3 window with padding, in two groups.
static bool deform(Fixture *f, const char *input, const char *offsets) {
  Operand one = integer(f, 1);
  return LOWER(f, "torchvision::deform_conv2d", floats(f, input), floats(f, "6 8 3 3"),
               floats(f, offsets), floats(f, "1 1"), floats(f, "6"), one, one, one, one, one, one,
               integer(f, 2), one, integer(f, 0));
}

static void resizing_keeps_the_memory_format(void **state) {
  Fixture *f = *state;
  assert_true(resize(f, tensor(f, AOTP_FLOAT16, "m 3 n 30", "90*n 1 90 3"), "4 5"));
  assert_layout(f, f->call.results[0], "m 3 4 5", "60 1 15 3");
  assert_ops(f, "resize resize");
  // One image of [height, width, channels], permuted and then given a batch.
  assert_true(resize(f, tensor(f, AOTP_FLOAT16, "1 3 20 30", "3 1 90 3"), "4 5"));
  assert_layout(f, f->call.results[0], "1 3 4 5", NULL);
}

static void a_sample_has_the_shape_of_its_grid(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "cudnn_grid_sampler", tensor(f, AOTP_FLOAT32, "m 8 6 7", "336 1 56 8"),
                    floats(f, "m n 3 2")));
  assert_layout(f, f->call.results[0], "m 8 n 3", NULL);
  assert_layout(f, op_grid_sample(f->program.run.items).grid, "m 2 n 3", "6*n 1 6 2");
}

static void bins_by_position_divide_the_channels(void **state) {
  Fixture *f = *state;
  assert_true(pool_by_position(f, "2 24 9 9", "n 5"));
  assert_layout(f, f->call.results[0], "n 4 2 3", NULL);
  assert_int_equal(f->call.results[1]->dtype, AOTP_INT32);
}

static void one_image_is_deformed_without_a_copy(void **state) {
  Fixture *f = *state;
  assert_true(deform(f, "1 16 9 11", "1 18 9 11"));
  assert_ops(f, "deform_columns matmul");
  assert_true(deform(f, "n 16 9 11", "n 18 9 11"));
  assert_ops(f, "deform_columns matmul deform_columns matmul copy");
  assert_layout(f, f->call.results[0], "n 6 9 11", NULL);
}

static void the_number_of_kept_boxes_is_read_back(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "torchvision::nms", floats(f, "n 4"), floats(f, "n"), real(f, 0.5)));
  assert_true(f->call.results[0]->shape[0]->is_data);
  assert_int_equal(f->call.results[0]->dtype, AOTP_INT64);
}

static void refusals_name_their_cause(void **state) {
  Fixture *f = *state;
  assert_refused(f, resize(f, tensor(f, AOTP_UINT8, "1 3 9 9", NULL), "4 4"), "with .float()");
  assert_refused(f, resize(f, floats(f, "3 9 9"), "4 4"), "must have 4 dimensions");
  assert_refused(f, resize(f, floats(f, "1 3 9 9"), "4 0"), "output_size must be from 1");
  assert_refused(f, pool_by_position(f, "2 25 9 9", "n 5"), "multiple of pooled_height");
  assert_refused(f, pool_by_position(f, "2 24 9 9", "n 4"), "must have 5 columns");
  assert_refused(f, deform(f, "1 16 9 11", "1 18 9 10"), "the offset");
  assert_refused(f, deform(f, "1 12 9 11", "1 18 9 11"), "the channels of the weight");
  assert_refused(f, LOWER(f, "torchvision::nms", floats(f, "7 4"), floats(f, "6"), real(f, 0.5)),
                 "boxes and scores");
  assert_refused(f,
                 LOWER(f, "grid_sampler_3d", floats(f, "1 1 4 4 4"), floats(f, "1 2 2 2 3"),
                       integer(f, 3), integer(f, 0), integer(f, 0)),
                 "unknown mode");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(resizing_keeps_the_memory_format),
      LOWER_TEST(a_sample_has_the_shape_of_its_grid),
      LOWER_TEST(bins_by_position_divide_the_channels),
      LOWER_TEST(one_image_is_deformed_without_a_copy),
      LOWER_TEST(the_number_of_kept_boxes_is_read_back),
      LOWER_TEST(refusals_name_their_cause),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
