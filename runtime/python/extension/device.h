// What the module itself does on a GPU, in the primary context that models and array libraries
// share. Thread-safe, and free of Python.
#ifndef AOTP_PYTHON_DEVICE_H
#define AOTP_PYTHON_DEVICE_H

#include "runtime/gpu.h"

#include <pthread.h>

typedef struct {
  int ordinal;
  aotp_gpu gpu;
  CuResult (*context_wait)(void);
  void *stream; // For copies of results.
} Device;

// Points the session at the device. Close it even after a failure.
bool aotp_device_open(Device *device, int ordinal, aotp_session *session);
void aotp_device_close(Device *device);

// Waits for the work of every stream, whoever made it. The session must have entered the context.
bool aotp_device_wait_for_all(const Device *device, aotp_session *session);

#endif
