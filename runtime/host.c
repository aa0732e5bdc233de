// Runs on host buffers: each tensor passes through a staging area on the GPU, repacked on the host
// where the caller's layout is not the model's.
#include "runtime/dtype.h"
#include "runtime/execute.h"
#include "runtime/layout.h"
#include "runtime/tensors.h"

static size_t padded(size_t bytes) {
  return (bytes + AOTP_WORKSPACE_ALIGNMENT - 1) / AOTP_WORKSPACE_ALIGNMENT *
         AOTP_WORKSPACE_ALIGNMENT;
}

size_t aotp_staging_bytes(const aotp_instance *instance) {
  size_t bytes = 0;
  for (size_t i = 0; i < instance->tensor_count; i++)
    bytes += padded(instance->tensor_bytes[i]);
  return bytes;
}

static bool staging_bind(aotp_instance *instance) {
  size_t bytes = aotp_staging_bytes(instance), reserved = instance->reserved_staging_bytes;
  if (!aotp_area_ensure(instance, &instance->staging, bytes > reserved ? bytes : reserved))
    return false;
  CuAddress at = instance->staging.address;
  for (size_t i = 0; i < instance->tensor_count; i++) {
    instance->bases[AOTP_SPACE_TENSORS + i] = at;
    at += padded(instance->tensor_bytes[i]);
  }
  return true;
}

// It has no gaps, and no elements that share their memory.
static bool is_dense(const aotp_tensor *tensor) {
  return aotp_layout_count(tensor) * aotp_dtype_bytes(tensor->dtype) == aotp_layout_bytes(tensor);
}

// `copy` has the model's layout, and gets memory: the caller's, if that will do.
static bool host_copy_place(aotp_instance *instance, size_t index, const aotp_tensor *given,
                            aotp_tensor *copy) {
  copy->data = given->data;
  if (aotp_layout_same(given, copy) && is_dense(copy))
    return true;
  if (!aotp_host_grow(&instance->session, &instance->repacked, &instance->repacked_capacity,
                      instance->tensor_bytes[index], 1))
    return false;
  copy->data = instance->repacked;
  return true;
}

// A model exported with a broadcast input reads one element for all that share its place.
static bool broadcast_check(aotp_instance *instance, size_t index, const aotp_tensor *given) {
  const aotp_tensor strided = aotp_layout_strided(given);
  for (int dim = 0; dim < given->rank; dim++)
    if (given->shape[dim] > 1 && instance->tensors[index].strides[dim] == 0 &&
        strided.strides[dim] != 0)
      return aotp_refuse(&instance->session, AOTP_ERROR_ARGUMENT,
                         "%s was exported with stride 0 in dimension %d, and must be given so",
                         instance->program->signature.inputs[index].name, dim);
  return true;
}

static bool tensor_upload(aotp_instance *instance, size_t index, const aotp_tensor *given) {
  aotp_tensor copy = instance->tensors[index];
  size_t bytes = instance->tensor_bytes[index];
  if (bytes == 0)
    return true;
  if (!broadcast_check(instance, index, given) || !host_copy_place(instance, index, given, &copy))
    return false;
  if (copy.data != given->data)
    aotp_layout_copy(&copy,
                     given); // Memory that is not pinned has been read when the upload returns.
  return AOTP_CU(&instance->session, upload, instance->bases[AOTP_SPACE_TENSORS + index], copy.data,
                 bytes, instance->stream);
}

// `copy` is the part of the tensor that holds anything, and `given` its place on the host.
static bool tensor_download(aotp_instance *instance, size_t index, aotp_tensor copy,
                            const aotp_tensor *given) {
  size_t bytes = aotp_layout_bytes(&copy);
  if (bytes == 0)
    return true;
  if (!host_copy_place(instance, index, given, &copy) ||
      !AOTP_CU(&instance->session, download, copy.data, instance->bases[AOTP_SPACE_TENSORS + index],
               bytes, instance->stream))
    return false;
  if (copy.data == given->data)
    return true;
  if (!AOTP_CU(&instance->session, stream_wait, instance->stream))
    return false;
  aotp_layout_copy(given, &copy);
  return true;
}

static void run_staged(aotp_instance *instance, const aotp_tensor *inputs,
                       const aotp_tensor *outputs) {
  const aotp_signature *signature = &instance->program->signature;
  bool ok = true;
  for (size_t i = 0; ok && i < signature->input_count; i++)
    ok = tensor_upload(instance, i, &inputs[i]);
  ok = ok && aotp_execute(instance, AOTP_RUN_GRAPH, instance->stream);
  for (size_t i = 0; ok && i < signature->input_count; i++)
    ok = !signature->inputs[i].written ||
         tensor_download(instance, i, instance->tensors[i], &inputs[i]);
  for (size_t i = 0; ok && i < signature->output_count; i++) {
    const size_t index = signature->input_count + i;
    const aotp_tensor given = aotp_result_view(instance, i, &outputs[i]);
    ok = tensor_download(instance, index, aotp_result_view(instance, i, &instance->tensors[index]),
                         &given);
  }
  AOTP_CU(&instance->session, stream_wait, instance->stream); // Even so: the buffers are in use.
}

aotp_status aotp_instance_run_host(aotp_instance *instance, const aotp_tensor *inputs,
                                   size_t input_count, const aotp_tensor *outputs,
                                   size_t output_count) {
  if (aotp_instance_enter(instance) &&
      aotp_tensors_check(instance, inputs, input_count, outputs, output_count) &&
      aotp_tensors_on_host(instance, inputs, outputs) && aotp_default_stream_wait(instance) &&
      staging_bind(instance))
    run_staged(instance, inputs, outputs);
  return aotp_instance_leave(instance);
}
