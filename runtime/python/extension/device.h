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
  void *stream;            // For copies of results.
  pthread_mutex_t loading; // Guards the next two, which are loaded on first use.
  void *module, *relayout;
} Device;

// Points the session at the device. Close it even after a failure.
bool aotp_device_open(Device *device, int ordinal, aotp_session *session);
void aotp_device_close(Device *device);

// Both need a session that has entered the context.
// Waits for the work of every stream, whoever made it.
bool aotp_device_wait_for_all(const Device *device, aotp_session *session);
// Queues a copy between two layouts of a tensor that is not empty.
bool aotp_device_relayout(Device *device, aotp_session *session, const aotp_tensor *to,
                          const aotp_tensor *from, void *stream);

#endif
