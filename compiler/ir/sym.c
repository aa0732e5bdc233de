// The operations on formulas. Each folds what it can, with the arithmetic that generated code uses.
#include "compiler/ir/sym_node.h"

#include "compiler/support/text.h"
#include "runtime/arithmetic.h"

#include <math.h>

static Sym node_of(Syms *syms, SymOp op, bool is_float, const Sym *operands, size_t count) {
  return sym_intern(
      syms, (SymNode){.op = op, .is_float = is_float, .count = count, .operands = operands});
}

static Sym to_float(Syms *syms, Sym a) {
  return sym_unary(syms, SYM_TO_FLOAT, a);
}

Sym sym_add(Syms *syms, Sym a, Sym b) {
  return a->is_float || b->is_float ? sym_binary(syms, SYM_FLOAT_ADD, a, b)
                                    : polynomial_add(syms, a, b);
}

Sym sym_sub(Syms *syms, Sym a, Sym b) {
  return a->is_float || b->is_float ? sym_binary(syms, SYM_FLOAT_SUB, a, b)
                                    : polynomial_add(syms, a, sym_times(syms, b, -1));
}

Sym sym_mul(Syms *syms, Sym a, Sym b) {
  return a->is_float || b->is_float ? sym_binary(syms, SYM_FLOAT_MUL, a, b)
                                    : polynomial_mul(syms, a, b);
}

Sym sym_plus(Syms *syms, Sym a, int64_t b) {
  return sym_add(syms, a, sym_int(syms, b));
}

Sym sym_times(Syms *syms, Sym a, int64_t b) {
  return sym_mul(syms, a, sym_int(syms, b));
}

Sym sym_ceil_div(Syms *syms, Sym a, int64_t b) {
  return sym_binary(syms, SYM_FLOOR_DIV, sym_plus(syms, a, b - 1), sym_int(syms, b));
}

Sym sym_round_up(Syms *syms, Sym a, int64_t multiple) {
  return sym_times(syms, sym_ceil_div(syms, a, multiple), multiple);
}

// Whether a - b is always at least `margin`. A failure to find out is no fault of the input.
static bool exceeds_by(Syms *syms, Sym a, Sym b, int64_t margin) {
  if (a->op == SYM_INT && b->op == SYM_INT)
    return margin ? a->value > b->value : a->value >= b->value;
  const char *fault = syms->fault;
  syms->fault = NULL;
  bool holds = sym_sub(syms, a, b)->min >= margin && !syms->fault;
  syms->fault = fault;
  return holds;
}

bool sym_at_least(Syms *syms, Sym a, Sym b) {
  return !a->is_float && !b->is_float && exceeds_by(syms, a, b, 0);
}

static Sym float_fold(Syms *syms, SymOp op, double a, double b) {
  switch (op) {
  case SYM_MIN:
    return sym_float(syms, aotp_min_float(a, b));
  case SYM_MAX:
    return sym_float(syms, aotp_max_float(a, b));
  case SYM_EQUAL:
    return sym_int(syms, a == b);
  case SYM_LESS:
    return sym_int(syms, a < b);
  case SYM_LESS_EQUAL:
    return sym_int(syms, a <= b);
  case SYM_FLOAT_ADD:
    return sym_float(syms, a + b);
  case SYM_FLOAT_SUB:
    return sym_float(syms, a - b);
  case SYM_FLOAT_MUL:
    return sym_float(syms, a * b);
  default:
    return sym_float(syms, a / b);
  }
}

static Sym float_binary(Syms *syms, SymOp op, Sym a, Sym b) {
  if (op < SYM_MIN)
    return sym_fault(syms, "an integer operation is applied to a float");
  a = to_float(syms, a);
  b = to_float(syms, b);
  if (sym_is_constant(a) && sym_is_constant(b))
    return float_fold(syms, op, a->real, b->real);
  bool compares = op == SYM_EQUAL || op == SYM_LESS || op == SYM_LESS_EQUAL;
  return node_of(syms, op, !compares, (Sym[]){a, b}, 2);
}

static int64_t integer_fold(SymOp op, int64_t a, int64_t b) {
  switch (op) {
  case SYM_FLOOR_DIV:
    return aotp_floor_div(a, b);
  case SYM_FLOOR_MOD:
    return aotp_floor_mod(a, b);
  case SYM_DIV:
    return aotp_div(a, b);
  case SYM_MOD:
    return aotp_mod(a, b);
  case SYM_SHIFT_LEFT:
    return aotp_shift_left(a, b);
  case SYM_SHIFT_RIGHT:
    return aotp_shift_right(a, b);
  case SYM_BIT_AND:
    return a & b;
  case SYM_BIT_OR:
    return a | b;
  default:
    return a ^ b;
  }
}

static Sym integer_binary(Syms *syms, SymOp op, Sym a, Sym b) {
  if (op <= SYM_MOD && sym_is(b, 0))
    return sym_fault(syms, "a size is divided by zero");
  if (sym_is_constant(a) && sym_is_constant(b))
    return sym_int(syms, integer_fold(op, a->value, b->value));
  if ((op == SYM_DIV || op == SYM_MOD) && a->min >= 0 && b->min >= 0)
    op = op == SYM_DIV ? SYM_FLOOR_DIV : SYM_FLOOR_MOD;
  if (op == SYM_FLOOR_DIV && sym_is_constant(b) && b->value > 0)
    return polynomial_floor_div(syms, a, b->value);
  if ((op == SYM_FLOOR_MOD || op == SYM_MOD) && sym_is_constant(b) && sym_divisible(a, b->value))
    return sym_int(syms, 0);
  return node_of(syms, op, false, (Sym[]){a, b}, 2);
}

static Sym integer_compare(Syms *syms, SymOp op, Sym a, Sym b) {
  bool at_least = exceeds_by(syms, a, b, 0), at_most = exceeds_by(syms, b, a, 0);
  if ((op == SYM_MIN || op == SYM_MAX) && (at_least || at_most))
    return at_least == (op == SYM_MAX) ? a : b;
  bool above = exceeds_by(syms, a, b, 1), below = exceeds_by(syms, b, a, 1);
  if (op == SYM_EQUAL && (a == b || above || below))
    return sym_int(syms, a == b);
  if (op == SYM_LESS && (below || at_least))
    return sym_int(syms, below);
  if (op == SYM_LESS_EQUAL && (at_most || above))
    return sym_int(syms, at_most);
  bool swap = op < SYM_LESS && (sym_is_constant(a) || (!sym_is_constant(b) && b->id < a->id));
  return node_of(syms, op, false, (Sym[]){swap ? b : a, swap ? a : b}, 2);
}

static Sym truth_of(Syms *syms, Sym a) {
  if (!a->is_float && a->min >= 0 && a->max <= 1)
    return a;
  return sym_unary(syms, SYM_NOT, sym_binary(syms, SYM_EQUAL, a, sym_int(syms, 0)));
}

static Sym logic_binary(Syms *syms, SymOp op, Sym a, Sym b) {
  a = truth_of(syms, a);
  b = truth_of(syms, b);
  int64_t decisive = op == SYM_OR;
  if (sym_is_constant(a))
    return a->value == decisive ? a : b;
  if (sym_is_constant(b))
    return b->value == decisive ? b : a;
  return a == b ? a : node_of(syms, op, false, (Sym[]){a, b}, 2);
}

Sym sym_binary(Syms *syms, SymOp op, Sym a, Sym b) {
  if (op == SYM_AND || op == SYM_OR)
    return logic_binary(syms, op, a, b);
  if (a->is_float || b->is_float || op >= SYM_FLOAT_ADD)
    return float_binary(syms, op, a, b);
  return op >= SYM_MIN ? integer_compare(syms, op, a, b) : integer_binary(syms, op, a, b);
}

static Sym negation(Syms *syms, Sym a) {
  a = truth_of(syms, a);
  if (sym_is_constant(a))
    return sym_int(syms, !a->value);
  return a->op == SYM_NOT ? a->operands[0] : node_of(syms, SYM_NOT, false, &a, 1);
}

Sym sym_unary(Syms *syms, SymOp op, Sym a) {
  if (op == SYM_NOT)
    return negation(syms, a);
  if (op == SYM_TO_INT && a->op == SYM_MATH && equal(a->name, "trunc"))
    a = a->operands[0];
  if (op == a->op || (op == SYM_TO_INT && !a->is_float) || (op == SYM_TO_FLOAT && a->is_float))
    return a;
  if (!sym_is_constant(a))
    return node_of(syms, op, op != SYM_TO_INT, &a, 1);
  if (op == SYM_TO_INT)
    return sym_int(syms, aotp_to_int(a->real));
  if (op == SYM_TO_SINGLE)
    return sym_float(syms, a->is_float ? (float)a->real : (float)a->value);
  return sym_float(syms, (double)a->value);
}

Sym sym_select(Syms *syms, Sym condition, Sym then, Sym otherwise) {
  condition = truth_of(syms, condition);
  if (then->is_float || otherwise->is_float) {
    then = to_float(syms, then);
    otherwise = to_float(syms, otherwise);
  }
  if (sym_is_constant(condition) || then == otherwise)
    return sym_is(condition, 0) ? otherwise : then;
  return node_of(syms, SYM_SELECT, then->is_float, (Sym[]){condition, then, otherwise}, 3);
}

typedef struct {
  const char *name;
  double (*of_one)(double);
  double (*of_two)(double, double);
} MathFunction;

#define OF_ONE(name)                                                                               \
  { #name, name, NULL }
static const MathFunction math_functions[] = {
    OF_ONE(floor),        OF_ONE(ceil), OF_ONE(trunc), OF_ONE(nearbyint), OF_ONE(round),
    OF_ONE(fabs),         OF_ONE(sqrt), OF_ONE(exp),   OF_ONE(log),       OF_ONE(log2),
    OF_ONE(sin),          OF_ONE(cos),  OF_ONE(tan),   OF_ONE(sinh),      OF_ONE(cosh),
    OF_ONE(tanh),         OF_ONE(asin), OF_ONE(acos),  OF_ONE(atan),      {"pow", NULL, pow},
    {"fmod", NULL, fmod},
};

Sym sym_math(Syms *syms, const char *name, const Sym *operands, size_t count) {
  const MathFunction *f = math_functions;
  while (f < math_functions + COUNT(math_functions) && !equal(f->name, name))
    f++;
  if (f == math_functions + COUNT(math_functions) || count != (f->of_one ? 1U : 2U))
    return NULL;
  Sym x[] = {to_float(syms, operands[0]), to_float(syms, operands[count - 1])};
  if (sym_is_constant(x[0]) && sym_is_constant(x[1]))
    return sym_float(syms, f->of_one ? f->of_one(x[0]->real) : f->of_two(x[0]->real, x[1]->real));
  return sym_intern(
      syms,
      (SymNode){.op = SYM_MATH, .is_float = true, .name = f->name, .count = count, .operands = x});
}

static Sym polynomial_substitute(Syms *syms, Sym sym, SymReplacer *replace, void *user) {
  Sym result = sym_int(syms, sym->op == SYM_SUM ? sym->value : 1);
  for (size_t i = 0; i < sym->count; i++) {
    Sym operand = sym_substitute(syms, sym->operands[i], replace, user);
    result = sym->op == SYM_SUM
                 ? sym_add(syms, result, sym_times(syms, operand, sym->coefficients[i]))
                 : sym_mul(syms, result, operand);
  }
  return result;
}

Sym sym_substitute(Syms *syms, Sym sym, SymReplacer *replace, void *user) {
  if (sym->count == 0)
    return sym->op == SYM_VARIABLE ? replace(user, sym) : sym;
  if (sym->op == SYM_SUM || sym->op == SYM_PRODUCT)
    return polynomial_substitute(syms, sym, replace, user);
  Sym x[3] = {sym, sym, sym};
  for (size_t i = 0; i < sym->count; i++)
    x[i] = sym_substitute(syms, sym->operands[i], replace, user);
  if (sym->op == SYM_MATH)
    return sym_math(syms, sym->name, x, sym->count);
  if (sym->op == SYM_SELECT)
    return sym_select(syms, x[0], x[1], x[2]);
  if (sym->op <= SYM_MOD && sym_is(x[1], 0))
    return x[1]; // As runtime/arithmetic.h has it.
  return sym->count == 1 ? sym_unary(syms, sym->op, x[0]) : sym_binary(syms, sym->op, x[0], x[1]);
}
