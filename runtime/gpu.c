#include "runtime/gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool aotp_refuse_list(aotp_session *session, aotp_status status, const char *format, va_list args) {
  if (session->status == AOTP_OK) {
    session->status = status;
    vsnprintf(session->message, sizeof session->message, format, args);
  }
  return false;
}

bool aotp_refuse(aotp_session *session, aotp_status status, const char *format, ...) {
  va_list args;
  va_start(args, format);
  aotp_refuse_list(session, status, format, args);
  va_end(args);
  return false;
}

void aotp_message_add(aotp_session *session, const char *format, ...) {
  size_t used = strlen(session->message);
  va_list args;
  va_start(args, format);
  vsnprintf(session->message + used, sizeof session->message - used, format, args);
  va_end(args);
}

bool aotp_check(aotp_session *session, CuResult result, size_t entry_offset) {
  if (result == CU_OK)
    return true;
  aotp_status status = aotp_driver_status(result);
  return aotp_refuse(session, status, "%s failed with %s%s", aotp_driver_symbol(entry_offset),
                     aotp_driver_error_name(&session->gpu->driver, result),
                     status == AOTP_ERROR_CONTEXT_LOST
                         ? ": the GPU context is lost, as when an index in the input is out of "
                           "range; destroy all that uses it and restart the process"
                         : "");
}

void *aotp_host_alloc(aotp_session *session, size_t count, size_t item_bytes) {
  void *memory = calloc(count + !count, item_bytes);
  if (!memory)
    aotp_refuse(session, AOTP_ERROR_OUT_OF_MEMORY, "out of host memory");
  return memory;
}

bool aotp_host_grow(aotp_session *session, void *array, size_t *capacity, size_t count,
                    size_t item_bytes) {
  if (count <= *capacity)
    return true;
  void *items;
  memcpy(&items, array, sizeof items);
  count = count < 2 * *capacity ? 2 * *capacity : count;
  items = count <= SIZE_MAX / item_bytes ? realloc(items, count * item_bytes) : NULL;
  if (!items)
    return aotp_refuse(session, AOTP_ERROR_OUT_OF_MEMORY, "out of host memory");
  memcpy(array, &items, sizeof items);
  *capacity = count;
  return true;
}

bool aotp_options_read(aotp_session *session, const void *given, void *ours, size_t our_bytes) {
  memset(ours, 0, our_bytes);
  if (!given)
    return true;
  size_t bytes = *(const size_t *)given;
  if (bytes < sizeof bytes || bytes > 4096)
    return aotp_refuse(session, AOTP_ERROR_ARGUMENT, "set the options' `size` to their sizeof");
  for (size_t i = our_bytes; i < bytes; i++)
    if (((const char *)given)[i])
      return aotp_refuse(session, AOTP_ERROR_ARGUMENT, "an option is newer than this library");
  memcpy(ours, given, bytes < our_bytes ? bytes : our_bytes);
  return true;
}

static void turn_end(const aotp_gpu *gpu) {
  if (gpu->turn)
    pthread_mutex_unlock(gpu->turn);
}

static CuResult context_push(aotp_session *session) {
  const aotp_gpu *gpu = session->gpu;
  if (gpu->turn)
    pthread_mutex_lock(gpu->turn);
  const CuResult result = gpu->driver.context_push(gpu->context);
  session->pushed = result == CU_OK;
  if (!session->pushed)
    turn_end(gpu);
  return result;
}

bool aotp_enter(aotp_session *session) {
  session->status = AOTP_OK;
  void *current = NULL;
  if (!AOTP_CU(session, context_current, &current))
    return false;
  return current == session->gpu->context ||
         aotp_check(session, context_push(session), offsetof(aotp_driver, context_push));
}

aotp_status aotp_leave(aotp_session *session) {
  void *popped;
  if (session->pushed) {
    AOTP_CU(session, context_pop, &popped);
    turn_end(session->gpu);
  }
  session->pushed = false;
  return session->status;
}

static bool gpu_describe(aotp_gpu *gpu, aotp_session *session) {
  static const struct {
    uint16_t attribute, offset;
  } facts[] = {
      {CU_DEVICE_MULTIPROCESSORS, offsetof(aotp_gpu, info.all_multiprocessors)},
      {CU_DEVICE_SHARED_OPT_IN, offsetof(aotp_gpu, device.shared_bytes)},
      {CU_DEVICE_READS_PAGEABLE, offsetof(aotp_gpu, reads_pageable)},
      {CU_DEVICE_READS_REGISTERED, offsetof(aotp_gpu, reads_registered)},
      {CU_DEVICE_CLOCK, offsetof(aotp_gpu, info.clock_khz)},
      {CU_DEVICE_MEMORY_CLOCK, offsetof(aotp_gpu, info.memory_clock_khz)},
      {CU_DEVICE_MEMORY_BUS, offsetof(aotp_gpu, info.memory_bus_bits)},
      {CU_DEVICE_CACHE, offsetof(aotp_gpu, info.cache_bytes)},
      {CU_DEVICE_INTEGRATED, offsetof(aotp_gpu, info.integrated)},
  };
  int major = 0, minor = 0;
  aotp_gpu_info *info = &gpu->info;
  bool ok = AOTP_CU(session, device_name, info->name, sizeof info->name - 1, gpu->handle) &&
            AOTP_CU(session, device_attribute, &major, CU_DEVICE_MAJOR, gpu->handle) &&
            AOTP_CU(session, device_attribute, &minor, CU_DEVICE_MINOR, gpu->handle);
  for (size_t i = 0; ok && i < AOTP_COUNT(facts); i++)
    ok = AOTP_CU(session, device_attribute, (int *)((char *)gpu + facts[i].offset),
                 facts[i].attribute, gpu->handle);
  gpu->device.architecture = info->architecture = 10 * major + minor;
  gpu->device.multiprocessors = info->multiprocessors = info->all_multiprocessors;
  return ok;
}

// A context may have only some of the multiprocessors. A driver that cannot tell gives it all.
static void multiprocessors_count(aotp_gpu *gpu) {
  CuResource part = {0};
  if (gpu->driver.context_resource &&
      gpu->driver.context_resource(gpu->context, &part, CU_RESOURCE_MULTIPROCESSORS) == CU_OK &&
      part.multiprocessors)
    gpu->device.multiprocessors = gpu->info.multiprocessors = (int32_t)part.multiprocessors;
}

static bool gpu_adopt(aotp_gpu *gpu, aotp_session *session, void *context) {
  gpu->context = context;
  if (aotp_enter(session))
    AOTP_CU(session, context_device, &gpu->handle);
  if (aotp_leave(session) != AOTP_OK || !gpu_describe(gpu, session))
    return false;
  multiprocessors_count(gpu);
  return true;
}

static bool gpu_retain(aotp_gpu *gpu, aotp_session *session, int ordinal) {
  if (!AOTP_CU(session, device_get, &gpu->handle, ordinal)) {
    aotp_message_add(session, " for device %d", ordinal);
    return false;
  }
  gpu->retained =
      gpu_describe(gpu, session) && AOTP_CU(session, primary_retain, &gpu->context, gpu->handle);
  return gpu->retained;
}

bool aotp_gpu_open(aotp_gpu *gpu, aotp_session *session, const aotp_model_options *options) {
  aotp_message why;
  if (!aotp_driver_open(&gpu->driver, &why))
    return aotp_refuse(session, AOTP_ERROR_NO_DRIVER, "%s", why.text);
  if (!AOTP_CU(session, version, &gpu->driver_version) || !AOTP_CU(session, init, 0))
    return false;
  return options->context ? gpu_adopt(gpu, session, options->context)
                          : gpu_retain(gpu, session, options->device);
}

bool aotp_gpu_narrow(aotp_gpu *gpu, aotp_session *session, int64_t multiprocessors) {
  if (!gpu->retained)
    return aotp_refuse(session, AOTP_ERROR_ARGUMENT, "give context or multiprocessors, not both");
  if (multiprocessors < 1 || multiprocessors > gpu->info.multiprocessors)
    return aotp_refuse(session, AOTP_ERROR_ARGUMENT,
                       "%lld multiprocessors were asked for, and the GPU has %d",
                       (long long)multiprocessors, gpu->info.multiprocessors);
  if (multiprocessors == gpu->info.multiprocessors)
    return true;
  if (!gpu->driver.green_create)
    return aotp_refuse(session, AOTP_ERROR_DRIVER,
                       "to use only some multiprocessors takes a driver for CUDA 12.4 or later");
  CuResource all = {0}, part = {0};
  unsigned parts = 1;
  void *description = NULL;
  if (!AOTP_CU(session, device_resource, gpu->handle, &all, CU_RESOURCE_MULTIPROCESSORS) ||
      !AOTP_CU(session, resource_split, &part, &parts, &all, NULL, 0, (unsigned)multiprocessors) ||
      !AOTP_CU(session, resource_describe, &description, &part, 1) ||
      !AOTP_CU(session, green_create, &gpu->green, description, gpu->handle,
               CU_GREEN_DEFAULT_STREAM))
    return false;
  gpu->device.multiprocessors = gpu->info.multiprocessors = (int32_t)part.multiprocessors;
  gpu->turn = aotp_host_alloc(session, 1, sizeof(pthread_mutex_t));
  if (gpu->turn)
    pthread_mutex_init(gpu->turn, NULL);
  return gpu->turn && AOTP_CU(session, green_context, &gpu->context, gpu->green);
}

void aotp_gpu_close(aotp_gpu *gpu) {
  if (gpu->turn)
    pthread_mutex_destroy(gpu->turn);
  free(gpu->turn);
  if (gpu->green)
    gpu->driver.green_destroy(gpu->green);
  if (gpu->retained)
    gpu->driver.primary_release(gpu->handle);
}

// A load destroys an instance of its own, and has its turn already.
void aotp_enter_to_release(aotp_session *session) {
  const aotp_gpu *gpu = session->gpu;
  void *current = NULL;
  if (gpu->turn)
    gpu->driver.context_current(&current);
  if (current != gpu->context)
    context_push(session);
}
