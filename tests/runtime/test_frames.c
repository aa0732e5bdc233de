// Tensors with padded rows or any other strides, on the GPU, on the host and in mapped memory.
#include "tests/runtime/rig.h"

#include "runtime/layout.h"

enum { ROWS = 3, WIDTH = 80, COUNT = ROWS * WIDTH, ROOM = 4 * TOY_ELEMENTS };

static size_t relayouts, latest_word_bytes;

// Plays the runtime's own kernel too, as its PTX is written.
static void play(void *user, const FakeStep *step) {
  if (strcmp(step->kernel, "relayout") != 0) {
    toy_play(user, step);
    return;
  }
  const aotp_strided_copy *copy = step->args[0];
  relayouts++;
  latest_word_bytes = copy->word_bytes;
  for (uint64_t i = 0; i < copy->count; i++) {
    uint64_t to = copy->to, from = copy->from;
    for (uint64_t axis = 0, rest = i; axis < copy->axis_count; axis++) {
      const uint64_t size = (uint64_t)copy->axes[axis].size;
      to += rest % size * (uint64_t)copy->axes[axis].to_bytes;
      from += rest % size * (uint64_t)copy->axes[axis].from_bytes;
      rest /= size;
    }
    assert_int_equal((to | copy->element_bytes) % copy->word_bytes, 0);
    assert_true(copy->word_bytes == 16 || from % copy->word_bytes == 0);
    memcpy((void *)(uintptr_t)to, (void *)(uintptr_t)from, copy->element_bytes);
  }
}

static void double_it(aotp_run *run) {
  toy_add(run, TOY_ADD, aotp_input(run, 0), aotp_input(run, 0), aotp_output(run, 0), COUNT);
}

static void start(void) {
  static const aotp_tensor_info ports[] = {
      {"frame", AOTP_FLOAT32, 2, {ROWS, WIDTH}, {ROWS, WIDTH}, {ROWS, WIDTH}, 0},
      {"twice", AOTP_FLOAT32, 2, {ROWS, WIDTH}, {ROWS, WIDTH}, {ROWS, WIDTH}, 0}};
  rig.program.signature.inputs = ports;
  rig.program.signature.outputs = ports + 1;
  rig.program.shapes = NULL;
  rig.program.run = double_it;
  fake_hook(play, NULL);
  relayouts = 0;
  rig_start();
}

typedef struct {
  int64_t offset, row, column;
} Layout;

static const Layout dense = {0, WIDTH, 1}, padded = {0, WIDTH + 7, 1};
static const Layout layouts[] = {{0, WIDTH, 1},     {1, WIDTH, 1},          {0, WIDTH + 7, 1},
                                 {3, 2 * WIDTH, 1}, {2 * WIDTH, -WIDTH, 1}, {0, 1, ROWS},
                                 {0, 3 * WIDTH, 3}, {WIDTH - 1, WIDTH, -1}};

static aotp_tensor tensor_in(float *room, Layout at) {
  return (aotp_tensor){room + at.offset, AOTP_FLOAT32, 2, {ROWS, WIDTH}, 1, {at.row, at.column}};
}

static void room_fill(float *room, Layout at, float factor) {
  for (size_t i = 0; i < ROOM; i++)
    room[i] = -1;
  for (int64_t i = 0; i < COUNT; i++)
    room[at.offset + i / WIDTH * at.row + i % WIDTH * at.column] = factor * (float)i;
}

// `memory` has room for both tensors. The gaps of the output must stay as they were.
static void expect_doubled(float *memory, bool on_host, Layout from, Layout to) {
  float want[ROOM];
  room_fill(memory, from, 1);
  room_fill(memory + ROOM, to, 0);
  room_fill(want, to, 2);
  const aotp_tensor input = tensor_in(memory, from), output = tensor_in(memory + ROOM, to);
  OK(on_host ? aotp_instance_run_host(rig.instance, &input, 1, &output, 1)
             : aotp_instance_run(rig.instance, &input, 1, &output, 1, rig.stream));
  OK(aotp_instance_wait(rig.instance, rig.stream));
  assert_memory_equal(memory + ROOM, want, sizeof want);
}

TEST(any_two_layouts_on_either_side) {
  static float host[2 * ROOM];
  start();
  for (size_t from = 0; from < AOTP_COUNT(layouts); from++)
    for (size_t to = 0; to < AOTP_COUNT(layouts); to++) {
      expect_doubled(rig.memory, false, layouts[from], layouts[to]);
      expect_doubled(host, true, layouts[from], layouts[to]);
    }
  assert_true(relayouts > 0);
}

TEST(padded_rows_from_the_host_take_one_copy_and_no_repacking) {
  static float host[2 * ROOM];
  start();
  expect_doubled(host, true, dense, dense);
  const size_t allocations = rig.allocations;
  expect_doubled(host, true, padded, dense);
  assert_int_equal(fake_calls("cuMemcpy2DAsync_v2"), 1);
  assert_int_equal(rig.allocations, allocations);
}

TEST(padded_rows_on_the_gpu_take_one_kernel_of_wide_words) {
  start();
  fake_clear_steps();
  expect_doubled(rig.memory, false, padded, dense);
  assert_int_equal(fake_step_count(), 2);
  assert_int_equal(latest_word_bytes, 16);
}

TEST(padded_rows_need_no_compiler_in_the_driver) {
  start();
  fake_fail("cuModuleLoadDataEx", 1, CU_JIT_COMPILER_NOT_FOUND);
  expect_doubled(rig.memory, false, padded, padded);
  assert_int_equal(relayouts, 0);
  const aotp_tensor input = tensor_in(rig.memory, (Layout){0, 1, ROWS});
  const aotp_tensor output = tensor_in(rig.memory + ROOM, dense);
  assert_refused(aotp_instance_run(rig.instance, &input, 1, &output, 1, NULL),
                 AOTP_ERROR_ARCHITECTURE, "PTX compiler");
}

TEST(an_output_may_not_repeat_its_elements) {
  start();
  const aotp_tensor input = tensor_in(rig.memory, dense);
  const aotp_tensor output = tensor_in(rig.memory + ROOM, (Layout){0, WIDTH - 1, 1});
  assert_refused(aotp_instance_run(rig.instance, &input, 1, &output, 1, NULL), AOTP_ERROR_ARGUMENT,
                 "several elements in one place");
}

TEST(mapped_memory_is_used_where_it_lies_until_it_is_unmapped) {
  static _Alignas(AOTP_ALIGNMENT) float host[2 * ROOM];
  void *mapped;
  start();
  OK(aotp_instance_map(rig.instance, host, sizeof host, &mapped));
  fake_clear_steps();
  expect_doubled(mapped, false, dense, dense);
  assert_int_equal(fake_step_count(), 1);
  assert_float_equal(host[ROOM + 5], 10, 0);
  expect_doubled(mapped, false, padded, padded);
  expect_doubled(host, true, padded, padded);
  OK(aotp_instance_unmap(rig.instance, host));
  const aotp_tensor input = tensor_in(mapped, dense), output = tensor_in(rig.memory, dense);
  assert_refused(aotp_instance_run(rig.instance, &input, 1, &output, 1, NULL), AOTP_ERROR_ARGUMENT,
                 "frame is in host memory");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIGGED(any_two_layouts_on_either_side),
      RIGGED(padded_rows_from_the_host_take_one_copy_and_no_repacking),
      RIGGED(padded_rows_on_the_gpu_take_one_kernel_of_wide_words),
      RIGGED(padded_rows_need_no_compiler_in_the_driver),
      RIGGED(an_output_may_not_repeat_its_elements),
      RIGGED(mapped_memory_is_used_where_it_lies_until_it_is_unmapped),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
