// Checks that many ATen fallbacks make on their arguments.
#include "compiler/frontend/aten/lower.h"
#include "runtime/dtype.h"

bool argument_dim(Builder *b, const Tensor *tensor, Sym given, int *dim) {
  int rank = tensor->rank ? tensor->rank : 1;
  if (!sym_is_constant(given) || given->value < -rank || given->value >= rank)
    return build_refuse(b, "a tensor of shape %s has no dimension %s",
                        sizes_text(b->arena, tensor->shape, tensor->rank),
                        sym_text(b->arena, given));
  *dim = (int)(given->value + rank) % rank;
  return true;
}

bool argument_ordinary(Builder *b, const Tensor *tensor) {
  return dtype_is_ordinary(tensor->dtype) ||
         build_refuse(b, "%s is not supported here; convert it with .to() first",
                      aotp_dtype_name(tensor->dtype));
}

bool argument_index(Builder *b, const Tensor *tensor) {
  return tensor->dtype == AOTP_INT32 || tensor->dtype == AOTP_INT64 ||
         build_refuse(b, "an index must be int32 or int64, not %s", aotp_dtype_name(tensor->dtype));
}

bool argument_real(Builder *b, const Tensor *tensor) {
  return (tensor->dtype >= AOTP_FLOAT16 && tensor->dtype <= AOTP_FLOAT64) ||
         build_refuse(b, "%s is not supported here; convert it with .float() first",
                      aotp_dtype_name(tensor->dtype));
}

bool argument_factors(Builder *b, const Tensor *first, const Tensor *tensor) {
  aotp_dtype dtype = first->dtype;
  if (dtype != AOTP_FLOAT32 && dtype != AOTP_FLOAT16 && dtype != AOTP_BFLOAT16)
    return build_refuse(b, "%s is not supported; use float32, float16 or bfloat16",
                        aotp_dtype_name(dtype));
  if (tensor && tensor->dtype != dtype)
    return build_refuse(b, "it mixes %s with %s; convert one with .to()", aotp_dtype_name(dtype),
                        aotp_dtype_name(tensor->dtype));
  return true;
}

const Tensor *tensor_with_a_dim(Builder *b, const Tensor *tensor) {
  return tensor->rank ? tensor : tensor_row(b->syms, tensor, sym_int(b->syms, 1));
}
