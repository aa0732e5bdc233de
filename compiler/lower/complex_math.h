// Inductor leaves every operator on complex tensors to ATen. These are the ones that compute.
#ifndef LOWER_COMPLEX_MATH_H
#define LOWER_COMPLEX_MATH_H

#include "compiler/lower/builder.h"

bool lower_complex_multiply(Builder *b, Call *call);
bool lower_polar(Builder *b, Call *call);

#endif
