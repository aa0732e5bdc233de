// Hands a call of ATen, through its C shim or the proxy executor, to its lowering, with the
// arguments that its signature describes.
#include "compiler/frontend/wrapper/own_operator.h"

#include "compiler/frontend/aten/lower.h"
#include "compiler/support/text.h"

#include <ctype.h>
#include <string.h>

const char *fallback_name(const char *callee) {
  if (!starts_with(callee, "aoti_torch_"))
    return NULL;
  callee += strlen("aoti_torch_");
  bool has_device = starts_with(callee, "cuda_") || starts_with(callee, "cpu_");
  return has_device ? strchr(callee, '_') + 1 : callee;
}

const char *fallback_name_of_target(Arena *arena, const char *target) {
  if (!starts_with(target, "aten::"))
    return target;
  char *name = arena_format(arena, "%s", target + strlen("aten::"));
  char *overload = strchr(name, '.');
  if (overload)
    *overload = equal(overload, ".default") ? '\0' : '_';
  return name;
}

// ---- Arguments ----

static Value through_pointer(Value value) {
  return value.kind == VALUE_ADDRESS ? value.variable->value : value;
}

// An absent list is an empty one.
static bool list_read(Interpreter *in, const char *at, Value list, Operand *operand) {
  size_t count = list.kind == VALUE_ARRAY ? list.count : 0;
  Sym *items = NEW_ARRAY(in->arena, Sym, count);
  *operand = (Operand){.kind = OPERAND_LIST, .count = count, .list = items};
  for (size_t i = 0; i < count; i++)
    if (!as_scalar(in, list.items[i], at, &items[i]))
      return false;
  return list.kind == VALUE_NULL || as_kind(in, list, at, VALUE_ARRAY);
}

static bool tensors_read(Interpreter *in, const char *at, Value list, Operand *operand) {
  if (!as_kind(in, list, at, VALUE_ARRAY))
    return false;
  const Tensor **items = NEW_ARRAY(in->arena, const Tensor *, list.count);
  *operand = (Operand){
      .kind = OPERAND_TENSORS, .access = ACCESS_READ, .count = list.count, .tensors = items};
  for (size_t i = 0; i < list.count; i++) {
    Value item = through_pointer(list.items[i]);
    if (item.kind != VALUE_NULL && !as_tensor(in, item, at, &items[i]))
      return false;
  }
  return true;
}

static bool integers_read(Interpreter *in, const char *at, Value list, Operand *operand) {
  bool ok = list_read(in, at, list, operand);
  for (size_t i = 0; ok && i < operand->count; i++)
    ok = !operand->list[i]->is_float || fail(in, at, "expected a list of integers");
  return ok;
}

// A default that the schema gives is passed as its number in c10::ScalarType, and is always int64.
static Value dtype_given(Value value) {
  enum { SCALAR_TYPE_LONG = 4 };
  bool is_long = value.kind == VALUE_SCALAR && sym_is(value.scalar, SCALAR_TYPE_LONG);
  return is_long ? (Value){.kind = VALUE_DTYPE, .dtype = AOTP_INT64} : value;
}

bool fallback_operand(Interpreter *in, const char *at, char letter, Value value, Operand *operand) {
  if (letter == 'l' || letter == 'L' || letter == 'w')
    return (letter == 'l'   ? integers_read
            : letter == 'w' ? list_read
                            : tensors_read)(in, at, value, operand);
  *operand = (Operand){.kind = OPERAND_SCALAR};
  if (value.kind == VALUE_NULL && isupper((unsigned char)letter)) {
    operand->kind = OPERAND_NONE;
    return true;
  }
  switch (tolower((unsigned char)letter)) {
  case 't':
    *operand = (Operand){.kind = OPERAND_TENSOR, .access = ACCESS_READ};
    return as_tensor(in, value, at, &operand->tensor);
  case 'i':
    return as_integer(in, value, at, &operand->scalar);
  case 'f':
    return value_convert(in, "double", at, &value) && as_scalar(in, value, at, &operand->scalar);
  case 'v':
    return value.kind == VALUE_ARRAY ? list_read(in, at, value, operand)
                                     : as_scalar(in, value, at, &operand->scalar);
  case 'd':
    value = dtype_given(value);
    operand->scalar = sym_int(in->syms, value.kind == VALUE_DTYPE ? value.dtype : 0);
    return as_kind(in, value, at, VALUE_DTYPE);
  default:
    *operand = (Operand){.kind = OPERAND_STRING, .string = value.text};
    return as_kind(in, value, at, VALUE_STRING);
  }
}

static bool argument_add(Interpreter *in, const char *at, char letter, Value value, Call *call) {
  if (letter == 'x' || letter == 'X')
    return value.kind == VALUE_NULL || as_kind(in, value, at, VALUE_OPAQUE);
  return fallback_operand(in, at, letter, value, &call->args[call->arg_count++]);
}

// ---- Calls ----

static bool call_lower(Interpreter *in, const Expr *expr, const char *callee, const Lowering *row,
                       Call *call, Variable *const *results) {
  in->b.callee = callee;
  in->b.label = in->b.label && *in->b.label ? in->b.label : call->name;
  call->states_strides = table_get(&in->wrapper->names, "assert_size_stride") != NULL;
  bool ok = inputs_finish(in) && row->lower(&in->b, call);
  const Tensor *first = call->args[0].tensor; // A scalar on the CPU may join a call on a GPU.
  bool on_cpu = starts_with(callee, "aoti_torch_cpu_") ||
                (first && first->rank > 0 && first->buffer->from_cpu);
  for (size_t i = 0; ok && on_cpu && i < call->result_count; i++)
    ok = !call->results[i] || cpu_result_check(in, call->name, call->results[i]);
  in->b.callee = NULL;
  for (size_t i = 0; ok && i < call->result_count; i++) {
    Value value = value_tensor(call->results[i]);
    if (!call->results[i])
      value = (Value){.kind = VALUE_MISSING,
                      .text = arena_format(in->arena, "result %zu of %s", i, callee)};
    ok = !results[i] || variable_set(in, results[i], expr->at, value);
  }
  return ok;
}

static size_t shim_parameters(char letter) {
  return strchr("lLwX", letter) ? 2 : 1;
}

// A list comes as a pointer and a length.
bool fallback_shim_value(Interpreter *in, const char *at, char letter, const Value *args,
                         Value *value) {
  *value = through_pointer(args[0]);
  return !strchr("lLw", letter) ||
         as_constant(in, args[1], at, value->kind == VALUE_ARRAY ? (int64_t)value->count : 0,
                     &value->count);
}

bool fallback_call(Interpreter *in, const Expr *expr, const Value *args, Value *result) {
  (void)result;
  const Operator *own = operator_find(in->files->operators, expr->name);
  if (own)
    return own_operator_shim(in, expr, own, args);
  Call call = {.name = fallback_name(expr->name)};
  const Lowering *row = call.name ? lowering_find(call.name) : NULL;
  if (!row)
    return wrapper_unknown(in->wrapper, expr->at, "unsupported call '%s'", expr->name);
  size_t letters = strcspn(row->signature, " "), count = 0;
  for (size_t i = 0; i < letters; i++)
    count += shim_parameters(row->signature[i]);
  if (count != expr->count)
    return wrapper_unknown(in->wrapper, expr->at,
                           "unsupported call of '%s' with %zu arguments; we know it with %zu",
                           expr->name, expr->count, count);
  Variable *results[CALL_MAX_ARGS] = {0};
  for (size_t i = 0, at = 0; i < letters; at += shim_parameters(row->signature[i++])) {
    char letter = row->signature[i];
    const char *place = expr->operands[at]->at;
    Value value = args[at];
    if (letter == 'r' && value.kind != VALUE_NULL && !as_kind(in, value, place, VALUE_ADDRESS))
      return false;
    if (letter == 'r')
      results[call.result_count++] = value.kind == VALUE_NULL ? NULL : value.variable;
    else if (letter != 'n' && (!fallback_shim_value(in, place, letter, args + at, &value) ||
                               !argument_add(in, place, letter, value, &call)))
      return false;
  }
  return call_lower(in, expr, expr->name, row, &call, results);
}

// The names after a signature's letters are those of its last parameters.
static const char *keyword_of(Arena *arena, const char *signature, size_t index) {
  const char *name = signature + strlen(signature);
  for (size_t last = strcspn(signature, "rn "); name && last > index; last--)
    name = memrchr(signature, ' ', (size_t)(name - signature));
  return name ? arena_copy(arena, name + 1, strcspn(name + 1, " ")) : NULL;
}

static bool proxied_arguments_add(Interpreter *in, const Expr *expr, const Lowering *row,
                                  const ProxyCall *proxied, Call *call) {
  size_t taken = 0;
  for (size_t i = 0; i < strcspn(row->signature, "rn "); i++) {
    const char *keyword = keyword_of(in->arena, row->signature, i);
    bool given = taken < proxied->args.count &&
                 (!keyword || equal(keyword, proxied->args.items[taken].name));
    Value value = given ? proxied->args.items[taken++].value : (Value){.kind = VALUE_NULL};
    if (!argument_add(in, expr->at, row->signature[i], value, call))
      return false;
  }
  return taken == proxied->args.count ||
         wrapper_unknown(in->wrapper, expr->at, "unsupported argument '%.64s' of '%s'",
                         proxied->args.items[taken].name, proxied->target);
}

bool fallback_call_proxied(Interpreter *in, const Expr *expr, const Value *args, Value *result) {
  (void)result;
  ProxyCall proxied;
  if (!proxy_decode(in, expr, args, &proxied))
    return false;
  const Operator *own = operator_find(in->files->operators, proxied.target);
  if (own)
    return own_operator_proxied(in, expr, own, &proxied);
  Call call = {.name = fallback_name_of_target(in->arena, proxied.target),
               .result_count = proxied.results.count};
  const Lowering *row = lowering_find(arena_format(in->arena, "%s_default", call.name));
  row = row ? row : lowering_find(call.name);
  if (!row)
    return wrapper_unknown(in->wrapper, expr->at, "unsupported call '%s'", proxied.target);
  if (call.result_count > CALL_MAX_ARGS)
    return fail(in, expr->at, "'%s' has %zu results; the limit is %d", proxied.target,
                call.result_count, CALL_MAX_ARGS);
  return proxied_arguments_add(in, expr, row, &proxied, &call) &&
         call_lower(in, expr, proxied.target, row, &call, proxied.results.items);
}
