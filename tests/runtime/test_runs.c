// Graphs, capture, state, memory and values read back.
#include "tests/runtime/rig.h"

#define BYTES(batch) ((batch) * sizeof(float) * TOY_WIDTH)

static size_t all_allocations(void) {
  return rig.allocations + fake_calls("cuMemAlloc_v2") + fake_calls("cuMemHostAlloc") +
         fake_calls("cuGraphCreate");
}

TEST(a_warm_run_is_one_graph_launch) {
  rig_start();
  OK(rig_run(3));
  assert_toy_answer(rig.y, 3, 1);
  rig_enter_context();
  const size_t allocations = all_allocations(), calls = fake_calls(NULL);
  OK(rig_run_on(rig.x, rig.y, 3, rig.stream));
  assert_int_equal(fake_calls(NULL) - calls, 3); // It also asks for the context and for capture.
  assert_int_equal(fake_calls("cuGraphLaunch"), 2);
  assert_int_equal(all_allocations(), allocations);
  OK(aotp_instance_wait(rig.instance, rig.stream));
  assert_toy_answer(rig.y, 3, 2);
}

TEST(other_buffers_patch_only_their_nodes) {
  rig_start();
  OK(rig_run(3));
  const size_t allocations = all_allocations();
  float *other_x = memcpy(rig.x + 2 * TOY_ELEMENTS, rig.x, BYTES(3)),
        *other_y = other_x + TOY_ELEMENTS;
  OK(rig_run_on(rig.x, other_y, 3, rig.stream));
  assert_int_equal(fake_calls("cuGraphExecKernelNodeSetParams_v2"), 1);
  OK(aotp_instance_wait(rig.instance, rig.stream));
  memset(rig.x, 0, BYTES(3));
  OK(rig_run_on(other_x, rig.y, 3, NULL));
  OK(aotp_instance_wait(rig.instance, NULL));
  assert_toy_answer(other_y, 3, 2);
  assert_toy_answer(rig.y, 3, 3);
  assert_int_equal(all_allocations(), allocations);
}

TEST(a_warm_host_run_allocates_nothing) {
  rig_start();
  float y[3 * TOY_WIDTH], x[3 * TOY_WIDTH];
  const aotp_tensor input = toy_tensor(memcpy(x, rig.x, sizeof x), 3), output = toy_tensor(y, 3);
  OK(aotp_instance_run_host(rig.instance, &input, 1, &output, 1));
  const size_t allocations = all_allocations();
  OK(aotp_instance_run_host(rig.instance, &input, 1, &output, 1));
  assert_toy_answer(y, 3, 2);
  assert_int_equal(all_allocations(), allocations);
}

static void double_in_place(aotp_run *run) {
  const aotp_ptr x = aotp_input(run, 0);
  toy_add(run, TOY_ADD, x, aotp_weight(run, TOY_BIAS), aotp_output(run, 0), aotp_sizes(run)[0]);
  toy_add(run, TOY_ADD, x, x, x, aotp_sizes(run)[0]);
}

TEST(host_runs_take_any_layout_and_return_written_inputs) {
  aotp_tensor_info written = toy.signature.inputs[0];
  written.written = 1;
  rig.program.signature.inputs = &written;
  rig.program.run = double_in_place;
  rig_start();
  float x[] = {10, 50, 20, 60, 30, 70, 40, 80}, y[10] = {0};
  const aotp_tensor input = {x, AOTP_FLOAT32, 2, {2, 4}, 1, {1, 2}};
  const aotp_tensor output = {y, AOTP_FLOAT32, 2, {2, 4}, 1, {5, 1}};
  OK(aotp_instance_run_host(rig.instance, &input, 1, &output, 1));
  const float want_x[] = {20, 100, 40, 120, 60, 140, 80, 160};
  const float want_y[] = {10, 21, 32, 43, 0, 54, 65, 76, 87, 0};
  assert_memory_equal(x, want_x, sizeof x);
  assert_memory_equal(y, want_y, sizeof y);
}

TEST(an_empty_batch_launches_nothing) {
  rig_start();
  fake_clear_steps();
  OK(rig_run_on(NULL, NULL, 0, rig.stream));
  assert_int_equal(fake_step_count(), 0);
}

TEST(graphs_can_be_turned_off) {
  rig.options.flags = AOTP_NO_GRAPH;
  rig_start();
  OK(rig_run(3));
  assert_toy_answer(rig.y, 3, 1);
  assert_int_equal(fake_calls("cuGraphCreate"), 0);
}

// ---- The caller's capture ----

static void *capture_run(int64_t batch, aotp_status expected) {
  void *graph, *executable;
  OK(cu_capture_begin(rig.stream, 0));
  assert_int_equal(rig_run_on(rig.x, rig.y, batch, rig.stream), expected);
  OK(cu_capture_end(rig.stream, &graph));
  OK(cu_graph_instantiate(&executable, graph, 0));
  OK(cu_graph_destroy(graph));
  return executable;
}

static void replay(void *executable) {
  OK(cu_exec_launch(executable, rig.stream));
  OK(cu_stream_wait(rig.stream));
  OK(cu_exec_destroy(executable));
}

TEST(capture_takes_the_kernels_and_runs_nothing) {
  rig_start();
  rig_enter_context();
  OK(rig_run(3));
  void *executable = capture_run(3, AOTP_OK);
  OK(cu_stream_wait(rig.stream));
  assert_toy_answer(rig.y, 3, 1);
  replay(executable);
  assert_toy_answer(rig.y, 3, 2);
}

TEST(capture_cannot_grow_the_workspace) {
  rig_start();
  rig_enter_context();
  OK(cu_exec_destroy(capture_run(3, AOTP_ERROR_CAPTURE)));
  OK(aotp_instance_reserve(rig.instance, NULL, 0));
  replay(capture_run(3, AOTP_OK));
  assert_toy_answer(rig.y, 3, 1);
}

TEST(a_captured_graph_survives_a_larger_run) {
  rig_start();
  rig_enter_context();
  OK(rig_run(3));
  void *executable = capture_run(3, AOTP_OK);
  OK(rig_run(TOY_MAX_BATCH));
  replay(executable);
  assert_toy_answer(rig.y, 3, 3);
}

// ---- State and memory ----

TEST(state_is_an_instances_own_and_resets) {
  rig_start();
  OK(rig_run(2));
  OK(rig_run(2));
  aotp_instance *first = rig.instance;
  OK(aotp_instance_create(rig.model, NULL, &rig.instance));
  OK(rig_run(2));
  assert_toy_answer(rig.y, 2, 1);
  aotp_instance_destroy(rig.instance);
  rig.instance = first;
  OK(rig_run(2));
  assert_toy_answer(rig.y, 2, 3);
  OK(aotp_instance_reset(rig.instance, rig.stream));
  OK(rig_run(2));
  assert_toy_answer(rig.y, 2, 1);
}

// The toy's kernel copies the generator's 16 bytes to y, as floats added to zeros.
static void run_showing_generator(aotp_run *run) {
  toy_add(run, TOY_ADD, aotp_generator(run), aotp_input(run, 0), aotp_output(run, 0), TOY_WIDTH);
}

static uint64_t seed_seen(void) {
  uint64_t seen[2];
  memset(rig.x, 0, sizeof seen);
  OK(rig_run(1));
  memcpy(seen, rig.y, sizeof seen);
  assert_int_equal(seen[1], 0);
  return seen[0];
}

TEST(a_seed_is_an_instances_own_and_outlives_a_reset) {
  rig.program.run = run_showing_generator;
  rig.program.draws_random = true;
  rig_start();
  const uint64_t unseeded = seed_seen(), seed = 0x4048f5c33fc00000;
  aotp_instance *first = rig.instance;
  OK(aotp_instance_seed(first, seed, rig.stream));
  OK(aotp_instance_create(rig.model, NULL, &rig.instance));
  assert_int_not_equal(seed_seen(), unseeded);
  assert_int_not_equal(seed_seen(), seed);
  aotp_instance_destroy(rig.instance);
  rig.instance = first;
  OK(aotp_instance_reset(first, rig.stream));
  assert_int_equal(seed_seen(), seed);
}

TEST(only_a_program_that_draws_has_a_generator) {
  rig.program.run = run_showing_generator;
  rig_start();
  OK(aotp_instance_seed(rig.instance, 1, rig.stream));
  assert_refused(rig_run(1), AOTP_ERROR_ARGUMENT, "draws no random numbers");
}

TEST(a_host_run_follows_what_was_queued_on_the_default_stream) {
  rig_start();
  float y[2 * TOY_WIDTH], x[2 * TOY_WIDTH];
  const aotp_tensor input = toy_tensor(memcpy(x, rig.x, sizeof x), 2), output = toy_tensor(y, 2);
  OK(rig_run_on(rig.x, rig.y, 2, NULL));
  OK(aotp_instance_run_host(rig.instance, &input, 1, &output, 1));
  assert_toy_answer(y, 2, 2);
  OK(aotp_instance_reset(rig.instance, NULL));
  OK(aotp_instance_run_host(rig.instance, &input, 1, &output, 1));
  assert_toy_answer(y, 2, 1);
}

static size_t recordings;

static void count_recordings(aotp_run *run) {
  recordings++;
  toy.run(run);
}

TEST(the_least_recently_used_graph_goes) {
  rig.program.run = count_recordings;
  rig.options.max_graphs = 2;
  rig_start();
  const int64_t batches[] = {1, 2, 1, 3, 1, 2};
  const size_t recorded[] = {1, 2, 2, 3, 3, 4};
  for (size_t i = 0; i < AOTP_COUNT(batches); i++) {
    OK(rig_run(batches[i]));
    assert_toy_answer(rig.y, 1, (int)i + 1);
    assert_int_equal(recordings, recorded[i]);
    assert_in_range(fake_live_graphs(), 1, 2);
  }
}

TEST(after_reserve_no_run_allocates_on_the_gpu) {
  rig_start();
  OK(aotp_instance_reserve(rig.instance, NULL, 0));
  const size_t before = fake_calls("cuMemAlloc_v2");
  for (int64_t batch = 1; batch <= TOY_MAX_BATCH; batch++)
    OK(rig_run(batch));
  assert_int_equal(fake_calls("cuMemAlloc_v2"), before);
  assert_in_range(fake_live_graphs(), 1, 16);
}

TEST(a_callers_workspace_is_used_and_checked) {
  rig_enter_context();
  CuAddress workspace;
  OK(cu_mem_alloc(&workspace, 2 * BYTES(3)));
  rig.options.workspace = (void *)(uintptr_t)workspace;
  rig.options.workspace_bytes = 2 * BYTES(3);
  rig_start();
  OK(rig_run(3));
  assert_toy_answer(rig.y, 3, 1);
  assert_int_equal(fake_arg(fake_step(0), 2), workspace);
  assert_refused(rig_run(4), AOTP_ERROR_ARGUMENT, "has 96 bytes, and these shapes need 128");
  assert_refused(rig_run_on(rig.options.workspace, rig.y, 3, NULL), AOTP_ERROR_ARGUMENT,
                 "x overlaps the workspace");
  OK(cu_mem_free(workspace));
}

// ---- Values read back ----

// Doubles y, which starts as 2x, until its first element is 100 or more.
static void loop(aotp_run *run) {
  const aotp_ptr x = aotp_input(run, 0), y = aotp_output(run, 0);
  toy_add(run, TOY_ADD, x, x, y, aotp_sizes(run)[0]);
  while (aotp_read_float(run, y, AOTP_FLOAT32) < 100 && !aotp_failed(run))
    toy_add(run, TOY_ADD, y, y, y, aotp_sizes(run)[0]);
  if (aotp_read_float(run, y, AOTP_FLOAT32) > 1000)
    aotp_fail(run, AOTP_ERROR_ASSERTION, "y is too large");
}

TEST(a_loop_follows_the_data_of_each_run) {
  rig.program.run = loop;
  rig.program.signature.reads_scalars = 1;
  rig_start();
  OK(rig_run(1));
  assert_float_equal(rig.y[1], 256, 0);
  const size_t allocations = all_allocations();
  rig.x[0] = 30;
  OK(rig_run(1));
  assert_float_equal(rig.y[1], 8, 0);
  assert_int_equal(all_allocations(), allocations);
  rig.x[0] = 501;
  assert_refused(rig_run(1), AOTP_ERROR_ASSERTION, "y is too large");
  rig_enter_context();
  OK(cu_exec_destroy(capture_run(1, AOTP_ERROR_CAPTURE)));
}

static struct {
  aotp_dtype dtype;
  double value;
} scalar;

static void read_scalar(aotp_run *run) {
  const aotp_ptr x = aotp_input(run, 0);
  scalar.value = scalar.dtype <= AOTP_INT64 ? (double)aotp_read_integer(run, x, scalar.dtype)
                                            : aotp_read_float(run, x, scalar.dtype);
}

TEST(scalars_of_each_type_are_decoded) {
  static const struct {
    aotp_dtype dtype;
    uint64_t bits;
    double value;
  } rows[] = {
      {AOTP_BOOL, 0xff00, 0},         {AOTP_BOOL, 2, 1},
      {AOTP_UINT8, 0x1fe, 254},       {AOTP_INT8, 0xfe, -2},
      {AOTP_INT16, 0xfffe, -2},       {AOTP_UINT32, 0x1fffffffe, 4294967294},
      {AOTP_INT32, 0xfffffffe, -2},   {AOTP_INT64, UINT64_MAX, -1},
      {AOTP_FLOAT16, 0xc100, -2.5},   {AOTP_FLOAT16, 1, 0x1p-24},
      {AOTP_BFLOAT16, 0x1c020, -2.5}, {AOTP_FLOAT64, 0x4004000000000000, 2.5},
  };
  rig.program.run = read_scalar;
  rig.program.signature.reads_scalars = 1;
  rig_start();
  for (size_t i = 0; i < AOTP_COUNT(rows); i++) {
    memcpy(rig.x, &rows[i].bits, sizeof rows[i].bits);
    scalar.dtype = rows[i].dtype;
    OK(rig_run(1));
    assert_true(scalar.value == rows[i].value);
  }
}

// ---- Libraries and profiles ----

static void library_copy(aotp_run *run, void *const *args, void *stream) {
  if (cu_copy(*(CuAddress *)args[1], *(CuAddress *)args[0], BYTES(1), stream) != CU_OK)
    aotp_fail(run, AOTP_ERROR_DRIVER, "the library failed");
}

static void count_release(void *count) {
  ++*(int *)count;
}

static int releases;

static void call_library(aotp_run *run) {
  *aotp_attached(run, AOTP_ATTACH_CUBLAS) = (aotp_attachment){&releases, count_release};
  const aotp_ptr scratch = aotp_scratch(run, BYTES(1));
  const aotp_arg args[] = {AOTP_READS(aotp_input(run, 0)), AOTP_UPDATES(scratch)};
  aotp_call(run, "copy", library_copy, args, AOTP_COUNT(args));
  toy_add(run, TOY_ADD_WAITING, scratch, scratch, aotp_output(run, 0), TOY_WIDTH);
}

TEST(a_library_call_joins_the_graph_and_follows_its_buffers) {
  rig.program.run = call_library;
  rig_start();
  OK(rig_run(1));
  assert_float_equal(rig.y[0], 2, 0);
  assert_int_equal(fake_edge(0, 1), FAKE_FULL_EDGE);
  rig.x += TOY_WIDTH;
  OK(rig_run(1));
  assert_float_equal(rig.y[0], 10, 0);
  assert_int_equal(fake_calls("cuGraphInstantiateWithFlags"), 1);
  rig_stop();
  assert_int_equal(releases, 1);
}

// As if another thread had waited for the whole GPU just then.
TEST(a_run_whose_capture_is_spoiled_goes_without_a_graph) {
  rig.program.run = call_library;
  rig_start();
  for (int turn = 0; turn < 2; turn++) { // When the graph is built, and when it is patched.
    fake_fail("cuStreamEndCapture", 1, FAKE_CAPTURE_INVALIDATED);
    OK(rig_run(1));
    assert_non_null(fake_failed_entry());
    assert_float_equal(rig.y[0], 2 * rig.x[0], 0);
    OK(rig_run(1));
    rig.x += TOY_WIDTH;
  }
}

static void note_step(void *notes, const char *step, const char *kernel, double microseconds) {
  sprintf(strchr(notes, '\0'), "%s/%s/%.0f ", step, kernel, microseconds);
}

TEST(a_profile_names_and_times_each_step) {
  rig_start();
  char notes[256] = "";
  const aotp_tensor input = toy_tensor(rig.x, 2), output = toy_tensor(rig.y, 2);
  OK(aotp_instance_profile(rig.instance, &input, 1, &output, 1, note_step, notes));
  assert_string_equal(notes,
                      "aten.add/add/1 aten.add/add/1 aten.add_/add_waiting/1 aten.add/add/1 ");
  assert_toy_answer(rig.y, 2, 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIGGED(a_warm_run_is_one_graph_launch),
      RIGGED(other_buffers_patch_only_their_nodes),
      RIGGED(a_warm_host_run_allocates_nothing),
      RIGGED(host_runs_take_any_layout_and_return_written_inputs),
      RIGGED(an_empty_batch_launches_nothing),
      RIGGED(graphs_can_be_turned_off),
      RIGGED(capture_takes_the_kernels_and_runs_nothing),
      RIGGED(capture_cannot_grow_the_workspace),
      RIGGED(a_captured_graph_survives_a_larger_run),
      RIGGED(state_is_an_instances_own_and_resets),
      RIGGED(a_seed_is_an_instances_own_and_outlives_a_reset),
      RIGGED(only_a_program_that_draws_has_a_generator),
      RIGGED(a_host_run_follows_what_was_queued_on_the_default_stream),
      RIGGED(the_least_recently_used_graph_goes),
      RIGGED(after_reserve_no_run_allocates_on_the_gpu),
      RIGGED(a_callers_workspace_is_used_and_checked),
      RIGGED(a_loop_follows_the_data_of_each_run),
      RIGGED(scalars_of_each_type_are_decoded),
      RIGGED(a_library_call_joins_the_graph_and_follows_its_buffers),
      RIGGED(a_run_whose_capture_is_spoiled_goes_without_a_graph),
      RIGGED(a_profile_names_and_times_each_step),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
