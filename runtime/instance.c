// The life of an instance: its memory, its state, and the runs on device buffers.
#include "runtime/instance.h"

#include "runtime/execute.h"
#include "runtime/graph.h"
#include "runtime/hash.h"
#include "runtime/tensors.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define DEFAULT_MAX_GRAPHS 16
#define KNOWN_FLAGS (AOTP_NO_GRAPH | AOTP_NO_OVERLAP | AOTP_NO_EARLY_LAUNCH)

bool aotp_instance_enter(aotp_instance *instance) {
  return instance && instance->created && aotp_enter(&instance->session);
}

aotp_status aotp_instance_leave(aotp_instance *instance) {
  if (!instance || !instance->created)
    return AOTP_ERROR_ARGUMENT;
  instance->run.mode = AOTP_RUN_DIRECT;
  return aotp_leave(&instance->session);
}

// cuMemFree waits for the work that may still use the memory.
static bool area_release(aotp_instance *instance, aotp_area *area) {
  aotp_session *session = &instance->session;
  CuAddress address = area->address;
  if (instance->captured) {
    if (!aotp_host_grow(session, &instance->retired, &instance->retired_capacity,
                        instance->retired_count + 1, sizeof address))
      return false;
    instance->retired[instance->retired_count++] = address;
  }
  *area = (aotp_area){0};
  return instance->captured || AOTP_CU(session, mem_free, address);
}

bool aotp_area_ensure(aotp_instance *instance, aotp_area *area, size_t bytes) {
  if (bytes <= area->bytes)
    return true;
  if (instance->run.mode == AOTP_RUN_CAPTURED)
    return aotp_refuse(&instance->session, AOTP_ERROR_CAPTURE,
                       "these shapes need more memory, which cannot be allocated under stream "
                       "capture; run them once before capturing");
  CuAddress address = 0;
  if ((area->address && !area_release(instance, area)) ||
      !AOTP_CU(&instance->session, mem_alloc, &address, bytes))
    return false;
  *area = (aotp_area){address, bytes};
  return true;
}

bool aotp_workspace_ensure(aotp_instance *instance) {
  const aotp_instance_options *options = &instance->options;
  if (options->workspace) {
    instance->bases[AOTP_SPACE_WORKSPACE] = (uintptr_t)options->workspace;
    return instance->workspace_bytes <= options->workspace_bytes ||
           aotp_refuse(&instance->session, AOTP_ERROR_ARGUMENT,
                       "the workspace has %zu bytes, and these shapes need %zu",
                       options->workspace_bytes, instance->workspace_bytes);
  }
  bool ok = aotp_area_ensure(instance, &instance->workspace, instance->workspace_bytes);
  instance->bases[AOTP_SPACE_WORKSPACE] = instance->workspace.address;
  return ok;
}

bool aotp_default_stream_wait(aotp_instance *instance) {
  if (instance->on_default_stream)
    instance->on_default_stream = !AOTP_CU(&instance->session, stream_wait, NULL);
  return !instance->on_default_stream;
}

static bool state_reset(aotp_instance *instance, void *stream) {
  const aotp_model *model = instance->model;
  instance->on_default_stream |= !stream;
  return model->state_bytes == 0 || AOTP_CU(&instance->session, copy, instance->state.address,
                                            model->first_state, model->state_bytes, stream);
}

static bool generator_set(aotp_instance *instance, uint64_t seed, void *stream) {
  instance->on_default_stream |= !stream;
  instance->seeded[0] = seed;
  return AOTP_CU(&instance->session, upload, instance->generator.address, instance->seeded,
                 sizeof instance->seeded, stream);
}

// The system's entropy is not asked for the seed, as a device that has just booted may wait for it.
static bool generator_create(aotp_instance *instance) {
  struct timespec now = {0};
  timespec_get(&now, TIME_UTC);
  const int64_t facts[] = {now.tv_sec, now.tv_nsec, getpid(), (intptr_t)instance};
  aotp_hash hash = {0};
  aotp_hash_add(&hash, facts, sizeof facts);
  if (!aotp_area_ensure(instance, &instance->generator, sizeof instance->seeded))
    return false;
  instance->bases[AOTP_SPACE_GENERATOR] = instance->generator.address;
  return generator_set(instance, aotp_hash_value(&hash), instance->stream) &&
         AOTP_CU(&instance->session, stream_wait, instance->stream);
}

static bool options_check(aotp_instance *instance, const aotp_instance_options *given) {
  aotp_session *session = &instance->session;
  aotp_instance_options *options = &instance->options;
  if (!aotp_options_read(session, given, options, sizeof *options))
    return false;
  if (options->flags & ~(uint32_t)KNOWN_FLAGS)
    return aotp_refuse(session, AOTP_ERROR_ARGUMENT, "unknown flags 0x%x", options->flags);
  if ((uintptr_t)options->workspace % AOTP_WORKSPACE_ALIGNMENT != 0)
    return aotp_refuse(session, AOTP_ERROR_ARGUMENT, "the workspace is not aligned to %d bytes",
                       AOTP_WORKSPACE_ALIGNMENT);
  if (options->max_graphs == 0)
    options->max_graphs = DEFAULT_MAX_GRAPHS;
  return !options->workspace || !options->workspace_bytes ||
         aotp_pointer_check_gpu(session, &(aotp_seen){0}, (uintptr_t)options->workspace,
                                "the workspace");
}

static bool instance_allocate(aotp_instance *instance) {
  aotp_session *session = &instance->session;
  const aotp_model *model = instance->model;
  const aotp_signature *signature = &instance->program->signature;
  size_t count = instance->tensor_count = signature->input_count + signature->output_count;
  instance->tensors = aotp_host_alloc(session, count, sizeof(aotp_tensor));
  instance->results = aotp_host_alloc(session, signature->output_count, sizeof(aotp_tensor));
  instance->tensor_bytes = aotp_host_alloc(session, count, sizeof(size_t));
  instance->spans = aotp_host_alloc(session, count, sizeof(aotp_span));
  instance->seen = aotp_host_alloc(session, count, sizeof(aotp_seen));
  instance->sizes = aotp_host_alloc(session, instance->program->size_count, sizeof(int64_t));
  instance->bases = aotp_host_alloc(session, AOTP_SPACE_TENSORS + count, sizeof(CuAddress));
  if (session->status != AOTP_OK ||
      !AOTP_CU(session, stream_create, &instance->stream, CU_NON_BLOCKING_STREAM) ||
      !aotp_area_ensure(instance, &instance->state, model->state_bytes))
    return false;
  instance->bases[AOTP_SPACE_SHARED] = model->shared;
  instance->bases[AOTP_SPACE_LOAD_ONLY] = model->load_only;
  instance->bases[AOTP_SPACE_STATE] = instance->state.address;
  return model->state_bytes == 0 || (state_reset(instance, instance->stream) &&
                                     AOTP_CU(session, stream_wait, instance->stream));
}

static aotp_instance *instance_new(aotp_model *model) {
  aotp_instance *instance = calloc(1, sizeof *instance);
  if (instance && model) {
    instance->model = model;
    instance->program = model->program;
    instance->session.gpu = &model->gpu;
    instance->run.instance = instance;
  }
  return instance;
}

static bool has_fixed_shapes(const aotp_signature *signature) {
  for (size_t i = 0; i < signature->input_count; i++)
    for (int dim = 0; dim < signature->inputs[i].rank; dim++)
      if (signature->inputs[i].shape[dim] == AOTP_DYNAMIC)
        return false;
  return true;
}

aotp_status aotp_instance_create(aotp_model *model, const aotp_instance_options *options,
                                 aotp_instance **instance) {
  if (!instance)
    return AOTP_ERROR_ARGUMENT;
  aotp_instance *self = *instance = instance_new(model);
  if (!self)
    return AOTP_ERROR_OUT_OF_MEMORY;
  aotp_session *session = &self->session;
  if (!model || !model->loaded) {
    aotp_refuse(session, AOTP_ERROR_ARGUMENT, "the model is not loaded");
    return session->status;
  }
  if (aotp_enter(session) && options_check(self, options) && instance_allocate(self) &&
      (!self->program->draws_random || generator_create(self)) &&
      has_fixed_shapes(&self->program->signature) && aotp_tensors_plan_largest(self))
    aotp_workspace_ensure(self);
  self->created = aotp_leave(session) == AOTP_OK;
  return session->status;
}

bool aotp_instance_prepare(aotp_model *model) {
  aotp_instance *instance = instance_new(model);
  if (!instance)
    return aotp_refuse(&model->session, AOTP_ERROR_OUT_OF_MEMORY, "out of host memory");
  instance->workspace_bytes = model->program->prepare_workspace_bytes;
  bool ok = instance_allocate(instance) &&
            aotp_execute(instance, AOTP_RUN_PREPARE, instance->stream) &&
            AOTP_CU(&instance->session, stream_wait, instance->stream);
  if (!ok)
    aotp_refuse(&model->session, instance->session.status, "%s", instance->session.message);
  aotp_instance_destroy(instance);
  return ok;
}

const char *aotp_instance_error(const aotp_instance *instance) {
  return instance ? instance->session.message : "out of host memory, or no instance";
}

static void instance_release_device(aotp_instance *instance) {
  const aotp_driver *driver = &instance->model->gpu.driver;
  CuAddress memory[3 + AOTP_SCRATCH_AREAS] = {instance->state.address, instance->workspace.address,
                                              instance->staging.address};
  for (size_t i = 0; i < AOTP_SCRATCH_AREAS; i++)
    memory[3 + i] = instance->scratch[i].address;
  for (size_t i = 0; i < AOTP_COUNT(memory); i++)
    if (memory[i])
      driver->mem_free(memory[i]);
  if (instance->generator.address)
    driver->mem_free(instance->generator.address);
  for (size_t i = 0; i < instance->retired_count; i++)
    driver->mem_free(instance->retired[i]);
  aotp_graphs_free(instance);
  for (size_t i = 0; i < AOTP_ATTACH_COUNT; i++)
    if (instance->attachments[i].release)
      instance->attachments[i].release(instance->attachments[i].data);
  driver->stream_destroy(instance->stream);
}

void aotp_instance_destroy(aotp_instance *instance) {
  if (!instance)
    return;
  if (instance->stream) {
    aotp_enter_to_release(&instance->session);
    instance_release_device(instance);
    aotp_leave(&instance->session);
  }
  aotp_commands_free(&instance->run.commands);
  free(instance->run.regions);
  free(instance->tensors);
  free(instance->results);
  free(instance->tensor_bytes);
  free(instance->spans);
  free(instance->seen);
  free(instance->sizes);
  free(instance->bases);
  free(instance->retired);
  free(instance->repacked);
  free(instance);
}

aotp_status aotp_instance_reserve(aotp_instance *instance, const aotp_tensor *inputs,
                                  size_t input_count) {
  if (aotp_instance_enter(instance) &&
      (inputs ? aotp_tensors_plan(instance, inputs, input_count)
              : aotp_tensors_plan_largest(instance)) &&
      aotp_workspace_ensure(instance))
    instance->reserved_staging_bytes = aotp_staging_bytes(instance);
  return aotp_instance_leave(instance);
}

aotp_status aotp_instance_reset(aotp_instance *instance, void *stream) {
  if (aotp_instance_enter(instance))
    state_reset(instance, stream);
  return aotp_instance_leave(instance);
}

aotp_status aotp_instance_seed(aotp_instance *instance, uint64_t seed, void *stream) {
  if (aotp_instance_enter(instance) && instance->program->draws_random)
    generator_set(instance, seed, stream);
  return aotp_instance_leave(instance);
}

aotp_status aotp_instance_run(aotp_instance *instance, const aotp_tensor *inputs,
                              size_t input_count, const aotp_tensor *outputs, size_t output_count,
                              void *stream) {
  int capturing = 0;
  if (aotp_instance_enter(instance) &&
      aotp_tensors_bind(instance, inputs, input_count, outputs, output_count) &&
      AOTP_CU(&instance->session, stream_capturing, stream, &capturing) &&
      // What the caller's graph allocates is not mapped before that graph runs.
      (capturing || aotp_tensors_on_gpu(instance)))
    aotp_execute(instance, capturing ? AOTP_RUN_CAPTURED : AOTP_RUN_GRAPH, stream);
  return aotp_instance_leave(instance);
}

aotp_status aotp_instance_profile(aotp_instance *instance, const aotp_tensor *inputs,
                                  size_t input_count, const aotp_tensor *outputs,
                                  size_t output_count, aotp_profile_callback *callback,
                                  void *user) {
  if (aotp_instance_enter(instance) &&
      (callback || aotp_refuse(&instance->session, AOTP_ERROR_ARGUMENT, "the callback is NULL")) &&
      aotp_tensors_bind(instance, inputs, input_count, outputs, output_count) &&
      aotp_tensors_on_gpu(instance) && aotp_default_stream_wait(instance)) {
    instance->run.report = callback;
    instance->run.report_user = user;
    aotp_execute(instance, AOTP_RUN_PROFILED, instance->stream);
  }
  return aotp_instance_leave(instance);
}
