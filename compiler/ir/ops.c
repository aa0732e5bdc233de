// What follows from the rows of ops.def.
#include "compiler/ir/ops.h"

#include <assert.h>

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FIELD(type, member, name, ...) {#name, __VA_ARGS__},
#define OP(KIND, name, Type, file, verify, select, fields)                                         \
  static const Field name##_fields[] = {fields};
#include "compiler/ir/ops.def"

const OpInfo op_infos[] = {
#define CORE(KIND, text) {.name = (text)},
#define OP(KIND, name, Type, file, ...) {#name, file, name##_fields, COUNT(name##_fields)},
#include "compiler/ir/ops.def"
};

static void op_add(Builder *b, OpKind kind, Operand *operands) {
  const OpInfo *info = &op_infos[kind];
  for (size_t i = 0; i < info->field_count; i++) {
    if (operands[i].tensor || operands[i].scalar || operands[i].kernel)
      operands[i].kind = info->fields[i].kind;
    operands[i].access = info->fields[i].access;
  }
  build_op(b, (Op){.kind = kind, .operands = operands, .operand_count = info->field_count});
}

#define FIELD(type, member, name, ...) (*at++) member = named.name;
#define OP(KIND, name, Type, file, verify, select, fields)                                         \
  void add_##name(Builder *b, Type named) {                                                        \
    Operand all[COUNT(name##_fields)] = {0}, *at = all;                                            \
    fields op_add(b, OP_##KIND, all);                                                              \
  }
#include "compiler/ir/ops.def"

#define FIELD(type, member, name, ...) named.name = (*at++)member;
#define OP(KIND, name, Type, file, verify, select, fields)                                         \
  Type op_##name(const Op *op) {                                                                   \
    assert(op->kind == OP_##KIND);                                                                 \
    const Operand *at = op->operands;                                                              \
    Type named;                                                                                    \
    fields return named;                                                                           \
  }
#include "compiler/ir/ops.def"
// NOLINTEND(bugprone-macro-parentheses)
