#include "runtime/rows.h"

#include "runtime/layout.h"

#define MIN_ROW_BYTES 256 // The driver's time for a shorter row is mostly overhead.
#define MAX_PLANES 64     // Each takes a call.

static bool is_pitch(int64_t bytes, int64_t row_bytes) {
  return bytes >= row_bytes && bytes <= INT32_MAX;
}

static size_t plane_count(const aotp_strided_copy *copy) {
  return copy->count / (size_t)(copy->axes[0].size * copy->axes[1].size);
}

bool aotp_rows_fit(const aotp_tensor *to, const aotp_tensor *from) {
  const aotp_strided_copy copy = aotp_layout_plan_copy(to, from);
  const int64_t row_bytes = aotp_layout_row_bytes(&copy);
  return copy.count == 0 || (row_bytes && copy.axis_count == 1) ||
         (row_bytes >= MIN_ROW_BYTES && is_pitch(copy.axes[1].to_bytes, row_bytes) &&
          is_pitch(copy.axes[1].from_bytes, row_bytes) && plane_count(&copy) <= MAX_PLANES);
}

bool aotp_bytes_copy(aotp_session *session, aotp_way way, void *to, const void *from, size_t bytes,
                     void *stream) {
  if (bytes == 0)
    return true;
  if (way == AOTP_FROM_HOST)
    return AOTP_CU(session, upload, (uintptr_t)to, from, bytes, stream);
  if (way == AOTP_TO_HOST)
    return AOTP_CU(session, download, to, (uintptr_t)from, bytes, stream);
  return AOTP_CU(session, copy, (uintptr_t)to, (uintptr_t)from, bytes, stream);
}

static bool plane_copy(aotp_session *session, aotp_way way, const aotp_strided_copy *copy,
                       size_t plane, void *stream) {
  uint64_t to = copy->to, from = copy->from;
  for (size_t axis = 2; axis < copy->axis_count; plane /= (size_t)copy->axes[axis++].size) {
    const int64_t place = (int64_t)plane % copy->axes[axis].size;
    to += (uint64_t)(place * copy->axes[axis].to_bytes);
    from += (uint64_t)(place * copy->axes[axis].from_bytes);
  }
  const CuRows rows = {.from = {.type = way == AOTP_FROM_HOST ? CU_MEMORY_HOST : CU_MEMORY_UNIFIED,
                                .host = from,
                                .device = from,
                                .pitch = (size_t)copy->axes[1].from_bytes},
                       .to = {.type = way == AOTP_TO_HOST ? CU_MEMORY_HOST : CU_MEMORY_UNIFIED,
                              .host = to,
                              .device = to,
                              .pitch = (size_t)copy->axes[1].to_bytes},
                       .row_bytes = (size_t)aotp_layout_row_bytes(copy),
                       .rows = (size_t)copy->axes[1].size};
  return AOTP_CU(session, copy_rows, &rows, stream);
}

bool aotp_rows_copy(aotp_session *session, aotp_way way, const aotp_tensor *to,
                    const aotp_tensor *from, void *stream) {
  const aotp_strided_copy copy = aotp_layout_plan_copy(to, from);
  if (copy.count == 0 || copy.axis_count == 1)
    return aotp_bytes_copy(session, way, to->data, from->data, copy.count * copy.element_bytes,
                           stream);
  bool ok = true;
  for (size_t plane = 0; ok && plane < plane_count(&copy); plane++)
    ok = plane_copy(session, way, &copy, plane, stream);
  return ok;
}
