// The calls that write through index tensors: scatter, index_reduce and index_put.
#ifndef ATEN_SCATTER_H
#define ATEN_SCATTER_H

#include "compiler/ir/builder.h"

bool lower_scatter(Builder *b, Call *call);
bool lower_scatter_value(Builder *b, Call *call);
bool lower_scatter_reduce(Builder *b, Call *call);
bool lower_index_reduce(Builder *b, Call *call);
bool lower_index_put_out(Builder *b, Call *call);

#endif
