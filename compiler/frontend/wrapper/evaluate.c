// Evaluates expressions.
#include "compiler/frontend/wrapper/dialect.h"

#include "compiler/support/text.h"

#include <math.h>
#include <string.h>

#define MEMORY_FORMAT "cached_torch_memory_format_"

static const Value opaque = {.kind = VALUE_OPAQUE};

static bool evaluate_name(Interpreter *in, const Expr *expr, Value *value) {
  const char *name = expr->name;
  const Variable *variable = table_get(&in->variables, name);
  aotp_dtype dtype;
  if (variable) {
    *value = variable->value;
  } else if (equal(name, "nullptr") || equal(name, "std::nullopt")) {
    *value = (Value){.kind = VALUE_NULL};
  } else if (equal(name, "true") || equal(name, "false")) {
    *value = value_typed(sym_int(in->syms, *name == 't'), "bool");
  } else if (equal(name, "inf") || equal(name, "nan")) {
    *value = value_scalar(sym_float(in->syms, *name == 'i' ? INFINITY : NAN));
  } else if (declared_dtype(in->wrapper, expr, &dtype)) {
    *value = (Value){.kind = VALUE_DTYPE, .dtype = dtype};
    return dtype != 0;
  } else if (dialect_is_runtime_name(name)) {
    *value = opaque;
  } else if (starts_with(name, MEMORY_FORMAT)) {
    *value = (Value){.kind = VALUE_STRING, .text = name + strlen(MEMORY_FORMAT)};
  } else if (starts_with(name, "__") && ends_with(name, "_start")) {
    *value = (Value){.kind = VALUE_STRING, .text = name};
  } else {
    return wrapper_unknown(in->wrapper, expr->at, "unknown name '%s'", name);
  }
  return true;
}

static Variable *kernel_member(Interpreter *in, const char *name) {
  Variable *member = table_get(&in->kernels, name);
  if (!member) {
    member = NEW(in->arena, Variable);
    *member = (Variable){.name = name, .value = {.kind = VALUE_NULL}};
    table_put(&in->kernels, name, member);
  }
  return member;
}

// The variable that an expression stands for, or NULL after an error.
static Variable *place_of(Interpreter *in, const Expr *expr) {
  Variable *variable = expr->kind == EXPR_NAME ? table_get(&in->variables, expr->name) : NULL;
  if (variable)
    return variable;
  Value owner = {0}, index;
  size_t at;
  if ((expr->kind == EXPR_MEMBER || expr->kind == EXPR_INDEX) &&
      !evaluate(in, expr->operands[0], &owner))
    return NULL;
  if (expr->kind == EXPR_MEMBER && owner.kind == VALUE_KERNELS)
    return kernel_member(in, expr->name);
  if (expr->kind == EXPR_MEMBER && struct_member(owner, expr->name))
    return struct_member(owner, expr->name);
  if (expr->kind == EXPR_INDEX && owner.kind == VALUE_STRUCT)
    return evaluate(in, expr->operands[1], &index) &&
                   as_constant(in, index, expr->at, (int64_t)owner.count - 1, &at)
               ? &owner.variable[at]
               : NULL;
  if (expr->kind == EXPR_INDEX && owner.kind == VALUE_OUTPUTS && in->b.depth == 0)
    return evaluate(in, expr->operands[1], &index) &&
                   as_constant(in, index, expr->at, (int64_t)in->output_count - 1, &at)
               ? &in->outputs[at]
               : NULL;
  wrapper_unknown(in->wrapper, expr->at, "unknown variable '%s'",
                  expr->name ? expr->name : "in this expression");
  return NULL;
}

static bool evaluate_place(Interpreter *in, const Expr *expr, Value *value) {
  const Variable *variable = place_of(in, expr);
  *value = variable ? variable->value : opaque;
  return variable != NULL;
}

static bool evaluate_member(Interpreter *in, const Expr *expr, Value *value) {
  if (is_lazy_kernel(in, expr->operands[0]))
    return lazy_kernel_field(in, expr, value);
  if (!expr_is(expr->operands[0], EXPR_NAME, "this"))
    return evaluate_place(in, expr, value);
  *value = equal(expr->name, "kernels_") ? (Value){.kind = VALUE_KERNELS} : opaque;
  return value->kind == VALUE_KERNELS || equal(expr->name, "device_idx_") ||
         equal(expr->name, "cubin_dir_") ||
         wrapper_unknown(in->wrapper, expr->at, "unknown member '%s'", expr->name);
}

static bool evaluate_index(Interpreter *in, const Expr *expr, Value *value) {
  Value array, index;
  size_t at;
  if (!evaluate(in, expr->operands[0], &array))
    return false;
  if (array.kind == VALUE_OUTPUTS || array.kind == VALUE_STRUCT)
    return evaluate_place(in, expr, value);
  if (!as_kind(in, array, expr->at, VALUE_ARRAY) || !evaluate(in, expr->operands[1], &index) ||
      !as_constant(in, index, expr->at, (int64_t)array.count - 1, &at))
    return false;
  *value = array.items[at];
  return true;
}

static bool evaluate_address(Interpreter *in, const Expr *operand, Value *value) {
  Variable *variable;
  if (expr_is(operand, EXPR_CALL, "temporary_reference")) {
    variable = NEW(in->arena, Variable);
    variable->name = "temporary";
    if (!evaluate(in, operand, &variable->value))
      return false;
  } else {
    variable = place_of(in, operand);
  }
  *value = (Value){.kind = VALUE_ADDRESS, .variable = variable};
  return variable != NULL;
}

static bool evaluate_unary(Interpreter *in, const Expr *expr, Value *value) {
  char symbol = expr->name[0];
  if (symbol == '&')
    return evaluate_address(in, expr->operands[0], value);
  if (!evaluate(in, expr->operands[0], value))
    return false;
  if (symbol == '*' && value->kind == VALUE_ADDRESS) {
    *value = value->variable->value;
    return true;
  }
  if (symbol == '*')
    return as_kind(in, *value, expr->at, VALUE_KERNELS);
  return as_kind(in, *value, expr->at, VALUE_SCALAR) && scalar_unary(in, expr, value);
}

// The wrapper asks whether an input is aligned, which every run has made sure of.
static bool is_alignment_test(const Expr *expr, Value left, Value right) {
  return equal(expr->name, "&") && left.kind == VALUE_DATA && right.kind == VALUE_SCALAR &&
         left.tensor->buffer->kind == BUFFER_INPUT && sym_is(left.tensor->offset_bytes, 0) &&
         right.scalar->min >= 0 && right.scalar->max < AOTP_ALIGNMENT;
}

// An operand of &&, || or ?:. Where it is skipped, only its type counts.
static bool evaluate_unless(Interpreter *in, Sym skipped, const Expr *expr, Value *value) {
  Sym outer = in->skipped_when;
  size_t first = in->b.ops->count;
  in->skipped_when = sym_binary(in->syms, SYM_OR, outer ? outer : skipped, skipped);
  bool ok = evaluate(in, expr, value);
  in->skipped_when = outer;
  for (size_t i = first; ok && !sym_is(skipped, 0) && i < in->b.ops->count; i++)
    if (in->b.ops->items[i].kind != OP_CHECK)
      return wrapper_unknown(in->wrapper, expr->at, "unsupported step inside a condition");
  return ok;
}

static bool evaluate_scalar(Interpreter *in, const Expr *expr, Sym *scalar) {
  Value value;
  return evaluate(in, expr, &value) && as_scalar(in, value, expr->at, scalar);
}

static bool evaluate_logic(Interpreter *in, const Expr *expr, Value *value) {
  SymOp op = equal(expr->name, "&&") ? SYM_AND : SYM_OR;
  Value right;
  Sym a, b;
  if (!evaluate_scalar(in, expr->operands[0], &a))
    return false;
  Sym is_false = sym_unary(in->syms, SYM_NOT, a);
  Sym decides = op == SYM_AND ? is_false : sym_unary(in->syms, SYM_NOT, is_false);
  b = a;
  if (!sym_is(decides, 1) && !(evaluate_unless(in, decides, expr->operands[1], &right) &&
                               as_scalar(in, right, expr->at, &b)))
    return false;
  *value = value_typed(sym_binary(in->syms, op, a, b), "bool");
  return true;
}

static bool evaluate_binary(Interpreter *in, const Expr *expr, Value *value) {
  if (is_one_of(expr->name, "&&", "||"))
    return evaluate_logic(in, expr, value);
  Value left, right;
  if (!evaluate(in, expr->operands[0], &left) || !evaluate(in, expr->operands[1], &right))
    return false;
  if (is_alignment_test(expr, left, right))
    *value = value_scalar(sym_int(in->syms, 0));
  else if (equal(expr->name, "==") && right.kind == VALUE_NULL &&
           (left.kind == VALUE_NULL || left.kind == VALUE_KERNEL))
    *value = value_typed(sym_int(in->syms, left.kind == VALUE_NULL), "bool");
  else
    return as_kind(in, left, expr->at, VALUE_SCALAR) &&
           as_kind(in, right, expr->at, VALUE_SCALAR) &&
           scalar_binary(in, expr, left, right, value);
  return true;
}

static bool evaluate_conditional(Interpreter *in, const Expr *expr, Value *value) {
  Syms *syms = in->syms;
  Sym condition;
  Value then, otherwise;
  if (!evaluate_scalar(in, expr->operands[0], &condition))
    return false;
  Sym is_false = sym_unary(syms, SYM_NOT, condition);
  if (!evaluate_unless(in, is_false, expr->operands[1], &then) ||
      !evaluate_unless(in, sym_unary(syms, SYM_NOT, is_false), expr->operands[2], &otherwise))
    return false;
  *value = sym_is(is_false, 0) ? then : otherwise;
  if (sym_is_constant(is_false) && value->kind != VALUE_SCALAR)
    return true;
  if (!as_kind(in, then, expr->operands[1]->at, VALUE_SCALAR) ||
      !as_kind(in, otherwise, expr->operands[2]->at, VALUE_SCALAR))
    return false;
  const ScalarType *type = common_type(then, otherwise);
  if (value_type(then) == value_type(otherwise))
    type = value_type(then);
  if (type->is_float) { // Which cannot fail.
    scalar_convert(in, type, expr->at, &then);
    scalar_convert(in, type, expr->at, &otherwise);
  }
  Sym chosen = sym_select(syms, condition, then.scalar, otherwise.scalar);
  *value = value_typed(chosen, type->name);
  return type->is_float || type->min < 0 || scalar_result(in, type, expr->at, chosen, value);
}

static bool evaluate_operands(Interpreter *in, const Expr *expr, Value *values) {
  for (size_t i = 0; i < expr->count; i++)
    if (!evaluate(in, expr->operands[i], &values[i]))
      return false;
  return true;
}

static bool evaluate_braces(Interpreter *in, const Expr *expr, Value *value) {
  if (expr->name && !is_one_of(expr->name, "std::array", "c10::complex"))
    return wrapper_unknown(in->wrapper, expr->at, "unsupported type '%s'", expr->name);
  Value *items = NEW_ARRAY(in->arena, Value, expr->count);
  *value = (Value){.kind = VALUE_ARRAY, .items = items, .count = expr->count};
  return evaluate_operands(in, expr, items) && (!expr_is(expr, EXPR_BRACES, "std::array") ||
                                                items_convert(in, expr->type, expr->at, value));
}

static bool evaluate_call(Interpreter *in, const Expr *expr, Value *value) {
  Value few[8];
  Value *args = expr->count > COUNT(few) ? NEW_ARRAY(in->arena, Value, expr->count) : few;
  *value = opaque;
  if (!evaluate_operands(in, expr, args))
    return false;
  in->b.loc.at = in->launcher ? in->launch_at : expr->at;
  return (expr->kind == EXPR_METHOD ? method_call : dialect_call)(in, expr, args, value);
}

static bool evaluate_assign(Interpreter *in, const Expr *expr, Value *value) {
  Variable *variable =
      evaluate(in, expr->operands[1], value) ? place_of(in, expr->operands[0]) : NULL;
  return variable && variable_set(in, variable, expr->at, *value);
}

static bool evaluate_kind(Interpreter *in, const Expr *expr, Value *value) {
  switch (expr->kind) {
  case EXPR_INTEGER:
    *value = value_typed(sym_int(in->syms, expr->integer),
                         in->wrapper->is_formula ? "int64_t" : expr->type);
    return true;
  case EXPR_FLOAT:
    *value = value_typed(sym_float(in->syms, expr->real), expr->type);
    return true;
  case EXPR_STRING:
    *value = (Value){.kind = VALUE_STRING, .text = expr->name};
    return true;
  case EXPR_NAME:
    return evaluate_name(in, expr, value);
  case EXPR_CALL:
  case EXPR_METHOD:
    return evaluate_call(in, expr, value);
  case EXPR_MEMBER:
    return evaluate_member(in, expr, value);
  case EXPR_INDEX:
    return evaluate_index(in, expr, value);
  case EXPR_UNARY:
    return evaluate_unary(in, expr, value);
  case EXPR_BINARY:
    return evaluate_binary(in, expr, value);
  case EXPR_ASSIGN:
    return evaluate_assign(in, expr, value);
  case EXPR_CONDITIONAL:
    return evaluate_conditional(in, expr, value);
  case EXPR_CAST:
    return evaluate(in, expr->operands[0], value) &&
           (value->kind != VALUE_SCALAR || scalar_type(expr->type) ||
            wrapper_unknown(in->wrapper, expr->at, "unsupported cast to '%s'", expr->type)) &&
           value_convert(in, expr->type, expr->at, value);
  default:
    return evaluate_braces(in, expr, value);
  }
}

bool evaluate(Interpreter *in, const Expr *expr, Value *value) {
  *value = (Value){0};
  if (in->fuel == 0)
    return fail(in, expr->at, "the wrapper does far more work than its size explains");
  in->fuel--;
  bool ok = evaluate_kind(in, expr, value);
  if (in->skipped_when && sym_is(in->skipped_when, 1))
    in->syms->fault = NULL;
  return ok && (!in->syms->fault || fail(in, expr->at, "%s", in->syms->fault));
}
