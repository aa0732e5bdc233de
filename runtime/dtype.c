#include "runtime/dtype.h"

#include <string.h>

static const struct {
  char name[14];
  uint8_t bytes;
} dtypes[AOTP_LAST_DTYPE + 1] = {
    [0] = {"unknown", 0},
    [AOTP_BOOL] = {"bool", 1},
    [AOTP_UINT8] = {"uint8", 1},
    [AOTP_INT8] = {"int8", 1},
    [AOTP_UINT16] = {"uint16", 2},
    [AOTP_INT16] = {"int16", 2},
    [AOTP_UINT32] = {"uint32", 4},
    [AOTP_INT32] = {"int32", 4},
    [AOTP_UINT64] = {"uint64", 8},
    [AOTP_INT64] = {"int64", 8},
    [AOTP_FLOAT16] = {"float16", 2},
    [AOTP_BFLOAT16] = {"bfloat16", 2},
    [AOTP_FLOAT32] = {"float32", 4},
    [AOTP_FLOAT64] = {"float64", 8},
    [AOTP_FLOAT8_E4M3FN] = {"float8_e4m3fn", 1},
    [AOTP_FLOAT8_E5M2] = {"float8_e5m2", 1},
    [AOTP_COMPLEX64] = {"complex64", 8},
    [AOTP_COMPLEX128] = {"complex128", 16},
};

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
