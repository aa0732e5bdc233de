// Ways to add buffers, checks and ops to a program, for front ends and for passes.
#ifndef IR_BUILDER_H
#define IR_BUILDER_H

#include "compiler/ir/tensor.h"

typedef struct {
  Arena *arena;
  Syms *syms;
  Diag *diag;
  Program *program;
  Ops *ops;           // Where ops are added.
  int depth;          // Of control flow around them.
  Loc loc;            // Of the call being lowered.
  const char *label;  // Its source operators.
  size_t block;       // Which branch or loop body they are in; 0 outside them.
  const char *callee; // For messages.
  Table guarded;
} Builder;

// Adds ops to the program's run.
Builder builder_new(Program *program, Diag *diag);

// Refuses the call being lowered, as one that we cannot run with these arguments. Returns false.
bool build_refuse(Builder *b, const char *format, ...) PRINTF_LIKE(2, 3);
// Refuses now if `holds` is false, or checks it on each run if it depends on sizes.
bool build_require(Builder *b, Sym holds, const char *format, ...) PRINTF_LIKE(3, 4);
bool build_require_equal(Builder *b, Sym x, Sym y, const char *what);

// Checks on each run that a view stays inside its buffer, unless that is certain.
bool build_require_inside(Builder *b, const Tensor *view);

// A tensor in a new buffer: dense in `order` (see tensor.h), or with the strides of `layout`.
Tensor *build_dense(Builder *b, aotp_dtype dtype, int rank, const Sym *shape, const int *order);
Tensor *build_strided(Builder *b, const Tensor *layout);

// Adds an op at the builder's place, with its label; ops.h has a function for each built-in one.
// The operands are copied.
void build_op(Builder *b, Op op);

// Adds the read of a tensor of one element into a new variable.
Sym build_read(Builder *b, const Tensor *scalar, const char *name);
// The same for a size: `count` holds an integer from 0 to `most`, which is NULL if nothing bounds
// it. Tensors may have the result in their shapes. A run fails at a count outside its bounds.
Sym build_read_size(Builder *b, const Tensor *count, Sym most);

Operand operand_read(const Tensor *tensor); // NULL gives OPERAND_NONE.
Operand operand_scalar(Sym scalar);
Operand operand_list(Builder *b, const Sym *items, size_t count);

#endif
