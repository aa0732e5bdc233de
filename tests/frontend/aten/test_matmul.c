#include "tests/frontend/aten/fixture.h"

#include "compiler/support/text.h"
#include "runtime/ops/gemm_params.h"

#include <string.h>

enum { OUT, LEFT, RIGHT, BIAS, ALPHA, BETA, VARIANTS, SUM, PARTIALS, ARITHMETIC };

static Operand half(Fixture *f, const char *shape, const char *strides) {
  return tensor(f, AOTP_FLOAT16, shape, strides);
}

// Whether the name of one of the last op's variants starts so.
static bool has_variant(const Fixture *f, const char *start) {
  const Operand *variants = &last_operands(f)[VARIANTS];
  for (size_t i = 0; i < variants->count; i++)
    if (starts_with(variants->variants[i].kernel->entry, start))
      return true;
  return false;
}

static void aligned_operands_are_not_copied(void **state) {
  Fixture *f = *state;
  Operand out = half(f, "n 72", NULL), left = half(f, "n 64", NULL);
  assert_true(LOWER(f, "mm_out", out, left, half(f, "64 72", "1 64")));
  assert_false(has_variant(f, "product_by_rows"));
  assert_true(LOWER(f, "mm_out", out, left, half(f, "64 72", NULL)));
  assert_true(has_variant(f, "product_by_rows_float16"));
  assert_ops(f, "matmul matmul");
  assert_int_equal(f->program.guards.count, 0);
}

static void odd_lines_are_padded(void **state) {
  Fixture *f = *state;
  assert_true(
      LOWER(f, "mm_out", half(f, "5 10", NULL), half(f, "5 13", NULL), half(f, "13 10", NULL)));
  assert_ops(f, "copy copy matmul");
  assert_layout(f, last_operands(f)[LEFT].tensor, "5 13", "16 1");
  assert_layout(f, last_operands(f)[RIGHT].tensor, "13 10", "16 1");
}

static void an_unaligned_start_or_a_transposed_left_is_copied(void **state) {
  Fixture *f = *state;
  Tensor *right = tensor_clone(&f->arena, half(f, "16 8", "1 16").tensor);
  right->offset_bytes = sym_int(&f->syms, 8);
  right->buffer->size_bytes = sym_plus(&f->syms, right->buffer->size_bytes, 8);
  assert_true(
      LOWER(f, "mm_out", half(f, "8 8", NULL), half(f, "8 16", "1 8"), operand_read(right)));
  assert_ops(f, "copy copy matmul");
  assert_layout(f, last_operands(f)[LEFT].tensor, "8 16", NULL);
  assert_true(sym_is(last_operands(f)[RIGHT].tensor->offset_bytes, 0));
}

static void a_broadcast_batch_is_copied_once(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "bmm_out", half(f, "9 4 8", NULL), half(f, "9 4 3", "0 3 1"),
                    half(f, "9 3 8", NULL)));
  const Tensor *left = last_operands(f)[LEFT].tensor;
  assert_layout(f, left, "9 4 3", "0 8 1");
  assert_true(sym_is(left->buffer->size_bytes, 64));
}

static void the_bias_is_broadcast_and_the_factors_keep_their_places(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "baddbmm_out", half(f, "2 n 8", NULL), half(f, "n 1", NULL),
                    half(f, "2 n 16", NULL), half(f, "2 16 8", NULL), integer(f, 2), real(f, 0.5)));
  assert_layout(f, last_operands(f)[BIAS].tensor, "2 n 8", "0 1 0");
  assert_ptr_equal(last_operands(f)[BETA].scalar, sym_float(&f->syms, 2));
  assert_ptr_equal(last_operands(f)[ALPHA].scalar, sym_float(&f->syms, 0.5));
}

static void vectors_and_summed_batches_become_matrices(void **state) {
  Fixture *f = *state;
  Operand one = real(f, 1);
  assert_true(
      LOWER(f, "addmv", half(f, "", NULL), half(f, "5 8", NULL), half(f, "8", NULL), one, one));
  assert_layout(f, f->call.results[0], "5", NULL);
  assert_layout(f, last_operands(f)[RIGHT].tensor, "8 5", "1 8");
  assert_true(LOWER(f, "addbmm", half(f, "7", NULL), half(f, "3 5 8", NULL), half(f, "3 8 7", NULL),
                    one, one));
  assert_layout(f, f->call.results[0], "5 7", NULL);
  assert_layout(f, last_operands(f)[LEFT].tensor, "5 24", NULL);
  assert_layout(f, last_operands(f)[RIGHT].tensor, "24 7", "1 24");
}

static void only_a_deep_matmul_of_fixed_size_is_split(void **state) {
  Fixture *f = *state;
  Operand right = half(f, "65536 10", "1 65536");
  assert_true(LOWER(f, "mm_out", half(f, "7 10", NULL), half(f, "7 65536", NULL), right));
  const Tensor *partials = last_operands(f)[PARTIALS].tensor;
  assert_string_equal(last_operands(f)[SUM].kernel->entry, "tile_sum");
  assert_true(partials->shape[0]->value > 1);
  assert_string_equal(sizes_text(&f->arena, partials->shape + 1, 3), "[1, 7, 12]");
  assert_true(LOWER(f, "mm_out", half(f, "n 10", NULL), half(f, "n 65536", NULL), right));
  assert_int_equal(last_operands(f)[PARTIALS].kind, OPERAND_NONE);
}

static void a_dynamic_size_gets_a_small_tile_and_a_large_one(void **state) {
  Fixture *f = *state;
  assert_true(LOWER(f, "mm_out", half(f, "m 1024", NULL), half(f, "m 1024", NULL),
                    half(f, "1024 1024", NULL)));
  assert_true(has_variant(f, "product_by_rows_float16_16x"));
  assert_true(has_variant(f, "product_by_rows_float16_128x"));
  assert_true(has_variant(f, "hopper_by_rows_float16_128x"));
}

static void hopper_s_kernels_come_only_where_they_can_run_and_win(void **state) {
  Fixture *f = *state;
  Operand left = half(f, "4096 1024", NULL), right = half(f, "1024 1024", "1 1024");
  assert_true(LOWER(f, "mm_out", half(f, "4096 1024", NULL), left, right));
  assert_true(has_variant(f, "hopper_float16") && has_variant(f, "product_float16"));
  assert_true(LOWER(f, "mm_out", half(f, "4096 1024", "1 4096"), left, right));
  assert_false(has_variant(f, "hopper"));
  assert_true(LOWER(f, "mm_out", half(f, "8 8", NULL), half(f, "8 8", NULL), half(f, "8 8", NULL)));
  assert_int_equal(last_operands(f)[VARIANTS].count, 1);
}

static bool has_turned_tile(Fixture *f, const char *bias_strides) {
  assert_true(LOWER(f, "addmm_out", half(f, "3152 768", NULL), half(f, "3152 768", bias_strides),
                    half(f, "3152 3072", NULL), half(f, "3072 768", "1 3072"), real(f, 1),
                    real(f, 1)));
  assert_true(has_variant(f, "hopper_float16"));
  return has_variant(f, "hopper_float16_144x128");
}

static void rows_are_divided_evenly_unless_the_bias_is_a_matrix(void **state) {
  assert_true(has_turned_tile(*state, "0 1"));
  assert_false(has_turned_tile(*state, "768 1"));
}

static bool splits_floats(Fixture *f, const char *left, const char *right, const char *out) {
  assert_true(LOWER(f, "mm_out", tensor(f, AOTP_FLOAT32, out, NULL),
                    tensor(f, AOTP_FLOAT32, left, NULL), tensor(f, AOTP_FLOAT32, right, NULL)));
  return last_operands(f)[ARITHMETIC].scalar->value == AOTP_GEMM_SPLIT_FLOATS;
}

static void floats_are_split_only_in_deep_matmuls_and_unless_disabled(void **state) {
  Fixture *f = *state;
  assert_true(splits_floats(f, "256 128", "128 64", "256 64"));
  assert_false(splits_floats(f, "256 124", "124 64", "256 64"));
  assert_true(splits_floats(f, "64 192", "192 64", "64 64"));
  assert_false(splits_floats(f, "64 188", "188 64", "64 64"));
  assert_false(splits_floats(f, "64 k", "k 64", "64 64"));
  f->model.exact_float32 = true;
  assert_false(splits_floats(f, "256 128", "128 64", "256 64"));
}

static void refusals_name_their_cause(void **state) {
  Fixture *f = *state;
  Operand square = half(f, "8 8", NULL), wide = half(f, "8 9", NULL), one = real(f, 1);
  Operand longs = tensor(f, AOTP_INT64, "8 8", NULL), floats = tensor(f, AOTP_FLOAT32, "8 8", NULL);
  assert_refused(f, LOWER(f, "mm_out", longs, longs, longs), "int64 is not supported");
  assert_refused(f, LOWER(f, "mm_out", floats, square, square), "mixes float16 with float32");
  assert_refused(f, LOWER(f, "mm_out", square, wide, square), "the inner sizes: 9 must equal 8");
  assert_refused(f, LOWER(f, "mm_out", square, square, wide), "the result's size");
  assert_refused(f, LOWER(f, "bmm_out", square, square, square), "must have 3 dimensions");
  assert_refused(f, LOWER(f, "addmm_out", square, wide, square, square, one, one), "broadcast");
  assert_refused(f, LOWER(f, "mm_dtype_out", floats, square, square, integer(f, AOTP_FLOAT16)),
                 "out_dtype");
  assert_true(LOWER(f, "mm_dtype_out", floats, square, square, integer(f, AOTP_FLOAT32)));
  assert_true(LOWER(f, "bmm_dtype_out", tensor(f, AOTP_FLOAT32, "3 8 8", NULL),
                    half(f, "3 8 8", NULL), half(f, "3 8 8", NULL), integer(f, AOTP_FLOAT32)));
}

static bool trilinear(Fixture *f, const char *summed) {
  return LOWER(f, "_trilinear", half(f, "n 8", NULL), half(f, "5 8 16", NULL),
               half(f, "n 16", NULL), list(f, "1 3"), list(f, "0"), list(f, "1 2"), list(f, summed),
               integer(f, 1));
}

static void a_bilinear_layer_is_two_matmuls(void **state) {
  Fixture *f = *state;
  assert_true(trilinear(f, "2 3"));
  assert_layout(f, f->call.results[0], "n 5", NULL);
  assert_ops(f, "matmul matmul");
  assert_refused(f, trilinear(f, "2"), "nn.Bilinear");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(aligned_operands_are_not_copied),
      LOWER_TEST(odd_lines_are_padded),
      LOWER_TEST(an_unaligned_start_or_a_transposed_left_is_copied),
      LOWER_TEST(a_broadcast_batch_is_copied_once),
      LOWER_TEST(the_bias_is_broadcast_and_the_factors_keep_their_places),
      LOWER_TEST(vectors_and_summed_batches_become_matrices),
      LOWER_TEST(only_a_deep_matmul_of_fixed_size_is_split),
      LOWER_TEST(a_dynamic_size_gets_a_small_tile_and_a_large_one),
      LOWER_TEST(a_bilinear_layer_is_two_matmuls),
      LOWER_TEST(hopper_s_kernels_come_only_where_they_can_run_and_win),
      LOWER_TEST(rows_are_divided_evenly_unless_the_bias_is_a_matrix),
      LOWER_TEST(floats_are_split_only_in_deep_matmuls_and_unless_disabled),
      LOWER_TEST(refusals_name_their_cause),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
