// What a launch computes, as expressions: read from the Triton source of Inductor's pointwise and
// row-reduction kernels, with the launch's own tensors and sizes filled in.
//
// A body is evaluated at each point of its axes. Blocks, the masks for their edges, loops and
// broadcasts are gone, and every load sees memory as it was before the launch. Equal expressions
// are one node, so `a == b` compares them. Operands have their node's type, unless a comment says
// not.
#ifndef IR_BODY_H
#define IR_BODY_H

#include "compiler/ir/program.h"
#include "compiler/support/text.h"

typedef enum { AXIS_X, AXIS_Y, AXIS_Z, AXIS_R, BODY_AXES } BodyAxis; // R is reduced.

typedef enum {
  BODY_REAL,    // `real`, a float32 or float64. A narrower constant is a cast of one.
  BODY_INTEGER, // `integer`: a constant, a truth value or a formula of sizes.
  BODY_INDEX,   // The place along `axis`.
  // The element a of `tensor`, counted from its offset whatever its shape. With a mask b, it is c
  // where that is false. It has the tensor's type.
  BODY_LOAD,
  BODY_CAST, // From a's type.
  BODY_NEGATE,
  BODY_NOT,
  BODY_ADD,
  BODY_SUBTRACT,
  BODY_MULTIPLY,
  BODY_DIVIDE, // Integers as in C.
  BODY_REMAINDER,
  BODY_MINIMUM, // These two give NaN if either is.
  BODY_MAXIMUM,
  BODY_AND,
  BODY_OR,
  BODY_XOR,
  BODY_EQUAL, // These four compare two of one type. There is no "greater".
  BODY_UNEQUAL,
  BODY_LESS,
  BODY_LESS_EQUAL,
  BODY_WHERE, // a ? b : c
  // `function` of one to three floats, by its name in C: "exp", "rsqrt", "erf", "abs", "sigmoid".
  // Triton's quick "tl_math.exp" is "fast_exp". "isnan", "isinf" and "signbit" give a truth value.
  BODY_CALL,
  // Of a, over AXIS_R. Online softmax arrives as m = max(x) and sum(exp(x - m)), which differs only
  // where all x are -inf; Welford's method as m = sum(x) / n and sum((x - m) * (x - m)).
  BODY_REDUCE_SUM,
  BODY_REDUCE_MAX, // With the `function` "fmax" it passes over NaN.
  BODY_REDUCE_MIN,
  BODY_REDUCE_ANY,
} BodyOp;

typedef struct BodyNode {
  BodyOp op;
  aotp_dtype type;
  const struct BodyNode *a, *b, *c; // NULL where it has fewer.
  double real;
  Sym integer;
  BodyAxis axis;
  const Tensor *tensor;
  const char *function;
  // These follow from the rest.
  size_t id;     // Its place in the body's nodes.
  unsigned axes; // Bit 1 << axis for each that it varies along. A reduction does not along AXIS_R.
  bool is_data;  // It depends on a load.
  bool is_natural; // An integer made from indices and sizes, and never negative.
} BodyNode;

typedef struct {
  const Tensor *tensor;
  const BodyNode *index, *value; // The value has the tensor's type.
  const BodyNode *mask;          // NULL for everywhere.
} BodyStore;

typedef struct Body {
  Arena *arena;
  Syms *syms;
  Sym sizes[BODY_AXES]; // 1 for an axis that the kernel lacks.
  bool is_reduction;
  LIST(const BodyNode *) nodes; // Each after its operands. All serve a store or an assertion.
  LIST(BodyStore) stores;
  LIST(const BodyNode *) assertions; // The kernel traps unless each is true everywhere.
  const BodyNode *summed; // Only an epilogue has one: a float32 that its kernel adds up over rows.
} Body;

// NULL unless the op is a launch of a kernel that is understood in full. Each call parses anew, in
// some tens of microseconds, and the caller may change the result.
Body *launch_body(Program *program, const Op *op);

Body *body_new(Program *program); // Of one point, with no nodes.
// The node equal to `wanted`, which is added if it is new. Casts that change nothing, and logic on
// constants, are folded.
const BodyNode *body_node(Body *body, BodyNode wanted);
const BodyNode *body_index(Body *body, BodyAxis axis); // An int32.
const BodyNode *body_real(Body *body, aotp_dtype type, double value);
const BodyNode *body_integer(Body *body, aotp_dtype type, Sym value);
const BodyNode *body_cast(Body *body, aotp_dtype type, const BodyNode *a);
const BodyNode *body_binary(Body *body, BodyOp op, const BodyNode *a, const BodyNode *b);
// The node of another body. `copies` has, by its ids, what already stands for each; or NULL.
const BodyNode *body_copy(Body *body, const BodyNode **copies, const BodyNode *node);

// Drops the nodes that serve no store or assertion, and numbers the rest anew.
void body_prune(Body *body);

bool body_type_is_float(aotp_dtype type);
bool body_varies(const BodyNode *node, BodyAxis axis);
bool body_depends_on(const Body *body, const BodyNode *node, const BodyNode *other); // Or is it.
bool body_is_call(const BodyNode *node, const char *function);
// What is under any casts between floats. Those to a narrower type round.
const BodyNode *body_uncast(const BodyNode *node);

// A line for each store and assertion, and for each value that is used twice.
void body_print(const Body *body, const char *indent, Text *text);

// ---- body_space.c: indices as strides ----

#define SPACE_RANK 12

// The points of a body as a shape. The dimensions of one axis split it in row-major order, so
// {AXIS_X: 32, 12, 128; AXIS_R: 128} has x = (i * 12 + j) * 128 + k and r = l.
typedef struct {
  int rank;
  Sym shape[SPACE_RANK];
  BodyAxis axes[SPACE_RANK];
} BodySpace;

// offset + the sum of strides[d] * (the place along d). A dimension of size 1 has stride 0.
typedef struct {
  Sym offset, strides[SPACE_RANK];
} BodyStrides;

// One dimension for each axis whose size is not 1.
BodySpace body_space(const Body *body);
// False unless the integer `index` is certain to be such a sum over the space, whose sizes must
// multiply to those of the axes.
bool body_strides(const Body *body, const BodySpace *space, const BodyNode *index,
                  BodyStrides *strides);
// Splits dimensions until `index` has strides. False, with the space as it was, if it cannot.
bool body_space_refine(const Body *body, BodySpace *space, const BodyNode *index);
// Makes `dim` two, the second of size `inner`. False unless that is certain to divide it.
bool body_space_split(Syms *syms, BodySpace *space, int dim, Sym inner);
// a / b, or NULL unless b is certain to divide a.
Sym exact_quotient(Syms *syms, Sym a, Sym b);

#endif
