#include "runtime/ops/matvec.h"
#include "runtime/ops/quantised_matmul.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define LIST(...) ((const aotp_view *const[AOTP_MATVEC_PRODUCTS]){__VA_ARGS__})

enum { MATVEC_KERNEL, TILE_KERNEL, CONSTANT = 4096, WRITTEN = 8192 };

struct aotp_run {
  aotp_device device;
  size_t launches, kernel;
  aotp_launch_shape shape;
  aotp_streaming_params params;
  double operations;
  bool failed;
};

void aotp_launch(aotp_run *run, size_t kernel, aotp_launch_shape shape, const aotp_arg *args,
                 size_t count) {
  assert_true(count > 0 && args->bytes == sizeof run->params);
  memcpy(&run->params, args->value, sizeof run->params);
  run->launches++;
  run->kernel = kernel;
  run->shape = shape;
}

void aotp_work(aotp_run *run, aotp_math math, double operations, double bytes) {
  (void)math;
  (void)bytes;
  run->operations = operations;
}

void aotp_fail(aotp_run *run, aotp_status status, const char *format, ...) {
  (void)format;
  run->failed = status != AOTP_OK;
}

bool aotp_failed(const aotp_run *run) {
  return run->failed;
}

bool aotp_is_constant(const aotp_run *run, aotp_ptr ptr) {
  (void)run;
  return ptr == CONSTANT;
}

const aotp_device *aotp_run_device(const aotp_run *run) {
  return &run->device;
}

static const aotp_device devices[] = {
    {90, 132, 227 * 1024}, {87, 4, 163 * 1024}, {86, 84, 99 * 1024}, {90, 1, 227 * 1024}};

static aotp_view matrix(aotp_ptr data, aotp_dtype dtype, int64_t rows, int64_t columns) {
  return (aotp_view){data, dtype, 2, {rows, columns}, {columns, 1}};
}

// Of weights with `columns` and with a quarter of that.
static aotp_run two_products(aotp_device device, int64_t rows, int64_t depth, int64_t columns,
                             int64_t distance) {
  aotp_run run = {.device = device};
  const aotp_view a = matrix(WRITTEN, AOTP_FLOAT16, rows, depth);
  const aotp_view wide = matrix(CONSTANT, AOTP_FLOAT16, columns, depth);
  const aotp_view narrow = matrix(CONSTANT, AOTP_FLOAT16, columns / 4, depth);
  aotp_matvec(&run, MATVEC_KERNEL, rows, depth, AOTP_FLOAT16, &a, NULL, LIST(NULL),
              LIST(&wide, &narrow), LIST(NULL), LIST(NULL), AOTP_FLOAT16, 0,
              (int64_t[]){distance, distance, 1}, LIST(NULL), LIST(NULL), LIST(NULL));
  return run;
}

static aotp_run quantised(aotp_ptr weights, int64_t rows, int64_t depth) {
  aotp_run run = {.device = devices[0]};
  const aotp_view a = matrix(WRITTEN, AOTP_INT8, rows, depth);
  const aotp_view weight = matrix(weights, AOTP_INT8, 100, depth);
  const aotp_view out = matrix(WRITTEN, AOTP_INT32, rows, 100);
  aotp_quantised_matmul(&run, &out, &a, NULL, &weight, NULL, NULL, 0, TILE_KERNEL, MATVEC_KERNEL,
                        32);
  return run;
}

static void assert_fits(const aotp_run *run, int64_t rows) {
  const aotp_streaming_params *p = &run->params;
  assert_in_range(run->shape.shared_bytes, 1, run->device.shared_bytes);
  assert_in_range(p->batch * p->block_rows, 1, AOTP_MATVEC_ROWS);
  assert_true(run->shape.grid[1] * p->block_rows >= rows);
  assert_int_equal(p->weights[1].first_block, p->weights[0].blocks);
  assert_int_equal(p->weights[2].first_block, run->shape.grid[0]);
  for (int i = 0; i < 2; i++)
    assert_in_range(p->weights[i].blocks, 1, p->weights[i].units);
}

static void every_launch_fits_its_gpu(void **state) {
  (void)state;
  const int64_t depths[] = {8, 576, 8192, AOTP_MATVEC_ROW_BYTES / 2};
  for (size_t i = 0; i < AOTP_COUNT(devices) * AOTP_COUNT(depths); i++)
    for (int64_t rows = 1; rows <= 32; rows++)
      for (int64_t columns = 4; columns < 300000; columns *= 5) {
        const aotp_run run = two_products(devices[i / AOTP_COUNT(depths)], rows,
                                          depths[i % AOTP_COUNT(depths)], columns, 1);
        assert_fits(&run, rows);
      }
}

// A multiprocessor has 228 KiB, and the driver takes one for each block.
static void only_short_blocks_share_a_multiprocessor(void **state) {
  (void)state;
  for (int64_t depth = 512; depth <= 16384; depth *= 2) {
    const aotp_run run = two_products(devices[0], 1, depth, 1024, 1);
    assert_int_equal(run.shape.shared_bytes <= 113 * 1024, depth <= 2048);
  }
}

// As the kernel counts them.
static void units_take_each_strip_once(void **state) {
  (void)state;
  for (int64_t distance = 1; distance < 1000; distance = 2 * distance + 1) {
    const aotp_streamed_weight w =
        two_products(devices[0], 1, 64, 20001, distance).params.weights[0];
    int taken[4096] = {0};
    for (uint64_t unit = 0; unit < (uint64_t)w.units; unit++)
      for (uint64_t which = 0; which < 2; which++)
        taken[unit + ((2 * unit * w.reciprocal >> 32) + which) * (uint64_t)w.distance]++;
    for (int strip = 0; strip * AOTP_STRIP_COLUMNS < w.columns; strip++)
      assert_int_equal(taken[strip], 1);
  }
}

static void the_rows_of_a_run_choose_its_kernel(void **state) {
  (void)state;
  assert_int_equal(quantised(CONSTANT, 0, 64).launches, 0);
  assert_int_equal(quantised(CONSTANT, 32, 64).kernel, MATVEC_KERNEL);
  const aotp_run run = quantised(CONSTANT, 33, 64);
  assert_int_equal(run.kernel, TILE_KERNEL);
  assert_true(run.operations == 2 * 33 * 64 * 100);
  assert_true(quantised(CONSTANT, 33, INT32_MAX).failed);
}

static void only_constant_weights_are_fetched_early(void **state) {
  (void)state;
  assert_true(quantised(CONSTANT, 1, 64).params.is_constant);
  assert_false(quantised(WRITTEN, 1, 64).params.is_constant);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_launch_fits_its_gpu),
      cmocka_unit_test(only_short_blocks_share_a_multiprocessor),
      cmocka_unit_test(units_take_each_strip_once),
      cmocka_unit_test(the_rows_of_a_run_choose_its_kernel),
      cmocka_unit_test(only_constant_weights_are_fetched_early),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
