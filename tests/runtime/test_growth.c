// Sizes that are new in each run update one graph, and memory grows ahead of them.
#include "tests/runtime/rig.h"

enum { MOST = 1000, LINKS = 67 };

static float x[MOST * TOY_WIDTH], y[MOST * TOY_WIDTH];
static size_t recordings;

static size_t instantiations(void) {
  return fake_calls("cuGraphInstantiateWithFlags");
}

static void start(void (*run)(aotp_run *)) {
  static aotp_tensor_info ports[2];
  for (size_t i = 0; i < 2; i++) {
    ports[i] = toy.signature.inputs[i];
    ports[i].max[0] = MOST;
  }
  rig.program.signature.inputs = ports;
  rig.program.signature.outputs = ports + 1;
  rig.program.workspace_bytes = 2 * sizeof x;
  rig.program.run = run;
  rig_start();
}

// From the host, so that the staging area grows too.
static void expect_times_x(int64_t batch, float factor) {
  const size_t count = (size_t)batch * TOY_WIDTH;
  for (size_t i = 0; i < count; i++)
    x[i] = (float)(i + (size_t)batch);
  const aotp_tensor input = toy_tensor(x, batch), output = toy_tensor(y, batch);
  fake_clear_steps();
  OK(aotp_instance_run_host(rig.instance, &input, 1, &output, 1));
  for (size_t i = 0; i < count; i++)
    if (y[i] != factor * x[i])
      fail_msg("element %zu of batch %d is %g", i, (int)batch, (double)y[i]);
}

// y = 4x, through two buffers of which the second moves with the size.
static void quadruple(aotp_run *run) {
  const int64_t count = aotp_sizes(run)[0], bytes = count * (int64_t)sizeof(float);
  const aotp_ptr in = aotp_input(run, 0);
  const aotp_ptr a = aotp_buffer(run, 0, bytes), b = aotp_buffer(run, bytes, bytes);
  recordings++;
  toy_add(run, TOY_ADD, in, in, a, count);
  toy_add(run, TOY_ADD, in, in, b, count);
  toy_add(run, TOY_ADD_WAITING, a, b, aotp_output(run, 0), count);
}

TEST(a_thousand_sizes_take_few_graphs_and_allocations) {
  start(quadruple);
  const size_t allocations = fake_calls("cuMemAlloc_v2");
  for (int64_t batch = 1; batch <= MOST; batch++)
    expect_times_x(batch, 4);
  assert_in_range(instantiations(), 1, 20);
  assert_in_range(fake_calls("cuMemAlloc_v2") - allocations, 1, 40);
  // Step 0 is the upload. The graph is still as wide, and starts as early, as a new one.
  assert_false(fake_ordered(1, 2));
  assert_int_equal(fake_edge(2, 3), FAKE_PROGRAMMATIC_EDGE);
}

TEST(growth_settles_to_no_allocation_on_the_host) {
  start(quadruple);
  for (int64_t batch = 1; batch <= 10; batch++)
    expect_times_x(batch, 4);
  const size_t allocations = rig.allocations;
  for (int64_t batch = 11; batch <= 100; batch++)
    expect_times_x(batch, 4);
  assert_int_equal(rig.allocations, allocations);
}

TEST(sizes_that_come_back_are_not_recorded_again) {
  start(quadruple);
  for (int64_t batch = 1; batch <= 40; batch++)
    expect_times_x(batch, 4);
  for (int turn = 0; turn < 10; turn++) {
    recordings = 0;
    for (int64_t batch = 50; batch < 55; batch++)
      expect_times_x(batch, 4);
    if (turn > 1)
      assert_int_equal(recordings, 0);
  }
}

// y = (LINKS + 3) x, in a chain long enough to be cut into parts.
static void chain(aotp_run *run) {
  const int64_t count = aotp_sizes(run)[0], bytes = count * (int64_t)sizeof(float);
  const aotp_ptr in = aotp_input(run, 0);
  const aotp_ptr buffers[] = {aotp_buffer(run, 0, bytes), aotp_buffer(run, bytes, bytes)};
  toy_add(run, TOY_ADD, in, in, buffers[0], count);
  for (size_t i = 0; i < LINKS; i++)
    toy_add(run, TOY_ADD_WAITING, in, buffers[i % 2], buffers[1 - i % 2], count);
  toy_add(run, TOY_ADD, in, buffers[LINKS % 2], aotp_output(run, 0), count);
}

TEST(a_long_graph_of_uneven_sizes_is_launched_in_parts) {
  start(chain);
  for (int64_t i = 1; i <= 30; i++)
    expect_times_x(i * i, LINKS + 3);
  const size_t launches = fake_calls("cuGraphLaunch");
  expect_times_x(MOST, LINKS + 3);
  assert_true(fake_calls("cuGraphLaunch") - launches > 1);
  assert_in_range(instantiations(), 1, 6);
}

// Each output is the next input, in two buffers that take turns.
static aotp_status step(int64_t batch) {
  float *buffers[] = {rig.memory, rig.memory + TOY_ELEMENTS};
  return rig_run_on(buffers[batch % 2], buffers[1 - batch % 2], batch, rig.stream);
}

TEST(even_growth_finds_its_graph_ready) {
  start(quadruple);
  OK(aotp_instance_reserve(rig.instance, NULL, 0));
  rig.y[0] = 1;
  for (int64_t batch = 1; batch <= 10; batch++)
    OK(step(batch));
  OK(aotp_instance_wait(rig.instance, rig.stream));
  assert_float_equal(rig.y[0], 1048576, 0);
  // A launch that fails ends the run there, and so shows what came before it.
  const size_t sets = fake_calls("cuGraphExecKernelNodeSetParams_v2"), built = instantiations();
  recordings = 0;
  fake_fail("cuGraphLaunch", 1, FAKE_UNKNOWN);
  assert_refused(step(11), AOTP_ERROR_DRIVER, "cuGraphLaunch");
  assert_int_equal(fake_calls("cuGraphExecKernelNodeSetParams_v2"), sets);
  assert_int_equal(instantiations(), built);
  assert_int_equal(recordings, 0);
}

TEST(a_wrong_guess_costs_no_answer) {
  start(quadruple);
  for (int64_t first = 1; first <= MOST - 99; first += 100)
    for (int64_t batch = first + 94; batch < first + 100; batch++) // The last guess is past MOST.
      expect_times_x(batch, 4);
  for (int64_t batch = 9; batch > 0; batch--)
    expect_times_x(batch, 4);
  assert_string_equal(aotp_instance_error(rig.instance), "");
  assert_in_range(instantiations(), 1, 8);
}

// Up to a batch of 20 its two branches use two buffers. Then they share one, and must take turns.
static void share_when_large(aotp_run *run) {
  const int64_t count = aotp_sizes(run)[0], bytes = count * (int64_t)sizeof(float);
  const aotp_ptr in = aotp_input(run, 0), out = aotp_output(run, 0);
  const aotp_ptr a = aotp_buffer(run, 0, bytes),
                 b = aotp_buffer(run, count > 20 * TOY_WIDTH ? 0 : bytes, bytes);
  toy_add(run, TOY_ADD, in, in, a, count);
  toy_add(run, TOY_ADD, a, a, out, count);
  toy_add(run, TOY_ADD, in, in, b, count);
  toy_add(run, TOY_ADD, b, b, b, count);
  toy_add(run, TOY_ADD, out, b, out, count);
}

// The same through other arguments: the second step comes to read what the first writes.
static void read_when_large(aotp_run *run) {
  const int64_t count = aotp_sizes(run)[0], bytes = count * (int64_t)sizeof(float);
  const aotp_ptr in = aotp_input(run, 0);
  const aotp_ptr a = aotp_buffer(run, 0, bytes), b = aotp_buffer(run, bytes, bytes);
  toy_add(run, TOY_ADD, in, in, a, count);
  toy_add(run, TOY_ADD, in, count > 20 * TOY_WIDTH ? a : in, b, count);
  toy_add(run, TOY_ADD, a, b, aotp_output(run, 0), count);
}

TEST(sizes_that_need_more_edges_get_them) {
  start(share_when_large);
  for (int64_t batch = 1; batch <= 40; batch++) {
    expect_times_x(batch, 8);
    assert_int_equal(fake_ordered(2, 3), batch > 20);
  }
  assert_in_range(instantiations(), 1, 7); // Two take turns, and each is built again once.
  rig_stop();
  start(read_when_large);
  for (int64_t batch = 1; batch <= 40; batch++)
    expect_times_x(batch, batch > 20 ? 5 : 4);
}

// One of four kernels by the size, and for every fifth size one step more.
static void vary(aotp_run *run) {
  static const size_t kernels[] = {TOY_ADD, TOY_ADD_LARGE, TOY_ADD_WAITING, TOY_ADD_CLUSTER};
  const int64_t count = aotp_sizes(run)[0], batch = count / TOY_WIDTH;
  const aotp_ptr in = aotp_input(run, 0), out = aotp_output(run, 0);
  toy_add(run, TOY_ADD, in, in, out, count);
  toy_add(run, kernels[batch % 4], out, in, out, count);
  if (batch % 5 == 0)
    toy_add(run, TOY_ADD, out, in, out, count);
}

TEST(kernels_may_change_with_the_size) {
  start(vary);
  for (int64_t batch = 1; batch <= 200; batch++) {
    expect_times_x(batch, batch % 5 ? 3 : 4);
    assert_int_equal(fake_step(2)->shared_bytes > 0, batch % 4 == 1);
    assert_int_equal(fake_edge(1, 2), batch % 4 == 2 ? FAKE_PROGRAMMATIC_EDGE : FAKE_FULL_EDGE);
  }
  assert_in_range(instantiations(), 1, 12);
}

static void quadruple_in_segments(aotp_run *run) {
  const aotp_ptr out = aotp_output(run, 0);
  toy_add(run, TOY_ADD, aotp_input(run, 0), aotp_input(run, 0), out, aotp_sizes(run)[0]);
  if (aotp_read_float(run, out, AOTP_FLOAT32) > 0)
    toy_add(run, TOY_ADD, out, out, out, aotp_sizes(run)[0]);
}

TEST(segments_grow_in_place_too) {
  rig.program.signature.reads_scalars = 1;
  start(quadruple_in_segments);
  for (int64_t batch = 1; batch <= 200; batch++)
    expect_times_x(batch, 4);
  assert_in_range(instantiations(), 1, 6);
}

TEST(a_node_that_the_driver_will_not_change_is_built_anew) {
  start(quadruple);
  for (int64_t batch = 1; batch <= 10; batch++)
    expect_times_x(batch, 4);
  const size_t before = instantiations();
  fake_fail("cuGraphExecKernelNodeSetParams_v2", 2, FAKE_INVALID_VALUE);
  expect_times_x(11, 4);
  expect_times_x(12, 4);
  assert_int_equal(instantiations(), before + 1);
}

TEST(memory_grows_ahead_only_as_far_as_it_fits) {
  start(quadruple);
  expect_times_x(100, 4);
  fake_fail("cuMemAlloc_v2", 1, CU_OUT_OF_MEMORY);
  expect_times_x(110, 4);
  assert_non_null(fake_failed_entry());
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIGGED(a_thousand_sizes_take_few_graphs_and_allocations),
      RIGGED(growth_settles_to_no_allocation_on_the_host),
      RIGGED(sizes_that_come_back_are_not_recorded_again),
      RIGGED(a_long_graph_of_uneven_sizes_is_launched_in_parts),
      RIGGED(even_growth_finds_its_graph_ready),
      RIGGED(a_wrong_guess_costs_no_answer),
      RIGGED(sizes_that_need_more_edges_get_them),
      RIGGED(kernels_may_change_with_the_size),
      RIGGED(segments_grow_in_place_too),
      RIGGED(a_node_that_the_driver_will_not_change_is_built_anew),
      RIGGED(memory_grows_ahead_only_as_far_as_it_fits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
