#include "runtime/ops/linalg.h"
#include "runtime/ops/teams.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { KERNEL, DATA = 4096, SCRATCH = 8192 };

// What the last launch was given.
struct aotp_run {
  size_t launches;
  aotp_status status;
  aotp_launch_shape shape;
  aotp_ptr scratch;
  aotp_team_plan plan;
  uint32_t flags[AOTP_TEAM_OPERANDS];
};

void aotp_launch(aotp_run *run, size_t kernel, aotp_launch_shape shape, const aotp_arg *args,
                 size_t count) {
  (void)kernel;
  run->launches++;
  run->shape = shape;
  run->scratch = *(const aotp_ptr *)args[count - 2].value;
  run->plan = *(const aotp_team_plan *)args[count - 1].value;
  for (size_t i = 0; i + 2 < count; i++)
    run->flags[i] = args[i].flags & ~(uint32_t)AOTP_ARG_POINTER;
}

void aotp_fail(aotp_run *run, aotp_status status, const char *format, ...) {
  (void)format;
  run->status = status;
}

static aotp_view matrices(int64_t count, int64_t rows, int64_t columns) {
  return (aotp_view){DATA, AOTP_FLOAT32, 3, {count, rows, columns}, {rows * columns, columns, 1}};
}

static aotp_run exponentiated(aotp_view a) {
  aotp_run run = {0};
  int64_t side = a.shape[a.rank - 1];
  aotp_matrix_exp(&run, &a, &a, KERNEL, 3 * side * side, &(aotp_view){.data = SCRATCH});
  return run;
}

static void assert_block(aotp_run run, uint32_t lanes, uint32_t groups, uint32_t teams) {
  assert_int_equal(run.shape.block[0], lanes);
  assert_int_equal(run.shape.block[1], groups);
  assert_int_equal(run.shape.block[2], teams);
}

static void a_small_matrix_gets_a_warp_or_less(void **state) {
  (void)state;
  aotp_run run = exponentiated(matrices(1024, 6, 6));
  assert_block(run, 8, 4, 4);
  assert_int_equal(run.shape.grid[0], 256);
  assert_int_equal(run.shape.shared_bytes, 4 * 3 * 36 * 4);
  assert_int_equal(run.scratch, 0);
  assert_int_equal(run.flags[0], AOTP_ARG_WRITE);
  assert_int_equal(run.flags[1], AOTP_ARG_READ);
  assert_block(exponentiated(matrices(100000, 6, 6)), 8, 1, 16);
  assert_block(exponentiated(matrices(100000, 1, 1)), 1, 1, 64);
}

static void a_large_matrix_gets_a_block_and_scratch(void **state) {
  (void)state;
  aotp_run run = exponentiated(matrices(2, 512, 512));
  assert_block(run, 32, 32, 1);
  assert_int_equal(run.shape.shared_bytes, 0);
  assert_int_equal(run.scratch, SCRATCH);
}

static void columns_of_a_right_side_spread_over_blocks(void **state) {
  (void)state;
  aotp_run run = {0};
  aotp_view x = matrices(2, 100, 1000), a = matrices(2, 100, 100);
  aotp_substitute(&run, &x, &a, NULL, &x, AOTP_LOWER, KERNEL);
  assert_block(run, 32, 1, 4);
  assert_int_equal(run.shape.grid[0], 500);
  assert_int_equal(run.plan.parts, 1000);
}

static void batch_dimensions_merge_where_they_continue(void **state) {
  (void)state;
  aotp_view a = {DATA, AOTP_FLOAT32, 6, {7, 5, 1, 3, 2, 2}, {0, 12, 99, 4, 2, 1}};
  aotp_team_plan plan = exponentiated(a).plan;
  assert_int_equal(plan.teams, 105);
  assert_int_equal(plan.batch_rank, 2);
  assert_int_equal(plan.batch_sizes[0], 15);
  assert_int_equal(plan.operands[1].batch_strides[0], 4);
  assert_int_equal(plan.operands[1].batch_strides[1], 0);
}

static void empty_and_oversized_batches_launch_nothing(void **state) {
  (void)state;
  assert_int_equal(exponentiated(matrices(0, 3, 3)).launches, 0);
  aotp_view spread = matrices(1, 3, 3);
  spread.strides[1] = INT32_MAX / 2;
  aotp_run run = exponentiated(spread);
  assert_int_equal(run.launches, 0);
  assert_int_equal(run.status, AOTP_ERROR_ARGUMENT);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_small_matrix_gets_a_warp_or_less),
      cmocka_unit_test(a_large_matrix_gets_a_block_and_scratch),
      cmocka_unit_test(columns_of_a_right_side_spread_over_blocks),
      cmocka_unit_test(batch_dimensions_merge_where_they_continue),
      cmocka_unit_test(empty_and_oversized_batches_launch_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
