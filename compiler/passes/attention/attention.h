// The parts of the pass `attention`.
#ifndef ATTENTION_ATTENTION_H
#define ATTENTION_ATTENTION_H

#include "compiler/ir/body.h"
#include "compiler/ir/ops.h"
#include "compiler/passes/edits.h"

enum { BATCH, HEADS, LENGTH, SIZE, RANK };
#define NO_OP SIZE_MAX

// ---- rewrite.c: one sweep over the run ----

typedef struct {
  Edits edits;
  Builder b;
  bool *bypassed;  // By op: it goes if nothing reads its results any more.
  size_t *regions; // By op. Control flow, and an op that may touch anything, ends a region.
  size_t *early;   // By buffer: a write that the sweep has moved up, plus 1.
} Rewrite;

Rewrite rewrite_begin(Program *program, Diag *diag);
// The builder adds ops in front of that one, with its label.
Builder *rewrite_before(Rewrite *r, size_t op);
void rewrite_end(Rewrite *r);
bool is_kept(const Rewrite *r, size_t op); // Neither dropped nor bypassed.

const Use *first_use(const Rewrite *r, const Tensor *tensor);
size_t last_writer(const Rewrite *r, const Tensor *tensor, size_t before); // Or NO_OP.
size_t next_user(const Rewrite *r, const Tensor *tensor, size_t after);    // Or NO_OP.
// Whether `first` and `last` lie in one region, and no op from the one to the other writes it.
bool is_unchanged(const Rewrite *r, const Tensor *tensor, size_t first, size_t last);
// Whether nothing sees what `writer` leaves in it but `reader` and `last`, in the same region.
bool is_private(const Rewrite *r, const Tensor *tensor, size_t writer, size_t reader, size_t last);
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

// ---- pointwise.c ----

#define RUN 8 // Points, which fill 16 bytes of a 16-bit type.

bool pointwise_can_print(const Body *body);
// Whether it has whole runs, and reads and writes them as vectors.
bool pointwise_has_runs(Builder *b, const Body *body);
// Adds an op that runs it. `run` is 1, or RUN if that divides its size.
void pointwise_add(Builder *b, const Body *body, int run);

// ---- tables.c ----

// The dimensions along which a float32 node may vary.
typedef struct {
  const Body *body;
  const BodyNode *node;
  BodySpace space;
  bool varies[SPACE_RANK];
} Extent;

// It may split the dimensions of `space`, but for the last `whole_dims`.
Extent extent_of(Builder *b, const Body *body, const BodyNode *node, const BodySpace *space,
                 int whole_dims);
// A body that stores the node at those strides, as yet in no tensor; or NULL.
Body *table_body(Builder *b, const Extent *e, Sym strides[AOTP_MAX_RANK]);
const Tensor *table_build(Builder *b, Body *body); // Adds its op.

// From one body into a new one, of one axis.
typedef struct {
  Body *body;
  const BodyNode *index;
  const BodyNode *places[BODY_AXES]; // What stands for the old indices.
  const BodyNode **copies;           // By a node's old id.
} Copy;

Copy copy_begin(Builder *b, const Body *from, aotp_dtype index_type);
const BodyNode *node_copy(Copy *c, const BodyNode *node);
// sum + index / step % size * stride. The size may be NULL, and a sum that is constant is zero.
const BodyNode *place_add(const Copy *c, const BodyNode *sum, Sym step, Sym size, Sym stride);

// ---- bias.c ----

typedef struct {
  Tensor *stack;
  Body *body; // NULL if the stack is in memory. Otherwise it has no buffer yet.
} Bias;

// False if it cannot be computed apart.
bool bias_plan(Builder *b, const Softmax *softmax, aotp_dtype dtype, Bias *bias);

// ---- masks.c ----

// Text that is equal only for stores of equal contents, when they are made at their ops.
const char *store_key(const Rewrite *r, size_t op, const Body *body, const BodyStore *store);

// ---- The sweeps ----

void written_out_fuse(Rewrite *r);
void masks_merge(Rewrite *r);
void masks_summarise(Rewrite *r);
void rotations_tabulate(Rewrite *r);

#endif
