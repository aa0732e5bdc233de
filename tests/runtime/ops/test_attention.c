// Which kernel attention launches, and how, on a runtime that only notes it.
#include "runtime/ops/attention.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { NARROW, WIDE, HOPPER, DECODE, MERGE, CLUSTER };
enum { PORTABLE = AOTP_ATTENTION_NARROW | AOTP_ATTENTION_WIDE, ALL_KINDS = 31 };

static const aotp_device h100 = {90, 132, 227 * 1024}, orin = {87, 16, 163 * 1024};

struct aotp_run {
  const aotp_device *device;
  size_t count, kernels[2];
  aotp_launch_shape shapes[2];
};

void aotp_launch(aotp_run *run, size_t kernel, aotp_launch_shape shape, const aotp_arg *args,
                 size_t count) {
  (void)args, (void)count;
  assert_true(run->count < AOTP_COUNT(run->kernels));
  run->kernels[run->count] = kernel;
  run->shapes[run->count++] = shape;
}

void aotp_work(aotp_run *run, aotp_math math, double operations, double bytes) {
  (void)run, (void)math, (void)operations, (void)bytes;
}

uint32_t aotp_alignment(const aotp_run *run, aotp_ptr ptr) {
  (void)run, (void)ptr;
  return 256;
}

const aotp_device *aotp_run_device(const aotp_run *run) {
  return run->device;
}

bool aotp_kernel_usable(const aotp_run *run, size_t kernel) {
  return run->device == &h100 || (kernel != HOPPER && kernel != CLUSTER);
}

typedef struct {
  int64_t heads, queries, keys, size;
} Sizes;

static aotp_view dense(aotp_dtype dtype, int64_t heads, int64_t length, int64_t size) {
  return (aotp_view){4096, dtype, 4, {1, heads, length, size}, {0, length * size, size, 1}};
}

static aotp_run attended(const aotp_device *device, int kinds, aotp_dtype dtype, Sizes s) {
  aotp_run run = {.device = device};
  aotp_view query = dense(dtype, s.heads, s.queries, s.size);
  aotp_view key = dense(dtype, s.heads, s.keys, s.size);
  aotp_attention(&run, &query, &query, &key, &key, NULL, NULL, AOTP_NOT_CAUSAL, 1,
                 AOTP_SOFTMAX_FUSED, s.size, kinds, NARROW, WIDE, HOPPER, DECODE, MERGE, CLUSTER,
                 &key);
  return run;
}

static size_t last_kernel(const aotp_device *device, Sizes s) {
  aotp_run run = attended(device, ALL_KINDS, AOTP_FLOAT16, s);
  return run.kernels[run.count - 1];
}

static void the_gpu_and_the_sizes_pick_the_kernel(void **state) {
  (void)state;
  assert_int_equal(last_kernel(&h100, (Sizes){8, 1500, 1500, 64}), HOPPER);
  assert_int_equal(last_kernel(&h100, (Sizes){12, 128, 128, 64}), NARROW);
  assert_int_equal(last_kernel(&orin, (Sizes){8, 1500, 1500, 64}), WIDE);
  assert_int_equal(last_kernel(&orin, (Sizes){8, 16, 1500, 64}), NARROW);
  assert_int_equal(last_kernel(&h100, (Sizes){8, 1, 100, 64}), DECODE);
  assert_int_equal(last_kernel(&h100, (Sizes){8, 1, 2048, 64}), CLUSTER);
  assert_int_equal(last_kernel(&orin, (Sizes){3, 1, 2048, 64}), MERGE);
  assert_int_equal(last_kernel(&h100, (Sizes){2, 1, 100000, 64}), MERGE);
  assert_int_equal(last_kernel(&h100, (Sizes){512, 1, 2048, 64}), DECODE);
  assert_int_equal(last_kernel(&h100, (Sizes){8, 100, 0, 64}), NARROW); // No tensor map is empty.
}

static size_t kernel_for_rows_apart(int64_t key_bytes, int64_t value_bytes) {
  aotp_run run = {.device = &orin};
  aotp_view query = dense(AOTP_FLOAT16, 8, 1500, 64);
  aotp_view key = dense(AOTP_FLOAT16, 8, 2, 64), value = key;
  key.strides[2] = key_bytes / 2;
  value.strides[2] = value_bytes / 2;
  aotp_attention(&run, &query, &query, &key, &value, NULL, NULL, AOTP_NOT_CAUSAL, 1,
                 AOTP_SOFTMAX_FUSED, 64, PORTABLE, NARROW, WIDE, HOPPER, DECODE, MERGE, CLUSTER,
                 NULL);
  return run.kernels[0];
}

static void the_wide_kernel_takes_strides_of_32_bits(void **state) {
  (void)state;
  const int64_t limit = INT64_C(1) << 32;
  assert_int_equal(kernel_for_rows_apart(limit - 16, limit - 16), WIDE);
  assert_int_equal(kernel_for_rows_apart(limit, 128), NARROW);
  assert_int_equal(kernel_for_rows_apart(128, limit), NARROW);
}

static void the_portable_kernels_fit_every_gpu(void **state) {
  (void)state;
  for (aotp_dtype dtype = AOTP_FLOAT16; dtype <= AOTP_FLOAT32; dtype++)
    for (int64_t size = 32; size <= 256; size *= 2)
      for (int64_t queries = 1; queries < 10000; queries *= 3)
        for (int64_t keys = 1; keys < 1000; keys *= 2) {
          int kinds = dtype != AOTP_FLOAT32 && size <= 128 ? PORTABLE : AOTP_ATTENTION_NARROW;
          aotp_run run = attended(&h100, kinds, dtype, (Sizes){4, queries, keys, size});
          aotp_launch_shape shape = run.shapes[0];
          assert_in_range(shape.shared_bytes, 1, AOTP_ATTENTION_SHARED_BYTES);
          // The kernel loads a row in one pass, which takes up to 64 threads.
          assert_in_range(shape.block[1] * shape.block[2], 2, AOTP_ATTENTION_WARPS);
          int64_t warp_queries = AOTP_ATTENTION_WARP_QUERIES(run.kernels[0] == WIDE);
          assert_true(shape.grid[0] * shape.block[2] * warp_queries >= 4 * queries);
        }
}

static void a_small_problem_spreads_over_the_gpu(void **state) {
  (void)state;
  aotp_run run = attended(&h100, PORTABLE, AOTP_BFLOAT16, (Sizes){9, 128, 128, 64});
  assert_int_equal(run.shapes[0].grid[0], 9 * 8);
}

static void hopper_fills_the_gpu_once(void **state) {
  (void)state;
  const Sizes sizes[] = {{8, 1500, 1500, 64}, {192, 197, 197, 64}};
  for (size_t i = 0; i < AOTP_COUNT(sizes); i++) // From 192 tiles, and from 768.
    assert_int_equal(attended(&h100, ALL_KINDS, AOTP_FLOAT16, sizes[i]).shapes[0].grid[0], 384);
}

static void split_keys_fit_their_scratch(void **state) {
  (void)state;
  for (int64_t heads = 1; heads < 300; heads++) {
    aotp_run run = attended(&h100, ALL_KINDS, AOTP_FLOAT16, (Sizes){heads, 3, 1 << 20, 64});
    if (run.count == 2)
      assert_in_range(run.shapes[0].grid[0], 2 * heads, AOTP_DECODE_MOST_BLOCKS);
    assert_true(run.shapes[0].grid[0] <= heads * AOTP_DECODE_MOST_SPLITS);
  }
}

static void no_queries_launch_nothing(void **state) {
  (void)state;
  assert_int_equal(attended(&h100, ALL_KINDS, AOTP_FLOAT16, (Sizes){4, 0, 8, 64}).count, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_gpu_and_the_sizes_pick_the_kernel),
      cmocka_unit_test(the_wide_kernel_takes_strides_of_32_bits),
      cmocka_unit_test(the_portable_kernels_fit_every_gpu),
      cmocka_unit_test(a_small_problem_spreads_over_the_gpu),
      cmocka_unit_test(hopper_fills_the_gpu_once),
      cmocka_unit_test(split_keys_fit_their_scratch),
      cmocka_unit_test(no_queries_launch_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
