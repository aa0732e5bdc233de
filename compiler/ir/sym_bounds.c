// The interval of each integer formula. The extremes of int64_t stand for "no bound".
#include "compiler/ir/sym_node.h"

#include "runtime/arithmetic.h"

typedef struct {
  int64_t min, max;
} Range;

static const Range anything = {INT64_MIN, INT64_MAX};

static bool is_unbounded(int64_t bound) {
  return bound == INT64_MIN || bound == INT64_MAX;
}

static int64_t bound_add(int64_t a, int64_t b, int64_t unbounded) {
  int64_t sum;
  return is_unbounded(a) || is_unbounded(b) || __builtin_add_overflow(a, b, &sum) ? unbounded : sum;
}

static int64_t bound_mul(int64_t a, int64_t b) {
  int64_t product;
  if (a == 0 || b == 0)
    return 0;
  if (is_unbounded(a) || is_unbounded(b) || __builtin_mul_overflow(a, b, &product))
    return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
  return product;
}

static Range range_of(Sym sym) {
  return (Range){sym->min, sym->max};
}

static Range range_mul(Range a, Range b) {
  int64_t corners[] = {bound_mul(a.min, b.min), bound_mul(a.min, b.max), bound_mul(a.max, b.min),
                       bound_mul(a.max, b.max)};
  Range range = {corners[0], corners[0]};
  for (size_t i = 1; i < COUNT(corners); i++)
    range = (Range){aotp_min(range.min, corners[i]), aotp_max(range.max, corners[i])};
  return range;
}

static Range sum_range(const SymNode *node) {
  Range range = {node->value, node->value};
  for (size_t i = 0; i < node->count; i++) {
    int64_t coefficient = node->coefficients[i];
    Range term = range_mul(range_of(node->operands[i]), (Range){coefficient, coefficient});
    range = (Range){bound_add(range.min, term.min, INT64_MIN),
                    bound_add(range.max, term.max, INT64_MAX)};
  }
  return range;
}

static Range product_range(const SymNode *node) {
  Range range = {1, 1};
  for (size_t i = 0; i < node->count; i++)
    range = range_mul(range, range_of(node->operands[i]));
  return range;
}

static Range quotient_range(Sym a, Sym b) {
  if (b->op == SYM_INT && b->value > 0)
    return (Range){is_unbounded(a->min) ? INT64_MIN : aotp_floor_div(a->min, b->value),
                   is_unbounded(a->max) ? INT64_MAX : aotp_floor_div(a->max, b->value)};
  return a->min >= 0 && b->min >= 0 ? (Range){0, a->max} : anything;
}

static Range node_range(const SymNode *node) {
  Sym a = node->count > 0 ? node->operands[0] : node;
  Sym b = node->count > 1 ? node->operands[1] : node;
  switch (node->op) {
  case SYM_INT:
    return (Range){node->value, node->value};
  case SYM_SUM:
    return sum_range(node);
  case SYM_PRODUCT:
    return product_range(node);
  case SYM_FLOOR_DIV:
    return quotient_range(a, b);
  case SYM_FLOOR_MOD:
    return b->min >= 0 ? (Range){0, is_unbounded(b->max) ? INT64_MAX : aotp_max(b->max - 1, 0)}
                       : anything;
  case SYM_MIN:
    return (Range){aotp_min(a->min, b->min), aotp_min(a->max, b->max)};
  case SYM_MAX:
    return (Range){aotp_max(a->min, b->min), aotp_max(a->max, b->max)};
  case SYM_SELECT:
    return (Range){aotp_min(b->min, node->operands[2]->min),
                   aotp_max(b->max, node->operands[2]->max)};
  case SYM_EQUAL:
  case SYM_LESS:
  case SYM_LESS_EQUAL:
  case SYM_NOT:
  case SYM_AND:
  case SYM_OR:
    return (Range){0, 1};
  default:
    return anything;
  }
}

void sym_set_bounds(SymNode *node) {
  Range range = node->is_float ? anything : node_range(node);
  node->min = range.min;
  node->max = range.max;
}
