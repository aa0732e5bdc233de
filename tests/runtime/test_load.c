// Drivers, GPUs and contexts: what a load needs of them, and what it says when they fall short.
#include "tests/runtime/rig.h"

static void expect_load_error(aotp_status status, const char *first, const char *second) {
  assert_int_equal(rig_load(), status);
  assert_contains(aotp_model_error(rig.model), first);
  assert_contains(aotp_model_error(rig.model), second);
  rig_stop();
}

TEST(no_driver_or_an_old_one) {
  rig.no_driver = true;
  expect_load_error(AOTP_ERROR_NO_DRIVER, "driver cannot be loaded", "built for architectures 90");
  rig.no_driver = false;
  rig.missing_symbol = "cuGraphAddKernelNode_v2";
  expect_load_error(AOTP_ERROR_NO_DRIVER, rig.missing_symbol, "CUDA 12.0 or later");
}

TEST(no_gpu) {
  rig.model_options.device = 1;
  expect_load_error(AOTP_ERROR_NO_DEVICE, "for device 1", "architectures 90");
  rig_use_gpu((FakeConfig){.device_count = -1}, "sm_90");
  expect_load_error(AOTP_ERROR_NO_DEVICE, "Found no GPU", "architectures 90");
}

TEST(the_wrong_gpu) {
  rig_use_gpu((FakeConfig){.architecture = 87}, "sm_90");
  expect_load_error(AOTP_ERROR_ARCHITECTURE, "Fake GPU 0 (sm_87), with a driver for CUDA 13.0",
                    "architectures 90 with CUDA 12.2");
  rig_use_gpu((FakeConfig){.architecture = 110}, "sm_90a");
  expect_load_error(AOTP_ERROR_ARCHITECTURE, "for plain", "-DCMAKE_CUDA_ARCHITECTURES=110");
}

TEST(the_compilers_log_is_kept) {
  rig_use_gpu((FakeConfig){.driver_version = 12010}, "sm_90");
  expect_load_error(AOTP_ERROR_ARCHITECTURE, "unsupported .version 8.2", "driver for CUDA 12.1");
}

static void launch_large(aotp_run *run) {
  toy_add(run, TOY_ADD_LARGE, aotp_input(run, 0), aotp_input(run, 0), aotp_output(run, 0), 1);
}

TEST(large_shared_memory_is_opted_in_to) {
  rig.program.run = launch_large;
  rig_start();
  OK(rig_run(1));
  assert_int_equal(fake_step(0)->shared_bytes, 102400);
  rig_stop();

  const aotp_kernel_info kernels[] = {{.name = "large", .entry = "add", .shared_bytes = 102400}};
  rig.program.kernels = kernels;
  rig.program.kernel_count = 1;
  rig_use_gpu((FakeConfig){.architecture = 86}, "sm_80");
  expect_load_error(AOTP_ERROR_ARCHITECTURE, "large needs 102400 bytes", "this GPU has 101376");
}

TEST(too_little_memory) {
  rig_use_gpu((FakeConfig){.memory_bytes = 2048}, "sm_90");
  expect_load_error(AOTP_ERROR_OUT_OF_MEMORY, "cuMemAlloc_v2", "CUDA_ERROR_OUT_OF_MEMORY");
}

TEST(the_callers_context_stays_current) {
  rig_start();
  OK(rig_run(1));
  assert_null(rig_current_context());
  rig_stop();

  void *other;
  OK(cu_context_create(&other, 0, 0));
  rig_start();
  assert_ptr_equal(rig_current_context(), other);
  OK(rig_run(1));
  assert_int_equal(rig_run(1000), AOTP_ERROR_ARGUMENT);
  assert_ptr_equal(rig_current_context(), other);
  OK(cu_context_destroy(other));
}

TEST(a_chosen_device_or_context_is_used) {
  rig_use_gpu((FakeConfig){.architecture = 80, .device_count = 2}, "sm_90");
  rig.model_options.device = 1;
  expect_load_error(AOTP_ERROR_ARCHITECTURE, "Fake GPU 1", "sm_80");

  rig_use_gpu((FakeConfig){.device_count = 2}, "sm_90");
  OK(cu_init(0));
  OK(cu_context_create(&rig.model_options.context, 0, 1));
  OK(cu_context_pop(NULL));
  rig_start();
  OK(rig_run(2));
  assert_toy_answer(rig.y, 2, 1);
  assert_int_equal(fake_calls("cuDevicePrimaryCtxRetain"), 0);
  OK(aotp_instance_free(rig.instance, rig.memory));
  aotp_instance_destroy(rig.instance);
  aotp_model_unload(rig.model);
  OK(cu_context_destroy(rig.model_options.context));
  rig.memory = NULL;
  rig.instance = NULL;
  rig.model = NULL;
}

static void assert_in_kernel(void *user, const FakeStep *step) {
  (void)user;
  (void)step;
  fake_lose_context();
}

static int32_t multiprocessors_seen;

static void note_multiprocessors(aotp_run *run) {
  multiprocessors_seen = aotp_run_device(run)->multiprocessors;
  toy.run(run);
}

TEST(kernels_size_themselves_by_the_multiprocessors_that_were_granted) {
  aotp_model_options_2 options = {.base.size = sizeof options, .multiprocessors = 12};
  rig.load_options = &options.base;
  rig.program.run = note_multiprocessors;
  rig_start();
  OK(rig_run(3));
  assert_toy_answer(rig.y, 3, 1);
  assert_int_equal(multiprocessors_seen, 16);
  assert_int_equal(aotp_model_gpu(rig.model)->multiprocessors, 16);
  assert_true(aotp_model_gpu(rig.model)->all_multiprocessors > 16);
  assert_null(rig_current_context());
  rig_stop();

  options.multiprocessors = 1000;
  assert_int_equal(rig_load(), AOTP_ERROR_ARGUMENT);
  assert_contains(aotp_model_error(rig.model), "1000 multiprocessors were asked for");
  options.multiprocessors = 16;
  rig.missing_symbol = "cuGreenCtxCreate";
  assert_int_equal(rig_load(), AOTP_ERROR_DRIVER);
  assert_contains(aotp_model_error(rig.model), "CUDA 12.4");
}

TEST(a_lost_context_has_its_own_status) {
  rig_start();
  fake_hook(assert_in_kernel, NULL);
  assert_refused(rig_run(1), AOTP_ERROR_CONTEXT_LOST, "CUDA_ERROR_ASSERT");
  assert_refused(rig_run(1), AOTP_ERROR_CONTEXT_LOST, "context is lost");
  rig_stop(); // It holds no reference to the context after this, so the driver may make a new one.
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIGGED(no_driver_or_an_old_one),
      RIGGED(no_gpu),
      RIGGED(the_wrong_gpu),
      RIGGED(the_compilers_log_is_kept),
      RIGGED(large_shared_memory_is_opted_in_to),
      RIGGED(too_little_memory),
      RIGGED(the_callers_context_stays_current),
      RIGGED(a_chosen_device_or_context_is_used),
      RIGGED(kernels_size_themselves_by_the_multiprocessors_that_were_granted),
      RIGGED(a_lost_context_has_its_own_status),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
