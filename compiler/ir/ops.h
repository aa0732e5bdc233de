// The ops of ops.def with their operands by name: add_matmul(b, (MatmulOp){.out = y, ...}) adds one
// at the builder's place, and op_matmul(op) gives the same struct back.
#ifndef IR_OPS_H
#define IR_OPS_H

#include "compiler/ir/builder.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FIELD(type, member, name, ...) type name;
#define OP(KIND, name, Type, file, verify, select, fields)                                         \
  typedef struct {                                                                                 \
    fields                                                                                         \
  } Type;                                                                                          \
  void add_##name(Builder *b, Type named);                                                         \
  Type op_##name(const Op *op);
#include "compiler/ir/ops.def"
// NOLINTEND(bugprone-macro-parentheses)

#endif
