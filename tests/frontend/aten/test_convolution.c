#include "tests/frontend/aten/fixture.h"

#include "compiler/support/text.h"

enum { OUT, INPUT, WEIGHT, KERNEL = 12 };

// What is left out is 1 or 0, as in PyTorch.
typedef struct {
  const char *input, *input_strides, *weight, *weight_strides, *bias;
  const char *stride, *padding, *dilation, *output_padding;
  bool transposed;
  int groups;
} Case;

static Operand list_or(Fixture *f, const char *given, const char *otherwise) {
  return list(f, given ? given : otherwise);
}

static bool convolve(Fixture *f, Case c) {
  return LOWER(f, "convolution", tensor(f, AOTP_FLOAT16, c.input, c.input_strides),
               tensor(f, AOTP_FLOAT16, c.weight, c.weight_strides),
               c.bias ? tensor(f, AOTP_FLOAT16, c.bias, NULL) : ABSENT, list_or(f, c.stride, "1"),
               list_or(f, c.padding, "0"), list_or(f, c.dilation, "1"), integer(f, c.transposed),
               list_or(f, c.output_padding, "0"), integer(f, c.groups ? c.groups : 1));
}

#define CONVOLVE(f, ...) convolve(f, (Case){.input = __VA_ARGS__})

static void assert_result(Fixture *f, bool lowered, const char *shape, const char *strides) {
  assert_true(lowered);
  assert_layout(f, f->call.results[0], shape, strides);
}

static void sizes_follow_strides_padding_and_dilation(void **state) {
  Fixture *f = *state;
  assert_result(f,
                CONVOLVE(f, "2 3 20 21", .weight = "4 3 3 5", .stride = "2 3", .padding = "1 0",
                         .dilation = "2 1"),
                "2 4 9 6", NULL);
  assert_result(f,
                CONVOLVE(f, "2 4 5", .weight = "4 3 4", .stride = "3", .padding = "1",
                         .output_padding = "2", .transposed = true, .groups = 2),
                "2 6 16", NULL);
}

static void either_operand_makes_the_result_channels_last(void **state) {
  Fixture *f = *state;
  assert_result(f, CONVOLVE(f, "2 8 6 6", "288 1 48 8", "16 8 3 3"), "2 16 4 4", "256 1 64 16");
  assert_result(f, CONVOLVE(f, "2 8 6 6", NULL, "16 8 3 3", "72 1 24 8"), "2 16 4 4",
                "256 1 64 16");
  assert_result(f, CONVOLVE(f, "1 8 2 2 2", "64 1 32 16 8", "3 8 1 1 1"), "1 3 2 2 2",
                "24 1 12 6 3");
  assert_result(f, CONVOLVE(f, "n 8 m 6", "48*m 1 48 8", "16 8 1 1"), "n 16 m 6", "96*m 1 96 16");
  assert_result(f, CONVOLVE(f, "n 8 m 6", NULL, "16 8 1 1"), "n 16 m 6", NULL);
}

static void strides_of_size_1_decide_too(void **state) {
  Fixture *f = *state;
  assert_result(f, CONVOLVE(f, "2 8 6 6", NULL, "4 8 1 1", "8 1 1 1"), "2 4 6 6", NULL);
  assert_result(f, CONVOLVE(f, "2 8 6 6", NULL, "4 8 1 1", "8 1 8 8"), "2 4 6 6", "144 1 24 4");
  assert_result(f, CONVOLVE(f, "2 1 6 6", "36 1 6 1", "4 1 1 1"), "2 4 6 6", "144 1 24 4");
}

static void some_results_are_row_major_whatever_the_input(void **state) {
  Fixture *f = *state;
  assert_result(f, CONVOLVE(f, "2 8 6", "48 1 8", "4 8 3"), "2 4 4", NULL);
  assert_result(f, CONVOLVE(f, "2 8 6", "48 1 8", "4 8 3", "24 1 8"), "2 4 4", "16 1 4");
  assert_result(f, CONVOLVE(f, "0 8 6 6", "288 1 48 8", "4 8 3 3", "72 1 24 8"), "0 4 4 4", NULL);
  assert_result(f,
                CONVOLVE(f, "1 8 2 2", "32 1 16 8", "8 4 1 1", .dilation = "2",
                         .output_padding = "1", .transposed = true),
                "1 4 3 3", NULL);
}

static void operands_get_dense_padded_channels(void **state) {
  Fixture *f = *state;
  assert_true(CONVOLVE(f, "2 8 6 6", "288 1 48 8", "16 8 3 3", "72 1 24 8"));
  assert_ops(f, "convolution");
  assert_true(CONVOLVE(f, "n 6 5 5", NULL, "6 4 2 2", .transposed = true, .groups = 2));
  assert_ops(f, "convolution copy copy convolution");
  assert_layout(f, last_operands(f)[INPUT].tensor, "n 2 3 5 5", "400 8 1 80 16");
  assert_layout(f, last_operands(f)[WEIGHT].tensor, "2 4 3 2 2", "128 32 1 16 8");
}

static void depthwise_takes_chunks_of_channels_where_it_can(void **state) {
  Fixture *f = *state;
  assert_true(CONVOLVE(f, "2 16 6 6", NULL, "16 1 3 3", .groups = 16));
  assert_ops(f, "convolution");
  assert_string_equal(f->model.kernels.items[last_operands(f)[KERNEL].count].entry,
                      "depthwise_float16");
  assert_true(CONVOLVE(f, "2 16 6 6", "576 1 96 16", "16 1 2 2", .groups = 16));
  assert_true(ends_with(f->model.kernels.items[last_operands(f)[KERNEL].count].entry, "_chunked"));
  assert_layout(f, last_operands(f)[WEIGHT].tensor, "16 1 1 2 2", "1 64 64 32 16");
}

static void a_dynamic_image_is_checked_on_each_run(void **state) {
  Fixture *f = *state;
  assert_true(CONVOLVE(f, "1 8 m", NULL, "4 8 5"));
  assert_int_equal(f->program.guards.count, 1);
  assert_refused(f, CONVOLVE(f, "1 8 4", NULL, "4 8 5", .stride = "2"), "too small");
}

static void refusals_name_their_cause(void **state) {
  Fixture *f = *state;
  assert_refused(f, CONVOLVE(f, "8 6", NULL, "4 8 3"), "3, 4 or 5 dimensions");
  assert_refused(f, CONVOLVE(f, "1 7 6", NULL, "4 8 3"), "the input's channels");
  assert_refused(f, CONVOLVE(f, "1 24 6", NULL, "4 8 3", .groups = 3), "into 3 groups");
  assert_refused(f, CONVOLVE(f, "1 8 6", NULL, "4 8 3", .bias = "5"), "the bias has shape [5]");
  assert_refused(f, CONVOLVE(f, "1 8 6", NULL, "4 8 3", .stride = "0"), "the stride is 0");
  assert_refused(f, CONVOLVE(f, "1 8 6", NULL, "4 8 3", .padding = "1 1"), "2 items for 1 axes");
  assert_refused(f, CONVOLVE(f, "1 8 6", NULL, "4 8 n"), "a size of the weight is n");
  assert_refused(f, CONVOLVE(f, "1 8 2 2", NULL, "8 8 1 1", .stride = "65", .transposed = true),
                 "more than 4096");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(sizes_follow_strides_padding_and_dilation),
      LOWER_TEST(either_operand_makes_the_result_channels_last),
      LOWER_TEST(strides_of_size_1_decide_too),
      LOWER_TEST(some_results_are_row_major_whatever_the_input),
      LOWER_TEST(operands_get_dense_padded_channels),
      LOWER_TEST(depthwise_takes_chunks_of_channels_where_it_can),
      LOWER_TEST(a_dynamic_image_is_checked_on_each_run),
      LOWER_TEST(refusals_name_their_cause),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
