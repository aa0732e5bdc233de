// Gives a running model other weights, and times that:
//   update FILE.weights
// It must then give the bits of a model that was loaded with them and given its state. A damaged
// copy of the file must change nothing.
#include "tests/gpu/harness.h"

#include <inttypes.h>

static HostRun run;
static void *saved;

static unsigned char *file_read(const char *path, size_t *bytes) {
  FILE *file = fopen(path, "rb");
  require(file && fseek(file, 0, SEEK_END) == 0, "a weights file");
  unsigned char *data = zeroed(*bytes = (size_t)ftell(file), 1);
  require(fseek(file, 0, SEEK_SET) == 0 && fread(data, 1, *bytes, file) == *bytes, "a whole file");
  fclose(file);
  return data;
}

static uint64_t answer_from_saved(model_instance *on) {
  require(model_restore(on, saved, model_saved_bytes(), NULL) == AOTP_OK, model_error(on));
  return host_run(on, &run);
}

static uint64_t answer_of_a_new_model(const aotp_model_options *options) {
  model_model *other;
  model_instance *on;
  const aotp_status status = model_load(options, &other);
  require(status == AOTP_OK, model_model_error(other));
  require(model_create(other, NULL, &on) == AOTP_OK, "another instance");
  const uint64_t answer = answer_from_saved(on);
  model_destroy(on);
  model_unload(other);
  return answer;
}

static void damaged_update(const char *path) {
  aotp_model_options options = {.size = sizeof options};
  unsigned char *data = file_read(path, &options.weights_bytes);
  data[options.weights_bytes - 1] ^= 1;
  options.weights = data;
  require(model_update(model, &options) == AOTP_ERROR_WEIGHTS, "a damaged file is refused");
  free(data);
}

int main(int argc, char **argv) {
  require(argc == 2, "usage: FILE.weights");
  const aotp_model_options options = {.size = sizeof options, .weights_path = argv[1]};
  harness_start();
  run = host_run_make(NULL, 100);
  host_run(instance, &run);
  OK(model_save(instance, saved = zeroed(model_saved_bytes(), 1), model_saved_bytes(), stream));
  const uint64_t old = host_run(instance, &run), wanted = answer_of_a_new_model(&options);
  require(old != wanted, "weights that give other answers");

  damaged_update(argv[1]);
  require(answer_from_saved(instance) == old, "the old answer after a damaged file");

  OK(model_restore(instance, saved, model_saved_bytes(), stream));
  const double start = now_us();
  const aotp_status status = model_update(model, &options);
  const double update_us = now_us() - start;
  require(status == AOTP_OK, model_model_error(model));
  require(host_run(instance, &run) == wanted, "the new answer, from the state that was kept");

  aotp_memory now, most = model_budget();
  OK(model_memory(model, &now));
  require(now.peak <= most.weights + most.state + most.workspace + most.staging + most.loading,
          "no more memory than was predicted");
  require(model_update(model, NULL) == AOTP_OK && answer_from_saved(instance) == old,
          "the old answer with the packaged weights again");
  printf("update_ms=%.1f weights_bytes=%" PRIu64 " loading_bytes=%" PRIu64 "\n", update_us / 1e3,
         now.weights, now.loading);
  host_run_free(&run);
  harness_stop();
  return 0;
}
