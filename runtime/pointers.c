#include "runtime/pointers.h"

#include <string.h>

// Unlike cuPointerGetAttribute, this call does not fail on memory that the driver does not know.
aotp_reach aotp_pointer_reach(aotp_session *session, CuAddress address) {
  const aotp_gpu *gpu = session->gpu;
  unsigned type = 0, managed = 0;
  CuAddress on_device = 0;
  int attributes[] = {CU_POINTER_TYPE, CU_POINTER_ON_DEVICE, CU_POINTER_IS_MANAGED};
  void *values[] = {&type, &on_device, &managed};
  if (!AOTP_CU(session, pointer_attributes, AOTP_COUNT(attributes), attributes, values, address))
    return (aotp_reach){0};
  const bool by_host = type != CU_MEMORY_DEVICE || managed;
  const bool mapped = on_device && (on_device == address || gpu->reads_registered);
  return (aotp_reach){type != 0, mapped || managed || (by_host && gpu->reads_pageable), by_host};
}

static bool is_among(const CuAddress *list, size_t count, CuAddress address) {
  for (size_t i = 0; i < count; i++)
    if (list[i] == address)
      return true;
  return false;
}

static bool remember(CuAddress *list, size_t count, CuAddress address) {
  memmove(list + 1, list, (count - 1) * sizeof *list);
  list[0] = address;
  return true;
}

bool aotp_pointer_check_gpu(aotp_session *session, aotp_seen *seen, CuAddress address,
                            const char *name) {
  if (is_among(seen->on_gpu, AOTP_COUNT(seen->on_gpu), address))
    return true;
  const aotp_reach reach = aotp_pointer_reach(session, address);
  if (reach.by_gpu)
    return remember(seen->on_gpu, AOTP_COUNT(seen->on_gpu), address);
  return aotp_refuse(session, AOTP_ERROR_ARGUMENT, "%s is %s", name,
                     reach.known
                         ? "in memory that this GPU's context has not mapped at that address"
                         : "in host memory, or was freed; give device memory, or use "
                           "run_host for tensors on the host");
}

bool aotp_pointer_check_host(aotp_session *session, aotp_seen *seen, CuAddress address,
                             const char *name) {
  if (is_among(seen->on_host, AOTP_COUNT(seen->on_host), address))
    return true;
  if (aotp_pointer_reach(session, address).by_host)
    return remember(seen->on_host, AOTP_COUNT(seen->on_host), address);
  return aotp_refuse(session, AOTP_ERROR_ARGUMENT,
                     "%s is in device memory; give host memory, or use run instead of run_host",
                     name);
}
