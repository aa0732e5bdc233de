// Tensor maps are encoded for the addresses of each run, and order commands as pointers do.
#include "tests/runtime/rig.h"

enum { FLOAT32 = 7, SWIZZLE_32_BYTES = 1, PROMOTE_128_BYTES = 2, BIT = 21 };

static const char ptx[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                          ".visible .entry tiles(.param .align 64 .b8 from[128], .param .u32 count,"
                          " .param .align 64 .b8 to[128])\n{\nret;\n}\n";
static _Alignas(8) unsigned char fatbin[sizeof ptx + 96];

static void tiles_copy(aotp_run *run, aotp_ptr from, aotp_ptr to) {
  aotp_view source = {from, AOTP_FLOAT32, 2, {aotp_sizes(run)[0] / 8, 8}, {8, 1}};
  aotp_view target = source;
  target.data = to;
  const aotp_arg args[] = {
      AOTP_TENSOR_MAP(AOTP_ARG_READ, source, {2, 8}, FLOAT32, SWIZZLE_32_BYTES, PROMOTE_128_BYTES),
      AOTP_VALUE(uint32_t, 77), AOTP_TENSOR_MAP(AOTP_ARG_WRITE, target, {1, 4}, FLOAT32, 0, 0)};
  aotp_launch(run, 0, (aotp_launch_shape){{1, 1, 1}, {32, 1, 1}, 0}, args, AOTP_COUNT(args));
}

static void list_steps(aotp_run *run) {
  const int64_t bytes = aotp_sizes(run)[0] * (int64_t)sizeof(float);
  const aotp_ptr a = aotp_buffer(run, 0, bytes), b = aotp_buffer(run, bytes, bytes);
  tiles_copy(run, aotp_input(run, 0), a);
  tiles_copy(run, aotp_input(run, 0), b);
  tiles_copy(run, a, aotp_output(run, 0));
}

static void start(void) {
  static const aotp_module_info module = {"tiles", fatbin, false, 0};
  static const aotp_kernel_info kernel = {.name = "tiles", .entry = "tiles"};
  fake_fatbin(fatbin, ptx);
  rig.program.modules = &module;
  rig.program.kernels = &kernel;
  rig.program.module_count = rig.program.kernel_count = 1;
  rig.program.prepare = NULL;
  rig.program.run = list_steps;
  fake_hook(NULL, NULL);
  rig_start();
}

static FakeTensorMap map_of(size_t step, size_t arg) {
  FakeTensorMap map;
  memcpy(&map, fake_step(step)->args[arg], sizeof map);
  return map;
}

TEST(the_driver_gets_the_innermost_dimension_first) {
  start();
  OK(rig_run(6));
  const FakeTensorMap map = map_of(0, 0);
  assert_int_equal(map.rank, 2);
  assert_memory_equal(map.shape, ((uint64_t[]){8, 3}), 2 * sizeof(uint64_t));
  assert_int_equal(map.strides[0], 32);
  assert_memory_equal(map.box, ((uint32_t[]){8, 2}), 2 * sizeof(uint32_t));
  assert_int_equal(map.type, FLOAT32);
  assert_int_equal(map.swizzle, SWIZZLE_32_BYTES);
  assert_int_equal(map.l2_promotion, PROMOTE_128_BYTES);
  assert_int_equal(fake_arg(fake_step(0), 1), 77);
  assert_int_equal(map_of(0, 2).box[0], 4);
}

TEST(maps_follow_the_callers_buffers) {
  for (uint32_t flags = 0; flags <= AOTP_NO_GRAPH; flags += AOTP_NO_GRAPH) {
    rig.options.flags = flags;
    start();
    for (size_t turn = 0; turn < 3; turn++) {
      rig.x = rig.memory + 2 * turn * TOY_ELEMENTS;
      rig.y = rig.x + TOY_ELEMENTS;
      OK(rig_run(6));
      assert_int_equal(map_of(0, 0).address, (uintptr_t)rig.x);
      assert_int_equal(map_of(2, 2).address, (uintptr_t)rig.y);
      assert_int_equal(map_of(2, 0).address, map_of(0, 2).address);
    }
    rig_stop();
  }
}

TEST(a_warm_run_encodes_nothing) {
  start();
  OK(rig_run(6));
  const size_t calls = fake_calls("cuTensorMapEncodeTiled");
  OK(rig_run(6));
  assert_int_equal(fake_calls("cuTensorMapEncodeTiled"), calls);
  OK(rig_run(8));
  assert_int_equal(map_of(0, 0).shape[1], 4);
}

TEST(maps_grow_with_their_graph) {
  start();
  for (int64_t batch = 2; batch <= TOY_MAX_BATCH; batch += 2) {
    OK(rig_run(batch));
    assert_int_equal(map_of(2, 0).shape[1], batch / 2);
    assert_int_equal(map_of(1, 2).address - map_of(0, 2).address, map_of(0, 2).span_bytes);
  }
  assert_in_range(fake_calls("cuGraphInstantiateWithFlags"), 1, 5);
}

TEST(maps_order_what_they_read_and_write) {
  start();
  OK(rig_run(6));
  assert_true(fake_ordered(0, 2));
  assert_false(fake_ordered(0, 1));
  assert_false(fake_ordered(1, 2));
}

TEST(only_older_drivers_have_their_bit_cleared) {
  for (int version = 13010; version <= 13020; version += 10) {
    rig_use_gpu((FakeConfig){.driver_version = version}, "sm_90");
    start();
    OK(rig_run(6));
    assert_int_equal(~map_of(0, 0).flags, version == 13010 ? 1U << BIT : 0);
    rig_stop();
  }
}

TEST(failures_name_the_kernel) {
  start();
  fake_fail("cuTensorMapEncodeTiled", 2, FAKE_INVALID_VALUE);
  assert_refused(rig_run(6), AOTP_ERROR_DRIVER, "argument 2 of tiles");
  OK(rig_run(6));
  rig_stop();
  rig.missing_symbol = "cuTensorMapEncodeTiled";
  start();
  assert_refused(rig_run(6), AOTP_ERROR_DRIVER, "this driver has no cuTensorMapEncodeTiled");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIGGED(the_driver_gets_the_innermost_dimension_first),
      RIGGED(maps_follow_the_callers_buffers),
      RIGGED(a_warm_run_encodes_nothing),
      RIGGED(maps_grow_with_their_graph),
      RIGGED(maps_order_what_they_read_and_write),
      RIGGED(only_older_drivers_have_their_bit_cleared),
      RIGGED(failures_name_the_kernel),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
