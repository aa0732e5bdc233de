#include "compiler/frontend/wrapper/declared.h"

#include "compiler/frontend/wrapper/dialect.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

#include <string.h>

bool declared_dtype(const Wrapper *wrapper, const Expr *expr, aotp_dtype *dtype) {
  const char *prefix = expr->kind == EXPR_NAME ? "cached_torch_dtype_" : "aoti_torch_dtype_";
  if ((expr->kind != EXPR_NAME && expr->kind != EXPR_CALL) || !starts_with(expr->name, prefix))
    return false;
  *dtype = aotp_dtype_named(expr->name + strlen(prefix));
  if (!*dtype)
    wrapper_error(wrapper, expr->at, "unsupported element type '%s'", expr->name + strlen(prefix));
  return true;
}

static bool count_read(Wrapper *wrapper, const Expr *expr, int64_t limit, int64_t *count) {
  *count = expr->integer;
  return (expr->kind == EXPR_INTEGER && expr->integer >= 0 && expr->integer <= limit) ||
         wrapper_error(wrapper, expr->at, "expected a number from 0 to %lld", (long long)limit);
}

static bool sizes_read(Wrapper *wrapper, const Expr *expr, int64_t *sizes, int *rank) {
  if (expr->kind != EXPR_BRACES || expr->count > AOTP_MAX_RANK)
    return wrapper_error(wrapper, expr->at, "expected a list of at most %d sizes", AOTP_MAX_RANK);
  *rank = (int)expr->count;
  for (size_t i = 0; i < expr->count; i++)
    if (!count_read(wrapper, expr->operands[i], INT64_MAX, &sizes[i]))
      return false;
  return true;
}

static bool string_read(Wrapper *wrapper, const Expr *expr, const char **string) {
  *string = expr->name;
  return expr->kind == EXPR_STRING || wrapper_error(wrapper, expr->at, "expected a string");
}

// constants_info_[i].`field` = `value`
static bool field_read(Wrapper *wrapper, DeclaredConstant *constant, const Expr *field,
                       const Expr *value) {
  const char *name = field->name;
  const int64_t limit = (int64_t)1 << 40;
  value = value->kind == EXPR_CAST ? value->operands[0] : value;
  constant->at = constant->at ? constant->at : field->at;
  if (equal(name, "name") || equal(name, "original_fqn"))
    return string_read(wrapper, value, *name == 'n' ? &constant->name : &constant->original_name);
  if (equal(name, "offset") || equal(name, "data_size"))
    return count_read(wrapper, value, limit,
                      *name == 'o' ? &constant->offset : &constant->storage_bytes);
  if (equal(name, "shape"))
    return sizes_read(wrapper, value, constant->shape, &constant->rank);
  if (equal(name, "stride"))
    return sizes_read(wrapper, value, constant->strides, &constant->stride_count);
  if (equal(name, "dtype") && declared_dtype(wrapper, value, &constant->dtype))
    return constant->dtype != 0;
  if (equal(name, "from_folded")) {
    constant->folded = expr_is(value, EXPR_NAME, "true");
    if (constant->folded || expr_is(value, EXPR_NAME, "false"))
      return true;
  }
  constant->on_cpu |= expr_is(value, EXPR_NAME, "cached_torch_device_type_cpu");
  constant->is_buffer |= expr_is(value, EXPR_NAME, "torch::aot_inductor::ConstantType::Buffer");
  // Parameter or buffer, CPU or GPU: all go to the GPU, and the ops tell which are state.
  if (equal(name, "type") || equal(name, "device_type") ||
      (equal(name, "layout") && expr_is(value, EXPR_NAME, "cached_torch_layout_strided")))
    return true;
  return wrapper_unknown(wrapper, field->at, "unsupported '%s' of a constant", name);
}

static bool constructor_statement(Wrapper *wrapper, Declared *declared, const Stmt *stmt) {
  const Expr *expr = stmt->kind == STMT_EXPR ? stmt->expr : NULL;
  const Expr *field = expr_is(expr, EXPR_ASSIGN, NULL) ? expr->operands[0] : NULL;
  if (expr_is(field, EXPR_NAME, "in_spec_") && expr->operands[1]->kind == EXPR_STRING)
    declared->input_spec = expr->operands[1]->name;
  if (expr_is(field, EXPR_NAME, "out_spec_") && expr->operands[1]->kind == EXPR_STRING)
    declared->output_spec = expr->operands[1]->name;
  if (expr && dialect_is_glue(expr))
    return true;
  const Expr *item = expr_is(field, EXPR_MEMBER, NULL) ? field->operands[0] : NULL;
  const Expr *table = expr_is(item, EXPR_INDEX, NULL) ? item->operands[0] : NULL;
  if ((expr_is(table, EXPR_NAME, "inputs_info_") || expr_is(table, EXPR_NAME, "outputs_info_")) &&
      expr_is(field, EXPR_MEMBER, "name"))
    return true;
  if (!table || !expr_is(table, EXPR_NAME, "constants_info_"))
    return wrapper_unknown(wrapper, stmt->at, "unsupported statement '%.*s' in the constructor",
                           (int)strcspn(stmt->at, " (;\n"), stmt->at);
  int64_t index;
  return count_read(wrapper, item->operands[1], (int64_t)declared->constant_count - 1, &index) &&
         field_read(wrapper, &declared->constants[index], field, expr->operands[1]);
}

// : AOTInductorModelBase(inputs, outputs, constants, device, folder, weights inside?) { statements
// }
static bool constructor_read(Wrapper *wrapper, Declared *declared) {
  const Function *constructor = wrapper_function(wrapper, WRAPPER_CONSTRUCTOR);
  if (!constructor)
    return false;
  const Expr *base = constructor->base;
  if (!expr_is(base, EXPR_CALL, "AOTInductorModelBase") || base->count < 3 || base->count > 6)
    return wrapper_unknown(wrapper, constructor->open->at,
                           "expected AOTInductorModelBase(...) with 3 to 6 arguments");
  size_t *counts[] = {&declared->input_count, &declared->output_count, &declared->constant_count};
  for (size_t i = 0; i < COUNT(counts); i++) {
    int64_t count;
    if (!count_read(wrapper, base->operands[i], MAX_TENSORS, &count))
      return false;
    *counts[i] = (size_t)count;
  }
  declared->constants = NEW_ARRAY(wrapper->arena, DeclaredConstant, declared->constant_count);
  for (const Stmt *stmt = constructor->body; stmt; stmt = stmt->next)
    if (!constructor_statement(wrapper, declared, stmt))
      return false;
  for (size_t i = 0; i < declared->constant_count; i++) {
    const DeclaredConstant *constant = &declared->constants[i];
    if (!constant->name || !constant->dtype || constant->rank != constant->stride_count)
      return wrapper_error(wrapper, constant->at ? constant->at : base->at,
                           "constant %zu lacks its name, its type or a stride for each size", i);
  }
  return true;
}

// output_handles[i] = constants_->at(j)
static bool folded_note(Wrapper *wrapper, Declared *declared, const Expr *expr) {
  int64_t output, constant;
  if (!count_read(wrapper, expr->operands[0]->operands[1], MAX_TENSORS, &output) ||
      !count_read(wrapper, expr->operands[1]->operands[1], (int64_t)declared->constant_count - 1,
                  &constant))
    return false;
  while (declared->folded.count <= (size_t)output)
    PUSH(wrapper->arena, &declared->folded, SIZE_MAX);
  declared->folded.items[output] = (size_t)constant;
  return true;
}

// The rest of const_run_impl only hands the results to PyTorch's container.
static bool folded_read(Wrapper *wrapper, Declared *declared) {
  const Function *function = wrapper_function(wrapper, "const_run_impl");
  for (const Stmt *stmt = function ? function->body : NULL; stmt; stmt = stmt->next) {
    const Expr *expr = stmt->expr;
    if (expr_is(expr, EXPR_ASSIGN, NULL) && expr_is(expr->operands[0], EXPR_INDEX, NULL) &&
        expr_is(expr->operands[1], EXPR_METHOD, "at") && expr->operands[1]->count == 2 &&
        !folded_note(wrapper, declared, expr))
      return false;
  }
  return function != NULL;
}

bool declared_read(Wrapper *wrapper, Declared *declared) {
  if (!constructor_read(wrapper, declared))
    return false;
  declared->inputs = NEW_ARRAY(wrapper->arena, DeclaredInput, declared->input_count);
  for (size_t i = 0; i < declared->input_count; i++)
    if (!declared_input_read(wrapper, i, &declared->inputs[i]))
      return false;
  for (size_t i = 0; i < declared->constant_count; i++)
    if (declared->constants[i].folded)
      return folded_read(wrapper, declared);
  return true;
}
