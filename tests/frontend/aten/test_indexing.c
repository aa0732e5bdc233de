#include "tests/frontend/aten/fixture.h"

enum { SOURCE = 4, FLAGS };

static Operand floats(Fixture *f, const char *shape) {
  return tensor(f, AOTP_FLOAT32, shape, NULL);
}

static Operand longs(Fixture *f, const char *shape) {
  return tensor(f, AOTP_INT64, shape, NULL);
}

static Operand string(const char *text) {
  return (Operand){.kind = OPERAND_STRING, .string = text};
}

static bool reduce(Fixture *f, Operand out, Operand index, Operand source, const char *how) {
  return LOWER(f, "scatter_reduce_two_out", out, out, integer(f, 0), index, source, string(how),
               integer(f, 0));
}

static bool put(Fixture *f, Operand out, Operand first, Operand second, Operand third,
                Operand values) {
  const Tensor *indices[] = {first.tensor, second.tensor, third.tensor};
  Operand all = {.kind = OPERAND_TENSORS, .tensors = indices, .count = COUNT(indices)};
  return LOWER(f, "index_put_out", out, out, all, values, integer(f, 0));
}

static void scatter_sorts_its_targets(void **state) {
  Fixture *f = *state;
  assert_true(reduce(f, floats(f, "5 8"), longs(f, "n 6"), floats(f, "n 7"), "amax"));
  assert_ops(f, "scatter_start scatter_index sort scatter");
  assert_layout(f, last_operands(f)[SOURCE].tensor, "n 6", "7 1");
}

static void a_separate_output_starts_as_self(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "scatter_value_out", floats(f, "5"), floats(f, "5"), integer(f, 0),
                    longs(f, "0"), real(f, 1)));
  assert_ops(f, "fill_float copy");
  assert_true(LOWER(f, "index_reduce", tensor(f, AOTP_FLOAT32, "5 8", "1 5"), integer(f, 0),
                    longs(f, "9"), floats(f, "9 8"), string("prod"), integer(f, 1)));
  assert_layout(f, f->call.results[0], "5 8", NULL);
}

static void separated_indices_go_first(void **state) {
  Fixture *f = *state;
  Operand out = floats(f, "4 5 6 7");
  assert_true(put(f, out, ABSENT, longs(f, "2 1"), longs(f, "3"), floats(f, "")));
  assert_layout(f, last_operands(f)[SOURCE].tensor, "4 2 3 7", "0 0 0 0");
  assert_true(put(f, out, longs(f, "2 1"), ABSENT, longs(f, "3"), floats(f, "7")));
  assert_layout(f, last_operands(f)[SOURCE].tensor, "2 3 5 7", "0 0 0 1");
}

static void a_mask_needs_no_size_from_the_gpu(void **state) {
  Fixture *f = *state;
  Operand out = floats(f, "4 5 6 7");
  Operand mask = tensor(f, AOTP_BOOL, "5 6", NULL);
  assert_true(put(f, out, ABSENT, mask, ABSENT, floats(f, "9 7")));
  assert_ops(f, "copy sort scatter_expect scatter_start scatter_index "
                "scatter_index scatter");
  assert_layout(f, last_operands(f)[FLAGS].tensor, "4 9 7", "0 1 0");
  assert_true(put(f, out, ABSENT, mask, ABSENT, floats(f, "7")));
  assert_layout(f, last_operands(f)[FLAGS].tensor, "4 30 7", "0 1 0");
}

static void a_mask_beside_an_index_is_counted(void **state) {
  Fixture *f = *state;
  Operand mask = tensor(f, AOTP_BOOL, "4", NULL);
  assert_true(put(f, floats(f, "4 5 6"), mask, longs(f, "1"), ABSENT, floats(f, "6")));
  assert_ops(f, "prefix_sum read locate scatter_start scatter_index scatter_index sort scatter");
}

static void scatter_refusals_name_their_cause(void **state) {
  Fixture *f = *state;
  Operand x = floats(f, "4 5 6");
  Operand index = longs(f, "4 5 6");
  Operand mask = tensor(f, AOTP_BOOL, "4", NULL);
  assert_refused(f, reduce(f, x, index, x, "median"), "'median'");
  assert_refused(f, reduce(f, x, x, x, "sum"), "not float32");
  assert_refused(f, reduce(f, x, index, index, "sum"), "int64 elements");
  assert_refused(f, reduce(f, x, longs(f, "4 5"), x, "sum"), "number of dimensions");
  assert_refused(f, reduce(f, x, longs(f, "4 6 6"), x, "sum"), "in dimension 1");
  assert_refused(f, put(f, x, ABSENT, mask, ABSENT, x), "sizes of a mask");
  assert_refused(f, put(f, x, mask, ABSENT, ABSENT, floats(f, "5 5 6")), "more values");
  assert_refused(f, put(f, x, ABSENT, ABSENT, ABSENT, x), "needs an index");
  assert_refused(f, put(f, x, longs(f, "1 1 1 1 1 1 1"), ABSENT, ABSENT, x), "more than 8");
}

static bool bags(Fixture *f, Operand table, Operand factors, int mode) {
  Operand no = integer(f, 0);
  return LOWER(f, "_embedding_bag_forward_only", table, longs(f, "m"), longs(f, "9"), no,
               integer(f, mode), no, factors, integer(f, 1), integer(f, -1));
}

static void embedding_bag_gives_a_row_for_each_bag(void **state) {
  Fixture *f = *state;
  assert_true(bags(f, floats(f, "100 16"), floats(f, "m"), 0));
  assert_layout(f, f->call.results[0], "8 16", NULL);
  assert_refused(f, bags(f, floats(f, "100 16"), ABSENT, 3), "no mode 3");
  assert_refused(f, bags(f, longs(f, "100 16"), ABSENT, 0), "int64");
  assert_refused(f, bags(f, floats(f, "100 16"), longs(f, "m"), 0), "per_sample_weights");
}

static void a_sparse_embedding_is_a_gather(void **state) {
  Fixture *f = *state;
  Operand yes = integer(f, 1);
  assert_true(LOWER(f, "embedding", floats(f, "100 16"), longs(f, "m 3"), yes, yes, yes));
  assert_layout(f, f->call.results[0], "m 3 16", NULL);
  assert_ops(f, "gather");
}

static void rows_are_renormed_in_a_copy(void **state) {
  Fixture *f = *state;
  Operand table = tensor(f, AOTP_FLOAT16, "100 16", "1 100"), rows = longs(f, "m 3");
  assert_true(LOWER(f, "embedding_renorm", table, rows, real(f, 1), real(f, 2)));
  assert_layout(f, f->call.results[0], "100 16", "1 100");
  assert_ops(f, "copy renorm");
  assert_refused(f, LOWER(f, "embedding_renorm", table, rows, real(f, 1), real(f, 0)), "norm_type");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(scatter_sorts_its_targets),
      LOWER_TEST(a_separate_output_starts_as_self),
      LOWER_TEST(separated_indices_go_first),
      LOWER_TEST(a_mask_needs_no_size_from_the_gpu),
      LOWER_TEST(a_mask_beside_an_index_is_counted),
      LOWER_TEST(scatter_refusals_name_their_cause),
      LOWER_TEST(embedding_bag_gives_a_row_for_each_bag),
      LOWER_TEST(a_sparse_embedding_is_a_gather),
      LOWER_TEST(rows_are_renormed_in_a_copy),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
