#include "compiler/frontend/wrapper/proxy.h"

#include "compiler/frontend/operators/operators.h"
#include "compiler/support/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { NODE = 1, INTEGERS = 3, TENSORS = 5, ARGUMENT_COUNT };

typedef struct {
  Interpreter *in;
  const Expr *call;
  const char *target;
  Value integers, tensors;
  size_t integers_taken, tensors_taken;
  bool has_symbols, integers_differ;
} Decoder;

void proxy_open(Interpreter *in) {
  const char *wrapper = in->wrapper->source->name;
  const char *path = arena_format(in->arena, "%.*sjson", (int)(strlen(wrapper) - 3), wrapper);
  const Member *member =
      in->files->package ? package_find(in->arena, in->files->package, path) : NULL;
  if (member && member->source.text.data)
    in->proxied = json_loadb(member->source.text.data, member->source.text.size, 0, NULL);
}

void proxy_close(Interpreter *in) {
  json_decref(in->proxied);
  in->proxied = NULL;
}

static json_t *node_of(const Interpreter *in, const Expr *call) {
  if (call->count <= NODE || call->operands[NODE]->kind != EXPR_INTEGER)
    return NULL;
  json_t *nodes = json_object_get(in->proxied, "nodes");
  return json_object_get(json_array_get(nodes, (size_t)call->operands[NODE]->integer), "node");
}

static const char *string_of(Arena *arena, json_t *json) {
  return json_is_string(json) ? arena_format(arena, "%s", json_string_value(json)) : NULL;
}

const char *proxy_target(const Interpreter *in, const Expr *call) {
  return string_of(in->arena, json_object_get(node_of(in, call), "target"));
}

static const char *schema_type(json_t *tagged) {
  static const char *const types[][2] = {
      {"as_tensor", "Tensor"},  {"as_tensors", "Tensor[]"},  {"as_optional_tensors", "Tensor?[]"},
      {"as_none", "Tensor?"},   {"as_int", "SymInt"},        {"as_sym_int", "SymInt"},
      {"as_ints", "SymInt[]"},  {"as_sym_ints", "SymInt[]"}, {"as_float", "float"},
      {"as_floats", "float[]"}, {"as_bool", "bool"},         {"as_bools", "bool[]"},
      {"as_string", "str"},     {"as_device", "Device"},     {"as_scalar_type", "ScalarType"}};
  for (size_t i = 0; i < COUNT(types); i++)
    if (json_object_get(tagged, types[i][0]))
      return types[i][1];
  return NULL;
}

const char *proxy_schema(const Interpreter *in, const Expr *call, size_t *result_count) {
  json_t *inputs = json_object_get(node_of(in, call), "inputs");
  json_t *outputs = json_object_get(node_of(in, call), "outputs");
  Text text = {.arena = in->arena};
  text_format(&text, "%s(", proxy_target(in, call));
  for (size_t i = 0; i < json_array_size(inputs); i++) {
    const char *type = schema_type(json_object_get(json_array_get(inputs, i), "arg"));
    const char *name = json_string_value(json_object_get(json_array_get(inputs, i), "name"));
    if (!type || !name)
      return NULL;
    text_format(&text, "%s%s %s", i ? ", " : "", type, name);
  }
  text_add(&text, ") -> (");
  *result_count = 0;
  for (size_t i = 0; i < json_array_size(outputs); i++) {
    json_t *list = json_object_get(json_array_get(outputs, i), "as_tensors");
    *result_count += list ? json_array_size(list) : 1;
    text_format(&text, "%sTensor%s", i ? ", " : "", list ? "[]" : "");
  }
  text_add(&text, ")");
  return text.data;
}

static bool mismatch(const Decoder *d) {
  return fail(d->in, d->call->at,
              "the arguments of '%s' are not those in the wrapper's JSON; keep the files of one "
              "export together",
              d->target);
}

// Only a symbolic integer needs the wrapper's list. The others show that we keep our place in it.
static Value integer_take(Decoder *d, json_t *stated) {
  size_t at = d->integers_taken++;
  Value passed = at < d->integers.count ? d->integers.items[at] : (Value){0};
  d->has_symbols |= !stated;
  d->integers_differ |=
      passed.kind != VALUE_SCALAR || (stated && !sym_is(passed.scalar, json_integer_value(stated)));
  return stated ? value_scalar(sym_int(d->in->syms, json_integer_value(stated))) : passed;
}

// One that is not finite is a string, such as "-Infinity".
static Value float_of(const Decoder *d, json_t *json) {
  double real =
      json_is_string(json) ? strtod(json_string_value(json), NULL) : json_number_value(json);
  return value_scalar(sym_float(d->in->syms, real));
}

// The numbers are those of the enums in torch/_export/serde/schema.py.
static bool enum_read(const char *kind, json_int_t number, Value *value) {
  static const aotp_dtype dtypes[] = {
      [1] = AOTP_UINT8,       [2] = AOTP_INT8,           [3] = AOTP_INT16,
      [4] = AOTP_INT32,       [5] = AOTP_INT64,          [6] = AOTP_FLOAT16,
      [7] = AOTP_FLOAT32,     [8] = AOTP_FLOAT64,        [10] = AOTP_COMPLEX64,
      [11] = AOTP_COMPLEX128, [12] = AOTP_BOOL,          [13] = AOTP_BFLOAT16,
      [28] = AOTP_UINT16,     [29] = AOTP_FLOAT8_E4M3FN, [30] = AOTP_FLOAT8_E5M2,
      [34] = AOTP_UINT32,     [35] = AOTP_UINT64};
  static const char *const formats[] = {NULL, "contiguous_format", "channels_last",
                                        "channels_last_3d", "preserve_format"};
  enum { STRIDED = 7 };
  size_t index = (size_t)number;
  if (equal(kind, "as_scalar_type") && index < COUNT(dtypes) && dtypes[index])
    *value = (Value){.kind = VALUE_DTYPE, .dtype = dtypes[index]};
  else if (equal(kind, "as_memory_format") && index < COUNT(formats) && formats[index])
    *value = (Value){.kind = VALUE_STRING, .text = formats[index]};
  else if (equal(kind, "as_layout") && number == STRIDED)
    *value = (Value){.kind = VALUE_OPAQUE};
  else
    return false;
  return true;
}

static bool argument_read(Decoder *d, const char *kind, json_t *json, Value *value);

// tagged = {kind: value}
static bool tagged_read(Decoder *d, json_t *tagged, Value *value) {
  void *only = json_object_size(tagged) == 1 ? json_object_iter(tagged) : NULL;
  return only ? argument_read(d, json_object_iter_key(only), json_object_iter_value(only), value)
              : mismatch(d);
}

// The kind of a list is that of its items with an 's'.
static bool list_read(Decoder *d, const char *kind, json_t *list, Value *value) {
  size_t count = json_array_size(list);
  Value *items = NEW_ARRAY(d->in->arena, Value, count);
  *value = (Value){.kind = VALUE_ARRAY, .items = items, .count = count};
  kind = arena_copy(d->in->arena, kind, strlen(kind) - 1);
  for (size_t i = 0; i < count; i++)
    if (!argument_read(d, kind, json_array_get(list, i), &items[i]))
      return false;
  return true;
}

static bool argument_read(Decoder *d, const char *kind, json_t *json, Value *value) {
  Interpreter *in = d->in;
  if (json_is_array(json) && ends_with(kind, "s"))
    return list_read(d, kind, json, value);
  if (is_one_of(kind, "as_sym_int", "as_optional_tensor"))
    return tagged_read(d, json, value);
  if (equal(kind, "as_tensor") && d->tensors_taken == d->tensors.count)
    return mismatch(d);
  if (equal(kind, "as_tensor")) {
    *value = d->tensors.items[d->tensors_taken++];
  } else if (equal(kind, "as_name") || (equal(kind, "as_int") && json_is_integer(json))) {
    *value = integer_take(d, json_is_integer(json) ? json : NULL);
  } else if (equal(kind, "as_float")) {
    *value = float_of(d, json);
  } else if (equal(kind, "as_complex")) {
    Value parts[] = {float_of(d, json_object_get(json, "real")),
                     float_of(d, json_object_get(json, "imag"))};
    *value = (Value){VALUE_ARRAY, .items = arena_copy(in->arena, parts, sizeof parts), .count = 2};
  } else if (equal(kind, "as_bool")) {
    *value = value_scalar(sym_int(in->syms, json_is_true(json)));
  } else if (equal(kind, "as_string") && json_is_string(json)) {
    *value = (Value){.kind = VALUE_STRING, .text = string_of(in->arena, json)};
  } else if (is_one_of(kind, "as_none", "as_device")) {
    *value = (Value){.kind = equal(kind, "as_none") ? VALUE_NULL : VALUE_OPAQUE};
  } else if (!enum_read(kind, json_integer_value(json), value)) {
    return wrapper_unknown(in->wrapper, d->call->at, "unsupported argument (%.40s) of '%s'", kind,
                           d->target);
  }
  return true;
}

// A ScalarType that was left at its default comes as c10's number, and not in the wrapper's list.
static bool default_dtype_read(const Decoder *d, const char *name, json_t *tagged, Value *value) {
  enum { C10_BOOL = 11, C10_BFLOAT16 = 15, SERIALISED_BFLOAT16 = 13 };
  const Operator *own = operator_find(d->in->files->operators, d->target);
  json_t *stated = json_object_get(tagged, "as_int");
  json_int_t number = json_integer_value(stated);
  number = number == C10_BFLOAT16 ? SERIALISED_BFLOAT16 : number <= C10_BOOL ? number + 1 : 0;
  for (size_t i = 0; own && stated && i < own->parameters.count; i++)
    if (own->parameters.items[i].letter == 'd' && equal(own->parameters.items[i].name, name))
      return enum_read("as_scalar_type", number, value);
  return false;
}

static void first_braces(void *user, const Expr *expr) {
  const Expr **found = user;
  if (!*found && expr->kind == EXPR_BRACES)
    *found = expr;
}

// The handles after the arguments' are variables that the call fills.
static bool result_take(Decoder *d, ProxyCall *decoded) {
  const Expr *handles = NULL;
  expr_visit(d->call->operands[TENSORS], first_braces, &handles);
  size_t at = d->tensors_taken++;
  if (!handles || handles->count != d->tensors.count || at >= handles->count)
    return mismatch(d);
  const Expr *name = handles->operands[at];
  bool is_new = d->tensors.items[at].kind == VALUE_NULL && name->kind == EXPR_NAME;
  PUSH(d->in->arena, &decoded->results, is_new ? table_get(&d->in->variables, name->name) : NULL);
  return true;
}

// output = {"as_tensor": …} | {"as_tensors": […]} | {"as_optional_tensor": output} | {"as_none": …}
static bool output_read(Decoder *d, json_t *output, ProxyCall *decoded) {
  json_t *optional = json_object_get(output, "as_optional_tensor");
  json_t *list = json_object_get(output, "as_tensors");
  output = optional ? optional : output;
  if (json_object_get(output, "as_none")) {
    PUSH(d->in->arena, &decoded->results, NULL);
    return true;
  }
  if (!list && !json_object_get(output, "as_tensor"))
    return fail(d->in, d->call->at, "unsupported result of '%s': it is no tensor", d->target);
  for (size_t i = 0; i < (list ? json_array_size(list) : 1); i++)
    if (!result_take(d, decoded))
      return false;
  return true;
}

bool proxy_decode(Interpreter *in, const Expr *call, const Value *args, ProxyCall *decoded) {
  *decoded = (ProxyCall){.target = proxy_target(in, call)};
  if (!decoded->target)
    return fail(in, call->at,
                "the wrapper's JSON, which names this operator, is missing or damaged");
  if (call->count != ARGUMENT_COUNT)
    return wrapper_unknown(in->wrapper, call->at, "unsupported call of '%s' with %zu arguments",
                           call->name, call->count);
  if (!as_kind(in, args[INTEGERS], call->at, VALUE_ARRAY) ||
      !as_kind(in, args[TENSORS], call->at, VALUE_ARRAY))
    return false;
  Decoder d = {in, call, decoded->target, .integers = args[INTEGERS], .tensors = args[TENSORS]};
  json_t *inputs = json_object_get(node_of(in, call), "inputs");
  json_t *outputs = json_object_get(node_of(in, call), "outputs");
  for (size_t i = 0; i < json_array_size(inputs); i++) {
    json_t *input = json_array_get(inputs, i);
    ProxyArg arg = {.name = string_of(in->arena, json_object_get(input, "name"))};
    json_t *tagged = json_object_get(input, "arg");
    if (!arg.name || !(default_dtype_read(&d, arg.name, tagged, &arg.value) ||
                       tagged_read(&d, tagged, &arg.value)))
      return mismatch(&d);
    PUSH(in->arena, &decoded->args, arg);
  }
  for (size_t i = 0; i < json_array_size(outputs); i++)
    if (!output_read(&d, json_array_get(outputs, i), decoded))
      return false;
  bool integers_fit =
      !d.has_symbols || (!d.integers_differ && d.integers_taken == d.integers.count);
  return (integers_fit && d.tensors_taken == d.tensors.count) || mismatch(&d);
}
