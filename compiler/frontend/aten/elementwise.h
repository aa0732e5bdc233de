// Functions of single elements, and the numbers and types that go with them.
#ifndef ATEN_ELEMENTWISE_H
#define ATEN_ELEMENTWISE_H

#include "compiler/frontend/aten/lower.h"

bool dtype_is_complex(aotp_dtype dtype);
// The type of a complex type's parts; any other type itself.
aotp_dtype dtype_real(aotp_dtype dtype);
// torch.promote_types, where 0 is no type.
aotp_dtype dtype_promoted(aotp_dtype x, aotp_dtype y);
// The type that an optional argument names.
aotp_dtype argument_dtype(const Operand *given, aotp_dtype otherwise);

// A tensor of no dimensions that holds an int64, a float64 or a complex128, and counts as a Python
// number in type promotion. A constant one is made once, at load. A tensor is given back as it is.
const Tensor *build_number(Builder *b, Operand number);
const Tensor *build_real(Builder *b, double value);

// `function` names a module and a kernel: "special.digamma". The operands, of which the last two
// may be NULL, are broadcast to the shape of `out`.
bool build_function(Builder *b, const char *function, const Tensor *out, const Tensor *x,
                    const Tensor *y, const Tensor *z);
// The same with a kernel of complex_math.cu, in the precision of `out`. It takes real tensors too.
bool build_complex_function(Builder *b, const char *name, const Tensor *out, const Tensor *x,
                            const Tensor *y);
// A new tensor with the shape that the operands broadcast to, and the strides that ATen gives it.
// NULL if refused.
Tensor *build_result(Builder *b, const Tensor *const *operands, size_t count, aotp_dtype dtype);

#endif
