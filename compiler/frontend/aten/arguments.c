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

bool argument_rank(Builder *b, const Tensor *tensor, int rank, const char *what) {
  return tensor->rank == rank ||
         build_refuse(b, "%s has shape %s, but must have %d dimensions", what,
                      sizes_text(b->arena, tensor->shape, tensor->rank), rank);
}

bool argument_count(Builder *b, Sym count, const char *what) {
  Syms *syms = b->syms;
  Sym holds = sym_binary(syms, SYM_AND, sym_binary(syms, SYM_LESS_EQUAL, sym_int(syms, 1), count),
                         sym_binary(syms, SYM_LESS_EQUAL, count, sym_int(syms, INT32_MAX)));
  return build_require(b, holds, "%s must be from 1 to %d, and is %s", what, INT32_MAX,
                       sym_text(b->arena, count));
}

bool argument_same_type(Builder *b, const Tensor *first, const Tensor *tensor) {
  return !tensor || tensor->dtype == first->dtype ||
         build_refuse(b, "it mixes %s with %s; convert one with .to()",
                      aotp_dtype_name(first->dtype), aotp_dtype_name(tensor->dtype));
}

bool argument_dims(Builder *b, const Tensor *tensor, const Operand *given, unsigned *dims) {
  *dims = 0;
  for (size_t i = 0; i < (given->scalar ? 1 : given->count); i++) {
    int dim = 0;
    if (!argument_dim(b, tensor, given->scalar ? given->scalar : given->list[i], &dim))
      return false;
    *dims |= 1U << dim;
  }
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
  if (dtype < AOTP_FLOAT16 || dtype > AOTP_FLOAT64)
    return build_refuse(b, "%s is not supported; use float32, float64, float16 or bfloat16",
                        aotp_dtype_name(dtype));
  return argument_same_type(b, first, tensor);
}

const Tensor *tensor_with_a_dim(Builder *b, const Tensor *tensor) {
  return tensor->rank ? tensor : tensor_row(b->syms, tensor, sym_int(b->syms, 1));
}
