// Turns a matmul, a softmax and a matmul into one attention op, where the second matmul stood.
#include "compiler/passes/attention/attention.h"

#include "runtime/ops/attention.h"

enum { QUERY, KEY, VALUE, OUT, OPERANDS };

typedef struct {
  size_t first, softmax_at, second; // The three ops.
  Softmax softmax;
  Sym alpha;
  const Tensor *stacks[OPERANDS]; // As the matmuls have them.
  Traced traced[OPERANDS];
  Bias bias;
} Pattern;

// One way to split the matrices into batches and heads.
typedef struct {
  const Tensor *tensors[OPERANDS], *mask;
  bool is_traced[OPERANDS];
  int traced_count;
} Grouping;

static bool is_plain_product(const Rewrite *r, size_t at) {
  if (at == NO_OP || r->edits.ops[at].kind != OP_MATMUL || !is_kept(r, at))
    return false;
  MatmulOp m = op_matmul(&r->edits.ops[at]);
  aotp_dtype dtype = m.out->dtype;
  return !m.bias && !m.epilogue && m.a->dtype == dtype && m.b->dtype == dtype &&
         (dtype == AOTP_FLOAT16 || dtype == AOTP_BFLOAT16 || dtype == AOTP_FLOAT32);
}

// With three dimensions.
static const Tensor *stack_of(Builder *b, const Tensor *matrices) {
  Tensor *stack = tensor_expanded(b, matrices);
  if (stack->rank == 2) {
    stack->rank = 3;
    stack->shape[2] = sym_int(b->syms, 1);
    stack->strides[2] = sym_int(b->syms, 0);
    stack = tensor_transposed(b->arena, tensor_transposed(b->arena, stack, 1, 2), 0, 1);
  }
  return stack;
}

static bool products_match(Rewrite *r, Pattern *p) {
  Builder *b = &r->b;
  MatmulOp first = op_matmul(&r->edits.ops[p->first]), second = op_matmul(&r->edits.ops[p->second]);
  const Tensor *scores = stack_of(b, first.out), *weights = stack_of(b, second.a);
  p->alpha = first.alpha;
  p->stacks[QUERY] = stack_of(b, first.a);
  p->stacks[KEY] = tensor_transposed(b->arena, stack_of(b, first.b), 1, 2);
  p->stacks[VALUE] = stack_of(b, second.b);
  p->stacks[OUT] = stack_of(b, second.out);
  for (int d = 0; d < scores->rank; d++)
    if (scores->shape[d] != weights->shape[d])
      return false;
  for (int i = QUERY; i < OUT; i++)
    if (p->stacks[i]->shape[2]->max > AOTP_ATTENTION_LARGEST_HEAD ||
        !is_unchanged(r, p->stacks[i], i == VALUE ? p->second : p->first, p->second))
      return false;
  size_t last_of_scores = tensors_share_buffer(scores, weights) ? p->second : p->softmax_at;
  return scores->dtype == weights->dtype && sym_is_constant(second.alpha) &&
         second.alpha->real == 1 &&
         is_private(r, scores, p->first, p->softmax_at, last_of_scores) &&
         is_private(r, weights, p->softmax_at, p->second, p->second) &&
         softmax_match(b, &r->edits.ops[p->softmax_at], scores, weights, &p->softmax);
}

static bool pattern_find(Rewrite *r, size_t second, Pattern *p) {
  if (!is_plain_product(r, second))
    return false;
  size_t at = last_writer(r, op_matmul(&r->edits.ops[second]).a, second);
  if (at == NO_OP || !is_kept(r, at) || r->edits.ops[at].kind != OP_LAUNCH)
    return false;
  for (const Use *use = r->edits.uses.of_op[at]; use < r->edits.uses.of_op[at + 1]; use++) {
    *p = (Pattern){last_writer(r, use->tensor, at), at, .second = second};
    if (use->access & ACCESS_READ && is_plain_product(r, p->first) && products_match(r, p))
      return true;
  }
  return false;
}

// ---- The operands ----

static void operands_trace(Rewrite *r, Pattern *p) {
  for (int i = QUERY; i < OUT; i++)
    p->traced[i] = source_trace(r, p->stacks[i], p->second);
  if (p->traced[VALUE].scale != 1)
    p->traced[VALUE].stack = NULL;
  p->traced[OUT] = destination_trace(r, p->stacks[OUT], p->second);
}

// The result must not land on what the op reads.
static bool grouping_is_safe(const Pattern *p, const Grouping *g) {
  for (int i = QUERY; i < OUT; i++)
    if (tensors_share_buffer(g->tensors[i], g->tensors[OUT]))
      return false;
  return !g->mask || p->bias.body || !tensors_share_buffer(g->mask, g->tensors[OUT]);
}

// Keeps the grouping with that many heads if it saves more copies than the best so far.
static void grouping_try(Builder *b, const Pattern *p, aotp_dtype dtype, Sym heads,
                         Grouping *best) {
  Sym batch = exact_quotient(b->syms, p->stacks[OUT]->shape[0], heads);
  Grouping g = {0};
  if (!batch || (p->bias.stack && !(g.mask = stack_grouped(b, p->bias.stack, batch, heads, false))))
    return;
  for (int i = 0; i < OPERANDS; i++) {
    const Tensor *traced = p->traced[i].stack;
    bool may_share = i == KEY || i == VALUE;
    if (traced && traced->dtype == dtype)
      g.tensors[i] = stack_grouped(b, traced, batch, heads, may_share);
    g.traced_count += g.is_traced[i] = g.tensors[i] != NULL;
    if (!g.tensors[i] && p->stacks[i]->dtype == dtype)
      g.tensors[i] = stack_grouped(b, p->stacks[i], batch, heads, may_share);
    if (!g.tensors[i])
      return;
  }
  if (grouping_is_safe(p, &g) && (!best->tensors[OUT] || g.traced_count > best->traced_count))
    *best = g;
}

// The heads are the inner dimensions of one of the stacks.
static bool grouping_find(Rewrite *r, Pattern *p, aotp_dtype dtype, Grouping *best) {
  Builder *b = &r->b;
  if (p->softmax.bias &&
      (!bias_plan(b, &p->softmax, dtype, &p->bias) ||
       (!p->bias.body && !is_unchanged(r, p->bias.stack, p->softmax_at, p->second))))
    return false;
  *best = (Grouping){0};
  grouping_try(b, p, dtype, p->stacks[OUT]->shape[0], best);
  for (int i = 0; i <= OPERANDS; i++) {
    const Tensor *stack = i < OPERANDS ? p->traced[i].stack : p->bias.stack;
    Sym heads = sym_int(b->syms, 1);
    for (int d = stack ? stack->rank - 3 : 0; d > 0; d--)
      grouping_try(b, p, dtype, heads = sym_mul(b->syms, heads, stack->shape[d]), best);
  }
  return best->tensors[OUT];
}

static void pattern_replace(Rewrite *r, const Pattern *p, const Grouping *g) {
  Syms *syms = r->b.syms;
  double scale = p->softmax.scale;
  for (int i = QUERY; i < OUT; i++)
    if (g->is_traced[i]) {
      scale *= p->traced[i].scale;
      r->bypassed[p->traced[i].copy] = true;
    }
  if (g->is_traced[OUT])
    destination_take(r, p->traced[OUT], p->second);
  r->edits.dropped[p->first] = r->edits.dropped[p->softmax_at] = r->edits.dropped[p->second] = true;
  Tensor *mask = g->mask ? tensor_clone(r->b.arena, g->mask) : NULL;
  if (mask && p->bias.body)
    mask->buffer = table_build(rewrite_before(r, p->softmax_at), p->bias.body)->buffer;
  Builder *b = rewrite_before(r, p->second);
  b->label = r->edits.ops[p->softmax_at].label;
  add_attention(b, (AttentionOp){.out = g->tensors[OUT],
                                 .query = g->tensors[QUERY],
                                 .key = g->tensors[KEY],
                                 .value = g->tensors[VALUE],
                                 .mask = mask,
                                 .causal = sym_int(syms, AOTP_NOT_CAUSAL),
                                 .scale = sym_mul(syms, p->alpha, sym_float(syms, scale)),
                                 .rule = sym_int(syms, p->softmax.rule)});
}

// float32 that is widened from 16 bits, and rounded to them at once, is computed in those.
void written_out_fuse(Rewrite *r) {
  for (size_t at = 0; at < r->edits.count; at++) {
    Pattern p;
    Grouping g;
    if (!pattern_find(r, at, &p))
      continue;
    operands_trace(r, &p);
    const Tensor *stored = p.traced[OUT].stack;
    aotp_dtype dtype = p.stacks[OUT]->dtype;
    bool narrows = stored && (stored->dtype == AOTP_FLOAT16 || stored->dtype == AOTP_BFLOAT16);
    if ((narrows && grouping_find(r, &p, stored->dtype, &g)) || grouping_find(r, &p, dtype, &g))
      pattern_replace(r, &p, &g);
  }
}
