// Matrix multiplication.
#ifndef ATEN_MATMUL_H
#define ATEN_MATMUL_H

#include "compiler/ir/builder.h"

bool lower_mm(Builder *b, Call *call);
bool lower_mm_dtype(Builder *b, Call *call);
bool lower_addmm(Builder *b, Call *call);
bool lower_bmm(Builder *b, Call *call);
bool lower_baddbmm(Builder *b, Call *call);
bool lower_addmv(Builder *b, Call *call);
bool lower_addbmm(Builder *b, Call *call);

#endif
