// Methods on one state, saving and restoring it, and what else a program's tables tell.
#include "tests/runtime/rig.h"

static _Alignas(8) char saved[2 * sizeof toy_weights.total];

// row = total + total + bias
static void peek(aotp_run *run) {
  const aotp_ptr total = aotp_weight(run, TOY_TOTAL);
  const aotp_ptr room = aotp_buffer(run, 0, sizeof toy_weights.total);
  toy_add(run, TOY_ADD, total, total, room, TOY_WIDTH);
  toy_add(run, TOY_ADD, room, aotp_weight(run, TOY_BIAS), aotp_output(run, 0), TOY_WIDTH);
}

static void methods_set(void) {
  static const aotp_tensor_info row = {"row", AOTP_FLOAT32, 2, {1, TOY_WIDTH}, {1, 4}, {1, 4}, 0};
  static aotp_method_info methods[2];
  methods[0] = (aotp_method_info){"add", toy.signature, toy.shapes, 1, 0, toy.run};
  methods[1] = (aotp_method_info){.name = "peek",
                                  .signature = {.name = "toy", .output_count = 1, .outputs = &row},
                                  .workspace_bytes = sizeof toy_weights.total,
                                  .run = peek};
  rig.program.methods = methods;
  rig.program.method_count = 2;
}

static float total_of(aotp_instance *instance) {
  float row[TOY_WIDTH];
  const aotp_tensor output = toy_tensor(row, 1);
  OK(aotp_instance_run_host(aotp_instance_method(instance, "peek"), NULL, 0, &output, 1));
  return row[0] / 2;
}

TEST(methods_share_an_instances_state_and_workspace) {
  methods_set();
  rig_start();
  assert_float_equal(total_of(rig.instance), 1000, 0);
  OK(rig_run(1));
  assert_float_equal(total_of(rig.instance), 1001, 0);
  OK(rig_run(TOY_MAX_BATCH)); // The workspace moves under the other method's graph.
  assert_float_equal(total_of(rig.instance), 1002, 0);
  aotp_instance *lent = aotp_instance_method(rig.instance, "peek");
  assert_ptr_equal(aotp_instance_stream(lent), rig.stream);
  assert_ptr_equal(aotp_instance_method(lent, "add"), rig.instance);
  OK(aotp_instance_reset(lent, rig.stream));
  aotp_instance_destroy(lent); // It does nothing.
  OK(rig_run(3));
  assert_toy_answer(rig.y, 3, 1);
}

TEST(a_methods_errors_are_the_instances) {
  methods_set();
  rig_start();
  const aotp_tensor x = toy_tensor(rig.x, 1), y = toy_tensor(rig.y, 1);
  assert_refused(aotp_instance_run(aotp_instance_method(rig.instance, "peek"), &x, 1, &y, 1, NULL),
                 AOTP_ERROR_ARGUMENT, "peek takes 0 inputs, not 1");
  assert_null(aotp_instance_method(rig.instance, "poke"));
  assert_contains(aotp_instance_error(rig.instance), "no method 'poke'; it has add, peek");
}

TEST(methods_and_metadata_need_no_gpu) {
  assert_string_equal(aotp_program_method_name(&toy, 0), "forward");
  assert_null(aotp_program_method_name(&toy, 1));
  methods_set();
  rig.program.metadata = (const aotp_metadata_info[]){{"camera", "left"}};
  rig.program.metadata_count = 1;
  assert_string_equal(aotp_program_method_name(&rig.program, 1), "peek");
  assert_int_equal(aotp_program_method_describe(&rig.program, "peek")->input_count, 0);
  assert_null(aotp_program_method_describe(&rig.program, "forward"));
  aotp_tensor output;
  size_t bytes;
  OK(aotp_program_method_shapes(&rig.program, "peek", NULL, 0, &output, 1, &bytes, NULL));
  assert_int_equal(bytes, sizeof toy_weights.total);
  assert_string_equal(aotp_program_metadata(&rig.program, "camera"), "left");
  assert_null(aotp_program_metadata(&rig.program, "lens"));
  assert_null(aotp_program_metadata_key(&rig.program, 1));
  assert_int_equal(fake_calls(NULL), 0);
}

// ---- Saved state ----

TEST(a_saved_state_goes_into_any_instance) {
  methods_set();
  rig_start();
  OK(rig_run_on(rig.x, rig.y, 3, rig.stream)); // Not waited for.
  OK(aotp_instance_save(rig.instance, saved, sizeof saved, rig.stream));
  for (int turn = 0; turn < 2; turn++) {
    OK(rig_run(3));
    assert_toy_answer(rig.y, 3, 2);
    OK(aotp_instance_restore(rig.instance, saved, sizeof saved, rig.stream));
  }
  rig_stop();
  rig_start();
  OK(aotp_instance_restore(rig.instance, saved, aotp_program_saved_bytes(&rig.program), NULL));
  assert_float_equal(total_of(rig.instance), 1001, 0);
}

static void show_generator(aotp_run *run) {
  toy_add(run, TOY_ADD, aotp_generator(run), aotp_input(run, 0), aotp_output(run, 0), 1);
}

TEST(the_random_state_is_saved_too) {
  rig.program.draws_random = true;
  rig.program.run = show_generator;
  rig_start();
  OK(aotp_instance_seed(rig.instance, 42, rig.stream));
  OK(aotp_instance_save(rig.instance, saved, sizeof saved, rig.stream));
  OK(aotp_instance_seed(rig.instance, 7, rig.stream));
  OK(aotp_instance_restore(rig.instance, saved, sizeof saved, rig.stream));
  OK(rig_run(1));
  assert_int_equal(*(uint64_t *)fake_pointer(fake_step(0), 0), 42);
}

static void expect_refusal(size_t bytes, const char *why) {
  assert_refused(aotp_instance_restore(rig.instance, saved, bytes, NULL), AOTP_ERROR_ARGUMENT, why);
}

TEST(a_bad_state_changes_nothing) {
  rig_start();
  const size_t bytes = aotp_program_saved_bytes(&toy);
  assert_refused(aotp_instance_save(rig.instance, saved, bytes - 1, NULL), AOTP_ERROR_ARGUMENT,
                 "the state needs");
  OK(aotp_instance_save(rig.instance, saved, bytes, NULL));
  OK(rig_run(1));
  expect_refusal(3, "no saved state");
  expect_refusal(bytes - 1, "cut short");
  rig.program.identity++;
  expect_refusal(bytes, "another model's");
  rig.program.identity--;
  saved[bytes - 1] ^= 1;
  expect_refusal(bytes, "damaged");
  OK(rig_run(1));
  assert_toy_answer(rig.y, 1, 2);
}

// ---- Variants ----

static void choose_kernel(aotp_run *run) {
  static const char *const variants[] = {"add", "add_large"};
  const size_t pick = aotp_may_choose(run) ? aotp_choose(run, "sum 4", variants, 2, 0) : 0;
  const aotp_ptr x = aotp_input(run, 0);
  toy_add(run, aotp_kernel_named(run, variants[pick]), x, x, aotp_output(run, 0), TOY_WIDTH);
}

static size_t pick_given(void *pick, const char *work, const char *const *variants, size_t count,
                         size_t usual) {
  assert_string_equal(work, "sm_90/16 sum 4");
  assert_string_equal(variants[count - 1], "add_large");
  assert_int_equal(usual, 1);
  return *(size_t *)pick;
}

static bool runs_the_large_one(void) {
  OK(rig_run(1));
  return fake_step(0)->shared_bytes > 0;
}

TEST(a_chooser_comes_before_the_table_and_that_before_the_usual) {
  const aotp_model_options_2 options = {.base.size = sizeof options, .multiprocessors = 16};
  rig.program.run = choose_kernel;
  rig.program.tuning = (const aotp_tuning_info[]){{"sm_90/16 sum 4", "add_large"}};
  rig.program.tuning_count = 1;
  rig_start();
  assert_false(runs_the_large_one()); // The row is for another GPU.
  rig_stop();
  rig.load_options = &options.base;
  rig_start();
  assert_true(runs_the_large_one());
  size_t pick = 0;
  OK(aotp_instance_choose(rig.instance, pick_given, &pick));
  assert_false(runs_the_large_one());
  pick = 2;
  OK(aotp_instance_choose(rig.instance, pick_given, &pick));
  assert_refused(rig_run(1), AOTP_ERROR_ARGUMENT, "variant 2 of 2");
  OK(aotp_instance_choose(rig.instance, NULL, NULL));
  assert_true(runs_the_large_one());
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIGGED(methods_share_an_instances_state_and_workspace),
      RIGGED(a_methods_errors_are_the_instances),
      RIGGED(methods_and_metadata_need_no_gpu),
      RIGGED(a_saved_state_goes_into_any_instance),
      RIGGED(the_random_state_is_saved_too),
      RIGGED(a_bad_state_changes_nothing),
      RIGGED(a_chooser_comes_before_the_table_and_that_before_the_usual),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
