// The select functions of ops.def. Each adds its op again, with the kernels and scratch that it
// chose, between any copies that those need; ops of other kinds are selected in their turn. It
// cannot refuse: the front end has taken only what some kernel runs.
#ifndef SELECT_SELECT_H
#define SELECT_SELECT_H

#include "compiler/ir/ops.h"

#define OP(KIND, name, Type, file, verify, select, fields) void select(Builder *b, const Op *op);
#include "compiler/ir/ops.def"

const BuiltinKernel *kernel_named(Builder *b, const char *module, const char *entry,
                                  uint32_t shared_bytes);

#endif
