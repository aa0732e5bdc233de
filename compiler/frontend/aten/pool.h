// The poolings whose windows are too large for Inductor to write a kernel.
#ifndef ATEN_POOL_H
#define ATEN_POOL_H

#include "compiler/ir/builder.h"

bool lower_avg_pool2d(Builder *b, Call *call);
bool lower_avg_pool3d(Builder *b, Call *call);
bool lower_adaptive_avg_pool2d(Builder *b, Call *call);
bool lower_adaptive_avg_pool3d(Builder *b, Call *call);
bool lower_adaptive_max_pool2d(Builder *b, Call *call);
bool lower_adaptive_max_pool3d(Builder *b, Call *call);

#endif
