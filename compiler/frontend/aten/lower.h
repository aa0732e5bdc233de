// Turns ATen fallbacks into ops. A lowering checks ATen's arguments, makes the results with the
// strides that ATen gives them, and adds ops; it knows nothing of kernels.
#ifndef ATEN_LOWER_H
#define ATEN_LOWER_H

#include "compiler/ir/ops.h"

#define CALL_MAX_ARGS 24

// `args` has one operand per letter of the row's signature in fallbacks.def, other than the
// results and the letters x and X.
typedef struct {
  const char *name; // Without "aoti_torch_" and "cuda_".
  Operand args[CALL_MAX_ARGS];
  size_t arg_count, result_count;
  // One per 'r' of the signature, or per item of a list of results, for the lowering to set. One
  // left NULL is refused by name if the model goes on to use it.
  const Tensor *results[CALL_MAX_ARGS];
} Call;

typedef struct {
  const char *name; // Without "aoti_torch_" and "cuda_".
  const char *signature;
  bool (*lower)(Builder *b, Call *call);
} Lowering;

#define FALLBACK(name, signature, lower) bool lower(Builder *b, Call *call);
#include "compiler/frontend/aten/fallbacks.def"

// NULL where there is none.
const Lowering *lowering_find(const char *name);

#endif
