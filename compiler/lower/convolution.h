// Convolutions.
#ifndef LOWER_CONVOLUTION_H
#define LOWER_CONVOLUTION_H

#include "compiler/lower/builder.h"

bool lower_convolution(Builder *b, Call *call);

#endif
