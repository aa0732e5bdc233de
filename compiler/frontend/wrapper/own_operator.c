// Calls of the operators that --operators gives, through the proxy executor or a C shim. The
// wrapper does not make their results, so these follow from the formulas that declare them.
#include "compiler/frontend/wrapper/own_operator.h"

#include "compiler/frontend/wrapper/parser_internal.h"
#include "runtime/dtype.h"

#include <string.h>

typedef struct {
  Interpreter *in;
  const Expr *call;
  const Operator *declared;
  Table arguments; // Variables, by the parameters' names.
  LIST(Operand) operands;
} OwnCall;

// ---- Formulas ----

static void argument_name(OwnCall *c, const char *name, Value value) {
  Variable variable = {.name = name, .value = value, .block = c->in->b.block};
  table_put(&c->arguments, name, arena_copy(c->in->arena, &variable, sizeof variable));
}

// A formula is an expression of the wrapper's language that sees only the arguments.
static bool formula_evaluate(OwnCall *c, const char *text, ValueKind kind, Value *value) {
  Interpreter *in = c->in;
  Source *source = NEW(in->arena, Source);
  source->name = arena_format(in->arena, "a formula of %s in " OPERATORS_PATH, c->declared->name);
  text = arena_format(in->arena, "%s;", text);
  source->text = (Bytes){text, strlen(text)};
  Wrapper file = {in->arena, in->b.diag, source, .names = {.arena = in->arena}, .is_formula = true};
  if (strstr(text, "//") && kind != VALUE_UNSET)
    return wrapper_error(&file, strstr(text, "//"), "write '/' to divide whole numbers");
  if (!lex(in->arena, source, &file.tokens, in->b.diag))
    return false;
  Parser parser = {.wrapper = &file, .token = file.tokens.items + 1};
  const Expr *expr = parse_expression(&parser);
  if (!expr || !parser_expect(&parser, ";"))
    return false;
  Wrapper *wrapper = in->wrapper;
  Table variables = in->variables;
  Loc loc = in->b.loc;
  in->wrapper = &file;
  in->variables = c->arguments;
  in->b.loc = (Loc){source, text};
  in->fuel += file.tokens.count;
  bool ok = evaluate(in, expr, value) && (kind == VALUE_UNSET || as_kind(in, *value, text, kind));
  in->wrapper = wrapper;
  in->variables = variables;
  in->b.loc = loc;
  return ok;
}

// ---- Arguments ----

static void operand_add(OwnCall *c, Operand operand) {
  PUSH(c->in->arena, &c->operands, operand);
}

static bool list_add(OwnCall *c, const OperatorParameter *parameter, Value value) {
  Interpreter *in = c->in;
  Operand operand;
  if (!fallback_operand(in, c->call->at,
                        parameter->letter == 't'   ? 'L'
                        : parameter->letter == 'i' ? 'l'
                                                   : 'w',
                        value, &operand))
    return false;
  if (parameter->letter == 'f') { // Its items tell the list's C type, so it needs one.
    Sym *reals = NEW_ARRAY(in->arena, Sym, value.count + 1);
    reals[0] = sym_float(in->syms, 0);
    for (size_t i = 0; i < value.count; i++)
      reals[i] = sym_unary(in->syms, SYM_TO_FLOAT, operand.list[i]);
    operand = operand_list(&in->b, reals, value.count ? value.count : 1);
  }
  operand.access |= parameter->mutated ? ACCESS_WRITE : 0;
  operand_add(c, operand);
  return true;
}

// As operator_prototype has it.
static bool argument_add(OwnCall *c, const OperatorParameter *parameter, Value value) {
  Interpreter *in = c->in;
  bool absent = value.kind == VALUE_NULL && parameter->optional;
  Operand operand = {0};
  argument_name(c, parameter->name, value);
  if (parameter->letter == 'x')
    return true;
  if (absent) {
    operand_add(c, parameter->letter == 'd' ? operand_scalar(sym_int(in->syms, 0)) : operand);
  } else if (parameter->is_list) {
    if (!as_kind(in, value, c->call->at, VALUE_ARRAY) || !list_add(c, parameter, value))
      return false;
  } else if (parameter->optional && strchr("if", parameter->letter)) {
    return list_add(c, parameter, (Value){VALUE_ARRAY, .items = &value, .count = 1});
  } else if (fallback_operand(in, c->call->at, parameter->letter, value, &operand)) {
    operand.access |= parameter->mutated ? ACCESS_WRITE : 0;
    operand_add(c, operand);
  } else {
    return false;
  }
  if (parameter->is_list)
    operand_add(c, operand_scalar(sym_int(in->syms, absent ? 0 : (int64_t)value.count)));
  return true;
}

static OwnCall call_begin(Interpreter *in, const Expr *call, const Operator *declared) {
  OwnCall c = {in, call, declared, .arguments = {.arena = in->arena}};
  argument_name(&c, "None", (Value){.kind = VALUE_NULL});
  argument_name(&c, "False", value_scalar(sym_int(in->syms, 0)));
  argument_name(&c, "True", value_scalar(sym_int(in->syms, 1)));
  return c;
}

static bool schema_differs(const OwnCall *c) {
  return fail(c->in, c->call->at,
              "this call of '%s' does not have the parameters of its schema in " OPERATORS_PATH,
              c->declared->name);
}

// ---- Results ----

// The name of a type, or an argument that is a type or a tensor.
static bool dtype_read(OwnCall *c, const char *text, aotp_dtype *dtype) {
  const Variable *argument = table_get(&c->arguments, text);
  Value value = argument ? argument->value : (Value){VALUE_DTYPE, .dtype = aotp_dtype_named(text)};
  *dtype = value.kind == VALUE_TENSOR  ? value.tensor->dtype
           : value.kind == VALUE_DTYPE ? value.dtype
                                       : 0;
  return *dtype || diag_file_error(c->in->b.diag, OPERATORS_PATH,
                                   "the dtype '%.64s' of a result of '%s' is no type, such as "
                                   "float32, and no argument that has one",
                                   text, c->declared->name);
}

static bool result_make(OwnCall *c, const OperatorResult *declared, const Tensor **result) {
  Interpreter *in = c->in;
  Value like = {0}, shape = {0}, strides;
  Tensor layout = {0};
  int order[AOTP_MAX_RANK] = {0};
  if (declared->like && !formula_evaluate(c, declared->like, VALUE_TENSOR, &like))
    return false;
  if (like.tensor) {
    layout = *like.tensor;
    tensor_order(in->syms, &layout, order);
  }
  if ((declared->dtype && !dtype_read(c, declared->dtype, &layout.dtype)) ||
      (declared->shape && !formula_evaluate(c, declared->shape, VALUE_ARRAY, &shape)))
    return false;
  if (declared->shape && shape.count > AOTP_MAX_RANK)
    return fail(in, c->call->at, "a result has over %d dimensions", AOTP_MAX_RANK);
  layout.rank = declared->shape ? (int)shape.count : layout.rank;
  if (declared->shape && !as_sizes(in, shape, c->call->at, shape.count, layout.shape))
    return false;
  tensor_set_dense(in->syms, &layout, declared->shape ? NULL : order);
  strides = value_sizes(in, layout.strides, layout.rank);
  return (!declared->strides || formula_evaluate(c, declared->strides, VALUE_ARRAY, &strides)) &&
         tensor_new(in, c->call, layout.dtype, value_sizes(in, layout.shape, layout.rank), strides,
                    result);
}

static void written_add(OwnCall *c, const Tensor *tensor) {
  operand_add(c, (Operand){.kind = OPERAND_TENSOR, .access = ACCESS_WRITE, .tensor = tensor});
}

static bool scratch_add(OwnCall *c) {
  Value bytes, one = value_scalar(sym_int(c->in->syms, 1));
  const Tensor *scratch;
  if (!formula_evaluate(c, c->declared->scratch_bytes, VALUE_SCALAR, &bytes) ||
      !tensor_new(c->in, c->call, AOTP_UINT8, (Value){VALUE_ARRAY, .items = &bytes, .count = 1},
                  (Value){VALUE_ARRAY, .items = &one, .count = 1}, &scratch))
    return false;
  written_add(c, scratch);
  return true;
}

// Of an operator that returns nothing, some versions record one result, which is None.
static bool call_end(OwnCall *c, Variable *const *results, size_t count) {
  Interpreter *in = c->in;
  const Operator *declared = c->declared;
  if (count != declared->results.count && (count != 1 || results[0] || declared->results.count))
    return fail(in, c->call->at, "'%s' has %zu results here, and %zu in " OPERATORS_PATH,
                declared->name, count, declared->results.count);
  for (size_t i = 0; i < declared->results.count; i++) {
    const Tensor *tensor = NULL;
    if (!result_make(c, &declared->results.items[i], &tensor) ||
        (results[i] && !variable_set(in, results[i], c->call->at, value_tensor(tensor))))
      return false;
    written_add(c, tensor);
  }
  if (declared->scratch_bytes && !scratch_add(c))
    return false;
  in->uses_operators = true;
  in->b.label = declared->name;
  build_op(&in->b, (Op){.kind = OP_CUSTOM,
                        .function = declared->function,
                        .operands = c->operands.items,
                        .operand_count = c->operands.count,
                        .opaque = in->files->operators->opaque});
  return true;
}

// ---- Calls ----

bool own_operator_proxied(Interpreter *in, const Expr *call, const Operator *declared,
                          const ProxyCall *proxied) {
  OwnCall c = call_begin(in, call, declared);
  size_t taken = 0;
  if (!inputs_finish(in))
    return false;
  for (size_t i = 0; i < declared->parameters.count; i++) {
    const OperatorParameter *parameter = &declared->parameters.items[i];
    Value value;
    if (taken < proxied->args.count && equal(proxied->args.items[taken].name, parameter->name))
      value = proxied->args.items[taken++].value;
    else if (!parameter->preset)
      return schema_differs(&c);
    else if (!formula_evaluate(&c, parameter->preset, VALUE_UNSET, &value))
      return false;
    if (!argument_add(&c, parameter, value))
      return false;
  }
  return taken == proxied->args.count ? call_end(&c, proxied->results.items, proxied->results.count)
                                      : schema_differs(&c);
}

// What is optional comes by pointer; a list has a length too, and a device an index.
bool own_operator_shim(Interpreter *in, const Expr *call, const Operator *declared,
                       const Value *args) {
  OwnCall c = call_begin(in, call, declared);
  size_t at = 0;
  if (!inputs_finish(in))
    return false;
  for (size_t i = 0; i < declared->parameters.count; i++) {
    const OperatorParameter *parameter = &declared->parameters.items[i];
    size_t width = parameter->is_list || parameter->letter == 'x' ? 2 : 1;
    Value value;
    if (at + width > call->count)
      return schema_differs(&c);
    if (!fallback_shim_value(in, call->at, parameter->is_list ? 'l' : 'i', args + at, &value) ||
        !argument_add(&c, parameter, value))
      return false;
    at += width;
  }
  Variable **results = NEW_ARRAY(in->arena, Variable *, call->count - at);
  for (size_t i = at; i < call->count; i++) {
    if (args[i].kind != VALUE_ADDRESS)
      return schema_differs(&c);
    results[i - at] = args[i].variable;
  }
  return call_end(&c, results, call->count - at);
}

const char *own_operator_advice(Interpreter *in, const Expr *call) {
  size_t result_count;
  const char *schema = proxy_schema(in, call, &result_count);
  Operator guessed = {0};
  Diag ignored = {0};
  if (!schema || !schema_parse(in->arena, schema, &guessed, &ignored))
    return NULL;
  Text results = {.arena = in->arena};
  for (size_t i = 0; i < result_count; i++) {
    text_format(&results, "%s{\"dtype\": \"?\", \"shape\": [\"?\"]}", i ? ", " : "");
    PUSH(in->arena, &guessed.results, (OperatorResult){0});
  }
  return arena_format(in->arena,
                      "\n    The folder needs a C file that defines\n      %s\n"
                      "    and an " OPERATORS_PATH " like this. Put in the operator's own _schema, "
                      "which tells what it\n    mutates, and the results that its fake "
                      "implementation gives.\n"
                      "      {\"operators\": [{\"schema\": \"%s\",\n        \"results\": [%s]}]}",
                      operator_prototype(in->arena, &guessed), schema, text_string(&results));
}
