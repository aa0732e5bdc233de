// Element types and layouts.
#include "host-tensor.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
  const char *name;
  size_t bytes;
} dtypes[] = {
    [0] = {"unknown", 0},
    [AOTP_BOOL] = {"BOOL", 1},
    [AOTP_UINT8] = {"U8", 1},
    [AOTP_INT8] = {"I8", 1},
    [AOTP_UINT16] = {"U16", 2},
    [AOTP_INT16] = {"I16", 2},
    [AOTP_UINT32] = {"U32", 4},
    [AOTP_INT32] = {"I32", 4},
    [AOTP_UINT64] = {"U64", 8},
    [AOTP_INT64] = {"I64", 8},
    [AOTP_FLOAT16] = {"F16", 2},
    [AOTP_BFLOAT16] = {"BF16", 2},
    [AOTP_FLOAT32] = {"F32", 4},
    [AOTP_FLOAT64] = {"F64", 8},
    [AOTP_FLOAT8_E4M3FN] = {"F8_E4M3", 1},
    [AOTP_FLOAT8_E5M2] = {"F8_E5M2", 1},
    [AOTP_COMPLEX64] = {"C64", 8},
    [AOTP_COMPLEX128] = {"C128", 16},
};

bool explain(aotp_message *why, const char *format, ...) {
  va_list args;
  va_start(args, format);
  vsnprintf(why->text, sizeof why->text, format, args);
  va_end(args);
  return false;
}

aotp_dtype dtype_named(const char *name) {
  size_t index = sizeof dtypes / sizeof dtypes[0] - 1;
  while (index && strcmp(dtypes[index].name, name) != 0)
    index--;
  return (aotp_dtype)index;
}

const char *dtype_name(aotp_dtype dtype) {
  return dtypes[dtype].name;
}

size_t dtype_bytes(aotp_dtype dtype) {
  return dtypes[dtype].bytes;
}

aotp_message tensor_text(const aotp_tensor *tensor) {
  aotp_message out = {""};
  int used = snprintf(out.text, sizeof out.text, "%s[", dtype_name(tensor->dtype));
  for (int dim = 0; dim < tensor->rank; dim++)
    used += snprintf(out.text + used, sizeof out.text - (size_t)used, dim ? ", %lld" : "%lld",
                     (long long)tensor->shape[dim]);
  out.text[used] = ']';
  return out;
}

static bool is_empty(const aotp_tensor *tensor) {
  for (int dim = 0; dim < tensor->rank; dim++)
    if (tensor->shape[dim] == 0)
      return true;
  return false;
}

size_t tensor_span(const aotp_tensor *tensor) {
  if (is_empty(tensor))
    return 0;
  size_t elements = 1, reach, bytes;
  for (int dim = 0; dim < tensor->rank; dim++) {
    const size_t stride = tensor->strided ? (size_t)tensor->strides[dim] : elements;
    if (__builtin_mul_overflow(tensor->shape[dim] - 1, stride, &reach) ||
        __builtin_add_overflow(elements, reach, &elements))
      return SIZE_MAX;
  }
  return __builtin_mul_overflow(elements, dtype_bytes(tensor->dtype), &bytes) ? SIZE_MAX : bytes;
}

bool tensor_is_row_major(const aotp_tensor *tensor) {
  if (!tensor->strided || is_empty(tensor))
    return true;
  int64_t stride = 1;
  for (int dim = tensor->rank - 1; dim >= 0; stride *= tensor->shape[dim--])
    if (tensor->shape[dim] > 1 && tensor->strides[dim] != stride)
      return false;
  return true;
}

// Visits the elements of `to` in row-major order, and either sets or compares each.
static bool visit(const aotp_tensor *to, const char *from, bool compare) {
  const size_t bytes = dtype_bytes(to->dtype);
  int64_t index[AOTP_MAX_RANK] = {0}, offset = 0;
  for (int dim = 0; dim >= 0; from += bytes) {
    char *element = (char *)to->data + (size_t)offset * bytes;
    if (!compare)
      memcpy(element, from, bytes);
    else if (memcmp(element, from, bytes) != 0)
      return false;
    for (dim = to->rank - 1; dim >= 0 && ++index[dim] == to->shape[dim]; dim--) {
      offset -= (index[dim] - 1) * to->strides[dim];
      index[dim] = 0;
    }
    offset += dim >= 0 ? to->strides[dim] : 0;
  }
  return true;
}

static bool is_broadcast(const aotp_tensor *tensor) {
  for (int dim = 0; dim < tensor->rank; dim++)
    if (tensor->shape[dim] > 1 && tensor->strides[dim] == 0)
      return true;
  return false;
}

bool tensor_scatter(const aotp_tensor *to, const void *row_major) {
  if (tensor_is_row_major(to)) {
    memcpy(to->data, row_major, tensor_span(to));
    return true;
  }
  return visit(to, row_major, false) && (!is_broadcast(to) || visit(to, row_major, true));
}
