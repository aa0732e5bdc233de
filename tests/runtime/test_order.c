// A graph orders exactly the steps that must be ordered.
#include "tests/runtime/rig.h"

enum { STEPS = 150, UNIT_BYTES = 16, UNITS = 128, SEEDS = 20 };

TEST(independent_steps_overlap_and_waiting_kernels_start_early) {
  rig_start();
  OK(rig_run(1));
  assert_false(fake_ordered(0, 1));
  assert_false(fake_ordered(1, 2));
  assert_int_equal(fake_edge(0, 2), FAKE_PROGRAMMATIC_EDGE);
  assert_int_equal(fake_edge(1, 3), FAKE_FULL_EDGE);
  assert_int_equal(fake_edge(2, 3), FAKE_FULL_EDGE);
}

TEST(overlap_can_be_turned_off) {
  rig.options.flags = AOTP_NO_OVERLAP;
  rig_start();
  OK(rig_run(1));
  for (size_t i = 0; i < 3; i++)
    assert_true(fake_ordered(i, i + 1));
}

static void expect_no_early_launch(void) {
  rig_start();
  OK(rig_run(1));
  assert_int_equal(fake_edge(0, 2), FAKE_FULL_EDGE);
  rig_stop();
}

TEST(early_launch_needs_the_driver_the_code_and_consent) {
  rig.options.flags = AOTP_NO_EARLY_LAUNCH;
  expect_no_early_launch();
  rig.options.flags = 0;
  rig.missing_symbol = "cuGraphAddDependencies_v2";
  expect_no_early_launch();
  rig.missing_symbol = NULL;
  rig_use_gpu((FakeConfig){.architecture = 90}, "sm_80"); // Such PTX holds no griddepcontrol.
  expect_no_early_launch();
}

// ---- Random programs ----

typedef struct {
  int64_t begin, end;
} Span;

static struct {
  size_t kernel;
  Span spans[3]; // Two are read, and the last is written.
} plan[STEPS];

static uint32_t random_below(uint64_t *seed, uint32_t limit) {
  *seed = *seed * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(*seed >> 33) % limit;
}

static void make_plan(uint64_t seed) {
  const uint32_t longest = 1 + random_below(&seed, 16);
  for (size_t i = 0; i < STEPS; i++) {
    const uint32_t roll = random_below(&seed, 100);
    plan[i].kernel = roll == 0 ? TOY_ADD_BARRIER : roll % 2 ? TOY_ADD_WAITING : TOY_ADD;
    for (size_t k = 0; k < 3; k++) {
      const uint32_t length = 1 + random_below(&seed, longest);
      const uint32_t begin = random_below(&seed, UNITS - length + 1);
      plan[i].spans[k] = (Span){begin, begin + length};
    }
  }
}

static void follow_plan(aotp_run *run) {
  for (size_t i = 0; i < STEPS; i++) {
    aotp_ptr at[3];
    for (size_t k = 0; k < 3; k++) {
      const Span span = plan[i].spans[k];
      at[k] = aotp_buffer(run, span.begin * UNIT_BYTES, (span.end - span.begin) * UNIT_BYTES);
    }
    toy_add(run, plan[i].kernel, at[0], at[1], at[2], 1);
  }
}

static bool disturbs(size_t writer, size_t other) {
  const Span written = plan[writer].spans[2];
  for (size_t k = 0; k < 3; k++)
    if (written.begin < plan[other].spans[k].end && plan[other].spans[k].begin < written.end)
      return true;
  return plan[writer].kernel == TOY_ADD_BARRIER;
}

static void check_order_after(size_t first, uint64_t seed) {
  bool follows[STEPS] = {0};
  follows[first] = true;
  for (size_t last = first + 1; last < STEPS; last++) {
    for (size_t i = first; i < last && !follows[last]; i++)
      follows[last] = follows[i] && (disturbs(i, last) || disturbs(last, i));
    if (fake_ordered(first, last) != follows[last])
      fail_msg("seed %d: steps %zu and %zu should%s be ordered", (int)seed, first, last,
               follows[last] ? "" : " not");
  }
}

TEST(order_is_the_closure_of_conflicts) {
  rig.program.run = follow_plan;
  for (uint64_t seed = 0; seed < SEEDS; seed++) {
    make_plan(seed);
    rig_start();
    OK(rig_run(TOY_MAX_BATCH));
    assert_int_equal(fake_step_count(), STEPS);
    for (size_t first = 0; first < STEPS; first++)
      check_order_after(first, seed);
    rig_stop();
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIGGED(independent_steps_overlap_and_waiting_kernels_start_early),
      RIGGED(overlap_can_be_turned_off),
      RIGGED(early_launch_needs_the_driver_the_code_and_consent),
      RIGGED(order_is_the_closure_of_conflicts),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
