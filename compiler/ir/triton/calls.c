// The functions that Inductor's kernels call.
#include "compiler/ir/triton/reader.h"

#include <string.h>

static const Tensor *tensor_of(const Reader *r, const TritonValue *pointer) {
  bool is_element = pointer->kind == TRITON_POINTER && pointer->node;
  return is_element ? r->op->operands[GRID_AXES + pointer->argument].tensor : NULL;
}

// Leaves `mask` NULL for one that is true everywhere.
static bool mask_read(const TritonValue *value, const BodyNode **mask) {
  *mask = NULL;
  if (value->kind != TRITON_NODE)
    return value->kind == TRITON_NONE;
  if (value->node->op != BODY_INTEGER || !sym_is(value->node->integer, 1))
    *mask = value->node;
  return value->node->type == AOTP_BOOL;
}

// A load may follow a store to its buffer only if it takes back what that stored.
static bool load_forward(const Reader *r, const BodyNode *load, TritonValue *result) {
  for (size_t i = r->body->stores.count; i-- > 0;) {
    const BodyStore *store = &r->body->stores.items[i];
    if (buffer_resolve(store->tensor->buffer) == buffer_resolve(load->tensor->buffer)) {
      *result = triton_value(store->value);
      return store->tensor == load->tensor && store->index == load->a && !store->mask && !load->b;
    }
  }
  return true;
}

static bool call_load(Reader *r, const TritonCall *call, TritonValue *result) {
  const TritonValue *pointer = &call->args[0];
  BodyNode load = {BODY_LOAD, .a = pointer->node, .tensor = tensor_of(r, pointer)};
  if (!load.tensor || !mask_read(&call->args[1], &load.b))
    return false;
  load.type = load.tensor->dtype;
  TritonValue zero = triton_value(body_integer(r->body, AOTP_INT32, sym_int(r->body->syms, 0)));
  if (load.b)
    load.c = triton_node(r, call->other.kind == TRITON_NONE ? &zero : &call->other, load.type);
  if (load.b && !load.c)
    return false;
  r->accesses[pointer->argument] |= ACCESS_READ;
  *result = triton_value(body_node(r->body, load));
  return load_forward(r, &load, result);
}

static bool call_store(Reader *r, const TritonCall *call, TritonValue *result) {
  const TritonValue *pointer = &call->args[0];
  BodyStore store = {.tensor = tensor_of(r, pointer), .index = pointer->node};
  const BodyNode *value = triton_node(r, &call->args[1], 0);
  // Triton stores truth values as bytes, so another type would be truncated and not tested.
  if (!store.tensor || !value || !mask_read(&call->args[2], &store.mask) ||
      (store.tensor->dtype == AOTP_BOOL && value->type != AOTP_BOOL))
    return false;
  store.value = body_cast(r->body, store.tensor->dtype, value);
  r->accesses[pointer->argument] |= ACCESS_WRITE;
  PUSH(r->body->arena, &r->body->stores, store);
  *result = (TritonValue){.kind = TRITON_NONE};
  return true;
}

static bool call_assert(Reader *r, const TritonCall *call, TritonValue *result) {
  const BodyNode *holds;
  if (!mask_read(&call->args[0], &holds))
    return false;
  if (holds)
    PUSH(r->body->arena, &r->body->assertions, holds);
  *result = (TritonValue){.kind = TRITON_NONE};
  return true;
}

static bool call_barrier(Reader *r, const TritonCall *call, TritonValue *result) {
  (void)r, (void)call;
  *result = (TritonValue){.kind = TRITON_NONE};
  return true;
}

static bool convert(Reader *r, const TritonValue *value, const TritonValue *to,
                    TritonValue *result) {
  const BodyNode *node = to->kind == TRITON_TYPE ? triton_node(r, value, to->type) : NULL;
  *result = triton_value(node);
  return node;
}

static bool call_to(Reader *r, const TritonCall *call, TritonValue *result) {
  *result = call->args[0];
  if (result->kind == TRITON_LANES) // Truth values are reduced as bytes.
    return result->fold == FOLD_ANY && call->args[1].type == AOTP_INT8;
  return convert(r, &call->args[0], &call->args[1], result);
}

static bool call_full(Reader *r, const TritonCall *call, TritonValue *result) {
  return convert(r, &call->args[1], &call->args[2], result);
}

static bool call_zeros(Reader *r, const TritonCall *call, TritonValue *result) {
  TritonValue zero = triton_value(body_integer(r->body, AOTP_INT32, sym_int(r->body->syms, 0)));
  return convert(r, &zero, &call->args[1], result);
}

static bool call_broadcast(Reader *r, const TritonCall *call, TritonValue *result) {
  (void)r;
  *result = call->args[0];
  return result->kind == TRITON_NODE || result->kind == TRITON_NUMBER;
}

static bool call_where(Reader *r, const TritonCall *call, TritonValue *result) {
  const TritonValue *then = &call->args[1], *otherwise = &call->args[2];
  const BodyNode *mask;
  if (call->args[0].kind == TRITON_NONE || !mask_read(&call->args[0], &mask))
    return false;
  if (then->kind == TRITON_STEPPED) {
    *result = *then;
    return !mask && otherwise->kind == TRITON_CARRIED && otherwise->start == then->start;
  }
  aotp_dtype type = triton_common_type(then, otherwise);
  if (!type)
    return false;
  const BodyNode *b = triton_node(r, then, type), *c = triton_node(r, otherwise, type);
  *result = triton_value(
      mask ? body_node(r->body, (BodyNode){BODY_WHERE, type, .a = mask, .b = b, .c = c}) : b);
  result->filler = mask ? NULL : c;
  return true;
}

// Triton's own passes over NaN unless it is told not to.
static bool call_extreme(Reader *r, const TritonCall *call, TritonValue *result) {
  const TritonValue *args = call->args;
  bool is_ours = !starts_with(call->name, "tl.") || args[2].kind == TRITON_IGNORED;
  aotp_dtype type = triton_common_type(&args[0], &args[1]);
  return (is_ours || (type && !body_type_is_float(type))) &&
         triton_binary(r, ends_with(call->name, "maximum") ? BODY_MAXIMUM : BODY_MINIMUM, args[0],
                       args[1], result);
}

// Of sizes, on which C's division agrees.
static bool call_floor_divide(Reader *r, const TritonCall *call, TritonValue *result) {
  if (!triton_binary(r, BODY_DIVIDE, call->args[0], call->args[1], result))
    return false;
  const BodyNode *a = result->node->a, *b = result->node->b;
  BodySpace space = body_space(r->body);
  BodyStrides x, y;
  if (a->axes || b->axes || !body_strides(r->body, &space, a, &x) ||
      !body_strides(r->body, &space, b, &y) || sym_is(y.offset, 0))
    return result->node->is_natural;
  result->node =
      body_integer(r->body, a->type, sym_binary(r->body->syms, SYM_FLOOR_DIV, x.offset, y.offset));
  return true;
}

static const char *function_name(const char *name, size_t count) {
  static const char *const unary[] = {
      "abs",   "acos",  "acosh", "asin",  "asinh",     "atan",    "atanh", "ceil",
      "cos",   "cosh",  "erf",   "erfc",  "exp",       "exp2",    "expm1", "floor",
      "isinf", "isnan", "log",   "log10", "log1p",     "log2",    "rsqrt", "sin",
      "sinh",  "sqrt",  "tan",   "tanh",  "nearbyint", "signbit", "trunc", NULL};
  const char *dot = strrchr(name, '.'), *own = dot ? dot + 1 : "";
  if (starts_with(name, "libdevice."))
    return (count == 1 ? string_is_listed(own, unary)
                       : count == 2 && is_one_of(own, "pow", "fmod", "atan2", "copysign"))
               ? own
               : NULL;
  if (count == 3)
    return equal(name, "tl.fma") ? own : NULL;
  if (count == 2)
    return is_one_of(name, "tl.div_rn", "triton.language.div_rn") ? own : NULL;
  if (count > 1)
    return NULL;
  if (is_one_of(name, "tl_math.exp", "tl.exp"))
    return "fast_exp";
  if (equal(name, "tl.sqrt_rn"))
    return "sqrt";
  return is_one_of(name, "tl.sigmoid", "tl.abs", "tl_math.abs", "tl_math.log", "tl_math.sin",
                   "tl_math.cos", "tl.rsqrt")
             ? own
             : NULL;
}

static bool call_math(Reader *r, const TritonCall *call, TritonValue *result) {
  const char *function = function_name(call->name, call->count);
  aotp_dtype type = triton_common_type(&call->args[0], &call->args[call->count - 1]);
  if (function && equal(function, "abs") && (type == AOTP_INT32 || type == AOTP_INT64)) {
    const BodyNode *a = triton_node(r, &call->args[0], type);
    *result = triton_value(body_binary(r->body, BODY_MAXIMUM, a,
                                       body_node(r->body, (BodyNode){BODY_NEGATE, type, .a = a})));
    return true;
  }
  if (!function || (type != AOTP_FLOAT32 && type != AOTP_FLOAT64))
    return false;
  const BodyNode *args[3] = {0};
  for (size_t i = 0; i < call->count; i++) {
    args[i] = triton_node(r, &call->args[i], type);
    if (triton_common_type(&call->args[0], &call->args[i]) != type)
      return false;
  }
  type = is_one_of(function, "isnan", "isinf", "signbit") ? AOTP_BOOL : type;
  *result = triton_value(
      body_node(r->body, (BodyNode){BODY_CALL, type, args[0], args[1], args[2],
                                    .function = arena_format(r->body->arena, "%s", function)}));
  return true;
}

static const struct {
  const char *name;
  size_t least, most; // Arguments.
  bool (*call)(Reader *r, const TritonCall *call, TritonValue *result);
} functions[] = {
    {"tl.load", 1, 2, call_load},
    {"tl.store", 2, 3, call_store},
    {"tl.device_assert", 1, 2, call_assert},
    {"tl.debug_barrier", 0, 0, call_barrier},
    {"to", 2, 2, call_to},
    {"tl.full", 3, 3, call_full},
    {"tl.zeros", 2, 2, call_zeros},
    {"tl.broadcast_to", 2, 4, call_broadcast},
    {"tl.where", 3, 3, call_where},
    {"tl.maximum", 2, 3, call_extreme},
    {"tl.minimum", 2, 3, call_extreme},
    {"triton_helpers.maximum", 2, 2, call_extreme},
    {"triton_helpers.minimum", 2, 2, call_extreme},
    {"triton_helpers.div_floor_integer", 2, 2, call_floor_divide},
};

bool triton_call(Reader *r, const TritonCall *call, TritonValue *result) {
  if (call->other.kind != TRITON_NONE && !equal(call->name, "tl.load"))
    return false;
  for (size_t i = 0; i < COUNT(functions); i++)
    if (equal(call->name, functions[i].name))
      return call->count >= functions[i].least && call->count <= functions[i].most &&
             functions[i].call(r, call, result);
  return call->count > 0 && (call_math(r, call, result) || triton_reduction(r, call, result));
}
