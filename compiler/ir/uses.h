// The use-def analysis: which ops read and write which buffers. A use counts for the whole buffer,
// whatever part of it the view covers. Results lie in the program's scratch arena.
#ifndef IR_USES_H
#define IR_USES_H

#include "compiler/ir/program.h"

typedef struct Use {
  const Tensor *tensor;
  Buffer *buffer; // Resolved.
  Access access;
  size_t op;              // Its place in the list.
  const struct Use *next; // Of the same buffer, or NULL.
} Use;

typedef struct {
  const Use **of_op;     // Those of op i run from of_op[i] to before of_op[i + 1].
  const Use **of_buffer; // By id: its first, or NULL.
  size_t *levels;        // Of each op. Ops of one level may run at once.
} Uses;

typedef struct {
  Buffer *buffer;
  size_t first_op, last_op; // It must keep its contents from the one to the other.
} Lifetime;

typedef LIST(Lifetime) Lifetimes;

Uses uses_find(Program *program, const Ops *ops);
// Of the buffers in the workspace, sorted by first op.
Lifetimes lifetimes_find(Program *program, const Ops *ops, const Uses *uses);

#endif
