// Names and sizes of element types, for the runtime and the tool alike.
#ifndef AOTP_DTYPE_H
#define AOTP_DTYPE_H

#include "runtime/aotp.h"

#define AOTP_LAST_DTYPE AOTP_COMPLEX128

// PyTorch's name, such as "bfloat16"; "unknown" for a value that is no type.
const char *aotp_dtype_name(aotp_dtype dtype);
// 0 for a name that is no type.
aotp_dtype aotp_dtype_named(const char *name);
// 0 for a value that is no type.
size_t aotp_dtype_bytes(aotp_dtype dtype);

#endif
