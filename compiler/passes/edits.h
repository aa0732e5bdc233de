// Changes to the ops of a run, collected while their places and uses stay as they were.
#ifndef PASSES_EDITS_H
#define PASSES_EDITS_H

#include "compiler/ir/builder.h"
#include "compiler/ir/uses.h"

typedef struct {
  Program *program;
  Diag *diag;
  const Op *ops;
  size_t count;
  Uses uses;
  Ops *added;    // By op: what comes in front of it.
  bool *dropped; // By op.
} Edits;

Edits edits_start(Program *program, Diag *diag);
// What the builder adds comes in front of the op, and has its place in the source and its label.
Builder edits_builder(const Edits *edits, size_t at);
void edits_apply(const Edits *edits);

// Whether the ops from the one to the other are all work that says what it touches.
bool ops_are_plain(const Edits *edits, size_t from, size_t to);
// Whether the op at `from` would read the same within the later one at `to`: only plain work lies
// between them, and no op from the one to the other writes what it reads.
bool op_can_sink(const Edits *edits, size_t from, size_t to);
// Whether this write is the first use of a buffer in the workspace, and reads by `reader` its
// others.
bool write_is_private(const Edits *edits, const Use *write, size_t reader);
// The op that wrote this operand of `reader`, if the two can become one there; or else `reader`.
size_t producer_find(const Edits *edits, const Tensor *operand, size_t reader);

bool tensor_is_fixed(const Program *program, const Tensor *tensor); // A weight that is not state.

// The operators of both labels, each once.
const char *labels_join(Arena *arena, const char *first, const char *more);

#endif
