// Copies, clones and fills.
#ifndef ATEN_COPY_H
#define ATEN_COPY_H

#include "compiler/ir/ops.h"

// `from` is broadcast to the shape of `to`, and converted to its type.
bool build_copy(Builder *b, const Tensor *to, const Tensor *from);
bool build_fill(Builder *b, const Tensor *to, Sym value);
// Widens the shape of `shape` to the one that it and `tensor` broadcast to, if they do.
void shape_include(Tensor *shape, const Tensor *tensor);
// A view of `tensor` with this shape. NULL if refused.
Tensor *build_broadcast(Builder *b, const Tensor *tensor, int rank, const Sym *shape);
// Its elements, row-major, in a shape that holds as many: a view if it lies so, or else a copy.
Tensor *build_reshaped(Builder *b, const Tensor *tensor, int rank, const Sym *shape);
// A new tensor with the strides that ATen's empty_like gives.
Tensor *build_like(Builder *b, const Tensor *tensor, aotp_dtype dtype);
// A new tensor with the strides that ATen gives to a function of two tensors of one shape.
Tensor *build_elementwise(Builder *b, const Tensor *x, const Tensor *y, aotp_dtype dtype);
Tensor *build_elementwise_of(Builder *b, const Tensor *const *tensors, size_t count,
                             aotp_dtype dtype);
// Bool, an integer, or a float of 16 bits or more: the types that built-in kernels compute with.
bool dtype_is_ordinary(aotp_dtype dtype);

#endif
