#include "device.h"

#include <dlfcn.h>
#include <string.h>

bool aotp_device_open(Device *device, int ordinal, aotp_session *session) {
  *device = (Device){.ordinal = ordinal};
  session->gpu = &device->gpu;
  if (!aotp_gpu_open(&device->gpu, session, &(aotp_model_options){.device = ordinal}))
    return false;
  void *entry = dlsym(device->gpu.driver.library, "cuCtxSynchronize");
  if (!entry)
    return aotp_refuse(session, AOTP_ERROR_NO_DRIVER, "the NVIDIA driver has no cuCtxSynchronize");
  memcpy(&device->context_wait, &entry, sizeof entry);
  if (aotp_enter(session))
    AOTP_CU(session, stream_create, &device->stream, CU_NON_BLOCKING_STREAM);
  return aotp_leave(session) == AOTP_OK;
}

void aotp_device_close(Device *device) {
  if (device->stream) {
    aotp_session session = {.gpu = &device->gpu};
    aotp_enter_to_release(&session);
    device->gpu.driver.stream_destroy(device->stream);
    aotp_leave(&session);
  }
  aotp_gpu_close(&device->gpu);
}

bool aotp_device_wait_for_all(const Device *device, aotp_session *session) {
  CuResult result = device->context_wait();
  return result == CU_OK ||
         aotp_refuse(session, aotp_driver_status(result), "cuCtxSynchronize failed with %s",
                     aotp_driver_error_name(&device->gpu.driver, result));
}
