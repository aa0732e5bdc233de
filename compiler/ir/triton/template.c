// The statements of a template: assignments, branches on its sizes, and the loop over the depth.
#include "compiler/ir/triton/tiles.h"

static bool is_at_end(Reader *r) {
  return triton_take(r, "") && !*r->at;
}

// target = name (":" "tl.constexpr")? ("=" | "+=")
// NULL, at the statement's start, if it has none.
static const char *target_read(Reader *r, const Statement *statement, bool *adds) {
  r->at = statement->text;
  const char *name = triton_name(r);
  if (triton_take(r, ":") && !triton_take(r, "tl.constexpr"))
    name = NULL;
  *adds = triton_take(r, "+= ");
  if (name && (*adds || triton_take(r, "= ")))
    return name;
  r->at = statement->text;
  return NULL;
}

// statement = target? expression
static bool statement_read(Reader *r, const Statement *statement, const char **name,
                           TritonValue *value) {
  bool adds;
  *name = target_read(r, statement, &adds);
  const TritonValue *before = *name ? table_get(&r->names, *name) : NULL;
  if (!triton_expression(r, value) || !is_at_end(r) || r->body->nodes.count > MAX_NODES)
    return false;
  if (value->kind == TRITON_NUMBER)
    *value = triton_value(triton_node(r, value, 0));
  return !adds || (before && triton_binary(r, BODY_ADD, *before, *value, value));
}

static bool statement_run(Reader *r, const Statement *statement) {
  const char *name;
  TritonValue value;
  bool ok = statement_read(r, statement, &name, &value);
  if (ok && name)
    triton_bind(r, name, value);
  return ok;
}

// NULL unless it is the same for every block and turn.
static Sym size_read(Reader *r) {
  TritonValue value;
  const BodyNode *node = triton_expression(r, &value) ? triton_node(r, &value, 0) : NULL;
  Sym size = node ? tiles_formula(r, node) : NULL;
  return tiles_is_known(size) ? size : NULL;
}

// ---- Branches ----

typedef struct {
  const Statement *items;
  size_t count;
} Block;

// Two assignments that differ only in their hints.
static bool either_run(Reader *r, const Statement *one, const Statement *other) {
  const char *names[2];
  TritonValue values[2];
  size_t stores = r->body->stores.count;
  if (!statement_read(r, one, &names[0], &values[0]) ||
      !statement_read(r, other, &names[1], &values[1]) || !names[0] || !names[1])
    return false;
  triton_bind(r, names[0], values[0]);
  return equal(names[0], names[1]) && values[0].kind == TRITON_NODE &&
         values[1].kind == TRITON_NODE && values[0].node == values[1].node &&
         r->body->stores.count == stores;
}

// branch = "if" expression ":" block ("else:" block)?
static bool branch_run(Reader *r, Block then, Block otherwise) {
  Sym holds = size_read(r);
  if (!holds || !triton_take(r, ":") || !is_at_end(r))
    return false;
  if (sym_is_constant(holds)) {
    Block taken = holds->value ? then : otherwise;
    return template_run(r, taken.items, taken.count);
  }
  if (then.count != 1 || otherwise.count > 1)
    return false;
  if (otherwise.count)
    return either_run(r, then.items, otherwise.items);
  bool is_first = !r->tiles->leaves;
  r->tiles->leaves = holds;
  return is_first && equal(then.items->text, "return");
}

// ---- The loop ----

// range = name "in range(" expression "," expression ("," expression)? "):"
static bool range_read(Reader *r) {
  Syms *syms = r->body->syms;
  Tiles *t = r->tiles;
  const char *name = triton_name(r);
  Sym start = name && triton_take(r, "in range(") ? size_read(r) : NULL;
  Sym stop = start && triton_take(r, ",") ? size_read(r) : NULL;
  Sym step = triton_take(r, ",") ? size_read(r) : sym_int(syms, 1);
  if (!stop || !step || !triton_take(r, "):") || !is_at_end(r) || !sym_is_constant(step) ||
      step->value == 0 || step->value == INT64_MIN || table_get(&r->names, name))
    return false;
  int64_t sign = step->value < 0 ? -1 : 1;
  t->turns =
      sym_ceil_div(syms, sym_times(syms, sym_sub(syms, stop, start), sign), step->value * sign);
  t->turn = tiles_unknown(r, NULL);
  const BodyNode *gone =
      body_binary(r->body, BODY_MULTIPLY, t->turn, body_integer(r->body, AOTP_INT32, step));
  triton_bind(
      r, name,
      triton_value(body_binary(r->body, BODY_ADD, body_integer(r->body, AOTP_INT32, start), gone)));
  return true;
}

// A name that the loop sets. One that had a value must be a pointer, or a sum that starts at zero.
typedef struct {
  const char *name;
  TritonValue top; // Its value at the top of a turn; none if it had no value.
  const BodyNode *distance;
} Carried;

static bool carried_start(Reader *r, Carried *c) {
  const TritonValue *before = table_get(&r->names, c->name);
  if (!before)
    return true;
  if (before->kind == TRITON_POINTER) {
    c->distance = tiles_unknown(r, NULL);
    return triton_binary(r, BODY_ADD, *before, triton_value(c->distance), &c->top);
  }
  c->top = triton_value(
      body_node(r->body, (BodyNode){BODY_CALL, AOTP_FLOAT32, r->tiles->turn, .function = c->name}));
  return before->kind == TRITON_NODE && before->node->type == AOTP_FLOAT32 &&
         tiles_is_zero(before->node);
}

// Only the sum outlives the loop.
static bool carried_finish(Reader *r, const Carried *c) {
  Tiles *t = r->tiles;
  const TritonValue *last = table_get(&r->names, c->name);
  table_put(&r->names, c->name, NULL);
  if (c->top.kind == TRITON_NONE)
    return true;
  if (last->kind != c->top.kind || last->argument != c->top.argument || !last->node)
    return false;
  if (c->distance) {
    Sym from = tiles_formula(r, c->top.node), to = tiles_formula(r, last->node);
    Advance advance = {c->distance, from && to ? sym_sub(r->body->syms, to, from) : NULL};
    PUSH(r->names.arena, &t->advances, advance);
    return tiles_is_known(advance.step);
  }
  t->sum = body_node(r->body, (BodyNode){BODY_REDUCE_SUM, AOTP_FLOAT32, .a = t->dot});
  triton_bind(r, c->name, triton_value(t->sum));
  return last->node == body_binary(r->body, BODY_ADD, c->top.node, t->dot);
}

static bool loop_run(Reader *r, Block turn) {
  if (r->tiles->turn || !range_read(r))
    return false;
  LIST(Carried) carried = {0};
  Table seen = {.arena = r->names.arena};
  for (size_t i = 0; i < turn.count; i++) {
    bool adds;
    Carried c = {.name = target_read(r, &turn.items[i], &adds)};
    if (!c.name || table_get(&seen, c.name))
      continue;
    if (r->body->nodes.count > MAX_NODES || !carried_start(r, &c))
      return false;
    if (c.top.kind != TRITON_NONE)
      triton_bind(r, c.name, c.top);
    table_put(&seen, c.name, c.name);
    PUSH(r->names.arena, &carried, c);
  }
  r->in_loop = true;
  bool ok = template_run(r, turn.items, turn.count) && r->tiles->dot && !r->body->stores.count;
  r->in_loop = false;
  for (size_t i = 0; ok && i < carried.count; i++)
    ok = carried_finish(r, &carried.items[i]);
  return ok;
}

// block = (branch | "for" range block | statement)*
bool template_run(Reader *r, const Statement *statements, size_t count) {
  for (size_t i = 0, end; i < count; i = end) {
    end = triton_block_end(statements, count, i);
    Block inner = {statements + i + 1, end - i - 1}, otherwise = {0};
    r->at = statements[i].text;
    bool is_branch = triton_take(r, "if "), ok = statements[i].indent == statements->indent;
    if (is_branch && end < count && equal(statements[end].text, "else:")) {
      size_t first = end + 1;
      ok &= statements[end].indent == statements->indent;
      end = triton_block_end(statements, count, end);
      otherwise = (Block){statements + first, end - first};
    }
    if (!ok || !(is_branch                ? branch_run(r, inner, otherwise)
                 : triton_take(r, "for ") ? loop_run(r, inner)
                                          : !inner.count && statement_run(r, &statements[i])))
      return false;
  }
  return true;
}
