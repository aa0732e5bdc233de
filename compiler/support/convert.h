// Converts elements between types on the host, with the bits that PyTorch's `Tensor.to` gives.
#ifndef SUPPORT_CONVERT_H
#define SUPPORT_CONVERT_H

#include "runtime/aotp.h"

#include <stdbool.h>

// Among floats of 16 bits or more, among integers, and from any type to itself. Anything else would
// be quantisation, which takes more than a cast.
bool convert_is_possible(aotp_dtype to, aotp_dtype from);
// False if a value is too large for `to_dtype`: a float would be infinite, an integer another.
bool convert_elements(void *to, aotp_dtype to_dtype, const void *from, aotp_dtype from_dtype,
                      size_t count);

#endif
