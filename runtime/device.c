// Device and mapped memory, streams and launches by name, for programs that have no CUDA headers.
#include "runtime/execute.h"

#include <string.h>

void *aotp_instance_stream(const aotp_instance *instance) {
  return instance ? instance->stream : NULL;
}

aotp_status aotp_instance_wait(aotp_instance *instance, void *stream) {
  if (aotp_instance_enter(instance))
    AOTP_CU(&instance->session, stream_wait, stream);
  return aotp_instance_leave(instance);
}

static bool is_given(aotp_instance *instance, const void *pointer, const char *name) {
  return pointer || aotp_refuse(&instance->session, AOTP_ERROR_ARGUMENT, "`%s` is NULL", name);
}

aotp_status aotp_instance_alloc(aotp_instance *instance, size_t bytes, void **device) {
  CuAddress address = 0;
  if (aotp_instance_enter(instance) && is_given(instance, device, "device") && bytes)
    AOTP_CU(&instance->session, mem_alloc, &address, bytes);
  aotp_status status = aotp_instance_leave(instance);
  if (device)
    *device = (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
  return status;
}

aotp_status aotp_instance_free(aotp_instance *instance, void *device) {
  if (aotp_instance_enter(instance) && device)
    AOTP_CU(&instance->session, mem_free, (uintptr_t)device);
  return aotp_instance_leave(instance);
}

aotp_status aotp_instance_map(aotp_instance *instance, void *host, size_t bytes, void **device) {
  CuAddress address = 0;
  if (aotp_instance_enter(instance) && is_given(instance, host, "host") &&
      is_given(instance, device, "device") &&
      AOTP_CU(&instance->session, host_register, host, bytes, CU_REGISTER_MAPPED) &&
      !AOTP_CU(&instance->session, host_on_device, &address, host, 0))
    AOTP_CU(&instance->session, host_unregister, host);
  aotp_status status = aotp_instance_leave(instance);
  if (device)
    *device = (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
  return status;
}

// The addresses that were found right are asked about again: one of them may be gone now.
aotp_status aotp_instance_unmap(aotp_instance *instance, void *host) {
  if (aotp_instance_enter(instance) && host && AOTP_CU(&instance->session, host_unregister, host)) {
    const aotp_common *common = instance->common;
    for (size_t i = 0; i < common->method_count; i++)
      memset(common->methods[i].seen, 0, common->methods[i].tensor_count * sizeof(aotp_seen));
  }
  return aotp_instance_leave(instance);
}

aotp_status aotp_instance_upload(aotp_instance *instance, void *device, const void *host,
                                 size_t bytes, void *stream) {
  if (aotp_instance_enter(instance) && bytes && is_given(instance, host, "host") &&
      AOTP_CU(&instance->session, upload, (uintptr_t)device, host, bytes, stream))
    AOTP_CU(&instance->session, stream_wait, stream);
  return aotp_instance_leave(instance);
}

aotp_status aotp_instance_download(aotp_instance *instance, void *host, const void *device,
                                   size_t bytes, void *stream) {
  if (aotp_instance_enter(instance) && bytes && is_given(instance, host, "host") &&
      AOTP_CU(&instance->session, download, host, (uintptr_t)device, bytes, stream))
    AOTP_CU(&instance->session, stream_wait, stream);
  return aotp_instance_leave(instance);
}

static bool are_given(aotp_instance *instance, const aotp_kernel_info *info, void **args) {
  for (size_t i = 0; info->takes && i < info->takes->param_count; i++)
    if (!args || !args[i])
      return aotp_refuse(&instance->session, AOTP_ERROR_ARGUMENT, "argument %zu of %s is missing",
                         i, info->name);
  return true;
}

static void launch_named(aotp_instance *instance, const char *name, const aotp_launch_shape *shape,
                         void **args, void *stream) {
  size_t kernel = aotp_kernel_find(instance->model, &instance->session, name);
  if (kernel < instance->program->kernel_count && aotp_launch_check(instance, kernel, shape) &&
      are_given(instance, &instance->program->kernels[kernel], args))
    AOTP_CU(&instance->session, launch, instance->model->kernels[kernel].function,
            (unsigned)shape->grid[0], (unsigned)shape->grid[1], (unsigned)shape->grid[2],
            shape->block[0], shape->block[1], shape->block[2], shape->shared_bytes, stream, args,
            NULL);
}

aotp_status aotp_instance_launch(aotp_instance *instance, const char *kernel,
                                 const aotp_launch_shape *shape, void **args, void *stream) {
  if (aotp_instance_enter(instance) && is_given(instance, shape, "shape"))
    launch_named(instance, kernel, shape, args, stream);
  return aotp_instance_leave(instance);
}
