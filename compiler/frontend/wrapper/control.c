// torch.cond and torch.while_loop. The wrapper moves tensor handles from branch to branch and from
// turn to turn; here each such variable gets one buffer, into which its values are put.
#include "compiler/frontend/wrapper/interpreter.h"

typedef struct {
  Variable *variable;
  Value values[2]; // After each branch; or, in a loop, on entry and as carried.
  Value at_break;
} Change;

typedef struct {
  Interpreter *in;
  LIST(Change) list;
  Table seen;
} Changes;

struct Loop {
  size_t block;
  Changes changes;
  bool broke;
};

typedef struct {
  Ops ops;
  size_t block;
} Block;

// Sends the builder to a block; what it gives sends it back.
static Builder block_enter(Interpreter *in, Block *block) {
  Builder outer = in->b;
  block->block = block->block ? block->block : ++in->block_count;
  in->b.ops = &block->ops;
  in->b.block = block->block;
  in->b.depth++;
  return outer;
}

static void block_leave(Interpreter *in, const Builder *outer) {
  in->b.ops = outer->ops;
  in->b.block = outer->block;
  in->b.depth = outer->depth;
}

static void block_append(Interpreter *in, const Stmt *stmt, Op opening, const Block *block) {
  in->b.loc.at = stmt->at;
  build_op(&in->b, opening);
  for (size_t i = 0; block && i < block->ops.count; i++)
    PUSH(in->arena, in->b.ops, block->ops.items[i]);
}

static Change *change_for(Changes *changes, Variable *variable, Value before) {
  Arena *arena = changes->in->arena;
  void **slot = table_slot(&changes->seen, (Bytes){arena_copy(arena, &variable, sizeof(Variable *)),
                                                   sizeof(Variable *)});
  if (!*slot) {
    *slot = arena_copy(arena, &changes->list.count, sizeof(size_t));
    PUSH(arena, &changes->list, (Change){variable, {before, before}, before});
  }
  return &changes->list.items[*(size_t *)*slot];
}

static void writes_undo(Interpreter *in, size_t mark) {
  while (in->writes.count > mark) {
    const Write *write = &in->writes.items[--in->writes.count];
    write->variable->value = write->before;
  }
}

static bool scalar_assign(Interpreter *in, const Stmt *stmt, Sym variable, Value value) {
  Sym scalar;
  if (!as_scalar(in, value, stmt->at, &scalar))
    return false;
  scalar = sym_unary(in->syms, variable->is_float ? SYM_TO_FLOAT : SYM_TO_INT, scalar);
  build_op(&in->b, (Op){.kind = OP_ASSIGN, .variable = variable, .value = scalar});
  return true;
}

// `value` must be a tensor of the type and shape of `home`.
static bool tensor_matching(Interpreter *in, const Stmt *stmt, const Change *change,
                            const Tensor *home, Value value, const Tensor **tensor) {
  if (!as_tensor(in, value, stmt->at, tensor))
    return false;
  bool same = home->dtype == (*tensor)->dtype && home->rank == (*tensor)->rank;
  for (int dim = 0; same && dim < home->rank; dim++)
    same = home->shape[dim] == (*tensor)->shape[dim];
  return same ||
         fail(in, stmt->at,
              "'%s' is %s or %s as the run goes, and shapes that control flow chooses are not "
              "supported; pad the results to one shape",
              change->variable->name, sizes_text(in->arena, home->shape, home->rank),
              sizes_text(in->arena, (*tensor)->shape, (*tensor)->rank));
}

// A new place for values like this one.
static bool home_new(Interpreter *in, const Stmt *stmt, const Change *change, Value *home) {
  Value like = change->values[0];
  const Tensor *tensor;
  if (like.kind == VALUE_SCALAR)
    *home = value_typed(
        program_add_variable(in->program, change->variable->name, like.scalar->is_float),
        value_type(like)->name);
  else if (as_tensor(in, like, stmt->at, &tensor))
    *home = value_tensor(build_strided(&in->b, tensor));
  else
    return false;
  return true;
}

static bool home_store(Interpreter *in, const Stmt *stmt, const Change *change, Value home,
                       Value value, size_t first_block) {
  const Tensor *tensor;
  in->b.loc.at = stmt->at;
  if (home.kind == VALUE_SCALAR)
    return scalar_assign(in, stmt, home.scalar, value);
  return tensor_matching(in, stmt, change, home.tensor, value, &tensor) &&
         tensor_move(in, home.tensor, tensor, first_block);
}

// ---- Branches ----

static bool side_run(Interpreter *in, const Stmt *list, Block *block, Changes *changes, int side) {
  size_t mark = in->writes.count, first_block = in->block_count + 1;
  Builder outer = block_enter(in, block);
  bool ok = statements_run(in, list);
  block_leave(in, &outer);
  for (size_t i = mark; i < in->writes.count; i++) {
    const Write *write = &in->writes.items[i];
    if (write->variable->block < first_block)
      change_for(changes, write->variable, write->before)->values[side] = write->variable->value;
  }
  writes_undo(in, mark);
  return ok;
}

static bool sides_merge(Interpreter *in, const Stmt *stmt, const Change *change, Block *blocks) {
  Value home = {0};
  if (change->values[0].kind == VALUE_UNSET || change->values[1].kind == VALUE_UNSET)
    return variable_set(in, change->variable, stmt->at, home);
  bool ok = home_new(in, stmt, change, &home);
  if (ok && home.kind == VALUE_TENSOR)
    home.tensor->buffer->name = change->variable->name;
  for (int side = 0; ok && side < 2; side++) {
    Builder outer = block_enter(in, &blocks[side]);
    ok = home_store(in, stmt, change, home, change->values[side], blocks[side].block);
    block_leave(in, &outer);
  }
  return ok && variable_set(in, change->variable, stmt->at, home);
}

bool branch_run(Interpreter *in, const Stmt *stmt, Sym condition) {
  Block blocks[2] = {0};
  Changes changes = {.in = in, .seen = {.arena = in->arena}};
  if (!inputs_finish(in) || !side_run(in, stmt->body, &blocks[0], &changes, 0) ||
      !side_run(in, stmt->otherwise, &blocks[1], &changes, 1))
    return false;
  in->b.label = "torch.cond";
  for (size_t i = 0; i < changes.list.count; i++)
    if (!sides_merge(in, stmt, &changes.list.items[i], blocks))
      return false;
  block_append(in, stmt, (Op){.kind = OP_IF, .value = condition}, &blocks[0]);
  block_append(in, stmt, (Op){.kind = OP_ELSE}, &blocks[1]);
  block_append(in, stmt, (Op){.kind = OP_END}, NULL);
  in->b.label = NULL;
  return true;
}

// ---- Loops ----

#define NO_BLOCK SIZE_MAX

static void assignment_note(void *user, const Expr *expr) {
  Changes *changes = user;
  if (expr->kind != EXPR_ASSIGN || expr->operands[0]->kind != EXPR_NAME)
    return;
  Variable *variable = table_get(&changes->in->variables, expr->operands[0]->name);
  if (variable)
    change_for(changes, variable, variable->value);
}

static bool carried_enter(Interpreter *in, const Stmt *stmt, Change *change) {
  if (change->values[0].kind == VALUE_UNSET)
    return true;
  return home_new(in, stmt, change, &change->values[1]) &&
         home_store(in, stmt, change, change->values[1], change->values[0], NO_BLOCK) &&
         variable_set(in, change->variable, stmt->at, change->values[1]);
}

static bool is_same(Value a, Value b) {
  if (a.kind != b.kind || a.kind != VALUE_TENSOR)
    return a.kind == b.kind && a.scalar == b.scalar;
  return a.tensor == b.tensor;
}

// All new values are taken before any is stored, as one may be another's old value.
static bool carried_advance(Interpreter *in, const Stmt *stmt, const Loop *loop) {
  const Change *changes = loop->changes.list.items;
  size_t count = loop->changes.list.count;
  Value *next = NEW_ARRAY(in->arena, Value, count);
  for (size_t i = 0; i < count; i++) {
    Value value = changes[i].variable->value;
    if (changes[i].values[1].kind == VALUE_UNSET || is_same(value, changes[i].values[1]))
      continue;
    next[i] = value;
    if (value.kind == VALUE_TENSOR && buffer_resolve(value.tensor->buffer)->block >= loop->block)
      continue;
    if (!home_new(in, stmt, &changes[i], &next[i]) ||
        !home_store(in, stmt, &changes[i], next[i], value, NO_BLOCK))
      return false;
  }
  for (size_t i = 0; i < count; i++)
    if (next[i].kind != VALUE_UNSET &&
        !home_store(in, stmt, &changes[i], changes[i].values[1], next[i], NO_BLOCK))
      return false;
  return true;
}

typedef struct {
  const Buffer *buffer;
  bool written;
} Watch;

static void write_watch(void *user, Buffer *buffer, Access access) {
  Watch *watch = user;
  watch->written |= buffer == watch->buffer && access & ACCESS_WRITE;
}

// PyTorch would write the tensor that came in, of which we carry a copy.
static bool carried_unwritten(Interpreter *in, const Stmt *stmt, const Change *change,
                              const Ops *ops) {
  if (change->values[1].kind != VALUE_TENSOR)
    return true;
  Watch watch = {change->values[1].tensor->buffer, false};
  for (size_t i = 0; i < ops->count; i++)
    op_visit(&ops->items[i], write_watch, &watch);
  return !watch.written || fail(in, stmt->at,
                                "unsupported loop: its body changes the carried tensor '%s' in "
                                "place; return a new tensor instead",
                                change->variable->name);
}

static bool body_run(Interpreter *in, const Stmt *stmt, Loop *loop, Block *block) {
  size_t mark = in->writes.count;
  Loop *outer_loop = in->loop;
  Builder outer = block_enter(in, block);
  loop->block = block->block;
  in->loop = loop;
  bool ok =
      statements_run(in, stmt->body) && (loop->broke || fail(in, stmt->at, "this loop never ends"));
  for (size_t i = 0; ok && i < loop->changes.list.count; i++)
    ok = carried_unwritten(in, stmt, &loop->changes.list.items[i], &block->ops);
  size_t known = loop->changes.list.count;
  for (size_t i = mark; ok && i < in->writes.count; i++)
    if (in->writes.items[i].variable->block < loop->block)
      change_for(&loop->changes, in->writes.items[i].variable, (Value){0});
  ok = ok && (loop->changes.list.count == known ||
              fail(in, stmt->at, "unsupported loop: it sets '%s' through a pointer",
                   loop->changes.list.items[known].variable->name));
  in->b.label = "torch.while_loop";
  ok = ok && carried_advance(in, stmt, loop);
  in->loop = outer_loop;
  block_leave(in, &outer);
  writes_undo(in, mark);
  return ok;
}

// while (1) { ...; if (condition) break; ... }
bool loop_run(Interpreter *in, const Stmt *stmt) {
  if (stmt->expr->kind != EXPR_INTEGER || stmt->expr->integer == 0)
    return fail(in, stmt->expr->at, "unsupported condition of 'while'");
  Block block = {0};
  Loop loop = {.changes = {.in = in, .seen = {.arena = in->arena}}};
  stmts_visit(stmt->body, assignment_note, &loop.changes);
  in->b.label = "torch.while_loop";
  bool ok = inputs_finish(in);
  for (size_t i = 0; ok && i < loop.changes.list.count; i++)
    ok = carried_enter(in, stmt, &loop.changes.list.items[i]);
  in->b.label = NULL;
  if (!ok || !body_run(in, stmt, &loop, &block))
    return false;
  block_append(in, stmt, (Op){.kind = OP_LOOP, .loop_block = block.block}, &block);
  block_append(in, stmt, (Op){.kind = OP_END, .loop_block = block.block}, NULL);
  in->b.label = NULL;
  for (size_t i = 0; ok && i < loop.changes.list.count; i++) {
    const Change *change = &loop.changes.list.items[i];
    ok = variable_set(in, change->variable, stmt->at, change->at_break);
  }
  return ok;
}

bool loop_break(Interpreter *in, const Stmt *stmt, Sym condition) {
  Loop *loop = in->loop;
  if (!loop || loop->block != in->b.block || loop->broke || in->launcher)
    return fail(in, stmt->at, "unsupported 'break': a loop has one, directly in its body");
  loop->broke = !sym_is(condition, 0);
  for (size_t i = 0; i < loop->changes.list.count; i++)
    loop->changes.list.items[i].at_break = loop->changes.list.items[i].variable->value;
  block_append(in, stmt, (Op){.kind = OP_BREAK, .value = condition}, NULL);
  return true;
}
