// Checks that many ATen fallbacks make on their arguments. Each refuses the call when it fails.
#ifndef ATEN_ARGUMENTS_H
#define ATEN_ARGUMENTS_H

#include "compiler/ir/builder.h"

// A dimension of `tensor`, counted from the end if negative. A scalar has the one dimension that
// tensor_with_a_dim gives it.
bool argument_dim(Builder *b, const Tensor *tensor, Sym given, int *dim);
// Its type passes dtype_is_ordinary.
bool argument_ordinary(Builder *b, const Tensor *tensor);
// Its type is int32 or int64.
bool argument_index(Builder *b, const Tensor *tensor);
// Its type is a float of 16 bits or more.
bool argument_real(Builder *b, const Tensor *tensor);
// `first` is float32, float16 or bfloat16, and `tensor`, unless NULL, is the same.
bool argument_factors(Builder *b, const Tensor *first, const Tensor *tensor);
// A scalar as one row of one element; any other tensor as it is.
const Tensor *tensor_with_a_dim(Builder *b, const Tensor *tensor);

#endif
