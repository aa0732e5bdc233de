// The life of an instance, and its memory.
#include "runtime/instance.h"

#include "runtime/ahead.h"
#include "runtime/budget.h"
#include "runtime/execute.h"
#include "runtime/graph.h"
#include "runtime/methods.h"
#include "runtime/tensors.h"

#include <stdlib.h>

#define DEFAULT_MAX_GRAPHS 16
#define KNOWN_FLAGS (AOTP_NO_GRAPH | AOTP_NO_OVERLAP | AOTP_NO_EARLY_LAUNCH)

typedef struct {
  aotp_common common;
  aotp_instance methods[];
} Handles;

bool aotp_instance_enter(aotp_instance *instance) {
  return instance && instance->created && aotp_enter(&instance->session);
}

aotp_status aotp_instance_leave(aotp_instance *instance) {
  if (!instance || !instance->created)
    return AOTP_ERROR_ARGUMENT;
  instance->run.mode = AOTP_RUN_DIRECT;
  if (aotp_leave(&instance->session) != AOTP_OK)
    instance->common->failed = instance;
  return instance->session.status;
}

bool aotp_default_stream_wait(aotp_instance *instance) {
  aotp_common *common = instance->common;
  if (common->on_default_stream)
    common->on_default_stream = !AOTP_CU(&instance->session, stream_wait, NULL);
  return !common->on_default_stream;
}

// ---- Memory ----

static bool area_release(aotp_instance *instance, aotp_area *area) {
  aotp_common *common = instance->common;
  if (!common->captured || !area->address)
    return aotp_area_free(&instance->model->ledger, &instance->session, area);
  if (!aotp_host_grow(&instance->session, &common->retired, &common->retired_capacity,
                      common->retired_count + 1, sizeof *area))
    return false;
  common->retired[common->retired_count++] = *area;
  *area = (aotp_area){0};
  return true;
}

bool aotp_area_ensure(aotp_instance *instance, aotp_area *area, size_t bytes, size_t most,
                      aotp_purpose purpose) {
  aotp_session *session = &instance->session;
  aotp_ledger *ledger = &instance->model->ledger;
  if (bytes <= area->bytes)
    return true;
  if (instance->run.mode == AOTP_RUN_CAPTURED)
    return aotp_refuse(session, AOTP_ERROR_CAPTURE,
                       "these shapes need more memory, which cannot be allocated under stream "
                       "capture; run them once before capturing");
  const size_t ahead = bytes <= most && most < 2 * area->bytes ? most : 2 * area->bytes;
  purpose = instance->prepares ? AOTP_FOR_LOADING : purpose;
  if (!area_release(instance, area))
    return false;
  if (ahead > bytes) {
    if (aotp_area_allocate(ledger, session, area, ahead, purpose) ||
        session->status != AOTP_ERROR_OUT_OF_MEMORY)
      return session->status == AOTP_OK;
    session->status = AOTP_OK; // What is needed may still fit.
  }
  return aotp_area_allocate(ledger, session, area, bytes, purpose);
}

static bool workspace_ensure(aotp_instance *instance, size_t most) {
  const aotp_instance_options *options = &instance->options;
  if (options->workspace) {
    instance->bases[AOTP_SPACE_WORKSPACE] = (uintptr_t)options->workspace;
    return instance->workspace_bytes <= options->workspace_bytes ||
           aotp_refuse(&instance->session, AOTP_ERROR_ARGUMENT,
                       "the workspace has %zu bytes, and these shapes need %zu",
                       options->workspace_bytes, instance->workspace_bytes);
  }
  aotp_area *area = &instance->common->workspace;
  bool ok = aotp_area_ensure(instance, area, instance->workspace_bytes, most, AOTP_FOR_WORKSPACE);
  instance->bases[AOTP_SPACE_WORKSPACE] = area->address;
  return ok;
}

bool aotp_workspace_ensure(aotp_instance *instance) {
  return workspace_ensure(instance, instance->common->most_workspace_bytes);
}

aotp_status aotp_instance_reserve(aotp_instance *instance, const aotp_tensor *inputs,
                                  size_t input_count) {
  if (aotp_instance_enter(instance) &&
      (inputs ? aotp_tensors_plan(instance, inputs, input_count)
              : aotp_tensors_plan_largest(instance)) &&
      workspace_ensure(instance, instance->workspace_bytes)) {
    size_t bytes = 0;
    for (size_t i = 0; i < instance->tensor_count; i++)
      bytes += aotp_padded(instance->tensor_bytes[i]);
    if (bytes > instance->common->reserved_staging_bytes)
      instance->common->reserved_staging_bytes = bytes;
  }
  return aotp_instance_leave(instance);
}

// ---- Creating ----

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

static aotp_instance *instance_new(aotp_model *model, size_t method_count) {
  Handles *handles = calloc(1, sizeof *handles + method_count * sizeof(aotp_instance));
  if (!handles)
    return NULL;
  handles->common = (aotp_common){
      .methods = handles->methods, .method_count = method_count, .failed = handles->methods};
  for (size_t i = 0; i < method_count; i++) {
    aotp_instance *method = &handles->methods[i];
    method->common = &handles->common;
    method->run.instance = method;
    if (model) {
      method->model = model;
      method->program = model->program;
      method->method = aotp_method_at(model->program, i);
      method->session.gpu = &model->gpu;
    }
  }
  return handles->methods;
}

// Gives a method's handle its arrays, and what it has in common with the first.
static bool handle_fill(aotp_instance *first, aotp_instance *instance) {
  aotp_session *session = &first->session;
  const aotp_signature *signature = &instance->method.signature;
  size_t count = instance->tensor_count = signature->input_count + signature->output_count;
  instance->tensors = aotp_host_alloc(session, count, sizeof(aotp_tensor));
  instance->results = aotp_host_alloc(session, signature->output_count, sizeof(aotp_tensor));
  instance->tensor_bytes = aotp_host_alloc(session, count, sizeof(size_t));
  instance->spans = aotp_host_alloc(session, count, sizeof(aotp_span));
  instance->seen = aotp_host_alloc(session, count, sizeof(aotp_seen));
  instance->sizes = aotp_host_alloc(session, instance->method.size_count, sizeof(int64_t));
  instance->bases = aotp_host_alloc(session, AOTP_SPACE_TENSORS + count, sizeof(CuAddress));
  if (session->status != AOTP_OK)
    return false;
  instance->options = first->options;
  instance->stream = first->stream;
  instance->bases[AOTP_SPACE_SHARED] = instance->model->shared.address;
  instance->bases[AOTP_SPACE_LOAD_ONLY] = first->prepares ? first->model->load_only.address : 0;
  instance->bases[AOTP_SPACE_STATE] = instance->common->state.address;
  instance->bases[AOTP_SPACE_GENERATOR] = instance->common->generator.address;
  return true;
}

static bool has_fixed_shapes(const aotp_signature *signature) {
  for (size_t i = 0; i < signature->input_count; i++)
    for (int dim = 0; dim < signature->inputs[i].rank; dim++)
      if (signature->inputs[i].shape[dim] == AOTP_DYNAMIC)
        return false;
  return true;
}

static bool failure_pass(const aotp_instance *from, aotp_session *to) {
  return aotp_refuse(to, from->session.status, "%s", from->session.message);
}

// Methods of fixed shapes get their workspace at once.
static bool methods_create(aotp_instance *first) {
  aotp_common *common = first->common;
  common->most_workspace_bytes = aotp_budget(first->program).workspace;
  for (aotp_instance *method = first; method < first + common->method_count; method++) {
    if (!handle_fill(first, method))
      return false;
    if (has_fixed_shapes(&method->method.signature) &&
        (!aotp_tensors_plan_largest(method) || !workspace_ensure(method, method->workspace_bytes)))
      return failure_pass(method, &first->session);
  }
  return true;
}

aotp_status aotp_instance_create(aotp_model *model, const aotp_instance_options *options,
                                 aotp_instance **instance) {
  if (!instance)
    return AOTP_ERROR_ARGUMENT;
  aotp_instance *self = *instance =
      instance_new(model, model ? aotp_method_count(model->program) : 1);
  if (!self)
    return AOTP_ERROR_OUT_OF_MEMORY;
  aotp_session *session = &self->session;
  if (!model || !model->loaded) {
    aotp_refuse(session, AOTP_ERROR_ARGUMENT, "the model is not loaded");
    return session->status;
  }
  if (aotp_enter(session) && options_check(self, options) &&
      AOTP_CU(session, stream_create, &self->stream, CU_NON_BLOCKING_STREAM) &&
      aotp_state_create(self) && (!self->program->draws_random || aotp_generator_create(self)))
    methods_create(self);
  aotp_leave(session);
  for (size_t i = 0; i < self->common->method_count; i++)
    self[i].created = session->status == AOTP_OK;
  return session->status;
}

aotp_instance *aotp_instance_method(aotp_instance *instance, const char *method) {
  if (!instance || !instance->created)
    return NULL;
  aotp_message why;
  const size_t index = aotp_method_find(instance->program, method, &why);
  if (index < instance->common->method_count)
    return &instance->common->methods[index];
  instance->session.status = AOTP_OK;
  aotp_refuse(&instance->session, AOTP_ERROR_ARGUMENT, "%s", why.text);
  instance->common->failed = instance;
  return NULL;
}

bool aotp_preparer_create(aotp_model *model, aotp_instance **preparer) {
  if (!model->program->prepare)
    return true;
  aotp_instance *self = *preparer = instance_new(model, 1);
  if (!self)
    return aotp_refuse(&model->session, AOTP_ERROR_OUT_OF_MEMORY, "out of host memory");
  self->prepares = true;
  self->workspace_bytes = model->program->prepare_workspace_bytes;
  return (AOTP_CU(&self->session, stream_create, &self->stream, CU_NON_BLOCKING_STREAM) &&
          handle_fill(self, self) && aotp_workspace_ensure(self)) ||
         failure_pass(self, &model->session);
}

bool aotp_preparer_run(aotp_instance *preparer) {
  return !preparer ||
         (aotp_execute(preparer, AOTP_RUN_PREPARE, preparer->stream) &&
          AOTP_CU(&preparer->session, stream_wait, preparer->stream)) ||
         failure_pass(preparer, &preparer->model->session);
}

const char *aotp_instance_error(const aotp_instance *instance) {
  return instance ? instance->common->failed->session.message
                  : "out of host memory, or no instance";
}

// ---- Destroying ----

static void instance_release_device(aotp_instance *instance) {
  aotp_common *common = instance->common;
  aotp_ledger *ledger = &instance->model->ledger;
  aotp_area *areas[] = {&common->state, &common->generator, &common->workspace, &common->staging};
  for (size_t i = 0; i < AOTP_COUNT(areas); i++)
    aotp_area_free(ledger, &instance->session, areas[i]);
  for (size_t i = 0; i < AOTP_SCRATCH_AREAS; i++)
    aotp_area_free(ledger, &instance->session, &common->scratch[i]);
  for (size_t i = 0; i < common->retired_count; i++)
    aotp_area_free(ledger, &instance->session, &common->retired[i]);
  for (size_t i = 0; i < common->method_count; i++)
    aotp_graphs_free(&common->methods[i]);
  for (size_t i = 0; i < AOTP_ATTACH_COUNT; i++)
    if (common->attachments[i].release)
      common->attachments[i].release(common->attachments[i].data);
  instance->model->gpu.driver.stream_destroy(instance->stream);
}

static void handle_empty(aotp_instance *instance) {
  aotp_ahead_free(instance);
  aotp_commands_free(&instance->run.commands);
  free(instance->run.regions);
  free(instance->tensors);
  free(instance->results);
  free(instance->tensor_bytes);
  free(instance->spans);
  free(instance->seen);
  free(instance->sizes);
  free(instance->bases);
}

void aotp_instance_destroy(aotp_instance *instance) {
  if (!instance || instance != instance->common->methods)
    return;
  aotp_common *common = instance->common;
  if (instance->stream) {
    aotp_enter_to_release(&instance->session);
    instance_release_device(instance);
    aotp_leave(&instance->session);
  }
  for (size_t i = 0; i < common->method_count; i++)
    handle_empty(&common->methods[i]);
  free(common->retired);
  free(common->repacked);
  free(common); // It is the first member of the Handles.
}
