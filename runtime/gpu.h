// A GPU with its context, and the way every handle calls the driver and keeps its first error.
#ifndef AOTP_GPU_H
#define AOTP_GPU_H

#include "runtime/driver.h"
#include "runtime/program.h"

#include <pthread.h>
#include <stdarg.h>

typedef struct {
  aotp_driver driver;
  void *context;
  int handle;            // The CUdevice.
  bool retained;         // The context is the primary one, and we hold a reference.
  void *green;           // A green context of ours, of which `context` is a view; or NULL.
  pthread_mutex_t *turn; // With one: held while it is current, which it may be on one thread only.
  aotp_device device;
  int reads_pageable;   // Its kernels can use any memory of the process.
  int reads_registered; // They can use registered memory at the host's address for it.
  aotp_gpu_info info;
  int driver_version;
} aotp_gpu;

// One API call in progress on a handle. Its message stays until the next one fails.
typedef struct {
  const aotp_gpu *gpu;
  aotp_status status;
  bool pushed; // The context was made current for this call.
  char message[2048];
} aotp_session;

// Both keep the first error of a call, and return false.
bool aotp_refuse(aotp_session *session, aotp_status status, const char *format, ...)
    AOTP_PRINTF(3, 4);
bool aotp_refuse_list(aotp_session *session, aotp_status status, const char *format, va_list args)
    AOTP_PRINTF(3, 0);
void aotp_message_add(aotp_session *session, const char *format, ...) AOTP_PRINTF(2, 3);

bool aotp_check(aotp_session *session, CuResult result, size_t entry_offset);
#define AOTP_CU(session, field, ...)                                                               \
  aotp_check(session, (session)->gpu->driver.field(__VA_ARGS__), offsetof(aotp_driver, field))

// Zeroed. NULL only on failure, even for no items.
void *aotp_host_alloc(aotp_session *session, size_t count, size_t item_bytes);
// Makes room for `count` items in the array that `array` points to.
bool aotp_host_grow(aotp_session *session, void *array, size_t *capacity, size_t count,
                    size_t item_bytes);
// Copies a caller's options, which may come from an older or a newer header, over `ours`.
bool aotp_options_read(aotp_session *session, const void *given, void *ours, size_t our_bytes);

bool aotp_gpu_open(aotp_gpu *gpu, aotp_session *session, const aotp_model_options *options);
// Moves to a green context with at least this many multiprocessors, before anything is loaded.
bool aotp_gpu_narrow(aotp_gpu *gpu, aotp_session *session, int64_t multiprocessors);
void aotp_gpu_close(aotp_gpu *gpu);

// Start and end an API call. In between the context is current; afterwards, what was before.
bool aotp_enter(aotp_session *session);
aotp_status aotp_leave(aotp_session *session);
// For destructors, which release what they can whatever has failed.
void aotp_enter_to_release(aotp_session *session);

#endif
