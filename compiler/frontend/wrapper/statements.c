// Runs statements. Branches that depend on a run, and loops, go on to control.c.
#include "compiler/frontend/wrapper/dialect.h"

#include "compiler/support/text.h"

#include <string.h>

// The tensor starts a new life in old memory: see Buffer.reuses.
static void reuse_note(Interpreter *in, Value *value) {
  if (value->kind != VALUE_TENSOR || !sym_is(value->tensor->offset_bytes, 0))
    return;
  Buffer *old = buffer_resolve(value->tensor->buffer);
  if (old->reuses && !old->touched) // No op saw that life: this one may go on from the one before.
    old = old->reuses;
  if (old->kind != BUFFER_WORKSPACE || old->is_pool)
    return;
  Tensor *tensor = build_strided(&in->b, value->tensor);
  Buffer *buffer = tensor->buffer;
  buffer->reuses = old;
  buffer->from_cpu = old->from_cpu;
  // Padding after the last element is there for a kernel to touch.
  if (old->size_bytes != tensor_span_bytes(in->syms, old->made_as))
    buffer->size_bytes = old->size_bytes;
  value->tensor = tensor;
}

static void name_fix(void *user, const Expr *expr) {
  const Interpreter *in = user;
  Variable *variable = expr->kind == EXPR_NAME ? table_get(&in->variables, expr->name) : NULL;
  if (variable)
    variable->is_fixed = true;
}

static bool is_constant(Value value) {
  for (size_t i = 0; value.kind == VALUE_ARRAY && i < value.count; i++)
    if (!is_constant(value.items[i]))
      return false;
  return value.kind != VALUE_SCALAR || sym_is_constant(value.scalar);
}

static bool initializer_run(Interpreter *in, const Stmt *stmt, Value *value) {
  if (!evaluate(in, stmt->expr, value))
    return false;
  if (stmt->is_reference)
    expr_visit(stmt->expr, name_fix, in);
  if (stmt->is_static && !is_constant(*value))
    return wrapper_unknown(in->wrapper, stmt->at,
                           "unsupported static '%s', which would keep the sizes of the first run",
                           stmt->name);
  if (stmt->expr->kind != EXPR_BRACES || stmt->expr->name)
    return true;
  if (scalar_type(stmt->type) && value->count == 1)
    *value = value->items[0];
  return !equal(stmt->type, "int64_t*") || items_convert(in, "int64_t", stmt->at, value);
}

static bool declaration_run(Interpreter *in, const Stmt *stmt) {
  if (!dialect_has_type(stmt->type))
    return wrapper_unknown(in->wrapper, stmt->at, "unsupported type '%s' of '%s'", stmt->type,
                           stmt->name);
  Value value = {0};
  if (stmt->expr && !initializer_run(in, stmt, &value))
    return false;
  if (dialect_is_runtime_type(stmt->type))
    value = (Value){.kind = VALUE_OPAQUE};
  if (equal(stmt->type, "StableTMADescriptor") && value.kind != VALUE_STRUCT)
    value = descriptor_new(in);
  if (stmt->reuses)
    reuse_note(in, &value);
  Variable *variable = variable_declare(in, stmt->name, stmt->type, (Value){0});
  variable->initializer = stmt->expr;
  if (!variable_set(in, variable, stmt->at, value))
    return false;
  variable->is_fixed = stmt->is_reference || (stmt->is_static && value.kind != VALUE_OPAQUE);
  if (value.kind == VALUE_SCALAR)
    data_size_name(in, stmt->name, value.scalar);
  if (!in->inputs_final && value.kind == VALUE_SCALAR)
    inputs_name_size(in, stmt->name, &variable->value.scalar);
  return true;
}

static void first_string(void *user, const Expr *expr) {
  const char **found = user;
  if (!*found && expr->kind == EXPR_STRING)
    *found = expr->name;
}

// if (condition) throw std::runtime_error("Expected ... but received " + ...);
static bool assertion_run(Interpreter *in, const Stmt *thrown, Sym fails) {
  const char *text = NULL;
  if (thrown->expr)
    expr_visit(thrown->expr, first_string, &text);
  text = text ? text : "no reason is given";
  const char *end = strstr(text, " but received");
  Sym holds = sym_unary(in->syms, SYM_NOT, fails);
  if (data_size_check_is_artefact(in, holds))
    return true;
  data_sizes_assume(in, holds);
  in->b.loc.at = thrown->at;
  return inputs_finish(in) && build_require(&in->b, holds, "the model's own check failed: %.*s",
                                            (int)(end ? (size_t)(end - text) : strlen(text)), text);
}

static bool if_run(Interpreter *in, const Stmt *stmt) {
  Value value;
  Sym condition;
  if (!evaluate(in, stmt->expr, &value) || !as_scalar(in, value, stmt->expr->at, &condition))
    return false;
  condition = sym_unary(in->syms, SYM_NOT, sym_unary(in->syms, SYM_NOT, condition));
  const Stmt *only = stmt->body && !stmt->body->next && !stmt->otherwise ? stmt->body : NULL;
  if (only && only->kind == STMT_THROW)
    return assertion_run(in, only, condition);
  if (only && only->kind == STMT_BREAK)
    return loop_break(in, only, condition);
  if (sym_is_constant(condition))
    return statements_run(in, condition->value ? stmt->body : stmt->otherwise);
  if (!in->launcher)
    return branch_run(in, stmt, condition);
  if (!only || only->kind != STMT_RETURN || in->skip_when)
    return wrapper_unknown(in->wrapper, stmt->at, "unsupported 'if' in the launcher of a kernel");
  in->skip_when = condition;
  return true;
}

static bool statement_run(Interpreter *in, const Stmt *stmt) {
  Value ignored;
  switch (stmt->kind) {
  case STMT_EXPR:
    return evaluate(in, stmt->expr, &ignored);
  case STMT_DECLARE:
    return declaration_run(in, stmt);
  case STMT_BLOCK:
    return statements_run(in, stmt->body);
  case STMT_IF:
    return if_run(in, stmt);
  case STMT_WHILE:
    return in->launcher ? fail(in, stmt->at, "unsupported 'while' in the launcher of a kernel")
                        : loop_run(in, stmt);
  case STMT_RETURN:
    in->returned = in->launcher && !stmt->expr;
    return in->returned || fail(in, stmt->at, "unsupported 'return'");
  default:
    return fail(in, stmt->at, "unsupported '%s' without a condition",
                stmt->kind == STMT_BREAK ? "break" : "throw");
  }
}

bool statements_run(Interpreter *in, const Stmt *list) {
  size_t scope = in->in_scope.count;
  bool ok = true;
  for (const Stmt *stmt = list; ok && stmt && !in->returned; stmt = stmt->next) {
    if (stmt->operators && !in->launcher) {
      in->b.label = stmt->operators;
      in->intermediates.nodes = stmt->nodes;
    }
    size_t ops = in->b.ops->count;
    ok = statement_run(in, stmt) && (!in->syms->fault || fail(in, stmt->at, "%s", in->syms->fault));
    if (ok && in->b.ops->count > ops && !in->launcher &&
        op_is_work(&in->b.ops->items[in->b.ops->count - 1])) {
      intermediates_note(in, stmt, ops);
      in->b.label = in->intermediates.nodes = NULL;
    }
  }
  scope_leave(in, scope);
  return ok;
}
