#include "runtime/dtype.h"

#include <string.h>

#define AS_ROW(dtype, name, bytes, safetensors, dlpack) [dtype] = {name, bytes},

static const struct {
  char name[14];
  uint8_t bytes;
} dtypes[AOTP_LAST_DTYPE + 1] = {{"unknown", 0}, AOTP_DTYPES(AS_ROW)};

static size_t dtype_row(aotp_dtype dtype) {
  return (size_t)dtype <= AOTP_LAST_DTYPE ? (size_t)dtype : 0;
}

const char *aotp_dtype_name(aotp_dtype dtype) {
  return dtypes[dtype_row(dtype)].name;
}

aotp_dtype aotp_dtype_named(const char *name) {
  size_t row = AOTP_LAST_DTYPE;
  while (row > 0 && strcmp(dtypes[row].name, name) != 0)
    row--;
  return (aotp_dtype)row;
}

size_t aotp_dtype_bytes(aotp_dtype dtype) {
  return dtypes[dtype_row(dtype)].bytes;
}
