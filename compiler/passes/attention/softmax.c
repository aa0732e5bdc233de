// Recognises a softmax in a kernel's body:
//
//   weight = e / sum(e) | where(no t is above -inf, 0, e / sum(e))
//   e      = exp(power) | exp(where(the same for a whole row, power, a power of the same value))
//   power  = t - max(t) | (t - max(t)) * constant
//   t      = score | t * constant | t + other | t - other | where(other, t, a low constant)
//
// `other` is anything that does not depend on the scores.
#include "compiler/passes/attention/attention.h"

#include "runtime/dtype.h"
#include "runtime/ops/attention.h"

#include <math.h>

// Adding any score to the first leaves it as it is. The second gives no weight beside a score.
#define ABSORBING (-1e30)
#define FAINT (-60000)

typedef struct {
  Builder *b;
  Body *body;
  BodySpace space;
  const Tensor *scores;
  bool *reads_scores; // By id, for the nodes of the kernel.
} Match;

// scale * score + bias
typedef struct {
  double scale;
  const BodyNode *bias;
} Linear;

// Whether each point has its own element of `stack` there.
static bool index_fits(const Match *m, const Tensor *tensor, const BodyNode *index,
                       const Tensor *stack) {
  Syms *syms = m->b->syms;
  BodyStrides found;
  if (!tensors_share_buffer(tensor, stack) || tensor->dtype != stack->dtype ||
      !body_strides(m->body, &m->space, index, &found))
    return false;
  for (int d = 0; d < stack->rank; d++)
    if (!sym_is(stack->shape[d], 1) && found.strides[d] != stack->strides[d])
      return false;
  Sym skipped = sym_times(syms, found.offset, (int64_t)aotp_dtype_bytes(stack->dtype));
  return sym_add(syms, tensor_expanded(m->b, tensor)->offset_bytes, skipped) == stack->offset_bytes;
}

static const BodyNode *real_of(const Match *m, double value) {
  return body_real(m->body, AOTP_FLOAT32, value);
}

static void linear_scale(const Match *m, Linear *linear, double factor) {
  linear->scale *= factor;
  if (linear->bias && factor != 1)
    linear->bias = body_binary(m->body, BODY_MULTIPLY, linear->bias, real_of(m, factor));
}

static bool linear_match(const Match *m, const BodyNode *node, bool is_whole, Linear *linear);

static bool sum_match(const Match *m, const BodyNode *node, Linear *linear) {
  bool is_first = m->reads_scores[node->a->id];
  const BodyNode *other = is_first ? node->b : node->a, *constant = body_uncast(other);
  if (m->reads_scores[other->id] || (node->op == BODY_SUBTRACT && !is_first) ||
      !linear_match(m, is_first ? node->a : node->b, false, linear))
    return false;
  if (constant->op == BODY_REAL && constant->real == 0)
    return true;
  linear->bias =
      linear->bias || node->op == BODY_SUBTRACT
          ? body_binary(m->body, node->op, linear->bias ? linear->bias : real_of(m, 0), other)
          : other;
  return true;
}

// A row that is all filled must have equal weights, so a fill that is only faint is made absorbing.
static bool fill_match(const Match *m, const BodyNode *node, bool is_whole, Linear *linear) {
  bool is_first = m->reads_scores[node->b->id];
  const BodyNode *fill = is_first ? node->c : node->b;
  if (m->reads_scores[node->a->id] || fill->op != BODY_REAL ||
      !linear_match(m, is_first ? node->b : node->c, false, linear))
    return false;
  if (fill->real <= FAINT && fill->real > ABSORBING && is_whole && !linear->bias)
    fill = real_of(m, 2 * ABSORBING);
  const BodyNode *kept = linear->bias ? linear->bias : real_of(m, 0);
  linear->bias =
      body_node(m->body, (BodyNode){BODY_WHERE, AOTP_FLOAT32, node->a, is_first ? kept : fill,
                                    .c = is_first ? fill : kept});
  return fill->real <= ABSORBING;
}

// `is_whole`: nothing more is done to the node before the softmax.
static bool linear_match(const Match *m, const BodyNode *node, bool is_whole, Linear *linear) {
  node = unwidened(node);
  if (node->op == BODY_LOAD) {
    *linear = (Linear){1, NULL};
    return !node->b && index_fits(m, node->tensor, node->a, m->scores);
  }
  if (node->type != AOTP_FLOAT32)
    return false;
  double factor;
  const BodyNode *operand = scaled_operand(node, &factor);
  if (operand) {
    bool is_linear = linear_match(m, operand, is_whole && factor == 1, linear);
    if (is_linear)
      linear_scale(m, linear, factor);
    return is_linear;
  }
  if (node->op == BODY_ADD || node->op == BODY_SUBTRACT)
    return sum_match(m, node, linear);
  return node->op == BODY_WHERE && fill_match(m, node, is_whole, linear);
}

// What a truth value tests, under casts and comparisons with 0. Each negation flips `holds`.
static const BodyNode *tested(const BodyNode *node, bool *holds) {
  for (;; node = node->a) {
    bool compares = (node->op == BODY_EQUAL || node->op == BODY_UNEQUAL) &&
                    node->b->op == BODY_INTEGER && sym_is(node->b->integer, 0);
    bool negates = node->op == BODY_NOT && node->type == AOTP_BOOL;
    if (!compares && !negates && node->op != BODY_CAST)
      return node;
    *holds ^= negates || node->op == BODY_EQUAL;
  }
}

// Whether `condition` is that every one of a row's `scores` is minus infinity.
static bool guard_match(const BodyNode *condition, const BodyNode *scores) {
  bool any_holds = true, equality_holds = true;
  const BodyNode *any = tested(condition, &any_holds);
  if (any->op != BODY_REDUCE_ANY || any_holds)
    return false;
  const BodyNode *equality = tested(any->a, &equality_holds);
  return equality->op == BODY_EQUAL && !equality_holds && equality->a == scores &&
         equality->b->op == BODY_REAL && equality->b->real == -INFINITY;
}

static bool power_match(const Match *m, const BodyNode *power, const BodyNode *guard,
                        Linear *linear) {
  if (power->op == BODY_WHERE) {
    Linear other;
    return !body_varies(power->a, AXIS_R) && power_match(m, power->b, guard, linear) &&
           power_match(m, power->c, guard, &other) && other.scale == linear->scale &&
           other.bias == linear->bias;
  }
  double factor = 1;
  const BodyNode *scaled = scaled_operand(power, &factor), *shifted = scaled ? scaled : power;
  if (shifted->op != BODY_SUBTRACT || shifted->b->op != BODY_REDUCE_MAX ||
      shifted->b->a != shifted->a || (guard && !guard_match(guard, shifted->a)) ||
      !linear_match(m, shifted->a, !scaled, linear) || factor < 0 || (linear->bias && factor > 1))
    return false;
  linear_scale(m, linear, factor);
  return true;
}

static bool weight_match(const Match *m, const BodyNode *weight, Softmax *softmax) {
  if (weight->op == BODY_CAST && weight->a->type == AOTP_FLOAT32)
    weight = weight->a;
  const BodyNode *guard = NULL;
  if (weight->op == BODY_WHERE && weight->b->op == BODY_REAL && weight->b->real == 0) {
    guard = weight->a;
    weight = weight->c;
  }
  if (weight->op != BODY_DIVIDE || weight->b->op != BODY_REDUCE_SUM || weight->b->a != weight->a ||
      !(body_is_call(weight->a, "exp") || body_is_call(weight->a, "fast_exp")))
    return false;
  Linear linear;
  if (!power_match(m, weight->a->a, guard, &linear))
    return false;
  *softmax = (Softmax){m->body, m->space, linear.scale, linear.bias,
                       guard ? AOTP_SOFTMAX_GUARDED : AOTP_SOFTMAX_PLAIN};
  return true;
}

bool softmax_match(Builder *b, const Op *launch, const Tensor *scores, const Tensor *weights,
                   Softmax *softmax) {
  Body *body = launch_body(b->program, launch);
  if (!body || !body->is_reduction || body->stores.count != 1 || body->assertions.count)
    return false;
  const Sym *shape = scores->shape;
  Match m = {b,
             body,
             {3, {shape[0], shape[1], shape[2]}, {AXIS_X, AXIS_X, AXIS_R}},
             scores,
             NEW_ARRAY(&b->program->scratch, bool, body->nodes.count)};
  for (size_t i = 0; i < body->nodes.count; i++) {
    const BodyNode *node = body->nodes.items[i], *operands[] = {node->a, node->b, node->c};
    m.reads_scores[i] = node->op == BODY_LOAD && tensors_share_buffer(node->tensor, scores);
    for (size_t j = 0; j < COUNT(operands) && operands[j]; j++)
      m.reads_scores[i] |= m.reads_scores[operands[j]->id];
  }
  const BodyStore *store = body->stores.items;
  return body->sizes[AXIS_X] == sym_mul(b->syms, shape[0], shape[1]) &&
         body->sizes[AXIS_R] == shape[2] && sym_is(body->sizes[AXIS_Y], 1) &&
         sym_is(body->sizes[AXIS_Z], 1) && !store->mask &&
         index_fits(&m, store->tensor, store->index, weights) &&
         weight_match(&m, store->value, softmax);
}
