// Element types and shapes as text.
#include "host-tensor.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define AS_NAME(dtype, name, bytes, safetensors, dlpack) [dtype] = (safetensors),

static const char *const dtype_names[] = {"unknown", AOTP_DTYPES(AS_NAME)};

bool explain(aotp_message *why, const char *format, ...) {
  va_list args;
  va_start(args, format);
  vsnprintf(why->text, sizeof why->text, format, args);
  va_end(args);
  return false;
}

aotp_dtype dtype_named(const char *name) {
  size_t index = AOTP_LAST_DTYPE;
  while (index && strcmp(dtype_names[index], name) != 0)
    index--;
  return (aotp_dtype)index;
}

const char *dtype_name(aotp_dtype dtype) {
  return dtype_names[dtype];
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
