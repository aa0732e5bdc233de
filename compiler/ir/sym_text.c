// Prints formulas as C.
#include "compiler/ir/sym.h"

#include "compiler/support/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// How tightly an expression binds. Logic is always bracketed inside logic, as compilers ask.
typedef enum { LOOSE, COMPARISON, ADDITION, MULTIPLICATION, TIGHT } Binding;

static const struct {
  const char *infix, *function;
  Binding binding;
} forms[] = {
    [SYM_FLOOR_DIV] = {" / ", "aotp_floor_div", MULTIPLICATION},
    [SYM_FLOOR_MOD] = {" % ", "aotp_floor_mod", MULTIPLICATION},
    [SYM_DIV] = {NULL, "aotp_div", TIGHT},
    [SYM_MOD] = {NULL, "aotp_mod", TIGHT},
    [SYM_SHIFT_LEFT] = {NULL, "aotp_shift_left", TIGHT},
    [SYM_SHIFT_RIGHT] = {NULL, "aotp_shift_right", TIGHT},
    [SYM_BIT_AND] = {" & ", NULL, LOOSE},
    [SYM_BIT_OR] = {" | ", NULL, LOOSE},
    [SYM_BIT_XOR] = {" ^ ", NULL, LOOSE},
    [SYM_MIN] = {NULL, "aotp_min", TIGHT},
    [SYM_MAX] = {NULL, "aotp_max", TIGHT},
    [SYM_EQUAL] = {" == ", NULL, COMPARISON},
    [SYM_LESS] = {" < ", NULL, COMPARISON},
    [SYM_LESS_EQUAL] = {" <= ", NULL, COMPARISON},
    [SYM_AND] = {" && ", NULL, LOOSE},
    [SYM_OR] = {" || ", NULL, LOOSE},
    [SYM_FLOAT_ADD] = {" + ", NULL, ADDITION},
    [SYM_FLOAT_SUB] = {" - ", NULL, ADDITION},
    [SYM_FLOAT_MUL] = {" * ", NULL, MULTIPLICATION},
    [SYM_FLOAT_DIV] = {" / ", NULL, MULTIPLICATION},
    [SYM_TO_INT] = {NULL, "aotp_to_int", TIGHT},
};

static void print(Text *text, Sym sym, Binding context);

static void print_integer(Text *text, int64_t value) {
  if (value == INT64_MIN)
    text_add(text, "INT64_MIN");
  else
    text_format(text, "%" PRId64, value);
}

// With the fewest digits that give the same double.
static void print_float(Text *text, double value) {
  if (!isfinite(value)) {
    text_add(text, isnan(value) ? "NAN" : value < 0 ? "-INFINITY" : "INFINITY");
    return;
  }
  char digits[32];
  for (int precision = 15; precision <= 17; precision++) {
    snprintf(digits, sizeof digits, "%.*g", precision, value);
    if (strtod(digits, NULL) == value)
      break;
  }
  text_format(text, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

static int64_t print_sign(Text *text, int64_t value, bool first) {
  bool minus = !first && value < 0 && value != INT64_MIN;
  text_add(text, first ? "" : minus ? " - " : " + ");
  return minus ? -value : value;
}

static void print_sum(Text *text, Sym sym) {
  for (size_t i = 0; i < sym->count; i++) {
    int64_t coefficient = print_sign(text, sym->coefficients[i], i == 0);
    if (coefficient != 1) {
      print_integer(text, coefficient);
      text_add(text, " * ");
    }
    bool product = sym->operands[i]->op == SYM_PRODUCT;
    print(text, sym->operands[i], product || coefficient == 1 ? MULTIPLICATION : TIGHT);
  }
  if (sym->value)
    print_integer(text, print_sign(text, sym->value, false));
}

static void print_joined(Text *text, Sym sym, const char *separator, Binding context) {
  for (size_t i = 0; i < sym->count; i++) {
    text_add(text, i ? separator : "");
    print(text, sym->operands[i], context);
  }
}

// C's own division floors when nothing is negative, and cannot trap on a positive constant.
static bool is_infix(Sym sym) {
  if (sym->op == SYM_FLOOR_DIV || sym->op == SYM_FLOOR_MOD)
    return sym->operands[0]->min >= 0 && sym->operands[1]->min > 0;
  return forms[sym->op].infix != NULL;
}

static Binding binding_of(Sym sym) {
  if (sym->op == SYM_SUM)
    return sym->count == 1 && sym->value == 0 ? MULTIPLICATION : ADDITION;
  if (sym->op == SYM_PRODUCT)
    return MULTIPLICATION;
  if (sym->op == SYM_NOT)
    return COMPARISON;
  return is_infix(sym) ? forms[sym->op].binding : TIGHT;
}

static void print_not(Text *text, Sym a) {
  bool integers = a->count == 2 && !a->operands[0]->is_float;
  const char *opposite = a->op == SYM_EQUAL                    ? " != "
                         : a->op == SYM_LESS && integers       ? " >= "
                         : a->op == SYM_LESS_EQUAL && integers ? " > "
                                                               : NULL;
  if (opposite) {
    print_joined(text, a, opposite, ADDITION);
  } else {
    text_add(text, "!");
    print(text, a, TIGHT);
  }
}

static void print_operation(Text *text, Sym sym) {
  if (is_infix(sym)) {
    bool bits = sym->op >= SYM_BIT_AND && sym->op <= SYM_BIT_XOR;
    print_joined(text, sym, forms[sym->op].infix, bits ? TIGHT : forms[sym->op].binding + 1);
    return;
  }
  bool of_floats = sym->is_float && sym->op != SYM_MATH;
  text_format(text, "%s%s(", sym->op == SYM_MATH ? sym->name : forms[sym->op].function,
              of_floats ? "_float" : "");
  print_joined(text, sym, ", ", LOOSE);
  text_add(text, ")");
}

static void print(Text *text, Sym sym, Binding context) {
  bool bracketed = binding_of(sym) < context;
  text_add(text, bracketed ? "(" : "");
  switch (sym->op) {
  case SYM_INT:
    print_integer(text, sym->value);
    break;
  case SYM_FLOAT:
    print_float(text, sym->real);
    break;
  case SYM_VARIABLE:
    text_add(text, sym->name);
    break;
  case SYM_SUM:
    print_sum(text, sym);
    break;
  case SYM_PRODUCT:
    print_joined(text, sym, " * ", TIGHT);
    break;
  case SYM_NOT:
    print_not(text, sym->operands[0]);
    break;
  case SYM_SELECT:
    text_add(text, sym->is_float ? "(" : "(int64_t)(");
    for (size_t i = 0; i < 3; i++) {
      print(text, sym->operands[i], COMPARISON);
      text_add(text, (const char *[]){" ? ", " : ", ")"}[i]);
    }
    break;
  case SYM_TO_FLOAT:
  case SYM_TO_SINGLE:
    text_add(text, sym->op == SYM_TO_FLOAT ? "(double)" : "(double)(float)");
    print(text, sym->operands[0], TIGHT);
    break;
  default:
    print_operation(text, sym);
  }
  text_add(text, bracketed ? ")" : "");
}

const char *sym_text(Arena *arena, Sym sym) {
  Text text = {.arena = arena};
  print(&text, sym, LOOSE);
  return text_string(&text);
}

const char *sym_operand_text(Arena *arena, Sym sym) {
  Text text = {.arena = arena};
  print(&text, sym, MULTIPLICATION);
  return text_string(&text);
}
