// What changes between runs: the method, the weights and the state.
#include "model-runner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

Instance *method_handle(Instance *instance, const Run *run) {
  return run->method ? aotp_added.method(instance, run->method) : instance;
}

bool take_weights_file(Model *model, const char *path) {
  const aotp_model_options options = {.size = sizeof options, .weights_path = path};
  return aotp_added.update(model, &options) == AOTP_OK || complain("%s", MODEL(model_error)(model));
}

// Only now, as an earlier run may have written the file.
static bool read_state(Run *run) {
  const size_t room = aotp_added.saved_bytes();
  FILE *file = fopen(run->restore_path, "rb");
  run->state = allocate(room, 1);
  run->state_bytes = file ? fread(run->state, 1, room, file) : 0;
  const bool ok = (file && !ferror(file)) || complain("%s: %s", run->restore_path, strerror(errno));
  if (file)
    fclose(file);
  return ok;
}

bool restore_run_state(Instance *instance, const Run *run) {
  void *stream = MODEL(stream)(instance);
  return aotp_added.restore(instance, run->state, run->state_bytes, stream) == AOTP_OK ||
         complain("%s: %s", run->restore_path, MODEL(error)(instance));
}

bool get_ready_for(Model *model, Instance *instance, Run *run) {
  return (!run->update_path || take_weights_file(model, run->update_path)) &&
         (!run->restore_path ||
          ((run->state || read_state(run)) && restore_run_state(instance, run)));
}

static bool write_bytes(const char *path, const void *bytes, size_t count) {
  FILE *file = fopen(path, "wb");
  const bool written = file && fwrite(bytes, 1, count, file) == count;
  return (file && fclose(file) == 0 && written) || complain("%s: %s", path, strerror(errno));
}

bool write_state_file(Instance *instance, const char *path) {
  const size_t bytes = aotp_added.saved_bytes();
  void *state = allocate(bytes, 1);
  const bool ok =
      succeeded(instance, aotp_added.save(instance, state, bytes, MODEL(stream)(instance))) &&
      write_bytes(path, state, bytes);
  free(state);
  return ok;
}
