// Inductor leaves every operator on complex tensors to ATen. These are the ones that compute.
#ifndef ATEN_COMPLEX_MATH_H
#define ATEN_COMPLEX_MATH_H

#include "compiler/ir/builder.h"

bool lower_complex_multiply(Builder *b, Call *call);
bool lower_polar(Builder *b, Call *call);

#endif
