// The rules on the ops of runtime/ops/direct.h.
#include "compiler/ir/verify/verify.h"

// Such an op comes from a verified matmul or convolution, with the same operands.
const char *verify_direct(const Op *op) {
  for (TensorCursor at = {.op = op}; tensor_next(&at);)
    if (at.tensor->dtype != AOTP_FLOAT64)
      return "its tensors are not all float64";
  return NULL;
}
