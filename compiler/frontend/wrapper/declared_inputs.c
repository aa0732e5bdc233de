// Reads an input's type, sizes, bounds and strides from the conditions of check_input_N.
#include "compiler/frontend/wrapper/declared.h"

#include "compiler/support/text.h"

#include <string.h>

typedef struct {
  Wrapper *wrapper;
  DeclaredInput *input;
  const char *sizes, *strides; // The variables that hold them.
} Check;

static bool check_unsupported(const Check *check, const Stmt *stmt) {
  return wrapper_unknown(check->wrapper, stmt->at,
                         "unsupported statement '%.*s' in an input's check",
                         (int)strcspn(stmt->at, "{;\n"), stmt->at);
}

static bool declaration_read(Check *check, const Stmt *stmt) {
  const Expr *expr = stmt->expr;
  if (expr && declared_dtype(check->wrapper, expr, &check->input->dtype))
    return check->input->dtype != 0;
  if (expr_is(expr, EXPR_CALL, "ConstantHandle"))
    check->input->name = stmt->name;
  else if (expr_is(expr, EXPR_METHOD, "sizes"))
    check->sizes = stmt->name;
  else if (expr_is(expr, EXPR_METHOD, "strides"))
    check->strides = stmt->name;
  else if (expr && expr->kind != EXPR_INTEGER)
    return check_unsupported(check, stmt);
  return true;
}

static bool constant_of(const Expr *expr, int64_t *value) {
  bool negative = expr_is(expr, EXPR_UNARY, "-");
  expr = negative ? expr->operands[0] : expr;
  *value = negative || expr->integer < 0 ? 0 : expr->integer; // No size is below 0.
  return expr->kind == EXPR_INTEGER;
}

// Which fact `array`[dim] `relation` N states, or NULL.
static int64_t *fact_for(const Check *check, const Expr *array, const char *relation) {
  DeclaredInput *input = check->input;
  if (check->strides && expr_is(array, EXPR_NAME, check->strides))
    return equal(relation, "!=") ? input->strides : NULL;
  if (!check->sizes || !expr_is(array, EXPR_NAME, check->sizes))
    return NULL;
  return equal(relation, "!=")  ? input->shape
         : equal(relation, "<") ? input->min
         : equal(relation, ">") ? input->max
                                : NULL;
}

// if (N != size[d]), (N != stride[d]), (size[d] < N) or (size[d] > N), each of which throws; or the
// comparison of the expected type or device with the real one.
static bool condition_read(Check *check, const Stmt *stmt) {
  const Expr *test = stmt->expr;
  if (test->kind != EXPR_BINARY || stmt->otherwise)
    return check_unsupported(check, stmt);
  const Expr *left = test->operands[0], *right = test->operands[1];
  bool differs = equal(test->name, "!=");
  if (differs && left->kind == EXPR_NAME && right->kind == EXPR_NAME)
    return true;
  bool flipped = differs && right->kind == EXPR_INDEX;
  const Expr *item = flipped ? right : left;
  int64_t *facts = item->kind == EXPR_INDEX ? fact_for(check, item->operands[0], test->name) : NULL;
  int64_t dim, value;
  if (!facts || !constant_of(item->operands[1], &dim) ||
      !constant_of(flipped ? left : right, &value))
    return check_unsupported(check, stmt);
  if (dim >= AOTP_MAX_RANK)
    return wrapper_error(check->wrapper, item->at, "an input may have at most %d dimensions",
                         AOTP_MAX_RANK);
  facts[dim] = facts == check->input->max ? upper_bound_of(value) : value;
  check->input->rank = dim >= check->input->rank ? (int)dim + 1 : check->input->rank;
  return true;
}

static bool statement_read(Check *check, const Stmt *stmt) {
  check->input->on_cpu |= expr_is(stmt->expr, EXPR_INTEGER, NULL) && stmt->expr->integer == 0 &&
                          stmt->name && ends_with(stmt->name, "_expected_device_type");
  if (stmt->kind == STMT_DECLARE)
    return declaration_read(check, stmt);
  if (stmt->kind == STMT_IF)
    return condition_read(check, stmt);
  const Expr *call = stmt->kind == STMT_EXPR ? stmt->expr : NULL;
  if (expr_is(call, EXPR_CALL, "AOTI_TORCH_ERROR_CODE_CHECK") && call->count == 1)
    call = call->operands[0];
  return expr_is(call, EXPR_CALL, "aoti_torch_get_dtype") ||
         expr_is(call, EXPR_CALL, "aoti_torch_get_device_type") || check_unsupported(check, stmt);
}

bool declared_input_read(Wrapper *wrapper, size_t index, DeclaredInput *input) {
  const Function *function =
      wrapper_function(wrapper, arena_format(wrapper->arena, "check_input_%zu", index));
  if (!function)
    return false;
  *input = (DeclaredInput){.at = function->parameters[-1].at, .name = "input"};
  for (int dim = 0; dim < AOTP_MAX_RANK; dim++) {
    input->shape[dim] = input->strides[dim] = input->min[dim] = UNSTATED;
    input->max[dim] = INT64_MAX;
  }
  Check check = {.wrapper = wrapper, .input = input};
  for (const Stmt *stmt = function->body; stmt; stmt = stmt->next)
    if (!statement_read(&check, stmt))
      return false;
  for (int dim = 0; dim < input->rank; dim++)
    if (input->min[dim] > input->max[dim])
      return wrapper_error(wrapper, input->at, "no size fits the bounds of dimension %d", dim);
  return input->dtype || wrapper_error(wrapper, input->at, "the input's type is not stated");
}
