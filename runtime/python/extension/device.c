#include "device.h"

#include "runtime/layout.h"

#include <dlfcn.h>
#include <string.h>

enum { BLOCK_THREADS = 256, MAX_BLOCKS = 65535 };

extern const unsigned char aotp_relayout_fatbin[];
_Static_assert(sizeof(aotp_strided_copy) == 232, "relayout.ptx declares this size");

bool aotp_device_open(Device *device, int ordinal, aotp_session *session) {
  *device = (Device){.ordinal = ordinal, .loading = PTHREAD_MUTEX_INITIALIZER};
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
    if (device->module)
      device->gpu.driver.module_unload(device->module);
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

static bool relayout_load(Device *device, aotp_session *session) {
  pthread_mutex_lock(&device->loading);
  bool ok =
      (device->module || AOTP_CU(session, module_load, &device->module, aotp_relayout_fatbin)) &&
      (device->relayout ||
       AOTP_CU(session, module_function, &device->relayout, device->module, "relayout"));
  pthread_mutex_unlock(&device->loading);
  return ok;
}

bool aotp_device_relayout(Device *device, aotp_session *session, const aotp_tensor *to,
                          const aotp_tensor *from, void *stream) {
  aotp_strided_copy copy = aotp_layout_plan_copy(to, from);
  uint64_t blocks = (copy.count + BLOCK_THREADS - 1) / BLOCK_THREADS;
  unsigned grid = blocks < MAX_BLOCKS ? (unsigned)blocks : MAX_BLOCKS;
  void *args[] = {&copy};
  return relayout_load(device, session) && AOTP_CU(session, launch, device->relayout, grid, 1, 1,
                                                   BLOCK_THREADS, 1, 1, 0, stream, args, NULL);
}
