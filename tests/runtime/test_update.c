// New weights for a running model, and the memory that a model takes beside its budget.
#include "tests/runtime/rig.h"

#include "runtime/budget.h"

static ToyWeights retrained;

// With these, y[0] is 7 higher for each run since the update and 2 higher for the derived weight.
static aotp_status update(void) {
  const aotp_model_options options = {
      .size = sizeof options, .weights = &retrained, .weights_bytes = sizeof retrained};
  return aotp_model_update(rig.model, &options);
}

static void start(void) {
  retrained = toy_weights;
  retrained.bias[0] = 7;
  retrained.seed[0] = 51;
  retrained.total[0] = 3000;
  toy_seal(&retrained.header, toy.payload_bytes);
  rig_start();
}

static void expect_next(int nth, float more) {
  OK(rig_run(1));
  assert_float_equal(rig.y[0], toy_answer(1, 0, nth) + more, 0);
}

TEST(an_update_keeps_state_and_graphs_and_derives_anew) {
  start();
  OK(rig_run_on(rig.x, rig.y, 1, rig.stream)); // It is still queued, and gets the old weights.
  const size_t running = fake_device_bytes();
  OK(update());
  assert_toy_answer(rig.y, 1, 1);
  expect_next(2, 7 + 2);
  assert_int_equal(fake_calls("cuGraphInstantiateWithFlags"), 1);
  assert_int_equal(fake_device_bytes(), running);
  OK(aotp_instance_reset(rig.instance, rig.stream));
  expect_next(1, 7 + 2 + 2000);
  OK(aotp_model_update(rig.model, NULL));
  OK(aotp_instance_reset(rig.instance, rig.stream));
  expect_next(1, 0);
}

static void expect_refusal(aotp_status status, aotp_status wanted, const char *why, int nth) {
  assert_int_equal(status, wanted);
  assert_contains(aotp_model_error(rig.model), why);
  expect_next(nth, 0);
}

TEST(a_bad_file_leaves_the_old_weights) {
  start();
  retrained.seed[TOY_ELEMENTS - 1] = 0;
  expect_refusal(update(), AOTP_ERROR_WEIGHTS, "damaged", 1);
  toy_seal(&retrained.header, toy.payload_bytes);
  retrained.header.identity++;
  expect_refusal(update(), AOTP_ERROR_WEIGHTS, "another", 2);
  retrained.header.identity--;
  aotp_model_options options = {sizeof options, .weights = &retrained, .weights_bytes = 1000};
  expect_refusal(aotp_model_update(rig.model, &options), AOTP_ERROR_WEIGHTS, "cannot use", 3);
  options = (aotp_model_options){sizeof options, .weights_path = "absent.weights"};
  expect_refusal(aotp_model_update(rig.model, &options), AOTP_ERROR_WEIGHTS, "absent.weights", 4);
  fake_fail("cuMemAlloc_v2", 1, CU_OUT_OF_MEMORY);
  expect_refusal(update(), AOTP_ERROR_OUT_OF_MEMORY, "cuMemAlloc", 5);
}

TEST(nothing_runs_on_half_of_an_update) {
  start();
  fake_fail("cuMemcpyHtoDAsync_v2", 2, FAKE_UNKNOWN);
  assert_int_equal(update(), AOTP_ERROR_DRIVER);
  assert_contains(aotp_model_error(rig.model), "the old weights are lost");
  assert_refused(rig_run(1), AOTP_ERROR_WEIGHTS, "stopped half way");
  assert_refused(aotp_instance_reset(rig.instance, NULL), AOTP_ERROR_WEIGHTS, "stopped half way");
  OK(update());
  expect_next(1, 7 + 2);
}

static uint64_t total(aotp_memory memory) {
  return memory.weights + memory.state + memory.workspace + memory.staging;
}

TEST(memory_reaches_the_budget_and_never_passes_it) {
  static float x[TOY_ELEMENTS], y[TOY_ELEMENTS];
  rig.program.workspace_bytes = rig.program.staging_bytes = 2 * sizeof x;
  rig.program.draws_random = true;
  const aotp_memory most = aotp_budget(&rig.program);
  for (int64_t first = 1; first < TOY_MAX_BATCH; first += 9) { // Doubling starts from each.
    start();
    aotp_memory now;
    OK(aotp_model_memory(rig.model, &now));
    const size_t callers = fake_device_bytes() - total(now);
    for (int64_t batch = first; batch <= TOY_MAX_BATCH; batch++) {
      const aotp_tensor input = toy_tensor(x, batch), output = toy_tensor(y, batch);
      OK(aotp_instance_run_host(rig.instance, &input, 1, &output, 1));
    }
    OK(aotp_model_memory(rig.model, &now));
    assert_int_equal(total(now), fake_device_bytes() - callers);
    assert_memory_equal(&now, &most, offsetof(aotp_memory, gpu_free));
    OK(update());
    OK(aotp_model_memory(rig.model, &now));
    assert_int_equal(now.peak, total(most) + most.loading);
    rig_stop();
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIGGED(an_update_keeps_state_and_graphs_and_derives_anew),
      RIGGED(a_bad_file_leaves_the_old_weights),
      RIGGED(nothing_runs_on_half_of_an_update),
      RIGGED(memory_reaches_the_budget_and_never_passes_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
