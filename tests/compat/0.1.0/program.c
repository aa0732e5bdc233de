// A program written against release 0.1.0, which makes every call of NAME.h. Its argument is a
// weights file, and it prints what the model reads of that.
#include "network.h"

#include "tests/fake_driver/fake_driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) require(condition, #condition)
#define OK(call) require((call) == AOTP_OK, #call)

int network_method(void); // The package's own.

static void require(int holds, const char *condition) {
  if (holds)
    return;
  fprintf(stderr, "does not hold: %s\n", condition);
  exit(1);
}

// In place of each kernel: its result is a copy of the weight.
static void play(void *user, const FakeStep *step) {
  (void)user;
  memcpy(fake_pointer(step, 2), fake_pointer(step, 1), 16);
}

static void count_step(void *user, const char *step, const char *kernel, double microseconds) {
  *(int *)user += strcmp(step, kernel) == 0 && microseconds >= 0;
}

static void describe(aotp_tensor *tensors) {
  const aotp_signature *signature = network_describe();
  REQUIRE(signature->input_count == 2 && signature->output_count == 1);
  REQUIRE(strcmp(signature->inputs[1].name, "input1") == 0 && signature->inputs[1].written);
  REQUIRE(signature->state_bytes == 16 && !signature->reads_scalars);
  aotp_message why;
  size_t workspace_bytes;
  REQUIRE(network_shapes(tensors, 2, tensors + 2, 1, NULL, &why) == AOTP_ERROR_ARGUMENT);
  tensors[0] = tensors[1] = (aotp_tensor){NULL, AOTP_FLOAT32, 1, {4}, 0, {0}};
  OK(network_shapes(tensors, 2, tensors + 2, 1, &workspace_bytes, &why));
  REQUIRE(workspace_bytes == 256 && tensors[2].shape[0] == 4);
}

static void run_on_host(network_instance *instance, aotp_tensor *tensors) {
  static char memory[3][16];
  for (int i = 0; i < 3; i++)
    tensors[i].data = memory[i];
  REQUIRE(network_run_host(instance, tensors, 1, tensors + 2, 1) == AOTP_ERROR_ARGUMENT);
  REQUIRE(*network_error(instance));
  OK(network_run_host(instance, tensors, 2, tensors + 2, 1));
  printf("host: %.16s, %.16s\n", memory[2], memory[1]);
}

static void run_on_device(network_instance *instance, aotp_tensor *tensors) {
  char text[16] = "uploaded by hand";
  void *stream = network_stream(instance);
  int steps = 0;
  for (int i = 0; i < 3; i++)
    OK(network_alloc(instance, sizeof text, &tensors[i].data));
  OK(network_reserve(instance, NULL, 0));
  OK(network_profile(instance, tensors, 2, tensors + 2, 1, count_step, &steps));
  OK(network_reset(instance, stream));
  OK(network_run(instance, tensors, 2, tensors + 2, 1, stream));
  OK(network_upload(instance, tensors[1].data, text, sizeof text, stream));
  OK(network_download(instance, text, tensors[2].data, sizeof text, stream));
  printf("device: %.16s in %d steps\n", text, steps);

  void *args[] = {&tensors[0].data, &tensors[1].data, &tensors[2].data};
  OK(network_launch(instance, "shift", &(aotp_launch_shape){{1, 1, 1}, {4, 1, 1}, 0}, args,
                    stream));
  OK(network_wait(instance, stream));
  OK(network_download(instance, text, tensors[2].data, sizeof text, stream));
  printf("launch: %.16s\n", text);
  for (int i = 0; i < 3; i++)
    OK(network_free(instance, tensors[i].data));
}

int main(int argc, char **argv) {
  aotp_tensor tensors[3] = {{0}};
  REQUIRE(argc == 2);
  fake_hook(play, NULL);
  describe(tensors);
  REQUIRE(network_method() == 2);

  const aotp_model_options model_options = {sizeof model_options, 0, NULL, argv[1], NULL, 0};
  const aotp_instance_options options = {sizeof options, NULL, 0, 2, AOTP_NO_EARLY_LAUNCH};
  network_model *model;
  network_instance *instance;
  const aotp_status status = network_load(&model_options, &model);
  require(status == AOTP_OK, status == AOTP_OK ? "" : network_model_error(model));
  OK(network_create(model, &options, &instance));
  run_on_host(instance, tensors);
  run_on_device(instance, tensors);
  network_destroy(instance);
  network_unload(model);
  return 0;
}
