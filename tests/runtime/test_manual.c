// Runs the samples of docs/api.md, each on a variant of the toy that has the tensors it names.
#include "runtime/layout.h"
#include "tests/runtime/rig.h"

#include <stdlib.h>
#include <unistd.h>

#define main whole_program
#include "samples.inc"
#undef main

// The runtime declares it const; here each test fills it in.
aotp_program chosen __asm__("aotp_this_program");

static aotp_tensor_info ports[2];

static void double_one(aotp_run *run) {
  toy_add(run, TOY_ADD, aotp_input(run, 0), aotp_input(run, 0), aotp_output(run, 0), 1);
}

static void program_choose(aotp_tensor_info input, aotp_tensor_info output,
                           void (*shapes)(aotp_shapes *)) {
  ports[0] = input;
  ports[1] = output;
  rig.program.signature.inputs = ports;
  rig.program.signature.outputs = ports + 1;
  rig.program.shapes = shapes;
  rig.program.run = double_one;
  chosen = rig.program;
}

static aotp_tensor_info matrix(int64_t rows, int64_t columns) {
  return (aotp_tensor_info){"t", AOTP_FLOAT32, 2, {rows, columns}, {1, columns}, {99, columns}, 0};
}

TEST(the_whole_program) {
  program_choose(matrix(4, 64), matrix(4, 10), NULL);
  x[0][0] = 21;
  OK(whole_program());
  assert_float_equal(y[0][0], 42, 0);
}

// Of the runtime's own kernel, only the first element.
static void play_with_relayout(void *user, const FakeStep *step) {
  const aotp_strided_copy *copy = step->args[0];
  if (strcmp(step->kernel, "relayout") == 0)
    memcpy((void *)(uintptr_t)copy->to, (void *)(uintptr_t)copy->from, copy->element_bytes);
  else
    toy_play(user, step);
}

TEST(camera_buffers) {
  enum { PITCH = 6144, BYTES = 1080 * PITCH };
  static float buffer[BYTES / sizeof(float)];
  buffer[0] = 4;
  program_choose((aotp_tensor_info){"frame", AOTP_UINT8, 3, {1080, 1920, 3}, {0}, {0}, 0},
                 matrix(1, TOY_WIDTH), NULL);
  rig_start();
  fake_hook(play_with_relayout, NULL);
  void *mapped;
  aotp_tensor output = toy_tensor(rig.y, 1);
  OK(net_map(rig.instance, buffer, BYTES, &mapped));
  OK(run_frame(rig.instance, mapped, PITCH, &output));
  OK(net_wait(rig.instance, rig.stream));
  OK(net_unmap(rig.instance, buffer));
  assert_float_equal(rig.y[0], 8, 0);
}

static void one_row_more(aotp_shapes *shapes) {
  shapes->sizes[0] = shapes->outputs[0].shape[0] = shapes->inputs[0].shape[0] + 1;
}

TEST(dynamic_shapes) {
  program_choose(matrix(AOTP_DYNAMIC, 64), matrix(AOTP_DYNAMIC, 64), one_row_more);
  rig_start();
  OK(grow(rig.instance, (void *[]){rig.x + 4 * TOY_ELEMENTS, rig.x}, 10));
  OK(net_wait(rig.instance, rig.stream));
  assert_float_equal(rig.x[0], 1024, 0);
  assert_int_equal(fake_calls("cuGraphInstantiateWithFlags"), 5);
}

TEST(methods_and_saved_state) {
  const aotp_method_info methods[] = {{"prefill", toy.signature, toy.shapes, 1, 0, toy.run},
                                      {"decode", toy.signature, toy.shapes, 1, 0, toy.run}};
  rig.program.methods = methods;
  rig.program.method_count = 2;
  chosen = rig.program;
  rig_start();
  float row[TOY_WIDTH] = {1, 2, 3, 4}, answer[TOY_WIDTH];
  aotp_tensor input = toy_tensor(row, 1), output = toy_tensor(answer, 1);
  void *saved = test_malloc(net_saved_bytes());
  OK(prompt_once(rig.instance, &input, &output, saved));
  for (int turn = 0; turn < 2; turn++) {
    OK(start_over(rig.instance, saved, &input, &output));
    assert_toy_answer(answer, 1, 2);
  }
  test_free(saved);
  OK(repeat(rig.instance, rig.stream));
  OK(rig_run(1));
  assert_toy_answer(rig.y, 1, 1);
}

TEST(new_weights_and_memory) {
  chosen = rig.program;
  rig_start();
  ToyWeights retrained = toy_weights;
  retrained.bias[0] = 7;
  toy_seal(&retrained.header, toy.payload_bytes);
  FILE *file = fopen("manual.weights", "wb");
  assert_true(file && fwrite(&retrained, sizeof retrained, 1, file) == 1 && fclose(file) == 0);
  reload(rig.model, "manual.weights");
  OK(unlink("manual.weights"));
  OK(rig_run(1));
  assert_float_equal(rig.y[0], toy_answer(1, 0, 1) + 7, 0);
  report(rig.model);
}

TEST(fewer_multiprocessors) {
  chosen = rig.program;
  OK(load_on_16(&rig.model));
  assert_int_equal(net_gpu(rig.model)->multiprocessors, 16);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIGGED(the_whole_program),      RIGGED(camera_buffers),
      RIGGED(dynamic_shapes),         RIGGED(methods_and_saved_state),
      RIGGED(new_weights_and_memory), RIGGED(fewer_multiprocessors),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
