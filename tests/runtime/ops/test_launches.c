#include "runtime/ops/copy.h"
#include "runtime/ops/fft.h"
#include "runtime/ops/nms.h"
#include "runtime/ops/pool.h"
#include "runtime/ops/random.h"
#include "runtime/ops/scan.h"
#include "runtime/ops/sort.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { FIRST_KERNEL, SECOND_KERNEL, MOST_LAUNCHES = 8, MOST_ARGS = 9 };

typedef struct {
  size_t kernel;
  aotp_launch_shape shape;
  union {
    aotp_ptr ptr;
    int32_t small;
    int64_t large;
    aotp_iterator iterator;
    aotp_sort_plan sort;
    aotp_fft_pass fft;
    aotp_elementwise_plan elementwise;
    aotp_pool_plan pool;
    aotp_nms_plan nms;
  } args[MOST_ARGS];
} Launch;

struct aotp_run {
  Launch launches[MOST_LAUNCHES];
  size_t count;
};

void aotp_launch(aotp_run *run, size_t kernel, aotp_launch_shape shape, const aotp_arg *args,
                 size_t count) {
  assert_true(run->count < MOST_LAUNCHES && count <= MOST_ARGS);
  Launch *launch = &run->launches[run->count++];
  *launch = (Launch){.kernel = kernel, .shape = shape};
  for (size_t i = 0; i < count; i++)
    memcpy(&launch->args[i], args[i].value, args[i].bytes);
}

uint32_t aotp_alignment(const aotp_run *run, aotp_ptr ptr) {
  (void)run;
  ptr |= 256;
  return (uint32_t)(ptr & -ptr);
}

const aotp_device *aotp_run_device(const aotp_run *run) {
  static const aotp_device device = {90, 132, 227 * 1024};
  (void)run;
  return &device;
}

static aotp_view dense(aotp_dtype dtype, int64_t a, int64_t b, int64_t c, int64_t d) {
  return (aotp_view){4096, dtype, 4, {a, b, c, d}, {b * c * d, c * d, d, 1}};
}

static Launch copied(aotp_view to, aotp_view from) {
  aotp_run run = {0};
  aotp_copy(&run, FIRST_KERNEL, SECOND_KERNEL, &to, &from);
  assert_int_equal(run.count, 1);
  return run.launches[0];
}

static void a_copy_moves_the_widest_aligned_units(void **state) {
  (void)state;
  aotp_view to = dense(AOTP_FLOAT16, 3, 1, 5, 8);
  aotp_view from = to;
  Launch launch = copied(to, from);
  assert_int_equal(launch.args[2].iterator.rank, 1);
  assert_int_equal(launch.args[2].iterator.count, 15);
  assert_int_equal(launch.args[3].small, 16);
  from.strides[0] += 4;
  assert_int_equal(copied(to, from).args[3].small, 8);
  from.data += 2;
  assert_int_equal(copied(to, from).args[3].small, 2);
}

static void a_change_of_layout_turns_tiles(void **state) {
  (void)state;
  aotp_view channels_last = {4096, AOTP_FLOAT32, 4, {2, 40, 9, 9}, {3240, 1, 360, 40}};
  Launch launch = copied(dense(AOTP_FLOAT32, 2, 40, 9, 9), channels_last);
  assert_int_equal(launch.kernel, SECOND_KERNEL);
  assert_int_equal(launch.shape.grid[0], 2 * 1 * 2); // Images, and tiles of 64.
}

static void topk_merges_only_what_it_keeps(void **state) {
  (void)state;
  aotp_run run = {0};
  aotp_view input = dense(AOTP_FLOAT32, 1, 1, 3, 4 * AOTP_SORT_TILE + 2);
  aotp_view values = dense(AOTP_FLOAT32, 1, 1, 3, 7);
  aotp_view indices = dense(AOTP_INT64, 1, 1, 3, 7);
  aotp_view scratch = dense(AOTP_UINT8, 2, 3, 35, 8);
  aotp_sort(&run, FIRST_KERNEL, SECOND_KERNEL, &values, &indices, &input, &scratch, 3, 1);
  assert_int_equal(run.count, 4);
  assert_int_equal(run.launches[0].shape.grid[0], 3 * 5);
  const int64_t items[] = {0, 4 * 7 + 2, 2 * 7 + 2, 7 + 2};
  for (size_t i = 1; i < AOTP_COUNT(items); i++) {
    assert_int_equal(run.launches[i].args[6].large, items[i]);
    assert_int_equal(run.launches[i].args[4].ptr, run.launches[i - 1].args[3].ptr);
    assert_int_not_equal(run.launches[i].args[4].ptr, run.launches[i].args[3].ptr);
  }
}

static void pooling_threads_follow_memory(void **state) {
  (void)state;
  aotp_run run = {0};
  aotp_view out = dense(AOTP_FLOAT32, 2, 8, 2, 2);
  aotp_view input = dense(AOTP_FLOAT32, 2, 8, 30, 30);
  aotp_adaptive_pool(&run, FIRST_KERNEL, &out, NULL, &input, 2);
  assert_int_equal(run.launches[0].args[3].pool.lanes, 32);
  out = (aotp_view){4096, AOTP_FLOAT32, 4, {2, 8, 2, 2}, {32, 1, 16, 8}};
  input = (aotp_view){4096, AOTP_FLOAT32, 4, {2, 8, 30, 30}, {7200, 1, 240, 8}};
  aotp_adaptive_pool(&run, FIRST_KERNEL, &out, NULL, &input, 2);
  assert_int_equal(run.launches[1].args[3].pool.lanes, 1);
  assert_int_equal(run.launches[1].args[3].pool.inner.count, 8);
}

static void suppress(aotp_run *run, int64_t count) {
  aotp_view boxes = {4096, AOTP_FLOAT32, 2, {count, 4}, {4, 1}};
  aotp_view row = {8192, AOTP_INT64, 1, {count}, {1}};
  aotp_nms(run, FIRST_KERNEL, SECOND_KERNEL, &boxes, &row, &row, &row, &row, 0.5);
}

static void boxes_are_suppressed_a_panel_at_a_time(void **state) {
  (void)state;
  aotp_run run = {0};
  suppress(&run, 2100);
  assert_int_equal(run.count, 6);
  assert_int_equal(run.launches[4].args[5].nms.first, 2048);
  assert_int_equal(run.launches[4].args[5].nms.size, 52);
  assert_int_equal(run.launches[4].shape.grid[1], 2 + 64);
  run.count = 0;
  suppress(&run, 0);
  assert_int_equal(run.launches[run.count - 1].kernel, SECOND_KERNEL);
  assert_int_equal(run.launches[run.count - 1].shape.grid[0], 1);
}

static void only_a_long_scan_finds_totals_first(void **state) {
  (void)state;
  aotp_run run = {0};
  aotp_view rows = dense(AOTP_FLOAT32, 1, 1, 8, 1025);
  aotp_scan(&run, FIRST_KERNEL, &rows, NULL, &rows, NULL, 2, AOTP_SCAN_SUM);
  assert_int_equal(run.count, 1);
  aotp_scan(&run, FIRST_KERNEL, &rows, NULL, &rows, &rows, 3, AOTP_SCAN_SUM);
  assert_int_equal(run.count, 3);
  assert_int_equal(run.launches[1].args[0].ptr, 0);
  assert_int_equal(run.launches[2].shape.grid[0], 8 * 2 * 32 / AOTP_ITERATOR_THREADS);
}

static void assert_radices(aotp_dtype dtype, int64_t length,
                           const int32_t radices[MOST_LAUNCHES + 1]) {
  aotp_run run = {0};
  aotp_view rows = dense(dtype, 1, 1, 3000, length);
  aotp_fft(&run, FIRST_KERNEL, &rows, &rows, &rows, 3, length, 0, 1);
  for (size_t i = 0; i < run.count; i++) {
    assert_int_equal(run.launches[i].args[2].fft.radix, radices[i]);
    assert_int_equal(run.launches[i].args[2].fft.is_last, i + 1 == run.count);
    assert_true(run.launches[i].shape.shared_bytes <= AOTP_FFT_SHARED_BYTES);
  }
  assert_int_equal(radices[run.count], 0);
}

static void an_fft_takes_as_few_passes_as_fit(void **state) {
  (void)state;
  assert_radices(AOTP_COMPLEX64, 400, (int32_t[MOST_LAUNCHES + 1]){400, 0});
  assert_radices(AOTP_COMPLEX64, 2048, (int32_t[MOST_LAUNCHES + 1]){2048, 0});
  assert_radices(AOTP_COMPLEX128, 2048, (int32_t[MOST_LAUNCHES + 1]){256, 8, 0});
  assert_radices(AOTP_COMPLEX64, 48000, (int32_t[MOST_LAUNCHES + 1]){250, 192, 0});
  assert_radices(AOTP_COMPLEX64, 131, (int32_t[MOST_LAUNCHES + 1]){512, 512, 0});
  for (int32_t length = 1; length <= AOTP_FFT_MAX_PRIME; length++)
    assert_radices(AOTP_COMPLEX128, length, (int32_t[MOST_LAUNCHES + 1]){length, 0});
}

static void a_draw_of_several_blocks_is_counted_afterwards(void **state) {
  (void)state;
  for (int64_t extra = 0; extra < 2; extra++) {
    aotp_run run = {0};
    aotp_view out = dense(AOTP_FLOAT32, 1, 1, 1, AOTP_ITERATOR_THREADS + extra);
    aotp_random(&run, FIRST_KERNEL, SECOND_KERNEL, "normal", &out, &out, &out, NULL);
    assert_int_equal(run.count, 1 + extra);
    assert_int_equal(run.launches[extra].kernel, extra ? SECOND_KERNEL : FIRST_KERNEL);
  }
}

static void empty_tensors_launch_nothing(void **state) {
  (void)state;
  aotp_run run = {0};
  aotp_view empty = dense(AOTP_FLOAT32, 0, 4, 8, 32);
  aotp_copy(&run, FIRST_KERNEL, SECOND_KERNEL, &empty, &empty);
  aotp_fill_float(&run, FIRST_KERNEL, &empty, 1);
  aotp_sort(&run, FIRST_KERNEL, SECOND_KERNEL, &empty, &empty, &empty, NULL, 0, 0);
  aotp_adaptive_pool(&run, FIRST_KERNEL, &empty, NULL, &empty, 2);
  assert_int_equal(run.count, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_copy_moves_the_widest_aligned_units),
      cmocka_unit_test(a_change_of_layout_turns_tiles),
      cmocka_unit_test(topk_merges_only_what_it_keeps),
      cmocka_unit_test(pooling_threads_follow_memory),
      cmocka_unit_test(boxes_are_suppressed_a_panel_at_a_time),
      cmocka_unit_test(only_a_long_scan_finds_totals_first),
      cmocka_unit_test(an_fft_takes_as_few_passes_as_fit),
      cmocka_unit_test(a_draw_of_several_blocks_is_counted_afterwards),
      cmocka_unit_test(empty_tensors_launch_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
