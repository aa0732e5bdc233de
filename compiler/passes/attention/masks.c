// Inductor computes a model's mask anew for each layer. These sweeps leave one, and sum it up so
// that kernels can skip its blocks.
#include "compiler/passes/attention/attention.h"

#include "runtime/ops/attention.h"

// A summary pays for its kernel if several ops share it, or one has this many queries and keys.
#define LONE_LENGTH 512

// ---- Keys: text that is equal only for equal contents ----

static void sym_spell(Text *key, Sym sym) {
  text_format(key, "%u,", sym ? sym->id + 1 : 0);
}

static void memory_spell(Text *key, const Rewrite *r, const Tensor *tensor, size_t reader) {
  text_format(key, "[%zu %zu %zu %d]", buffer_resolve(tensor->buffer)->id,
              last_writer(r, tensor, reader), r->regions[reader], (int)tensor->dtype);
  sym_spell(key, tensor->offset_bytes);
}

typedef struct {
  const Rewrite *r;
  size_t op;
  Text key;
  size_t *places; // By id: where the key has that node.
} Speller;

static void node_spell(Speller *s, const BodyNode *node) {
  if (!node || s->places[node->id]) {
    text_format(&s->key, "#%zu", node ? s->places[node->id] : 0);
    return;
  }
  text_format(&s->key, "(%d %d %d %a %s ", (int)node->op, (int)node->type, (int)node->axis,
              node->real, node->function ? node->function : "");
  s->places[node->id] = s->key.size;
  sym_spell(&s->key, node->integer);
  if (node->tensor)
    memory_spell(&s->key, s->r, node->tensor, s->op);
  node_spell(s, node->a);
  node_spell(s, node->b);
  node_spell(s, node->c);
}

const char *store_key(const Rewrite *r, size_t op, const Body *body, const BodyStore *store) {
  Arena *scratch = &r->b.program->scratch;
  Speller s = {r, op, {.arena = scratch}, NEW_ARRAY(scratch, size_t, body->nodes.count)};
  text_format(&s.key, "%zu ", r->regions[op]);
  for (int axis = 0; axis < BODY_AXES; axis++)
    sym_spell(&s.key, body->sizes[axis]);
  if (store->tensor) {
    sym_spell(&s.key, store->tensor->offset_bytes);
    sym_spell(&s.key, buffer_resolve(store->tensor->buffer)->size_bytes);
  }
  node_spell(&s, store->index);
  node_spell(&s, store->value);
  node_spell(&s, store->mask);
  for (size_t i = 0; i < body->assertions.count; i++)
    node_spell(&s, body->assertions.items[i]);
  return text_string(&s.key);
}

// ---- Merging ----

// The op that makes a buffer of the workspace, if no other writes it; or NO_OP.
static size_t only_writer(const Rewrite *r, const Tensor *tensor) {
  const Use *first = first_use(r, tensor);
  bool is_made = first->buffer->kind == BUFFER_WORKSPACE && first->access == ACCESS_WRITE;
  return is_made && last_writer(r, tensor, r->edits.count) == first->op ? first->op : NO_OP;
}

static const Body *body_of(const Rewrite *r, size_t op) {
  return r->edits.ops[op].kind == OP_ATTENTION_OPERAND
             ? op_attention_operand(&r->edits.ops[op]).code->body
             : launch_body(r->b.program, &r->edits.ops[op]);
}

static bool is_zero(const Body *body, const BodyStore *store) {
  const BodyNode *value = body_uncast(store->value);
  return value->op == BODY_REAL && value->real == 0 && !store->mask && !body->assertions.count;
}

// The mask that serves in its place, or NULL for none. `known` has the first mask with each key.
static const Tensor *mask_merged(Rewrite *r, const Tensor *mask, size_t reader, Table *known) {
  size_t writer = only_writer(r, mask);
  const Body *body =
      writer != NO_OP && r->regions[writer] == r->regions[reader] ? body_of(r, writer) : NULL;
  const BodyStore *store = body ? only_store(body, mask) : NULL;
  if (!store)
    return mask;
  r->bypassed[writer] = true;
  if (is_zero(body, store))
    return NULL;
  const char *key = store_key(r, writer, body, store);
  const Tensor *first = table_get(known, key);
  if (!first)
    table_put(known, key, first = mask);
  Tensor *merged = tensor_clone(r->b.arena, mask);
  merged->buffer = first->buffer;
  return merged;
}

void masks_merge(Rewrite *r) {
  Arena *scratch = &r->b.program->scratch;
  Table known = {.arena = scratch};
  Buffer **twins = NEW_ARRAY(scratch, Buffer *, r->b.program->buffers.count);
  for (size_t at = 0; at < r->edits.count; at++) {
    AttentionOp a =
        r->edits.ops[at].kind == OP_ATTENTION ? op_attention(&r->edits.ops[at]) : (AttentionOp){0};
    const Tensor *given = a.mask;
    if (!given)
      continue;
    a.mask = mask_merged(r, given, at, &known);
    if (a.mask && !tensors_share_buffer(a.mask, given) &&
        only_writer(r, a.mask) == only_writer(r, given))
      twins[buffer_resolve(given->buffer)->id] = buffer_resolve(a.mask->buffer);
    r->edits.dropped[at] = true;
    add_attention(rewrite_before(r, at), a);
  }
  // A kernel that stores one value to several buffers may as well store it to one.
  for (size_t id = 0; id < r->b.program->buffers.count; id++)
    if (twins[id])
      r->b.program->buffers.items[id]->merged = twins[id];
}

// ---- Summaries ----

static bool is_worth_summary(const Rewrite *r, const AttentionOp *a) {
  const Sym *shape = a->mask->shape;
  size_t readers = 0;
  for (const Use *use = first_use(r, a->mask); use; use = use->next)
    readers += r->edits.ops[use->op].kind == OP_ATTENTION;
  bool is_long = shape[LENGTH]->max >= LONE_LENGTH && shape[SIZE]->max >= LONE_LENGTH &&
                 sym_is(a->mask->strides[HEADS], 0);
  return sym_is(a->mask->strides[SIZE], 1) && shape[LENGTH]->max > AOTP_DECODE_QUERIES &&
         shape[SIZE]->max > AOTP_ATTENTION_UNSUMMED_KEYS && (readers > 1 || is_long) &&
         a->key->shape[SIZE]->max <= AOTP_ATTENTION_LARGEST_HEAD &&
         a->value->shape[SIZE]->max <= AOTP_ATTENTION_LARGEST_HEAD;
}

static const Tensor *build_summary(Builder *b, const AttentionOp *a) {
  Sym shape[RANK];
  for (int d = 0; d < RANK; d++)
    shape[d] = sym_is(a->mask->strides[d], 0) ? sym_int(b->syms, 1)
               : d < LENGTH                   ? a->mask->shape[d]
                            : sym_ceil_div(b->syms, a->mask->shape[d], AOTP_ATTENTION_BLOCK);
  const Tensor *blocks = build_dense(b, AOTP_UINT8, RANK, shape, NULL);
  add_attention_blocks(b, (AttentionBlocksOp){.blocks = blocks, .mask = a->mask, .rule = a->rule});
  return blocks;
}

void masks_summarise(Rewrite *r) {
  Table known = {.arena = &r->b.program->scratch};
  for (size_t at = 0; at < r->edits.count; at++) {
    AttentionOp a =
        r->edits.ops[at].kind == OP_ATTENTION ? op_attention(&r->edits.ops[at]) : (AttentionOp){0};
    if (!a.mask || !is_worth_summary(r, &a))
      continue;
    Text key = {.arena = known.arena};
    memory_spell(&key, r, a.mask, at);
    sym_spell(&key, a.rule);
    for (int d = 0; d < RANK; d++) {
      sym_spell(&key, a.mask->shape[d]);
      sym_spell(&key, a.mask->strides[d]);
    }
    Builder *b = rewrite_before(r, at);
    if (!(a.blocks = table_get(&known, key.data)))
      table_put(&known, key.data, a.blocks = build_summary(b, &a));
    r->edits.dropped[at] = true;
    add_attention(b, a);
  }
}
