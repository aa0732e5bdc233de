// Names and sizes of element types, for the runtime and the tool alike.
#ifndef AOTP_DTYPE_H
#define AOTP_DTYPE_H

#include "runtime/aotp.h"

// X(type, PyTorch's name, bytes, safetensors' name, DLPack's code)
#define AOTP_DTYPES(X)                                                                             \
  X(AOTP_BOOL, "bool", 1, "BOOL", DL_BOOL)                                                         \
  X(AOTP_UINT8, "uint8", 1, "U8", DL_UINT)                                                         \
  X(AOTP_INT8, "int8", 1, "I8", DL_INT)                                                            \
  X(AOTP_UINT16, "uint16", 2, "U16", DL_UINT)                                                      \
  X(AOTP_INT16, "int16", 2, "I16", DL_INT)                                                         \
  X(AOTP_UINT32, "uint32", 4, "U32", DL_UINT)                                                      \
  X(AOTP_INT32, "int32", 4, "I32", DL_INT)                                                         \
  X(AOTP_UINT64, "uint64", 8, "U64", DL_UINT)                                                      \
  X(AOTP_INT64, "int64", 8, "I64", DL_INT)                                                         \
  X(AOTP_FLOAT16, "float16", 2, "F16", DL_FLOAT)                                                   \
  X(AOTP_BFLOAT16, "bfloat16", 2, "BF16", DL_BFLOAT)                                               \
  X(AOTP_FLOAT32, "float32", 4, "F32", DL_FLOAT)                                                   \
  X(AOTP_FLOAT64, "float64", 8, "F64", DL_FLOAT)                                                   \
  X(AOTP_FLOAT8_E4M3FN, "float8_e4m3fn", 1, "F8_E4M3", DL_FLOAT8_E4M3FN)                           \
  X(AOTP_FLOAT8_E5M2, "float8_e5m2", 1, "F8_E5M2", DL_FLOAT8_E5M2)                                 \
  X(AOTP_COMPLEX64, "complex64", 8, "C64", DL_COMPLEX)                                             \
  X(AOTP_COMPLEX128, "complex128", 16, "C128", DL_COMPLEX)

#define AOTP_LAST_DTYPE AOTP_COMPLEX128

// PyTorch's name, such as "bfloat16"; "unknown" for a value that is no type.
const char *aotp_dtype_name(aotp_dtype dtype);
// 0 for a name that is no type.
aotp_dtype aotp_dtype_named(const char *name);
// 0 for a value that is no type.
size_t aotp_dtype_bytes(aotp_dtype dtype);

#endif
