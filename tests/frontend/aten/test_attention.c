#include "tests/frontend/aten/fixture.h"

#include "runtime/ops/attention.h"

#include <math.h>

static AttentionOp last_op(const Fixture *f) {
  return op_attention(&f->program.run.items[f->program.run.count - 1]);
}

static Operand half(Fixture *f, const char *shape, const char *strides) {
  return tensor(f, AOTP_FLOAT16, shape, strides);
}

static bool flash(Fixture *f, Operand query, Operand key, Operand value, double dropout) {
  return LOWER(f, "_scaled_dot_product_flash_attention", query, key, value, real(f, dropout),
               integer(f, 1), integer(f, 0), ABSENT);
}

static bool efficient(Fixture *f, Operand query, Operand key, Operand value, Operand mask) {
  return LOWER(f, "_scaled_dot_product_efficient_attention", query, key, value, mask, integer(f, 0),
               real(f, 0), integer(f, 1), real(f, 0.5));
}

static bool cudnn(Fixture *f, Operand query, Operand key, Operand value, Operand mask) {
  return LOWER(f, "_scaled_dot_product_cudnn_attention", query, key, value, mask, integer(f, 0),
               real(f, 0), integer(f, 0), integer(f, 0), real(f, 0.25));
}

static void flash_follows_the_query(void **state) {
  Fixture *f = *state;
  Operand key = half(f, "m 2 24 64", NULL);
  assert_true(flash(f, half(f, "m 4 n 64", "768*n 64 768 1"), key, key, 0));
  assert_layout(f, f->call.results[0], "m 4 n 64", "256*n 64 256 1");
  assert_null(f->call.results[1]);
  assert_ops(f, "attention");
  assert_int_equal(f->program.guards.count, 0);
  assert_true(sym_is(last_op(f).causal, AOTP_CAUSAL_TO_LAST));
  assert_true(fabs(last_op(f).scale->real - 0.125) < 1e-12);
}

static void efficient_puts_heads_inside_queries(void **state) {
  Fixture *f = *state;
  assert_true(efficient(f, half(f, "2 4 10 32", NULL), half(f, "2 4 24 32", NULL),
                        half(f, "2 4 24 72", NULL), half(f, "2 1 1 24", NULL)));
  assert_layout(f, f->call.results[0], "2 4 10 72", "2880 72 288 1");
  assert_layout(f, last_op(f).mask, "2 4 10 24", "24 0 0 1");
  assert_true(sym_is(last_op(f).causal, AOTP_CAUSAL_FROM_FIRST));
  assert_true(sym_is(last_op(f).head_size, 128));
  assert_string_equal(last_op(f).narrow->module, "attention_float16_128");
}

static void a_model_gets_only_kernels_that_its_sizes_may_need(void **state) {
  enum { MANY = AOTP_ATTENTION_NARROW | AOTP_ATTENTION_HOPPER, WIDE = AOTP_ATTENTION_WIDE };
  enum { FEW = AOTP_ATTENTION_DECODE, SPLIT = AOTP_ATTENTION_SPLIT };
  static const struct {
    const char *query, *key;
    int kinds;
  } cases[] = {
      {"1 4 1 64", "1 2 100 64", FEW},
      {"1 4 1 64", "1 2 n 64", FEW | SPLIT},
      {"1 4 32 64", "1 2 n 64", MANY},
      {"1 4 n 64", "1 2 n 64", MANY | WIDE},
      {"1 4 n 64", "1 2 4096 64", MANY | WIDE | FEW | SPLIT},
      {"1 4 1 256", "1 2 n 256", AOTP_ATTENTION_NARROW},
  };
  Fixture *f = *state;
  for (size_t i = 0; i < COUNT(cases); i++) {
    Operand key = half(f, cases[i].key, NULL);
    assert_true(flash(f, half(f, cases[i].query, NULL), key, key, 0));
    assert_int_equal(last_op(f).kinds->value, cases[i].kinds);
  }
}

static void cudnn_orders_another_head_size_as_the_query(void **state) {
  Fixture *f = *state;
  assert_true(cudnn(f, half(f, "2 4 10 32", "128 32 256 1"), half(f, "2 4 24 32", NULL),
                    half(f, "2 4 24 16", NULL), ABSENT));
  assert_layout(f, f->call.results[0], "2 4 10 16", "64 16 128 1");
  assert_true(sym_is(last_op(f).causal, AOTP_NOT_CAUSAL));
}

static void unaligned_rows_go_through_scratch(void **state) {
  Fixture *f = *state;
  Operand odd = half(f, "1 2 5 6", NULL);
  assert_true(cudnn(f, half(f, "1 2 5 8", NULL), half(f, "1 2 5 8", "80 40 1 5"), odd, ABSENT));
  assert_layout(f, f->call.results[0], "1 2 5 6", NULL);
  assert_ops(f, "copy fill_integer copy attention copy");
}

static bool flash_forward(Fixture *f, Operand query, Operand key, Operand starts, Operand left,
                          Operand right, Operand blocks) {
  Operand no = integer(f, 0);
  return LOWER(f, "_flash_attention_forward_v2", query, key, key, starts, starts, no, no,
               real(f, 0), no, no, ABSENT, left, right, ABSENT, ABSENT, blocks, ABSENT);
}

static bool efficient_forward(Fixture *f, Operand query, Operand key, int mask_type,
                              Operand window) {
  return LOWER(f, "_efficient_attention_forward", query, key, key, ABSENT, ABSENT, ABSENT, ABSENT,
               ABSENT, real(f, 0), integer(f, mask_type), integer(f, 0), ABSENT, ABSENT, window);
}

static void the_forward_calls_have_lengths_before_heads(void **state) {
  Fixture *f = *state;
  Operand query = half(f, "2 10 4 32", "1280 32 320 1"), key = half(f, "2 24 2 32", NULL);
  assert_true(flash_forward(f, query, key, ABSENT, integer(f, -1), integer(f, 0), ABSENT));
  assert_layout(f, f->call.results[0], "2 10 4 32", "1280 32 320 1");
  assert_layout(f, op_attention(f->program.run.items).key, "2 2 24 32", "1536 32 64 1");
  assert_true(sym_is(last_op(f).causal, AOTP_CAUSAL_TO_LAST));
  const int causals[] = {AOTP_NOT_CAUSAL, AOTP_CAUSAL_FROM_FIRST, AOTP_CAUSAL_TO_LAST};
  for (int type = 0; type < 3; type++) {
    assert_true(efficient_forward(f, query, key, type, ABSENT));
    assert_layout(f, f->call.results[0], "2 10 4 32", NULL);
    assert_true(sym_is(last_op(f).causal, causals[type]));
  }
}

static void the_forward_calls_refuse_what_else_they_take(void **state) {
  Fixture *f = *state;
  Operand x = half(f, "1 8 4 32", NULL), row = tensor(f, AOTP_INT32, "2", NULL),
          two = integer(f, 2);
  assert_refused(f, flash_forward(f, x, x, row, ABSENT, ABSENT, ABSENT), "cum_seq_q");
  assert_refused(f, flash_forward(f, x, x, ABSENT, two, ABSENT, ABSENT), "window_size_left");
  assert_refused(f, flash_forward(f, x, x, ABSENT, ABSENT, two, ABSENT), "window_size_right");
  assert_refused(f, flash_forward(f, x, x, ABSENT, ABSENT, ABSENT, row), "block_table");
  assert_refused(f, efficient_forward(f, x, x, 1, two), "window_size");
  assert_refused(f, efficient_forward(f, x, x, 3, ABSENT), "custom_mask_type 3");
}

static void large_heads_become_matmuls(void **state) {
  Fixture *f = *state;
  Operand x = half(f, "1 1 4096 512", NULL);
  assert_true(flash(f, x, x, x, 0));
  assert_ops(f, "matmul softmax matmul");
  assert_layout(f, op_softmax(&f->selected.items[1]).scores, "1 1 4096 4096", NULL);
}

static void large_heads_take_many_queries_in_slices(void **state) {
  Fixture *f = *state;
  Operand query = half(f, "1 2 8193 264", NULL), shared = half(f, "1 1 4096 264", NULL);
  assert_true(flash(f, query, shared, shared, 0));
  assert_ops(f, "copy copy matmul softmax matmul matmul softmax matmul matmul softmax matmul");
  MatmulOp last = op_matmul(&f->selected.items[10]);
  assert_layout(f, last.out, "2 2731 264", "2162952 264 1");
  assert_true(sym_is(last.out->offset_bytes, 2 * 2731 * 264 * 2));
}

static void refusals_name_their_cause(void **state) {
  Fixture *f = *state;
  Operand x = half(f, "1 4 8 32", NULL);
  Operand three = half(f, "1 3 8 32", NULL);
  Operand doubles = tensor(f, AOTP_FLOAT64, "1 4 8 32", NULL);
  assert_refused(f, flash(f, x, x, x, 0.1), "dropout");
  assert_refused(f, flash(f, x, three, three, 0), "must divide");
  assert_refused(f, flash(f, x, x, half(f, "1 4 9 32", NULL), 0), "lengths of key and value");
  assert_refused(f, flash(f, x, x, half(f, "4 8 32", NULL), 0), "4 dimensions");
  assert_refused(f, flash(f, doubles, doubles, doubles, 0), "float64");
  assert_refused(f, flash(f, x, doubles, x, 0), "differ in type");
  assert_refused(f, cudnn(f, x, x, x, tensor(f, AOTP_BOOL, "8 8", NULL)), "mask of bool");
  assert_refused(f, cudnn(f, x, x, x, half(f, "8 7", NULL)), "does not broadcast");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(flash_follows_the_query),
      LOWER_TEST(efficient_puts_heads_inside_queries),
      LOWER_TEST(a_model_gets_only_kernels_that_its_sizes_may_need),
      LOWER_TEST(cudnn_orders_another_head_size_as_the_query),
      LOWER_TEST(unaligned_rows_go_through_scratch),
      LOWER_TEST(the_forward_calls_have_lengths_before_heads),
      LOWER_TEST(the_forward_calls_refuse_what_else_they_take),
      LOWER_TEST(large_heads_become_matmuls),
      LOWER_TEST(large_heads_take_many_queries_in_slices),
      LOWER_TEST(refusals_name_their_cause),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
