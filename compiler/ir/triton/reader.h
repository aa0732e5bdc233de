// Reads a kernel's Triton source into a body, by running it once on a point of its axes. Every
// function returns false at the first thing that it does not know, and says nothing: the launch
// then has no body.
#ifndef TRITON_READER_H
#define TRITON_READER_H

#include "compiler/ir/body.h"

#define MAX_CALL_ARGS 8
#define MAX_NODES 2048

typedef enum {
  TRITON_NONE,    // Python's.
  TRITON_IGNORED, // A shape, a string or a block's size.
  TRITON_NUMBER,  // Python's, which takes the type of what it meets: `node`, in 64 bits.
  TRITON_NODE,
  TRITON_TYPE,
  TRITON_POINTER, // To `argument`, moved by `node` if that is set.
  TRITON_TUPLE,
  // An accumulator of a loop that began as `start`: at the top of a turn, with `node` folded in,
  // and after the loop, when it still has a lane for each place in a block.
  TRITON_CARRIED,
  TRITON_STEPPED,
  TRITON_LANES,
} TritonKind;

typedef enum {
  FOLD_SUM,
  FOLD_MAX,
  FOLD_MIN,
  FOLD_ANY,
  FOLD_SUM_OF_EXP,
  FOLD_MEAN,
  FOLD_SQUARES,
  FOLD_COUNT,
} Fold;

typedef struct TritonValue {
  TritonKind kind;
  const BodyNode *node;
  aotp_dtype type;
  size_t argument;
  const struct TritonValue *items, *start;
  size_t count; // Of the items.
  Fold fold;
  bool is_whole;          // A stepped value that is reduced over its block already.
  const BodyNode *filler; // What a node holds past the end of an axis, where that is known.
} TritonValue;

typedef struct {
  Body *body;
  const Op *op;
  const char *at; // In a statement, which ends with a NUL.
  Table names;
  Access *accesses; // Of each argument, so far.
  int depth;        // Of the expression.
  int rank;         // Of a block.
  bool in_loop;
  struct Tiles *tiles; // Only a template has them: see tiles.h.
} Reader;

// ---- source.c ----
typedef struct {
  const char *text;
  size_t indent;
} Statement;

typedef LIST(Statement) Statements;

// Starts on a launch's kernel, and binds its parameters. `heading` gets its decorators.
bool triton_open(Reader *r, Program *program, const Op *op, const char **heading,
                 Statements *statements);
// Past the statements that are indented under the one `at`.
size_t triton_block_end(const Statement *statements, size_t count, size_t at);
void triton_bind(Reader *r, const char *name, TritonValue value);

// ---- expression.c ----
bool triton_take(Reader *r, const char *token);
const char *triton_name(Reader *r); // With its dots; NULL if none follows.
bool triton_expression(Reader *r, TritonValue *value);

// ---- values.c ----
TritonValue triton_value(const BodyNode *node);
aotp_dtype triton_type(const char *name); // Such as "tl.float32" or "fp32"; or 0.
Sym triton_expanded(Syms *syms, Sym sym); // With no names for formulas.
// NULL unless it is a node or a number. A `type` of 0 is the value's own.
const BodyNode *triton_node(Reader *r, const TritonValue *value, aotp_dtype type);
// What both are computed in; or 0.
aotp_dtype triton_common_type(const TritonValue *a, const TritonValue *b);
bool triton_binary(Reader *r, BodyOp op, TritonValue a, TritonValue b, TritonValue *result);

// ---- calls.c ----
typedef struct {
  const char *name;
  TritonValue args[MAX_CALL_ARGS];
  const char *keywords[MAX_CALL_ARGS]; // Of those that a template gives by name.
  size_t count;
  TritonValue other; // The argument of that name.
} TritonCall;
bool triton_call(Reader *r, const TritonCall *call, TritonValue *result);

// ---- reductions.c ----
bool triton_step(Reader *r, Fold fold, TritonValue carried, TritonValue term, TritonValue *result);
bool triton_reduction(Reader *r, const TritonCall *call, TritonValue *result);
// What an accumulator is once its loop has ended.
bool triton_finish(Reader *r, TritonValue *stepped);

// ---- agreement.c ----
// Whether the PTX does what the source says, as far as that is cheap to tell.
bool triton_code_agrees(const Reader *r, const Program *program);
bool triton_grid_covers(const Reader *r, BodyAxis axis);

#endif
