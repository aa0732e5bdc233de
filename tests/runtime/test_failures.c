// Fails each driver call and each host allocation in turn, through a model's whole life. Each
// failure must be reported, leave the instance usable, and leak nothing.
#include "tests/runtime/rig.h"

enum { PINNED_PAYLOAD_BYTES = 9 << 20 };

static bool failed_in_load, failed_in_growth;
static aotp_status first_status;
static char first_message[2048];

static bool note(aotp_status status, const char *message) {
  if (status != AOTP_OK && first_status == AOTP_OK) {
    first_status = status;
    snprintf(first_message, sizeof first_message, "%s", message);
  }
  return status == AOTP_OK;
}

static bool went_well(aotp_status status) {
  return note(status, aotp_instance_error(rig.instance));
}

static void ignore_step(void *user, const char *step, const char *kernel, double microseconds) {
  (void)user, (void)step, (void)kernel, (void)microseconds;
}

static void library_call(aotp_run *run, void *const *args, void *stream) {
  const CuResult result = cu_copy(*(CuAddress *)args[1], *(CuAddress *)args[0], 4, stream);
  if (result != CU_OK)
    aotp_fail(run, aotp_driver_status(result), "cuMemcpyDtoDAsync_v2 failed");
}

// The toy, then one of each other kind of step.
static void do_everything(aotp_run *run) {
  toy.run(run);
  const aotp_ptr y = aotp_output(run, 0), scratch = aotp_scratch(run, 16);
  const aotp_arg args[] = {AOTP_READS(y), AOTP_UPDATES(scratch)};
  aotp_call(run, "copy", library_call, args, AOTP_COUNT(args));
  if (aotp_read_float(run, scratch, AOTP_FLOAT32) > 0)
    toy_add(run, TOY_ADD_LARGE, scratch, scratch, scratch, 1);
}

// The last runs update a graph. No size can be foreseen from those before it.
static void grow(void) {
  static float x[32 * TOY_WIDTH], y[32 * TOY_WIDTH];
  const bool failed_before = fake_failed_entry();
  for (int64_t batch = 4, more = 3; batch < 32; batch += more++) {
    const aotp_tensor input = toy_tensor(x, batch), output = toy_tensor(y, batch);
    went_well(aotp_instance_run_host(rig.instance, &input, 1, &output, 1));
  }
  failed_in_growth = !failed_before && fake_failed_entry();
}

static void use_instance(void) {
  float host_x[2 * TOY_WIDTH] = {1, 5, 2, 6, 3, 7, 4, 8}, host_y[2 * TOY_WIDTH];
  const aotp_tensor x = {host_x, AOTP_FLOAT32, 2, {2, 4}, 1, {1, 2}}, y = toy_tensor(host_y, 2);
  void *memory = NULL;
  went_well(aotp_instance_alloc(rig.instance, 256, &memory));
  if (memory) {
    float *floats = memory;
    const aotp_tensor input = toy_tensor(memory, 1), output = toy_tensor(floats + 32, 1);
    went_well(aotp_instance_upload(rig.instance, memory, host_x, sizeof host_x, rig.stream));
    went_well(rig_run_on(floats, floats + 16, 1, rig.stream));
    went_well(rig_run_on(floats, floats + 32, 1, rig.stream));
    went_well(aotp_instance_profile(rig.instance, &input, 1, &output, 1, ignore_step, NULL));
    went_well(aotp_instance_download(rig.instance, host_y, memory, sizeof host_y, rig.stream));
    // A free that fails before it reaches the driver can be tried again.
    const size_t held = fake_device_bytes();
    if (!went_well(aotp_instance_free(rig.instance, memory)) && fake_device_bytes() == held)
      aotp_instance_free(rig.instance, memory);
  }
  went_well(aotp_instance_run_host(rig.instance, &x, 1, &y, 1));
  static _Alignas(8) char saved[2 * sizeof toy_weights.total];
  const bool is_saved = went_well(aotp_instance_save(rig.instance, saved, sizeof saved, NULL));
  grow();
  if (is_saved)
    went_well(aotp_instance_restore(rig.instance, saved, sizeof saved, NULL));
  went_well(aotp_instance_seed(rig.instance, 7, rig.stream));
  if (went_well(aotp_instance_reset(rig.instance, rig.stream)) &&
      went_well(aotp_instance_run_host(rig.instance, &x, 1, &y, 1)))
    assert_toy_answer(host_y, 2, 1);
  else if (first_status != AOTP_ERROR_CONTEXT_LOST) // The one failure was in these very calls.
    OK(aotp_instance_run_host(rig.instance, &x, 1, &y, 1));
}

static void live(bool with_instance) {
  first_status = AOTP_OK;
  aotp_status status = rig_load();
  failed_in_load = fake_failed_entry();
  failed_in_growth = false;
  if (!note(status, aotp_model_error(rig.model)) || !with_instance)
    return;
  status = aotp_instance_create(rig.model, NULL, &rig.instance);
  rig.stream = aotp_instance_stream(rig.instance);
  if (went_well(status))
    use_instance();
}

// Destroying reports nothing, and a load destroys the instance that ran `prepare`. Growth makes do
// with less memory, and builds anew a graph that cannot be updated.
static bool may_go_unreported(const char *entry) {
  static const char graphs[] = "cuGraphDestroy cuGraphExecDestroy";
  static const char instances[] =
      "cuCtxPushCurrent_v2 cuMemFree_v2 cuStreamDestroy_v2 cuCtxPopCurrent_v2";
  static const char growth[] = "cuMemAlloc_v2 cuGraphExecKernelNodeSetParams_v2";
  return strstr(graphs, entry) || (failed_in_load && strstr(instances, entry)) ||
         (failed_in_growth && strstr(growth, entry));
}

static void fail_each_call(int result, bool with_instance) {
  size_t nth = 0;
  bool failed;
  do {
    rig_use_gpu((FakeConfig){0}, "sm_90");
    fake_fail(NULL, ++nth, result);
    live(with_instance);
    const char *entry = fake_failed_entry();
    if (entry && !may_go_unreported(entry)) {
      assert_int_equal(first_status, aotp_driver_status(result));
      assert_contains(first_message, entry);
    }
    rig_stop();
    failed = fake_failed_entry();
    fake_fail(NULL, 0, CU_OK);
    assert_null(rig_current_context());
  } while (failed);
  assert_true(nth > 40);
}

TEST(each_driver_call_fails) {
  fail_each_call(FAKE_UNKNOWN, true);
}

TEST(each_driver_call_fails_in_a_run_of_segments) {
  rig.program.run = do_everything;
  rig.program.signature.reads_scalars = 1;
  rig.program.draws_random = true;
  fail_each_call(CU_OUT_OF_MEMORY, true);
}

TEST(the_context_is_lost_at_each_driver_call) {
  fail_each_call(FAKE_ILLEGAL_ADDRESS, true);
}

TEST(each_driver_call_fails_in_a_pinned_upload) {
  aotp_weights_header *file = test_calloc(1, sizeof *file + PINNED_PAYLOAD_BYTES);
  toy_seal(file, rig.program.payload_bytes = PINNED_PAYLOAD_BYTES);
  rig.model_options.weights = file;
  rig.model_options.weights_bytes = sizeof *file + PINNED_PAYLOAD_BYTES;
  fail_each_call(FAKE_UNKNOWN, false);
  test_free(file);
}

static void fail_each_allocation(void) {
  size_t nth = 0;
  do {
    rig.fail_allocation_in = ++nth;
    live(true);
    assert_int_equal(first_status, rig.fail_allocation_in ? AOTP_OK : AOTP_ERROR_OUT_OF_MEMORY);
    rig_stop();
  } while (!rig.fail_allocation_in);
  assert_true(nth > 20);
}

// A graph that could not be made ahead is made by its own run.
static void grow_evenly(void) {
  static float x[8 * TOY_WIDTH], y[8 * TOY_WIDTH];
  for (size_t i = 0; i < AOTP_COUNT(x); i++)
    x[i] = (float)i + 1;
  for (int64_t batch = 1; batch <= 8; batch++) {
    const aotp_tensor input = toy_tensor(x, batch), output = toy_tensor(y, batch);
    memset(y, 0, sizeof y);
    if (went_well(aotp_instance_reset(rig.instance, rig.stream)) &&
        went_well(aotp_instance_run_host(rig.instance, &input, 1, &output, 1)))
      assert_toy_answer(y, batch, 1);
  }
}

TEST(no_failure_in_looking_ahead_costs_an_answer) {
  size_t nth = 0, unreported = 0;
  for (bool failed = true; failed; rig_stop()) {
    rig_use_gpu((FakeConfig){0}, "sm_90");
    rig_start();
    first_status = AOTP_OK;
    fake_fail(NULL, ++nth, FAKE_UNKNOWN);
    grow_evenly();
    failed = fake_failed_entry();
    unreported += failed && first_status == AOTP_OK && !may_go_unreported(fake_failed_entry());
    fake_fail(NULL, 0, CU_OK);
  }
  assert_true(unreported > 0);
}

TEST(each_host_allocation_fails) {
  fail_each_allocation();
  rig.program.run = do_everything;
  rig.program.signature.reads_scalars = 1;
  fail_each_allocation();
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIGGED(each_driver_call_fails),
      RIGGED(each_driver_call_fails_in_a_run_of_segments),
      RIGGED(the_context_is_lost_at_each_driver_call),
      RIGGED(each_driver_call_fails_in_a_pinned_upload),
      RIGGED(no_failure_in_looking_ahead_costs_an_answer),
      RIGGED(each_host_allocation_fails),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
