// The calls that run a model. A tensor that its kernels cannot use as it is, because it lies on the
// host or in another layout, passes through the staging area.
#include "runtime/budget.h"
#include "runtime/execute.h"
#include "runtime/layout.h"
#include "runtime/relayout.h"
#include "runtime/tensors.h"

typedef struct {
  aotp_instance *instance;
  aotp_given given;
  bool on_host;
  void *stream;
} Call;

static bool is_staged(const Call *call, size_t index) {
  return call->on_host || !aotp_tensor_fits(call->instance, index,
                                            aotp_given_at(call->instance, call->given, index));
}

// Sets the base of each tensor. `bytes` gets what the staged ones take.
static void tensors_place(const Call *call, size_t *bytes) {
  aotp_instance *instance = call->instance;
  *bytes = 0;
  for (size_t i = 0; i < instance->tensor_count; i++) {
    CuAddress *base = &instance->bases[AOTP_SPACE_TENSORS + i];
    *base = (uintptr_t)aotp_given_at(instance, call->given, i)->data;
    if (is_staged(call, i)) {
      *base = instance->common->staging.address + *bytes;
      *bytes += aotp_padded(instance->tensor_bytes[i]);
    }
  }
}

static bool staging_grow(const Call *call, size_t bytes) {
  aotp_instance *instance = call->instance;
  const size_t reserved = instance->common->reserved_staging_bytes;
  const bool foreseen = call->on_host && bytes <= reserved;
  if (!aotp_area_ensure(instance, &instance->common->staging, foreseen ? reserved : bytes,
                        bytes <= reserved ? reserved : instance->program->staging_bytes,
                        AOTP_FOR_STAGING))
    return false;
  tensors_place(call, &bytes);
  return true;
}

// Of an output, only the corner that the run has filled goes back.
static bool tensor_copy(const Call *call, size_t index, bool back) {
  aotp_instance *instance = call->instance;
  const size_t input_count = instance->method.signature.input_count;
  aotp_tensor given = aotp_layout_strided(aotp_given_at(instance, call->given, index));
  aotp_tensor staged = instance->tensors[index];
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  staged.data = (void *)(uintptr_t)instance->bases[AOTP_SPACE_TENSORS + index];
  if (index >= input_count) {
    given = aotp_result_view(instance, index - input_count, &given);
    staged = aotp_result_view(instance, index - input_count, &staged);
  }
  const aotp_way way = !call->on_host ? AOTP_WITHIN_GPU : back ? AOTP_TO_HOST : AOTP_FROM_HOST;
  return back ? aotp_relayout(instance, way, &given, &staged, call->stream)
              : aotp_relayout(instance, way, &staged, &given, call->stream);
}

static void call_run(const Call *call, aotp_run_mode mode) {
  aotp_instance *instance = call->instance;
  const aotp_signature *signature = &instance->method.signature;
  size_t staged_bytes;
  instance->run.mode = mode;
  tensors_place(call, &staged_bytes);
  bool ok = mode != AOTP_RUN_CAPTURED || !signature->reads_scalars ||
            aotp_refuse(&instance->session, AOTP_ERROR_CAPTURE,
                        "%s reads values back from the GPU as it runs, so it cannot be captured",
                        signature->name);
  ok = ok && (staged_bytes <= instance->common->staging.bytes || staging_grow(call, staged_bytes));
  for (size_t i = 0; ok && staged_bytes && i < signature->input_count; i++)
    ok = !is_staged(call, i) || tensor_copy(call, i, false);
  ok = ok && aotp_execute(instance, mode, call->stream);
  for (size_t i = 0; ok && staged_bytes && i < instance->tensor_count; i++)
    ok = !is_staged(call, i) || !aotp_tensor_is_written(instance, i) || tensor_copy(call, i, true);
}

// For the calls that return when the run has ended.
static void call_finish(Call call, aotp_run_mode mode) {
  call.stream = call.instance->stream;
  if (!aotp_default_stream_wait(call.instance))
    return;
  call_run(&call, mode);
  AOTP_CU(&call.instance->session, stream_wait, call.stream); // Even so: the buffers are in use.
}

aotp_status aotp_instance_run(aotp_instance *instance, const aotp_tensor *inputs,
                              size_t input_count, const aotp_tensor *outputs, size_t output_count,
                              void *stream) {
  const Call call = {instance, {inputs, outputs}, false, stream};
  int capturing = 0;
  if (aotp_instance_enter(instance) &&
      aotp_tensors_check(instance, inputs, input_count, outputs, output_count) &&
      aotp_tensors_apart(instance, call.given) &&
      AOTP_CU(&instance->session, stream_capturing, stream, &capturing) &&
      // What the caller's graph allocates is not mapped before that graph runs.
      (capturing || aotp_tensors_on_gpu(instance, call.given)))
    call_run(&call, capturing ? AOTP_RUN_CAPTURED : AOTP_RUN_GRAPH);
  return aotp_instance_leave(instance);
}

aotp_status aotp_instance_run_host(aotp_instance *instance, const aotp_tensor *inputs,
                                   size_t input_count, const aotp_tensor *outputs,
                                   size_t output_count) {
  const Call call = {instance, {inputs, outputs}, true, NULL};
  if (aotp_instance_enter(instance) &&
      aotp_tensors_check(instance, inputs, input_count, outputs, output_count) &&
      aotp_tensors_on_host(instance, call.given))
    call_finish(call, AOTP_RUN_GRAPH);
  return aotp_instance_leave(instance);
}

aotp_status aotp_instance_trace(aotp_instance *instance, const aotp_tensor *inputs,
                                size_t input_count, const aotp_tensor *outputs, size_t output_count,
                                aotp_trace_callback *callback, void *user) {
  const Call call = {instance, {inputs, outputs}, false, NULL};
  if (aotp_instance_enter(instance) &&
      (callback || aotp_refuse(&instance->session, AOTP_ERROR_ARGUMENT, "the callback is NULL")) &&
      aotp_tensors_check(instance, inputs, input_count, outputs, output_count) &&
      aotp_tensors_apart(instance, call.given) && aotp_tensors_on_gpu(instance, call.given)) {
    instance->run.report = callback;
    instance->run.report_user = user;
    call_finish(call, AOTP_RUN_PROFILED);
  }
  return aotp_instance_leave(instance);
}

typedef struct {
  aotp_profile_callback *callback;
  void *user;
} Profile;

static void step_report(void *user, const aotp_step_trace *step) {
  const Profile *profile = user;
  profile->callback(profile->user, step->step, step->kernel, step->microseconds);
}

aotp_status aotp_instance_profile(aotp_instance *instance, const aotp_tensor *inputs,
                                  size_t input_count, const aotp_tensor *outputs,
                                  size_t output_count, aotp_profile_callback *callback,
                                  void *user) {
  return aotp_instance_trace(instance, inputs, input_count, outputs, output_count,
                             callback ? step_report : NULL, &(Profile){callback, user});
}
