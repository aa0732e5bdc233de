// Views, and new tensors of a given shape or format. Each gives NULL if it refuses.
#ifndef ATEN_VIEWS_H
#define ATEN_VIEWS_H

#include "compiler/frontend/aten/lower.h"

Tensor *view_as_real(Builder *b, const Tensor *tensor);
// `length` elements from `start`, which the caller knows to lie inside.
Tensor *view_narrowed(Builder *b, const Tensor *tensor, int dim, Sym start, Sym length);
void view_remove_dim(Tensor *view, int dim);
// The view must have room for another dimension.
void view_insert_dim(Tensor *view, int dim, Sym size, Sym stride);
// Row-major, with the sizes of a list.
Tensor *build_shaped(Builder *b, aotp_dtype dtype, const Operand *shape);
// As ATen's empty_like with an optional memory format.
Tensor *build_formatted(Builder *b, const Tensor *like, aotp_dtype dtype, const Operand *format);

#endif
