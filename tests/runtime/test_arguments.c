// What a caller may get wrong is refused by name, before anything reaches the GPU.
#include "runtime/spans.h"
#include "tests/runtime/rig.h"

static aotp_tensor x, y;

static void expect_refusal(size_t input_count, size_t output_count, const char *part) {
  fake_clear_steps();
  assert_refused(aotp_instance_run(rig.instance, &x, input_count, &y, output_count, NULL),
                 AOTP_ERROR_ARGUMENT, part);
  assert_int_equal(fake_step_count(), 0);
  x = toy_tensor(rig.x, 2);
  y = toy_tensor(rig.y, 2);
}

static void start(void) {
  rig_start();
  x = toy_tensor(rig.x, 2);
  y = toy_tensor(rig.y, 2);
}

TEST(counts_types_and_shapes) {
  start();
  expect_refusal(0, 1, "toy takes 1 inputs, not 0");
  expect_refusal(1, 2, "toy takes 1 outputs, not 2");
  assert_refused(aotp_instance_run(rig.instance, NULL, 1, &y, 1, NULL), AOTP_ERROR_ARGUMENT,
                 "inputs");
  x.dtype = AOTP_INT32;
  expect_refusal(1, 1, "x has type int32, where it must be float32");
  y.dtype = 99;
  expect_refusal(1, 1, "y has type unknown");
  x.rank = 1000;
  expect_refusal(1, 1, "x has 1000 dimensions");
  y.rank = 1000;
  expect_refusal(1, 1, "where it must be [2, 4]");
  x.shape[1] = 5;
  expect_refusal(1, 1, "x has size 5 in dimension 1, where it must be 4");
  x.shape[0] = 65;
  expect_refusal(1, 1, "x has size 65 in dimension 0, where 0 to 64 is allowed");
  x.shape[0] = -1;
  expect_refusal(1, 1, "x has size -1");
  y.shape[0] = 3;
  expect_refusal(1, 1, "y has shape [3, 4], where it must be [2, 4]");
  OK(rig_run(2));
  assert_toy_answer(rig.y, 2, 1);
}

TEST(layouts_and_addresses) {
  start();
  y = (aotp_tensor){rig.y, AOTP_FLOAT32, 2, {2, 4}, 1, {2, 1}};
  expect_refusal(1, 1, "y has strides [2, 1] and the model [4, 1], and a copy between them would");
  x.data = NULL;
  expect_refusal(1, 1, "the data of x is NULL");
  y = (aotp_tensor){rig.x + 3 * TOY_WIDTH, AOTP_FLOAT32, 2, {2, 4}, 1, {-8, 1}};
  expect_refusal(1, 1, "y overlaps x");
  y.data = rig.x + TOY_WIDTH;
  expect_refusal(1, 1, "y overlaps x");
  OK(rig_run_on(rig.x, rig.x + 2 * TOY_WIDTH, 2, NULL));
  // The stride of a dimension of size 1 means nothing.
  x = (aotp_tensor){rig.x, AOTP_FLOAT32, 2, {1, 4}, 1, {77, 1}};
  y = toy_tensor(rig.y, 1);
  OK(aotp_instance_run(rig.instance, &x, 1, &y, 1, NULL));
}

TEST(shapes_need_no_gpu) {
  aotp_tensor input = {.rank = 2, .shape = {5, 4}}, output = {0};
  size_t workspace_bytes;
  aotp_message why;
  OK(aotp_program_shapes(&toy, &input, 1, &output, 1, &workspace_bytes, NULL));
  assert_int_equal(input.dtype, AOTP_FLOAT32);
  assert_int_equal(output.shape[0], 5);
  assert_int_equal(output.strides[0], 4);
  assert_int_equal(workspace_bytes, 160);
  assert_int_equal(aotp_program_shapes(&toy, &input, 1, &output, 0, NULL, &why),
                   AOTP_ERROR_ARGUMENT);
  assert_contains(why.text, "1 inputs and 1 outputs, not 1 and 0");
  assert_int_equal(fake_calls(NULL), 0);
}

static void expect_create_refusal(const void *options, const char *part) {
  assert_refused(aotp_instance_create(rig.model, options, &rig.instance), AOTP_ERROR_ARGUMENT,
                 part);
  assert_refused(rig_run(1), AOTP_ERROR_ARGUMENT, part); // The handle keeps its message.
  aotp_instance_destroy(rig.instance);
  rig.instance = NULL;
}

TEST(options_of_any_age) {
  expect_create_refusal(NULL, "the model is not loaded");
  OK(rig_load());
  expect_create_refusal(&(aotp_instance_options){0}, "`size`");
  expect_create_refusal(&(aotp_instance_options){.size = sizeof rig.options, .flags = 64}, "flags");
  expect_create_refusal(
      &(aotp_instance_options){.size = sizeof rig.options, .workspace = (void *)16}, "aligned");
  struct {
    aotp_instance_options known;
    uint64_t later;
  } newer = {{.size = sizeof newer}, 1};
  expect_create_refusal(&newer, "newer than this library");
  newer.later = 0;
  OK(aotp_instance_create(rig.model, &newer.known, &rig.instance));
  aotp_instance_destroy(rig.instance);
  const aotp_instance_options older = {.size = sizeof(size_t), .flags = 64};
  OK(aotp_instance_create(rig.model, &older, &rig.instance));
}

TEST(null_handles) {
  assert_int_equal(aotp_model_load(&toy, NULL, NULL), AOTP_ERROR_ARGUMENT);
  assert_int_equal(aotp_instance_create(NULL, NULL, NULL), AOTP_ERROR_ARGUMENT);
  assert_refused(rig_run(1), AOTP_ERROR_ARGUMENT, "no instance");
  assert_int_equal(aotp_instance_reset(NULL, NULL), AOTP_ERROR_ARGUMENT);
  assert_contains(aotp_model_error(NULL), "no model");
}

TEST(reserve_needs_a_bound) {
  aotp_tensor_info unbounded = toy.signature.inputs[0];
  unbounded.max[0] = INT64_MAX;
  rig.program.signature.inputs = &unbounded;
  start();
  assert_refused(aotp_instance_reserve(rig.instance, NULL, 0), AOTP_ERROR_ARGUMENT,
                 "dimension 0 of x has no upper bound");
  OK(aotp_instance_reserve(rig.instance, &x, 1));
}

TEST(launches_by_name) {
  start();
  int32_t count = 2;
  void *args[] = {&rig.x, &rig.x, &rig.y, &count};
  aotp_launch_shape shape = {{1, 1, 1}, {32, 1, 1}, 0};
  OK(aotp_instance_launch(rig.instance, "add", &shape, args, NULL));
  OK(aotp_instance_wait(rig.instance, NULL));
  assert_float_equal(rig.y[1], 4, 0);
  assert_refused(aotp_instance_launch(rig.instance, "sub", &shape, args, NULL), AOTP_ERROR_ARGUMENT,
                 "no kernel named 'sub'");
  shape.grid[1] = 65536;
  assert_refused(aotp_instance_launch(rig.instance, "add", &shape, args, NULL), AOTP_ERROR_ARGUMENT,
                 "1 x 65536 x 1");
}

static void leave_the_workspace(aotp_run *run) {
  aotp_step(run, "aten.mm");
  toy_add(run, TOY_ADD, aotp_buffer(run, 16, 32), 0, 0, 1);
}

static void pass_an_address(aotp_run *run) {
  toy_add(run, TOY_ADD, (uintptr_t)rig.x, 0, 0, 1);
}

static void ask_for_too_much(aotp_run *run) {
  toy_add(run, TOY_ADD, aotp_input(run, 1), 0, 0, 1);
}

static void (*mistake)(aotp_run *run);

static void make_the_mistake(aotp_run *run) {
  mistake(run);
}

TEST(a_run_functions_own_mistakes) {
  rig.program.run = make_the_mistake;
  start();
  mistake = leave_the_workspace;
  assert_refused(rig_run(1), AOTP_ERROR_ARGUMENT, "outside the workspace of 32 (step: aten.mm)");
  mistake = pass_an_address;
  assert_refused(rig_run(1), AOTP_ERROR_ARGUMENT, "no aotp_ptr");
  mistake = ask_for_too_much;
  assert_refused(rig_run(1), AOTP_ERROR_ARGUMENT, "there is no input 1");
  assert_int_equal(fake_step_count(), 0);
}

TEST(memory_must_be_on_the_side_that_uses_it) {
  static _Alignas(256) float host[2 * TOY_ELEMENTS];
  start();
  x.data = host;
  expect_refusal(1, 1, "x is in host memory");
  y.data = host;
  expect_refusal(1, 1, "y is in host memory");
  x.data = host;
  assert_refused(aotp_instance_run_host(rig.instance, &x, 1, &y, 1), AOTP_ERROR_ARGUMENT,
                 "y is in device memory");
  rig_enter_context();
  OK(cu_host_register(host, sizeof host, 0));
  OK(rig_run_on(host, rig.y, 2, NULL));
  OK(aotp_instance_wait(rig.instance, NULL));
  OK(cu_host_unregister(host));
  OK(rig_run(2));
  const size_t asked = fake_calls("cuPointerGetAttributes");
  OK(rig_run(2));
  assert_int_equal(fake_calls("cuPointerGetAttributes"), asked);
  rig_stop();

  rig_use_gpu((FakeConfig){.reads_pageable = true}, "sm_90");
  start();
  OK(rig_run_on(host, host + TOY_ELEMENTS, 2, NULL));
}

TEST(a_workspace_must_be_on_the_gpu) {
  static _Alignas(256) char host[256];
  OK(rig_load());
  expect_create_refusal(&(aotp_instance_options){.size = sizeof rig.options,
                                                 .workspace = host,
                                                 .workspace_bytes = sizeof host},
                        "the workspace is in host memory");
}

// Against comparing each with every other.
TEST(every_overlap_with_a_written_span_is_found) {
  enum { SPANS = 5, PLACES = 24 };
  uint32_t random = 1;
  for (int trial = 0; trial < 20000; trial++) {
    aotp_span given[SPANS], sorted[SPANS];
    bool collides = false;
    for (uint32_t i = 0; i < SPANS; i++) {
      random = random * 1664525 + 1013904223;
      const uint64_t begin = (random >> 8) % PLACES;
      given[i] = sorted[i] = (aotp_span){begin, begin + (random >> 16) % 6, i, random >> 30 == 0};
      for (uint32_t j = 0; j < i && begin < given[i].end; j++)
        collides |= (given[i].written || given[j].written) && given[j].begin < given[j].end &&
                    begin < given[j].end && given[j].begin < given[i].end;
    }
    size_t written, other;
    assert_int_equal(aotp_spans_collide(sorted, SPANS, &written, &other), collides);
    assert_true(!collides || (given[written].written && written != other &&
                              given[written].begin < given[other].end &&
                              given[other].begin < given[written].end));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIGGED(counts_types_and_shapes),
      RIGGED(layouts_and_addresses),
      RIGGED(shapes_need_no_gpu),
      RIGGED(options_of_any_age),
      RIGGED(null_handles),
      RIGGED(reserve_needs_a_bound),
      RIGGED(launches_by_name),
      RIGGED(a_run_functions_own_mistakes),
      RIGGED(memory_must_be_on_the_side_that_uses_it),
      RIGGED(a_workspace_must_be_on_the_gpu),
      RIGGED(every_overlap_with_a_written_span_is_found),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
