// Makes an epilogue shorter, as it competes with its product for registers and issue slots.
//
// Costly functions of weights, such as 1 / sqrt(var + eps), become tables that an op of their own
// fills, and that folding moves to the load. So does batch norm as a whole, as x * scale + shift.
// Where all results are rounded to 16 bits, activations take forms with an error below 1e-6.
#include "compiler/passes/epilogues/epilogues.h"

#include "compiler/passes/edits.h"
#include "runtime/dtype.h"

#include <math.h>
#include <string.h>

#define MAX_ENTRIES 65536

typedef struct {
  bool is_tabular; // It is made of constants, and of weights at `index`.
  bool is_step;    // It adds such a value to a, subtracts it or multiplies by it.
  bool is_costly;
  const BodyNode *index; // NULL if of constants alone.
} Entry;

typedef struct {
  Builder *b;
  const Layout *layout;
  const Entry *entries; // By id.
  bool is_rounded;
  Body *into;
  const BodyNode **copies; // By id.
} Rewrite;

// ---- Tables ----

static bool entry_join(Entry *entry, const Entry *more) {
  if (entry->index && more->index && entry->index != more->index)
    return false;
  entry->index = more->index ? more->index : entry->index;
  entry->is_costly |= more->is_costly;
  return true;
}

static Entry step_entry(const Entry *entries, const BodyNode *node) {
  if (node->op < BODY_ADD || node->op > BODY_MULTIPLY || node->type != AOTP_FLOAT32 ||
      !entries[node->b->id].is_tabular)
    return (Entry){0};
  Entry entry = entries[node->a->id].is_step ? entries[node->a->id] : (Entry){.is_step = true};
  return entry_join(&entry, &entries[node->b->id]) ? entry : (Entry){0};
}

static Entry entry_of(const Program *program, const Entry *entries, const BodyNode *node) {
  if (node->op == BODY_LOAD) {
    bool is_fixed = tensor_is_fixed(program, node->tensor);
    return (Entry){.is_tabular = is_fixed && !node->b && !node->a->is_data, .index = node->a};
  }
  Entry entry = {.is_tabular = node->a || node->op == BODY_REAL,
                 .is_costly = node->op == BODY_CALL || node->op == BODY_DIVIDE};
  const BodyNode *operands[] = {node->a, node->b, node->c};
  for (size_t i = 0; i < COUNT(operands) && operands[i]; i++) {
    const Entry *operand = &entries[operands[i]->id];
    if (!operand->is_tabular || !entry_join(&entry, operand))
      return step_entry(entries, node);
  }
  return entry;
}

// One more than the largest index, if that is a whole number of chunks; or else 0.
static int64_t table_size(const Layout *l, const BodyNode *index) {
  Syms *syms = l->body->syms;
  BodyStrides strides;
  if (!body_strides(l->body, &l->space, index, &strides) || !sym_is(strides.offset, 0))
    return 0;
  int64_t size = 1;
  for (int d = 0; d < l->space.rank; d++) {
    Sym span = sym_mul(syms, strides.strides[d], sym_plus(syms, l->space.shape[d], -1));
    if (!sym_is_constant(span) || span->value < 0 || span->value > MAX_ENTRIES)
      return 0;
    size += span->value;
  }
  return size % 4 == 0 && size <= MAX_ENTRIES ? size : 0;
}

static const BodyNode *node_rewrite(Rewrite *r, const BodyNode *node);

static Rewrite rewrite_into(const Rewrite *r, Body *into) {
  size_t count = r->layout->body->nodes.count;
  return (Rewrite){.layout = r->layout,
                   .entries = r->entries,
                   .into = into,
                   .copies = NEW_ARRAY(into->arena, const BodyNode *, count)};
}

// What a chain of steps makes of 0; or of 1, by its multiplications alone.
static const BodyNode *steps_apply(Rewrite *r, const BodyNode *node, bool is_scale) {
  if (!r->entries[node->id].is_step)
    return body_real(r->into, AOTP_FLOAT32, is_scale);
  const BodyNode *before = steps_apply(r, node->a, is_scale);
  return is_scale && node->op != BODY_MULTIPLY
             ? before
             : body_binary(r->into, node->op, before, node_rewrite(r, node->b));
}

static const BodyNode *table_load(Rewrite *r, Body *filler, const BodyNode *value,
                                  const BodyNode *index) {
  const Tensor *table = build_dense(r->b, AOTP_FLOAT32, 1, filler->sizes, NULL);
  PUSH(filler->arena, &filler->stores, (BodyStore){table, body_index(filler, AXIS_X), value, NULL});
  return body_node(r->into, (BodyNode){BODY_LOAD, AOTP_FLOAT32, index, .tensor = table});
}

static const BodyNode *tabulate(Rewrite *r, const BodyNode *node) {
  const Entry *entry = &r->entries[node->id];
  int64_t size = r->b && entry->is_costly && entry->index && node->type == AOTP_FLOAT32
                     ? table_size(r->layout, entry->index)
                     : 0;
  if (!size)
    return NULL;
  Body *filler = body_new(r->b->program);
  filler->sizes[AXIS_X] = sym_int(filler->syms, size);
  Rewrite own = rewrite_into(r, filler);
  own.copies[entry->index->id] = body_index(filler, AXIS_X);
  const BodyNode *index = node_rewrite(r, entry->index), *base = node;
  const BodyNode *value = table_load(
      r, filler, entry->is_step ? steps_apply(&own, node, false) : node_rewrite(&own, node), index);
  while (r->entries[base->id].is_step)
    base = base->a;
  if (entry->is_step) {
    const BodyNode *scale = table_load(r, filler, steps_apply(&own, node, true), index);
    value = body_binary(r->into, BODY_ADD,
                        body_binary(r->into, BODY_MULTIPLY, node_rewrite(r, base), scale), value);
  }
  body_prune(filler);
  return add_body(r->b, filler) ? value : NULL;
}

// ---- Activations ----

// The x of function(x) + 1; or NULL.
static const BodyNode *argument_plus_one(const BodyNode *node, const char *function) {
  if (node->op != BODY_ADD)
    return NULL;
  const BodyNode *one = node->a->op == BODY_REAL ? node->a : node->b;
  const BodyNode *call = one == node->a ? node->b : node->a;
  return one->op == BODY_REAL && one->real == 1 && body_is_call(call, function) ? call->a : NULL;
}

static const BodyNode *multiplied_by(const BodyNode *node, double factor) {
  bool is = node && node->op == BODY_MULTIPLY && node->b->op == BODY_REAL &&
            (float)node->b->real == (float)factor;
  return is ? node->a : NULL;
}

// The x of (x * 0.5) * (erf(x * sqrt(0.5)) + 1); or NULL.
static const BodyNode *gelu_argument(const BodyNode *node) {
  const BodyNode *x = node->op == BODY_MULTIPLY ? multiplied_by(node->a, 0.5) : NULL;
  return x && x == multiplied_by(argument_plus_one(node->b, "erf"), M_SQRT1_2) ? x : NULL;
}

static const BodyNode *call_of(Rewrite *r, const char *function, const BodyNode *x) {
  return body_node(r->into,
                   (BodyNode){BODY_CALL, AOTP_FLOAT32, node_rewrite(r, x), .function = function});
}

static const BodyNode *quicken(Rewrite *r, const BodyNode *node) {
  const BodyNode *x;
  if (!r->is_rounded || node->type != AOTP_FLOAT32)
    return NULL;
  if (body_is_call(node, "sigmoid"))
    return call_of(r, "quick_sigmoid", node->a);
  if ((x = gelu_argument(node)))
    return call_of(r, "quick_gelu", x);
  if ((x = argument_plus_one(node, "erf")))
    return call_of(r, "quick_erf_plus_one", x);
  if ((x = argument_plus_one(node, "tanh")))
    return call_of(r, "quick_tanh_plus_one", x);
  if (node->op == BODY_DIVIDE && (x = argument_plus_one(node->b, "exp")))
    return body_binary(r->into, BODY_MULTIPLY, node_rewrite(r, node->a),
                       call_of(r, "quick_over_exp_plus_one", x));
  return NULL;
}

// ---- Bodies ----

static const BodyNode *node_rewrite(Rewrite *r, const BodyNode *node) {
  if (!node || r->copies[node->id])
    return node ? r->copies[node->id] : NULL;
  const BodyNode *made = tabulate(r, node);
  made = made ? made : quicken(r, node);
  if (!made) {
    BodyNode copy = *node;
    copy.a = node_rewrite(r, node->a);
    copy.b = node_rewrite(r, node->b);
    copy.c = node_rewrite(r, node->c);
    made = body_node(r->into, copy);
  }
  return r->copies[node->id] = made;
}

const Epilogue *epilogue_make(Builder *b, Layout *layout) {
  const Body *body = layout->body;
  Entry *entries = NEW_ARRAY(&b->program->scratch, Entry, body->nodes.count);
  for (size_t i = 0; i < body->nodes.count; i++)
    entries[i] = entry_of(b->program, entries, body->nodes.items[i]);
  Rewrite r = rewrite_into(&(Rewrite){.layout = layout, .entries = entries}, body_new(b->program));
  r.b = b->block == 0 ? b : NULL; // Nothing is folded out of a branch or a loop.
  r.is_rounded = true;
  for (size_t i = 0; i < body->stores.count; i++)
    r.is_rounded &= aotp_dtype_bytes(body->stores.items[i].tensor->dtype) == 2;
  memcpy(r.into->sizes, body->sizes, sizeof body->sizes);
  for (size_t i = 0; i < body->stores.count; i++) {
    BodyStore store = body->stores.items[i];
    store.index = node_rewrite(&r, store.index);
    store.value = node_rewrite(&r, store.value);
    PUSH(b->arena, &r.into->stores, store);
  }
  r.is_rounded = aotp_dtype_bytes(layout->result->tensor->dtype) == 2;
  r.into->summed = node_rewrite(&r, body->summed);
  body_prune(r.into);
  return layout_find(r.into, layout->result, layout) ? epilogue_print(layout) : NULL;
}
