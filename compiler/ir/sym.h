// Symbolic scalars: sizes, strides and the arithmetic on them. Equal expressions are one object,
// and integers are kept as sums of products, so `a == b` compares most formulas by value.
#ifndef IR_SYM_H
#define IR_SYM_H

#include "compiler/support/table.h"

typedef const struct SymNode *Sym;

typedef enum {
  SYM_INT,
  SYM_FLOAT,
  SYM_VARIABLE,
  SYM_SUM,     // Of integers: `value` plus coefficients[i] * operands[i].
  SYM_PRODUCT, // Of integers that are neither sums nor products.
  // Integers to an integer.
  SYM_FLOOR_DIV,
  SYM_FLOOR_MOD,
  SYM_DIV, // As in C.
  SYM_MOD,
  SYM_SHIFT_LEFT,
  SYM_SHIFT_RIGHT,
  SYM_BIT_AND,
  SYM_BIT_OR,
  SYM_BIT_XOR,
  // Integers or floats alike.
  SYM_MIN,
  SYM_MAX,
  SYM_EQUAL,
  SYM_LESS,
  SYM_LESS_EQUAL,
  SYM_SELECT,
  // Truth values, which are the integers 0 and 1.
  SYM_NOT,
  SYM_AND,
  SYM_OR,
  // Floats, which are doubles.
  SYM_FLOAT_ADD,
  SYM_FLOAT_SUB,
  SYM_FLOAT_MUL,
  SYM_FLOAT_DIV,
  SYM_MATH, // The function of <math.h> called `name`.
  SYM_TO_FLOAT,
  SYM_TO_SINGLE, // Rounded as a C float.
  SYM_TO_INT,
} SymOp;

typedef struct SymNode {
  SymOp op;
  bool is_float;
  bool is_data;    // Depends on a value read from the GPU or set by control flow.
  uint32_t id;     // In order of creation.
  uint32_t weight; // The nodes of its formula written out.
  int64_t value;   // Of a variable with a definition: its estimate.
  double real;
  const char *name;
  int64_t min, max; // Bounds of an integer; INT64_MIN and INT64_MAX where unknown.
  Sym definition;   // Of a variable that only names a formula; otherwise NULL.
  Sym most;         // Of a size that is data: what its operator allows, which may be data too.
  Sym least, limit; // Of a variable that is data: formulas that are not, or NULL. See sym_narrow.
  size_t count;
  const Sym *operands;
  const int64_t *coefficients;
} SymNode;

typedef struct {
  Arena *arena;
  Table nodes;
  uint32_t count;
  // Set when a constant overflows, is divided by zero, or a formula grows past reason. The results
  // since then are meaningless, and the caller must refuse its input.
  const char *fault;
} Syms;

Syms syms_new(Arena *arena);
Sym sym_int(Syms *syms, int64_t value);
Sym sym_float(Syms *syms, double value);
// Each call makes a new variable.
Sym sym_variable(Syms *syms, const char *name, int64_t min, int64_t max);
Sym sym_data_variable(Syms *syms, const char *name, bool is_float);
Sym sym_define(Syms *syms, const char *name, Sym definition);
void sym_rename(Sym variable, const char *name);

// As in C, an integer meets a float as a float.
Sym sym_add(Syms *syms, Sym a, Sym b);
Sym sym_sub(Syms *syms, Sym a, Sym b);
Sym sym_mul(Syms *syms, Sym a, Sym b);
Sym sym_plus(Syms *syms, Sym a, int64_t b);
Sym sym_times(Syms *syms, Sym a, int64_t b);
// SYM_FLOOR_DIV to SYM_LESS_EQUAL, SYM_AND, SYM_OR and SYM_FLOAT_*.
Sym sym_binary(Syms *syms, SymOp op, Sym a, Sym b);
// SYM_NOT and SYM_TO_*.
Sym sym_unary(Syms *syms, SymOp op, Sym a);
Sym sym_select(Syms *syms, Sym condition, Sym then, Sym otherwise);
// NULL for a function that is not known, or not with that many operands.
Sym sym_math(Syms *syms, const char *name, const Sym *operands, size_t count);
Sym sym_ceil_div(Syms *syms, Sym a, int64_t b);
Sym sym_round_up(Syms *syms, Sym a, int64_t multiple);

bool sym_is_constant(Sym sym); // Then `value` or `real` holds it.
bool sym_is(Sym sym, int64_t value);
// True only where it holds for every value of the variables.
bool sym_at_least(Syms *syms, Sym a, Sym b);
bool sym_divisible(Sym sym, int64_t divisor);

// Replaces each variable by `replace(user, variable)`, and folds.
typedef Sym SymReplacer(void *user, Sym variable);
Sym sym_substitute(Syms *syms, Sym sym, SymReplacer *replace, void *user);
typedef void SymVisitor(void *user, Sym sym);
void sym_visit_variables(Sym sym, SymVisitor *visit, void *user);

// For a variable that is data, before its first use: it lies from 0 to `most`, which may be NULL.
void sym_make_size(Syms *syms, Sym variable, Sym most);
// A formula of the input sizes that is no less than `sym` in any run that goes on; or NULL.
Sym sym_limit(Syms *syms, Sym sym);
// Tightens what sym_limit knows of a variable that is data; either end may be NULL. Nothing else is
// folded on the strength of it.
void sym_narrow(Syms *syms, Sym variable, Sym least, Sym limit);

#define SYM_TYPICAL_SIZE 128
// An integer's value with each input size at its upper bound, or at a typical size where it has
// none. For choices that bear on speed alone.
int64_t sym_estimate(Syms *syms, Sym sym);

// As a C expression; helpers come from runtime/arithmetic.h.
const char *sym_text(Arena *arena, Sym sym);
// The same, in parentheses unless it is a single term.
const char *sym_operand_text(Arena *arena, Sym sym);

#endif
