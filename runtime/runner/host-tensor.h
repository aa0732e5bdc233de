// Tensors in host memory: their types, and the rule by which an output passes.
// The runner's headers have a hyphen in their names, so that no model's header can have the same.
#ifndef AOTP_RUNNER_HOST_TENSOR_H
#define AOTP_RUNNER_HOST_TENSOR_H

#include AOTP_MODEL_HEADER

#include "runtime/dtype.h"
#include "runtime/layout.h"

// Writes the text and returns false.
bool explain(aotp_message *why, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Names are those of safetensors, such as "BF16". An unknown name gives 0.
aotp_dtype dtype_named(const char *name);
const char *dtype_name(aotp_dtype dtype);

// Such as "F32[8, 64]".
aotp_message tensor_text(const aotp_tensor *tensor);

// Both are row-major. Types and shapes must be equal, and so must integers and booleans. Others
// pass when |got - want| / |want| <= tolerance in the Euclidean norm, their infinities agree and
// neither holds a NaN. `verdict` says what was found, either way.
bool tensor_passes(const aotp_tensor *got, const aotp_tensor *want, double tolerance,
                   aotp_message *verdict);

#endif
