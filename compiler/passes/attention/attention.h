// The parts of the pass `attention`.
#ifndef ATTENTION_ATTENTION_H
#define ATTENTION_ATTENTION_H

#include "compiler/ir/body.h"
#include "compiler/ir/ops.h"
#include "compiler/ir/uses.h"

enum { BATCH, HEADS, LENGTH, SIZE, RANK };
#define NO_OP SIZE_MAX

// ---- rewrite.c: one sweep over the run ----

typedef enum {
  FATE_KEPT,
  FATE_BYPASSED, // It goes if nothing reads its results any more.
  FATE_DROPPED,
} Fate;

typedef struct {
  Builder b;
  Op *ops;
  size_t count;
  Uses uses; // As they were before the sweep.
  Fate *fates;
  size_t *regions; // By op. Control flow, and an op that may touch anything, ends a region.
  Ops *inserted;   // By op: what goes in front of it.
  size_t *early;   // By buffer: a write that the sweep has moved up, plus 1.
} Rewrite;

Rewrite rewrite_begin(Program *program, Diag *diag);
// The builder adds ops in front of that one, with its label.
Builder *rewrite_before(Rewrite *r, size_t op);
void rewrite_end(Rewrite *r);

const Use *first_use(const Rewrite *r, const Tensor *tensor);
size_t last_writer(const Rewrite *r, const Tensor *tensor, size_t before); // Or NO_OP.
size_t next_user(const Rewrite *r, const Tensor *tensor, size_t after);    // Or NO_OP.
// Whether `first` and `last` lie in one region, and no op from the one to the other writes it.
bool is_unchanged(const Rewrite *r, const Tensor *tensor, size_t first, size_t last);
// Whether nothing sees what `writer` leaves in it but `reader` and `last`, in the same region.
bool is_private(const Rewrite *r, const Tensor *tensor, size_t writer, size_t reader, size_t last);
bool shares_buffer(const Tensor *a, const Tensor *b);
// With the formulas in place of their names, as bodies have them.
Tensor *tensor_expanded(Builder *b, const Tensor *tensor);

// ---- views.c. A stack is a tensor of matrices, with any number of dimensions before them. ----

// Elements that a copy kernel holds, where they are on its other side.
typedef struct {
  const Tensor *stack; // NULL if there is no such kernel.
  double scale;        // What the kernel multiplies by.
  size_t copy;
} Traced;

// Where `reader` could read the stack from instead.
Traced source_trace(Rewrite *r, const Tensor *stack, size_t reader);
// Where `writer` could write it to instead.
Traced destination_trace(Rewrite *r, const Tensor *stack, size_t writer);
void destination_take(Rewrite *r, Traced traced, size_t writer); // Drops that copy.
// As [batch, heads, rows, columns], or NULL. If `may_share`, heads that repeat are given once.
const Tensor *stack_grouped(Builder *b, const Tensor *stack, Sym batch, Sym heads, bool may_share);
const BodyStore *only_store(const Body *body, const Tensor *tensor); // To its buffer; or NULL.
// If `node` is an operand times or over a constant: that operand, and the factor. Otherwise NULL.
const BodyNode *scaled_operand(const BodyNode *node, double *factor);
const BodyNode *unwidened(const BodyNode *node); // What is under casts that lose nothing.

// ---- softmax.c ----

typedef struct {
  Body *body;
  BodySpace space; // [matrices, queries, keys]
  double scale;
  const BodyNode *bias; // A float32, or NULL.
  int rule;
} Softmax;

// Whether the launch makes `weights` the softmax of the rows of scale * `scores` + bias, and does
// nothing else. Both are stacks of three dimensions.
bool softmax_match(Builder *b, const Op *launch, const Tensor *scores, const Tensor *weights,
                   Softmax *softmax);

// ---- bias.c ----

typedef struct {
  Tensor *stack;
  const Body *body; // NULL if the stack is in memory. Otherwise it has no buffer yet.
} Bias;

// False if it cannot be computed apart.
bool bias_plan(Builder *b, const Softmax *softmax, aotp_dtype dtype, Bias *bias);
// Adds the op that computes it, and returns its buffer.
Buffer *bias_build(Builder *b, const Bias *bias);

// ---- The sweeps ----

void written_out_fuse(Rewrite *r);
void masks_merge(Rewrite *r);
void masks_summarise(Rewrite *r);

#endif
