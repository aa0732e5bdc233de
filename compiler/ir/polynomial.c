// Integer formulas in their normal form: a constant plus terms sorted by id, each a coefficient
// times a product of atoms sorted by id.
#include "compiler/ir/sym_node.h"

#include "runtime/arithmetic.h"

#include <string.h>

#define MAX_DEGREE 32

typedef struct {
  Syms *syms;
  int64_t constant;
  size_t count;
  Sym terms[SYM_MAX_TERMS];
  int64_t coefficients[SYM_MAX_TERMS];
} Sum;

// A formula seen as a sum, whatever its node is.
typedef struct {
  int64_t constant;
  size_t count;
  const Sym *terms;
  const int64_t *coefficients;
} Terms;

static Terms terms_of(const Sym *sym) {
  static const int64_t one = 1;
  Sym node = *sym;
  if (node->op == SYM_INT || node->op == SYM_SUM)
    return (Terms){node->value, node->count, node->operands, node->coefficients};
  return (Terms){0, 1, sym, &one};
}

static int64_t checked_add(Syms *syms, int64_t a, int64_t b) {
  int64_t sum;
  return __builtin_add_overflow(a, b, &sum) ? sym_fault(syms, "a size overflows")->value : sum;
}

static int64_t checked_mul(Syms *syms, int64_t a, int64_t b) {
  int64_t product;
  return __builtin_mul_overflow(a, b, &product) ? sym_fault(syms, "a size overflows")->value
                                                : product;
}

static void sum_start(Sum *sum, Syms *syms, int64_t constant) {
  sum->syms = syms;
  sum->constant = constant;
  sum->count = 0;
}

static void sum_add_term(Sum *sum, Sym term, int64_t coefficient) {
  if (term->op == SYM_INT) {
    sum->constant =
        checked_add(sum->syms, sum->constant, checked_mul(sum->syms, coefficient, term->value));
    return;
  }
  size_t at = 0;
  while (at < sum->count && sum->terms[at]->id < term->id)
    at++;
  if (at < sum->count && sum->terms[at] == term) {
    sum->coefficients[at] = checked_add(sum->syms, sum->coefficients[at], coefficient);
  } else if (sum->count == SYM_MAX_TERMS) {
    sym_fault(sum->syms, "a size formula has too many terms");
  } else {
    size_t later = sum->count++ - at;
    memmove(&sum->terms[at + 1], &sum->terms[at], later * sizeof(Sym));
    memmove(&sum->coefficients[at + 1], &sum->coefficients[at], later * sizeof(int64_t));
    sum->terms[at] = term;
    sum->coefficients[at] = coefficient;
  }
}

static void sum_add(Sum *sum, Sym sym, int64_t factor) {
  Terms of = terms_of(&sym);
  sum->constant =
      checked_add(sum->syms, sum->constant, checked_mul(sum->syms, of.constant, factor));
  for (size_t i = 0; i < of.count; i++)
    sum_add_term(sum, of.terms[i], checked_mul(sum->syms, of.coefficients[i], factor));
}

static Sym sum_end(Sum *sum) {
  size_t kept = 0;
  for (size_t i = 0; i < sum->count; i++) {
    sum->terms[kept] = sum->terms[i];
    sum->coefficients[kept] = sum->coefficients[i];
    kept += sum->coefficients[i] != 0;
  }
  if (kept == 0)
    return sym_int(sum->syms, sum->constant);
  if (kept == 1 && sum->constant == 0 && sum->coefficients[0] == 1)
    return sum->terms[0];
  return sym_intern(sum->syms, (SymNode){.op = SYM_SUM,
                                         .value = sum->constant,
                                         .count = kept,
                                         .operands = sum->terms,
                                         .coefficients = sum->coefficients});
}

Sym polynomial_add(Syms *syms, Sym a, Sym b) {
  Sum sum;
  sum_start(&sum, syms, 0);
  sum_add(&sum, a, 1);
  sum_add(&sum, b, 1);
  return sum_end(&sum);
}

static Sym terms_multiply(Syms *syms, Sym a, Sym b) {
  const Sym *x = a->op == SYM_PRODUCT ? a->operands : &a;
  const Sym *y = b->op == SYM_PRODUCT ? b->operands : &b;
  size_t x_count = a->op == SYM_PRODUCT ? a->count : 1;
  size_t y_count = b->op == SYM_PRODUCT ? b->count : 1;
  if (x_count + y_count > MAX_DEGREE)
    return sym_fault(syms, "a size formula has too many factors");
  Sym factors[MAX_DEGREE];
  for (size_t i = 0, j = 0; i + j < x_count + y_count;) {
    size_t at = i + j;
    factors[at] = j == y_count || (i < x_count && x[i]->id < y[j]->id) ? x[i++] : y[j++];
  }
  return sym_intern(syms,
                    (SymNode){.op = SYM_PRODUCT, .count = x_count + y_count, .operands = factors});
}

Sym polynomial_mul(Syms *syms, Sym a, Sym b) {
  Terms x = terms_of(&a), y = terms_of(&b);
  if (x.count * y.count > SYM_MAX_TERMS)
    return sym_fault(syms, "a size formula has too many terms");
  Sum sum;
  sum_start(&sum, syms, 0);
  sum_add(&sum, b, x.constant);
  for (size_t i = 0; i < x.count; i++) {
    sum_add_term(&sum, x.terms[i], checked_mul(syms, x.coefficients[i], y.constant));
    for (size_t j = 0; j < y.count; j++)
      sum_add_term(&sum, terms_multiply(syms, x.terms[i], y.terms[j]),
                   checked_mul(syms, x.coefficients[i], y.coefficients[j]));
  }
  return sum_end(&sum);
}

static int64_t common_divisor(int64_t positive, int64_t other) {
  for (other = aotp_floor_mod(other, positive); other != 0;) {
    int64_t rest = positive % other;
    positive = other;
    other = rest;
  }
  return positive;
}

static bool is_quotient_by_constant(Sym sym) {
  return sym->op == SYM_FLOOR_DIV && sym->operands[1]->op == SYM_INT && sym->operands[1]->value > 0;
}

// No term of `rest` is a multiple of the divisor, and its constant is below it.
static Sym rest_floor_div(Sum *rest, int64_t divisor) {
  Syms *syms = rest->syms;
  if (rest->count == 0)
    return sym_int(syms, 0);
  int64_t common = divisor;
  for (size_t i = 0; i < rest->count; i++)
    common = common_divisor(common, rest->coefficients[i]);
  for (size_t i = 0; i < rest->count; i++)
    rest->coefficients[i] /= common;
  rest->constant /= common;
  divisor /= common;
  if (rest->count == 1 && rest->coefficients[0] == 1 && is_quotient_by_constant(rest->terms[0])) {
    // (x / d + k) / c is (x + k * d) / (d * c).
    Sym x = rest->terms[0]->operands[0];
    int64_t d = rest->terms[0]->operands[1]->value;
    return polynomial_floor_div(syms, sym_plus(syms, x, checked_mul(syms, rest->constant, d)),
                                checked_mul(syms, d, divisor));
  }
  Sym operands[] = {sum_end(rest), sym_int(syms, divisor)};
  return sym_intern(syms, (SymNode){.op = SYM_FLOOR_DIV, .count = 2, .operands = operands});
}

Sym polynomial_floor_div(Syms *syms, Sym a, int64_t divisor) {
  Terms of = terms_of(&a);
  Sum whole, rest;
  sum_start(&whole, syms, aotp_floor_div(of.constant, divisor));
  sum_start(&rest, syms, aotp_floor_mod(of.constant, divisor));
  for (size_t i = 0; i < of.count; i++) {
    if (of.coefficients[i] % divisor == 0)
      sum_add_term(&whole, of.terms[i], of.coefficients[i] / divisor);
    else
      sum_add_term(&rest, of.terms[i], of.coefficients[i]);
  }
  sum_add(&whole, rest_floor_div(&rest, divisor), 1);
  return sum_end(&whole);
}

bool sym_divisible(Sym sym, int64_t divisor) {
  Terms of = terms_of(&sym);
  bool divisible = !sym->is_float && aotp_mod(of.constant, divisor) == 0;
  for (size_t i = 0; i < of.count; i++)
    divisible = divisible && aotp_mod(of.coefficients[i], divisor) == 0;
  return divisible;
}
