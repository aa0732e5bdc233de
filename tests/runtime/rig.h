// The runtime's tests run a copy of the toy, which they may change before `rig_start`. After each
// test the rig requires that the fake driver saw no fault, and that nothing has leaked.
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include "tests/fake_driver/fake.h" // Its entry points, with which a test plays the caller.
#include "tests/runtime/toy.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define RIGGED(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)
#define OK(call) assert_int_equal(call, 0)
#define assert_contains(text, part) contains(text, part, __FILE__, __LINE__)
// Of a call on the rig's instance.
#define assert_refused(call, status, part)                                                         \
  do {                                                                                             \
    assert_int_equal(call, status);                                                                \
    assert_contains(aotp_instance_error(rig.instance), part);                                      \
  } while (0)

typedef struct {
  aotp_program program;
  aotp_model_options model_options;
  const aotp_model_options *load_options; // At first, those above.
  aotp_instance_options options;
  aotp_model *model;
  aotp_instance *instance;
  void *stream;
  float *memory; // On the device: x, y, and room for six more such tensors.
  float *x, *y;

  size_t allocations, live_allocations; // On the host, by the runtime.
  size_t fail_allocation_in;            // Counts down to the one that fails.
  bool no_driver;
  const char *missing_symbol;
} Rig;

extern Rig rig;

int rig_set_up(void **state);
int rig_tear_down(void **state);
// Starts over on another GPU, with PTX for `target`.
void rig_use_gpu(FakeConfig gpu, const char *target);
aotp_status rig_load(void);
// Loads, creates, and fills x with 1, 2, 3...
void rig_start(void);
// Releases all, and requires that nothing is left.
void rig_stop(void);

aotp_status rig_run_on(float *x, float *y, int64_t batch, void *stream);
// Runs from x to y and waits. The fake driver's steps are then those of this run.
aotp_status rig_run(int64_t batch);
void assert_toy_answer(const float *y, int64_t batch, int nth);
// Makes the primary context current, as a caller that uses CUDA would; `rig_stop` undoes it.
void *rig_enter_context(void);
void *rig_current_context(void);

void contains(const char *text, const char *part, const char *file, int line);

#endif
