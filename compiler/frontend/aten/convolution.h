// Convolutions.
#ifndef ATEN_CONVOLUTION_H
#define ATEN_CONVOLUTION_H

#include "compiler/ir/builder.h"

bool lower_convolution(Builder *b, Call *call);

#endif
