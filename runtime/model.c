#include "runtime/model.h"

#include "runtime/instance.h"

#include <stdlib.h>

static bool model_prepare(aotp_model *model) {
  if (model->program->prepare && !aotp_instance_prepare(model))
    return false;
  CuAddress load_only = model->load_only;
  model->load_only = 0;
  return !load_only || AOTP_CU(&model->session, mem_free, load_only);
}

static bool model_fill(aotp_model *model, const aotp_model_options *options) {
  const aotp_program *program = model->program;
  aotp_upload *upload = NULL;
  model->modules = aotp_host_alloc(&model->session, program->module_count, sizeof(void *));
  if (model->modules && aotp_weights_begin(model, options, &upload))
    aotp_kernels_load(model);
  return aotp_weights_end(model, upload) && model_prepare(model);
}

static void model_explain(aotp_model *model) {
  const aotp_gpu *gpu = &model->gpu;
  const aotp_program *program = model->program;
  aotp_session *session = &model->session;
  if (gpu->device.architecture)
    aotp_message_add(session, ". Found %s (sm_%d)", gpu->name, gpu->device.architecture);
  else
    aotp_message_add(session, ". Found no GPU to use");
  if (gpu->driver_version)
    aotp_message_add(session, ", with a driver for CUDA %d.%d", gpu->driver_version / 1000,
                     gpu->driver_version % 1000 / 10);
  aotp_message_add(session, "; %s was built for architectures %s with CUDA %s",
                   program->signature.name, program->signature.architectures, program->toolkit);
  if (session->status == AOTP_ERROR_NO_DRIVER)
    aotp_message_add(session, ". Install NVIDIA's driver, or put its folder on LD_LIBRARY_PATH");
  if (session->status == AOTP_ERROR_NO_DEVICE)
    aotp_message_add(session, ". Check the device's number, and CUDA_VISIBLE_DEVICES");
  if (session->status == AOTP_ERROR_ARCHITECTURE)
    aotp_message_add(session,
                     ". Build it with -DCMAKE_CUDA_ARCHITECTURES=%d, and a toolkit of the "
                     "driver's major version",
                     gpu->device.architecture);
}

aotp_status aotp_model_load(const aotp_program *program, const aotp_model_options *options,
                            aotp_model **model) {
  if (!model)
    return AOTP_ERROR_ARGUMENT;
  aotp_model *self = *model = calloc(1, sizeof *self);
  if (!self)
    return AOTP_ERROR_OUT_OF_MEMORY;
  self->program = program;
  aotp_session *session = &self->session;
  session->gpu = &self->gpu;
  aotp_model_options chosen;
  if (!aotp_options_read(session, options, &chosen, sizeof chosen))
    return session->status;

  bool ok = aotp_gpu_open(&self->gpu, session, &chosen) && aotp_enter(session) &&
            model_fill(self, &chosen);
  self->loaded = aotp_leave(session) == AOTP_OK && ok;
  if (!self->loaded && session->status != AOTP_ERROR_WEIGHTS)
    model_explain(self);
  return session->status;
}

const char *aotp_model_error(const aotp_model *model) {
  return model ? model->session.message : "out of host memory, or no model";
}

static void model_release_device(aotp_model *model) {
  const aotp_driver *driver = &model->gpu.driver;
  const CuAddress memory[] = {model->shared, model->first_state, model->load_only};
  for (size_t i = 0; i < AOTP_COUNT(memory); i++)
    if (memory[i])
      driver->mem_free(memory[i]);
  for (size_t i = 0; i < model->program->module_count; i++)
    if (model->modules[i])
      driver->module_unload(model->modules[i]);
}

void aotp_model_unload(aotp_model *model) {
  if (!model)
    return;
  if (model->modules) {
    aotp_enter_to_release(&model->session);
    model_release_device(model);
    aotp_leave(&model->session);
  }
  aotp_gpu_close(&model->gpu);
  free(model->weight_offsets);
  free(model->kernels);
  free(model->by_name);
  free(model->modules);
  free(model);
}
