#include "runtime/layout.h"

#include "runtime/dtype.h"

#include <stdlib.h>
#include <string.h>

void aotp_layout_set_row_major(aotp_tensor *tensor) {
  tensor->strided = 1;
  uint64_t stride = 1; // Unsigned: the sizes of an empty tensor may have any product.
  for (int dim = tensor->rank - 1; dim >= 0; dim--) {
    tensor->strides[dim] = (int64_t)stride;
    stride *= tensor->shape[dim] ? (uint64_t)tensor->shape[dim] : 1;
  }
}

aotp_tensor aotp_layout_strided(const aotp_tensor *tensor) {
  aotp_tensor copy = *tensor;
  if (!copy.strided)
    aotp_layout_set_row_major(&copy);
  return copy;
}

size_t aotp_layout_count(const aotp_tensor *tensor) {
  size_t count = 1;
  for (int dim = 0; dim < tensor->rank; dim++)
    count *= (size_t)tensor->shape[dim];
  return count;
}

size_t aotp_layout_bytes(const aotp_tensor *tensor) {
  size_t elements = 1, reach, bytes;
  bool overflows = false;
  for (int dim = 0; dim < tensor->rank; dim++) {
    if (tensor->shape[dim] == 0)
      return 0;
    const size_t stride = tensor->strided ? (size_t)llabs(tensor->strides[dim]) : elements;
    overflows |= __builtin_mul_overflow(tensor->shape[dim] - 1, stride, &reach);
    overflows |= __builtin_add_overflow(elements, reach, &elements);
  }
  overflows |= __builtin_mul_overflow(elements, aotp_dtype_bytes(tensor->dtype), &bytes);
  return overflows ? SIZE_MAX : bytes;
}

uintptr_t aotp_layout_lowest(const aotp_tensor *tensor) {
  size_t back = 0;
  for (int dim = 0; dim < tensor->rank; dim++)
    if (tensor->strides[dim] < 0)
      back += (size_t)(tensor->shape[dim] - 1) * (size_t)-tensor->strides[dim];
  return (uintptr_t)tensor->data - back * aotp_dtype_bytes(tensor->dtype);
}

bool aotp_layout_meets(const aotp_tensor *a, const aotp_tensor *b) {
  uintptr_t a_start = aotp_layout_lowest(a), b_start = aotp_layout_lowest(b);
  size_t a_bytes = aotp_layout_bytes(a), b_bytes = aotp_layout_bytes(b);
  return a_bytes && b_bytes && a_start < b_start + b_bytes && b_start < a_start + a_bytes;
}

// Lists the dimensions with several elements, from the shortest stride up. Returns their number.
static int dimensions_by_stride(const aotp_tensor *tensor, int order[AOTP_MAX_RANK]) {
  int count = 0;
  for (int dim = 0; dim < tensor->rank; dim++) {
    if (tensor->shape[dim] < 2)
      continue;
    int at = count++;
    for (; at > 0 && llabs(tensor->strides[order[at - 1]]) > llabs(tensor->strides[dim]); at--)
      order[at] = order[at - 1];
    order[at] = dim;
  }
  return count;
}

bool aotp_layout_may_repeat(const aotp_tensor *tensor) {
  int order[AOTP_MAX_RANK], count = dimensions_by_stride(tensor, order);
  size_t last = 0;
  for (int i = 0; i < count; i++) {
    size_t stride = (size_t)llabs(tensor->strides[order[i]]);
    if (stride <= last)
      return aotp_layout_count(tensor) != 0;
    last += stride * (size_t)(tensor->shape[order[i]] - 1);
  }
  return false;
}

bool aotp_layout_same(const aotp_tensor *a, const aotp_tensor *b) {
  const aotp_tensor first = aotp_layout_strided(a), second = aotp_layout_strided(b);
  for (int dim = 0; dim < a->rank; dim++)
    if (a->shape[dim] > 1 && first.strides[dim] != second.strides[dim])
      return aotp_layout_count(a) == 0;
  return true;
}

bool aotp_layout_holds(const aotp_tensor *to, const aotp_tensor *from) {
  if (aotp_layout_same(to, from))
    return true;
  aotp_tensor differing = *to;
  for (int dim = 0; dim < to->rank; dim++)
    if (from->strides[dim] == 0)
      differing.shape[dim] = 1;
  return !aotp_layout_may_repeat(&differing);
}

aotp_strided_copy aotp_layout_plan_copy(const aotp_tensor *to, const aotp_tensor *from) {
  int64_t bytes = (int64_t)aotp_dtype_bytes(to->dtype);
  aotp_strided_copy copy = {.to = (uintptr_t)to->data,
                            .from = (uintptr_t)from->data,
                            .count = aotp_layout_count(to),
                            .element_bytes = (uint32_t)bytes,
                            .axis_count = 1,
                            .axes = {{1, bytes, bytes}}};
  uint64_t low_bits = copy.to | copy.from | (uint64_t)bytes | sizeof(uint64_t);
  copy.word_bytes = (uint32_t)(low_bits & -low_bits);

  int order[AOTP_MAX_RANK], count = dimensions_by_stride(to, order);
  for (int i = 0, last = 0; i < count; i++) {
    const int64_t size = to->shape[order[i]], to_bytes = to->strides[order[i]] * bytes,
                  from_bytes = from->strides[order[i]] * bytes;
    if (to_bytes == copy.axes[last].size * copy.axes[last].to_bytes &&
        from_bytes == copy.axes[last].size * copy.axes[last].from_bytes) {
      copy.axes[last].size *= size;
      continue;
    }
    last += i > 0;
    copy.axes[last].size = size;
    copy.axes[last].to_bytes = to_bytes;
    copy.axes[last].from_bytes = from_bytes;
    copy.axis_count = (uint64_t)last + 1;
  }
  return copy;
}

int64_t aotp_layout_row_bytes(const aotp_strided_copy *copy) {
  const int64_t bytes = copy->element_bytes;
  return copy->axes[0].to_bytes == bytes && copy->axes[0].from_bytes == bytes
             ? copy->axes[0].size * bytes
             : 0;
}

static inline void copy_elements(const aotp_strided_copy *copy, char *to, const char *from,
                                 size_t bytes) {
  const int64_t size = copy->axes[0].size;
  const int64_t to_bytes = copy->axes[0].to_bytes, from_bytes = copy->axes[0].from_bytes;
  for (int64_t i = 0; i < size; i++)
    memcpy(to + i * to_bytes, from + i * from_bytes, bytes);
}

// A constant size turns each memcpy into one move.
static void copy_row(const aotp_strided_copy *copy, char *to, const char *from) {
  const int64_t bytes = copy->element_bytes, row_bytes = aotp_layout_row_bytes(copy);
  if (row_bytes)
    memcpy(to, from, (size_t)row_bytes);
  else if (bytes == 1)
    copy_elements(copy, to, from, 1);
  else if (bytes == 2)
    copy_elements(copy, to, from, 2);
  else if (bytes == 4)
    copy_elements(copy, to, from, 4);
  else
    copy_elements(copy, to, from, (size_t)bytes);
}

static void copy_axis(const aotp_strided_copy *copy, uint64_t axis, char *to, const char *from) {
  if (axis == 0)
    copy_row(copy, to, from);
  for (int64_t i = 0; axis > 0 && i < copy->axes[axis].size; i++)
    copy_axis(copy, axis - 1, to + i * copy->axes[axis].to_bytes,
              from + i * copy->axes[axis].from_bytes);
}

void aotp_layout_copy(const aotp_tensor *to, const aotp_tensor *from) {
  const aotp_tensor target = aotp_layout_strided(to), source = aotp_layout_strided(from);
  const aotp_strided_copy copy = aotp_layout_plan_copy(&target, &source);
  if (copy.count)
    copy_axis(&copy, copy.axis_count - 1, to->data, from->data);
}
