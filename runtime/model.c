#include "runtime/model.h"

#include "runtime/instance.h"

#include <stdlib.h>

static bool model_fill(aotp_model *model, const aotp_model_options *options) {
  const aotp_program *program = model->program;
  aotp_upload *upload = NULL;
  aotp_instance *preparer = NULL;
  model->modules = aotp_host_alloc(&model->session, program->module_count, sizeof(void *));
  if (model->modules && aotp_weights_begin(model, options, AOTP_UPLOAD_FIRST, &upload))
    aotp_kernels_load(model);
  aotp_weights_finish(model, upload);
  const bool ok = aotp_weights_end(model, upload) && aotp_preparer_create(model, &preparer) &&
                  aotp_preparer_run(preparer);
  aotp_instance_destroy(preparer);
  return aotp_area_free(&model->ledger, &model->session, &model->load_only) && ok;
}

static void model_explain(aotp_model *model) {
  const aotp_gpu *gpu = &model->gpu;
  const aotp_program *program = model->program;
  aotp_session *session = &model->session;
  if (gpu->device.architecture)
    aotp_message_add(session, ". Found %s (sm_%d)", gpu->info.name, gpu->device.architecture);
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
  pthread_cond_init(&self->changed, NULL);
  pthread_mutex_init(&self->lock, NULL);
  aotp_session *session = &self->session;
  session->gpu = &self->gpu;
  aotp_model_options_2 chosen;
  if (!aotp_options_read(session, options, &chosen, sizeof chosen))
    return session->status;

  bool ok =
      aotp_gpu_open(&self->gpu, session, &chosen.base) &&
      (!chosen.multiprocessors || aotp_gpu_narrow(&self->gpu, session, chosen.multiprocessors)) &&
      aotp_enter(session) && model_fill(self, &chosen.base);
  self->loaded = aotp_leave(session) == AOTP_OK && ok;
  if (!self->loaded && session->status != AOTP_ERROR_WEIGHTS)
    model_explain(self);
  return session->status;
}

bool aotp_weights_hold(aotp_model *model, aotp_session *session) {
  pthread_mutex_lock(&model->lock);
  while (model->updating)
    pthread_cond_wait(&model->changed, &model->lock);
  const bool whole = !model->half_updated;
  model->readers += whole;
  pthread_mutex_unlock(&model->lock);
  return whole || aotp_refuse(session, AOTP_ERROR_WEIGHTS,
                              "an update of the weights stopped half way; update them again");
}

void aotp_weights_release(aotp_model *model) {
  pthread_mutex_lock(&model->lock);
  if (--model->readers == 0 && model->updating)
    pthread_cond_broadcast(&model->changed);
  pthread_mutex_unlock(&model->lock);
}

static void weights_overwrite(aotp_model *model, aotp_upload *upload, aotp_instance *preparer) {
  aotp_session *session = &model->session;
  pthread_mutex_lock(&model->lock);
  model->updating = true;
  while (model->readers)
    pthread_cond_wait(&model->changed, &model->lock);
  if (aotp_check(session, model->gpu.driver.context_wait(), offsetof(aotp_driver, context_wait)))
    model->half_updated = !aotp_weights_replace(model, upload) || !aotp_preparer_run(preparer);
  if (model->half_updated)
    aotp_message_add(session, "; the old weights are lost, and nothing runs until an update works");
  model->updating = false;
  pthread_cond_broadcast(&model->changed);
  pthread_mutex_unlock(&model->lock);
}

// The new weights go over the old, so no second copy is needed and every graph stays valid. So the
// whole file is checked, and all memory is allocated, before the first byte is replaced.
aotp_status aotp_model_update(aotp_model *model, const aotp_model_options *options) {
  if (!model || !model->loaded)
    return AOTP_ERROR_ARGUMENT;
  aotp_session *session = &model->session;
  aotp_model_options_2 chosen;
  aotp_upload *upload = NULL;
  aotp_instance *preparer = NULL;
  if (aotp_enter(session) && aotp_options_read(session, options, &chosen, sizeof chosen))
    aotp_weights_begin(model, &chosen.base, AOTP_UPLOAD_DRY, &upload);
  if (aotp_weights_finish(model, upload) && aotp_load_only_allocate(model) &&
      aotp_preparer_create(model, &preparer))
    weights_overwrite(model, upload, preparer);
  aotp_weights_end(model, upload);
  aotp_instance_destroy(preparer);
  aotp_area_free(&model->ledger, session, &model->load_only);
  return aotp_leave(session);
}

const aotp_gpu_info *aotp_model_gpu(const aotp_model *model) {
  return model && model->loaded ? &model->gpu.info : NULL;
}

const char *aotp_model_error(const aotp_model *model) {
  return model ? model->session.message : "out of host memory, or no model";
}

static void model_release_device(aotp_model *model) {
  const aotp_driver *driver = &model->gpu.driver;
  aotp_area_free(&model->ledger, &model->session, &model->shared);
  aotp_area_free(&model->ledger, &model->session, &model->first_state);
  if (model->relayout_module)
    driver->module_unload(model->relayout_module);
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
  pthread_cond_destroy(&model->changed);
  pthread_mutex_destroy(&model->lock);
  free(model->weight_offsets);
  free(model->kernels);
  free(model->by_name);
  free(model->modules);
  free(model);
}
