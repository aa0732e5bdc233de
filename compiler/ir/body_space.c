// Turns the index expressions of a body into strides over a shape. Inductor takes a flat index
// apart with / and %; both are linear again where the divisor falls between two dimensions.
#include "compiler/ir/body.h"

typedef struct {
  const Body *body;
  const BodySpace *space;
  BodyStrides **known; // By id.
  int split_dim;       // After a failure: splitting this, if `split_inner` is set, may help.
  Sym split_inner;
} Walk;

// Of a term that is no sum.
static Sym term_quotient(Syms *syms, Sym term, Sym divisor) {
  const Sym *factors = term->op == SYM_PRODUCT ? term->operands : &term;
  const Sym *wanted = divisor->op == SYM_PRODUCT ? divisor->operands : &divisor;
  size_t count = term->op == SYM_PRODUCT ? term->count : 1, found = 0;
  size_t wanted_count = divisor->op == SYM_PRODUCT ? divisor->count : 1;
  Sym quotient = sym_int(syms, 1);
  for (size_t i = 0; i < count; i++) // Both are sorted.
    if (found < wanted_count && factors[i] == wanted[found])
      found++;
    else
      quotient = sym_mul(syms, quotient, factors[i]);
  return found == wanted_count ? quotient : NULL;
}

// Long division, of which each step removes a term of `a` by the divisor's heaviest.
static Sym sum_quotient(Syms *syms, Sym a, Sym b) {
  size_t lead = 0;
  for (size_t i = 1; b->op == SYM_SUM && i < b->count; i++)
    lead = b->operands[i]->weight >= b->operands[lead]->weight ? i : lead;
  Sym term = b->op == SYM_SUM ? b->operands[lead] : b, quotient = sym_int(syms, 0);
  int64_t coefficient = b->op == SYM_SUM ? b->coefficients[lead] : 1;
  for (int step = 0; step < 16 && !sym_is_constant(a); step++) {
    Sym part = NULL;
    for (size_t i = 0; !part && i < (a->op == SYM_SUM ? a->count : 1); i++) {
      int64_t times = a->op == SYM_SUM ? a->coefficients[i] : 1;
      part = term_quotient(syms, a->op == SYM_SUM ? a->operands[i] : a, term);
      part = part && times != INT64_MIN && times % coefficient == 0
                 ? sym_times(syms, part, times / coefficient)
                 : NULL;
    }
    if (!part)
      return NULL;
    quotient = sym_add(syms, quotient, part);
    a = sym_sub(syms, a, sym_mul(syms, part, b));
  }
  return sym_is(a, 0) ? quotient : NULL;
}

Sym exact_quotient(Syms *syms, Sym a, Sym b) {
  if (!sym_is_constant(b))
    return sum_quotient(syms, a, b);
  return b->value > 0 && sym_divisible(a, b->value) ? sym_binary(syms, SYM_FLOOR_DIV, a, b) : NULL;
}

BodySpace body_space(const Body *body) {
  static const BodyAxis order[] = {AXIS_Z, AXIS_Y, AXIS_X, AXIS_R};
  BodySpace space = {0};
  for (size_t i = 0; i < COUNT(order); i++)
    if (!sym_is(body->sizes[order[i]], 1)) {
      space.axes[space.rank] = order[i];
      space.shape[space.rank++] = body->sizes[order[i]];
    }
  return space;
}

bool body_space_split(Syms *syms, BodySpace *space, int dim, Sym inner) {
  Sym outer = exact_quotient(syms, space->shape[dim], inner);
  if (!outer || space->rank == SPACE_RANK)
    return false;
  for (int d = space->rank++; d > dim; d--) {
    space->shape[d] = space->shape[d - 1];
    space->axes[d] = space->axes[d - 1];
  }
  space->shape[dim] = outer;
  space->shape[dim + 1] = inner;
  return true;
}

static BodyStrides strides_fixed(const Walk *w, Sym offset) {
  BodyStrides fixed = {.offset = offset};
  for (int d = 0; d < SPACE_RANK; d++)
    fixed.strides[d] = sym_int(w->body->syms, 0);
  return fixed;
}

static bool is_fixed(const Walk *w, const BodyStrides *of) {
  for (int d = 0; d < w->space->rank; d++)
    if (!sym_is(of->strides[d], 0))
      return false;
  return true;
}

static void strides_add(const Walk *w, BodyStrides *sum, const BodyStrides *more, Sym factor) {
  Syms *syms = w->body->syms;
  sum->offset = sym_add(syms, sum->offset, sym_mul(syms, more->offset, factor));
  for (int d = 0; d < w->space->rank; d++)
    sum->strides[d] = sym_add(syms, sum->strides[d], sym_mul(syms, more->strides[d], factor));
}

static bool axis_strides(const Walk *w, BodyAxis axis, BodyStrides *out) {
  Sym stride = sym_int(w->body->syms, 1);
  for (int d = w->space->rank - 1; d >= 0; d--)
    if (w->space->axes[d] == axis && !sym_is(w->space->shape[d], 1)) {
      out->strides[d] = stride;
      stride = sym_mul(w->body->syms, stride, w->space->shape[d]);
    }
  return stride == w->body->sizes[axis];
}

// a = quotient * divisor + rest, where the rest must lie from 0 to below the divisor.
static bool strides_divide(Walk *w, const BodyStrides *a, Sym divisor, BodyStrides *quotient,
                           BodyStrides *rest) {
  Syms *syms = w->body->syms;
  *quotient = *rest = strides_fixed(w, sym_int(syms, 0));
  Sym whole = exact_quotient(syms, a->offset, divisor);
  *(whole ? &quotient->offset : &rest->offset) = whole ? whole : a->offset;
  Sym most = rest->offset;
  bool is_natural = a->offset->min >= 0 && divisor->min >= 0;
  for (int d = 0; d < w->space->rank; d++) {
    Sym stride = a->strides[d], size = w->space->shape[d];
    is_natural &= stride->min >= 0;
    whole = exact_quotient(syms, stride, divisor);
    *(whole ? &quotient->strides[d] : &rest->strides[d]) = whole ? whole : stride;
    if (whole)
      continue;
    most = sym_add(syms, most, sym_mul(syms, stride, sym_plus(syms, size, -1)));
    Sym inner = exact_quotient(syms, divisor, stride);
    if (inner && inner != size && exact_quotient(syms, size, inner)) {
      w->split_dim = d;
      w->split_inner = inner;
    }
  }
  return is_natural && sym_at_least(syms, divisor, sym_plus(syms, most, 1));
}

static const BodyStrides *strides_of(Walk *w, const BodyNode *node);

static bool binary_strides(Walk *w, const BodyNode *node, BodyStrides *out) {
  Syms *syms = w->body->syms;
  const BodyStrides *a = strides_of(w, node->a), *b = a ? strides_of(w, node->b) : NULL;
  if (!b)
    return false;
  if (node->op == BODY_ADD || node->op == BODY_SUBTRACT) {
    *out = *a;
    strides_add(w, out, b, sym_int(syms, node->op == BODY_ADD ? 1 : -1));
    return true;
  }
  if (node->op == BODY_MULTIPLY) {
    strides_add(w, out, is_fixed(w, a) ? b : a, is_fixed(w, a) ? a->offset : b->offset);
    return is_fixed(w, a) || is_fixed(w, b);
  }
  if (!is_fixed(w, b) || sym_is(b->offset, 0))
    return false;
  if (is_fixed(w, a)) {
    out->offset =
        sym_binary(syms, node->op == BODY_DIVIDE ? SYM_DIV : SYM_MOD, a->offset, b->offset);
    return true;
  }
  BodyStrides other;
  w->split_inner = NULL;
  return node->op == BODY_DIVIDE ? strides_divide(w, a, b->offset, out, &other)
                                 : strides_divide(w, a, b->offset, &other, out);
}

static const BodyStrides *strides_of(Walk *w, const BodyNode *node) {
  if (node->is_data || (node->type != AOTP_INT32 && node->type != AOTP_INT64))
    return NULL;
  if (w->known[node->id])
    return w->known[node->id];
  if (node->op == BODY_CAST)
    return strides_of(w, node->a);
  BodyStrides out =
      strides_fixed(w, node->op == BODY_INTEGER ? node->integer : sym_int(w->body->syms, 0));
  bool ok = node->op == BODY_INTEGER ||
            (node->op == BODY_INDEX && axis_strides(w, node->axis, &out)) ||
            (node->op >= BODY_ADD && node->op <= BODY_REMAINDER && binary_strides(w, node, &out));
  return w->known[node->id] = ok ? arena_copy(w->body->arena, &out, sizeof out) : NULL;
}

// A formula that overflows is no fault of the input here.
static const BodyStrides *walk(Walk *w, const BodyNode *index) {
  Syms *syms = w->body->syms;
  const char *fault = syms->fault;
  w->known = NEW_ARRAY(w->body->arena, BodyStrides *, w->body->nodes.count);
  const BodyStrides *strides = strides_of(w, index);
  bool overflowed = syms->fault != fault;
  syms->fault = fault;
  return overflowed ? NULL : strides;
}

bool body_strides(const Body *body, const BodySpace *space, const BodyNode *index,
                  BodyStrides *strides) {
  const BodyStrides *found = walk(&(Walk){.body = body, .space = space}, index);
  if (found)
    *strides = *found;
  return found;
}

bool body_space_refine(const Body *body, BodySpace *space, const BodyNode *index) {
  BodySpace finer = *space;
  for (;;) {
    Walk w = {.body = body, .space = &finer};
    if (walk(&w, index))
      break;
    if (!w.split_inner || !body_space_split(body->syms, &finer, w.split_dim, w.split_inner))
      return false;
  }
  *space = finer;
  return true;
}
