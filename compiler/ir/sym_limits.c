// Interval arithmetic whose ends are formulas of the input sizes: how large a formula of values
// read from the GPU can get.
#include "compiler/ir/sym.h"

typedef struct {
  Sym low, high; // NULL where there is no such end.
} Interval;

static Interval interval_of(Syms *syms, Sym sym);

static Sym both(Syms *syms, Sym (*combine)(Syms *, Sym, Sym), Sym a, Sym b) {
  return a && b ? combine(syms, a, b) : NULL;
}

static Sym lesser(Syms *syms, Sym a, Sym b) {
  return sym_binary(syms, SYM_MIN, a, b);
}

static Sym greater(Syms *syms, Sym a, Sym b) {
  return sym_binary(syms, SYM_MAX, a, b);
}

static Sym quotient(Syms *syms, Sym a, Sym b) {
  return sym_binary(syms, SYM_FLOOR_DIV, a, b);
}

// One end is enough.
static Sym either(Syms *syms, Sym (*combine)(Syms *, Sym, Sym), Sym a, Sym b) {
  return a && b ? combine(syms, a, b) : a ? a : b;
}

static bool starts_from(Interval interval, int64_t least) {
  return interval.low && interval.low->min >= least;
}

static Interval sum_interval(Syms *syms, Sym sum) {
  Interval total = {sym_int(syms, sum->value), sym_int(syms, sum->value)};
  for (size_t i = 0; i < sum->count; i++) {
    Interval term = interval_of(syms, sum->operands[i]);
    Sym factor = sym_int(syms, sum->coefficients[i]);
    term = factor->value < 0 ? (Interval){term.high, term.low} : term;
    total.low = both(syms, sym_add, total.low, both(syms, sym_mul, term.low, factor));
    total.high = both(syms, sym_add, total.high, both(syms, sym_mul, term.high, factor));
  }
  return total;
}

static Interval product_interval(Syms *syms, Sym product) {
  Interval total = {sym_int(syms, 1), sym_int(syms, 1)};
  for (size_t i = 0; i < product->count; i++) {
    Interval factor = interval_of(syms, product->operands[i]);
    if (!starts_from(factor, 0))
      return (Interval){0};
    total = (Interval){sym_mul(syms, total.low, factor.low),
                       both(syms, sym_mul, total.high, factor.high)};
  }
  return total;
}

static Interval quotient_interval(Syms *syms, Interval a, Interval b) {
  Sym zero = sym_int(syms, 0);
  if (!starts_from(b, 0))
    return (Interval){0};
  Sym least = greater(syms, b.low, sym_int(syms, 1));
  return (Interval){starts_from(a, 0) ? zero : both(syms, lesser, a.low, zero),
                    both(syms, quotient, both(syms, greater, a.high, zero), least)};
}

// `a < b ? a : b` is a minimum, and `a < b ? b : a` a maximum.
static Interval select_interval(Syms *syms, Sym select) {
  Sym test = select->operands[0], then = select->operands[1], otherwise = select->operands[2];
  bool compares = test->op == SYM_LESS || test->op == SYM_LESS_EQUAL;
  if (compares && test->operands[0] == then && test->operands[1] == otherwise)
    return interval_of(syms, lesser(syms, then, otherwise));
  if (compares && test->operands[1] == then && test->operands[0] == otherwise)
    return interval_of(syms, greater(syms, then, otherwise));
  Interval a = interval_of(syms, then), b = interval_of(syms, otherwise);
  if (compares && test->operands[0]->op == SYM_VARIABLE && sym_is(test->operands[1], 0) &&
      sym_is(then, 0))
    b.low = then; // A clamp from below.
  return (Interval){both(syms, lesser, a.low, b.low), both(syms, greater, a.high, b.high)};
}

static Interval binary_interval(Syms *syms, Sym sym) {
  Interval a = interval_of(syms, sym->operands[0]), b = interval_of(syms, sym->operands[1]);
  switch (sym->op) {
  case SYM_MIN:
    return (Interval){both(syms, lesser, a.low, b.low), either(syms, lesser, a.high, b.high)};
  case SYM_MAX:
    return (Interval){either(syms, greater, a.low, b.low), both(syms, greater, a.high, b.high)};
  case SYM_FLOOR_DIV:
  case SYM_DIV:
    return quotient_interval(syms, a, b);
  default:
    return starts_from(b, 0) && (sym->op == SYM_FLOOR_MOD || starts_from(a, 0))
               ? (Interval){sym_int(syms, 0), b.high}
               : (Interval){0};
  }
}

static Interval interval_of(Syms *syms, Sym sym) {
  if (sym->is_float)
    return (Interval){0};
  if (!sym->is_data)
    return (Interval){sym, sym};
  switch (sym->op) {
  case SYM_VARIABLE:
    return (Interval){sym->least, either(syms, lesser, sym->limit,
                                         sym->most ? sym_limit(syms, sym->most) : NULL)};
  case SYM_SUM:
    return sum_interval(syms, sym);
  case SYM_PRODUCT:
    return product_interval(syms, sym);
  case SYM_SELECT:
    return select_interval(syms, sym);
  case SYM_MIN:
  case SYM_MAX:
  case SYM_FLOOR_DIV:
  case SYM_DIV:
  case SYM_FLOOR_MOD:
  case SYM_MOD:
    return binary_interval(syms, sym);
  default:
    return (Interval){sym->min == INT64_MIN ? NULL : sym_int(syms, sym->min),
                      sym->max == INT64_MAX ? NULL : sym_int(syms, sym->max)};
  }
}

Sym sym_limit(Syms *syms, Sym sym) {
  return interval_of(syms, sym).high;
}

void sym_narrow(Syms *syms, Sym variable, Sym least, Sym limit) {
  SymNode *node = (SymNode *)variable;
  node->least = either(syms, greater, node->least, least);
  node->limit = either(syms, lesser, node->limit, limit);
}

void sym_make_size(Syms *syms, Sym variable, Sym most) {
  SymNode *node = (SymNode *)variable;
  node->min = 0;
  node->max = most ? most->max : INT64_MAX;
  node->most = most;
  sym_narrow(syms, variable, sym_int(syms, 0), NULL);
}
