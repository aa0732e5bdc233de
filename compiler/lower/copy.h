// Copies, clones and fills.
#ifndef LOWER_COPY_H
#define LOWER_COPY_H

#include "compiler/lower/builder.h"

// `from` is broadcast to the shape of `to`, and converted to its type.
bool build_copy(Builder *b, const Tensor *to, const Tensor *from);
bool build_fill(Builder *b, const Tensor *to, Sym value);

bool lower_copy(Builder *b, Call *call);

#endif
