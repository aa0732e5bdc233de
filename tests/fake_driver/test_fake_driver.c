// Other tests trust the fake to object, so these check that it does.
#include "tests/fake_driver/fake.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define KERNEL                                                                                     \
  ".entry k(.param .u64 .ptr .global .align 1 p, // .param .u32 not_one\n"                         \
  " .param .u32 n, .param .align 8 .b8 s[24]) .reqntid 128 { ret; }\n"
#define OK(call) assert_int_equal(call, CU_OK)

static _Alignas(8) unsigned char fatbin[512];
static void *context, *module, *function, *stream;
static CuAddress memory;

static CuResult load_on(FakeConfig gpu, const char *ptx) {
  fake_reset(&gpu);
  fake_fatbin(fatbin, ptx);
  OK(cu_init(0));
  OK(cu_primary_retain(&context, 0));
  OK(cu_context_push(context));
  return cu_module_load(&module, fatbin);
}

static int start(void **state) {
  (void)state;
  OK(load_on((FakeConfig){0}, ".version 8.0\n.target sm_80\n" KERNEL));
  OK(cu_module_function(&function, module, "k"));
  OK(cu_stream_create(&stream, CU_NON_BLOCKING_STREAM));
  OK(cu_mem_alloc(&memory, 100));
  return 0;
}

static CuResult launch(unsigned grid_y, unsigned threads, unsigned shared, CuAddress pointer) {
  uint32_t n = 7;
  char s[24] = "struct";
  return cu_launch(function, 1, grid_y, 1, threads, 1, 1, shared, stream,
                   (void *[]){&pointer, &n, s}, NULL);
}

static void images_must_suit_the_gpu(void **state) {
  (void)state;
  assert_int_equal(load_on((FakeConfig){.architecture = 87}, ".version 8.0\n.target sm_90\n"),
                   CU_NO_BINARY_FOR_GPU);
  assert_int_equal(load_on((FakeConfig){.architecture = 110}, ".version 8.0\n.target sm_90a\n"),
                   CU_NO_BINARY_FOR_GPU);
  assert_int_equal(load_on((FakeConfig){.driver_version = 12080}, ".version 9.0\n.target sm_90\n"),
                   CU_UNSUPPORTED_PTX_VERSION);
  OK(load_on((FakeConfig){.architecture = 110}, ".version 9.0\n.target sm_90\n"));
  assert_int_equal(cu_module_function(&function, module, "k"), FAKE_NOT_FOUND);
  assert_int_equal(cu_module_load(&module, memmove(fatbin + 4, fatbin, 256)), CU_INVALID_IMAGE);
  assert_int_equal(cu_module_load(&module, "text"), CU_INVALID_IMAGE);
}

static void launches_are_checked_and_recorded(void **state) {
  (void)state;
  assert_int_equal(launch(65536, 128, 0, memory), FAKE_INVALID_VALUE);
  assert_int_equal(launch(1, 64, 0, memory), FAKE_INVALID_VALUE);
  assert_int_equal(launch(1, 128, 65536, memory), FAKE_INVALID_VALUE);
  assert_int_equal(launch(1, 128, 0, memory + 101), FAKE_ILLEGAL_ADDRESS);
  assert_int_equal(launch(1, 128, 0, (uintptr_t)fatbin), FAKE_ILLEGAL_ADDRESS);
  OK(cu_function_set(function, CU_FUNCTION_MAX_DYNAMIC_SHARED, 65536));
  OK(launch(1, 128, 65536, memory));
  assert_int_equal(fake_step_count(), 1);
  assert_int_equal(fake_step(0)->arg_count, 3);
  assert_int_equal(fake_arg(fake_step(0), 1), 7);
  assert_int_equal(fake_step(0)->arg_bytes[2], 24);
}

static void pinned_copies_need_a_wait(void **state) {
  (void)state;
  void *pinned;
  OK(cu_pinned_alloc(&pinned, 4, 0));
  assert_int_equal(cu_upload(memory + 97, "abc", 4, stream), FAKE_INVALID_VALUE);
  OK(cu_upload(memory, "abc", 4, stream));
  OK(cu_download(pinned, memory, 4, stream));
  OK(cu_stream_wait(NULL));
  assert_string_equal(pinned, "");
  OK(cu_stream_wait(stream));
  assert_string_equal(pinned, "abc");
}

static void capture_forbids_what_the_driver_forbids(void **state) {
  (void)state;
  void *graph, *exec;
  CuAddress more;
  OK(cu_capture_begin(stream, 0));
  OK(launch(1, 128, 0, memory));
  OK(cu_capture_end(stream, &graph));
  OK(cu_graph_instantiate(&exec, graph, 0));
  OK(cu_capture_begin(stream, 0));
  assert_int_equal(cu_exec_launch(exec, stream), FAKE_CAPTURE_UNSUPPORTED);
  assert_int_equal(cu_mem_alloc(&more, 4), FAKE_CAPTURE_UNSUPPORTED);
  assert_int_equal(cu_stream_wait(stream), FAKE_CAPTURE_UNSUPPORTED);
  assert_int_equal(cu_capture_end(stream, &graph), FAKE_CAPTURE_INVALIDATED);
  OK(cu_exec_launch(exec, stream));
  OK(cu_mem_free(memory));
  assert_int_equal(cu_exec_launch(exec, stream), FAKE_ILLEGAL_ADDRESS);
}

static void stale_handles_and_leaks_are_found(void **state) {
  (void)state;
  OK(cu_stream_destroy(stream));
  assert_int_equal(cu_stream_wait(stream), FAKE_INVALID_HANDLE);
  OK(cu_module_unload(module));
  OK(cu_context_pop(NULL));
  assert_int_equal(cu_context_wait(), FAKE_INVALID_CONTEXT);
  OK(cu_primary_release(0));
  assert_int_equal(fake_faults(), 2);
  assert_int_equal(fake_leaks(), 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(images_must_suit_the_gpu),
      cmocka_unit_test_setup(launches_are_checked_and_recorded, start),
      cmocka_unit_test_setup(pinned_copies_need_a_wait, start),
      cmocka_unit_test_setup(capture_forbids_what_the_driver_forbids, start),
      cmocka_unit_test_setup(stale_handles_and_leaks_are_found, start),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
