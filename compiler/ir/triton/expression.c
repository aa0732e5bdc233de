// The part of Python's expressions that Inductor writes.
#include "compiler/ir/triton/tiles.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DEPTH 64

bool triton_take(Reader *r, const char *token) {
  r->at += strspn(r->at, " \n");
  if (!starts_with(r->at, token))
    return false;
  r->at += strlen(token);
  return true;
}

const char *triton_name(Reader *r) {
  r->at += strspn(r->at, " \n");
  const char *start = r->at;
  if (!isalpha((unsigned char)*start) && *start != '_')
    return NULL;
  while (isalnum((unsigned char)*r->at) || *r->at == '_' || *r->at == '.')
    r->at++;
  return arena_copy(r->names.arena, start, (size_t)(r->at - start));
}

static TritonValue number(const BodyNode *node) {
  return (TritonValue){TRITON_NUMBER, .node = node};
}

static bool number_read(Reader *r, TritonValue *value) {
  char *end;
  errno = 0;
  int64_t integer = strtoll(r->at, &end, 10);
  if (*end == '.' || *end == 'e')
    *value = number(body_real(r->body, AOTP_FLOAT64, strtod(r->at, &end)));
  else
    *value = number(body_integer(r->body, AOTP_INT64, sym_int(r->body->syms, integer)));
  r->at = end;
  return errno == 0;
}

static bool skip_to(Reader *r, char close) {
  const char *end = strchr(r->at, close);
  r->at = end ? end + 1 : r->at;
  return end;
}

// float("-inf"), after the parenthesis.
static bool special_read(Reader *r, TritonValue *value) {
  char *end;
  if (!triton_take(r, "\"") && !triton_take(r, "'"))
    return false;
  *value = number(body_real(r->body, AOTP_FLOAT64, strtod(r->at, &end)));
  bool is_quoted = end > r->at && *end == r->at[-1];
  r->at = end + is_quoted;
  return is_quoted && triton_take(r, ")");
}

static const char *keyword_take(Reader *r) {
  static const char *const keywords[] = {"mask=", "dtype=", "out_dtype=", "allow_tf32="};
  for (size_t i = 0; r->tiles && i < COUNT(keywords); i++)
    if (triton_take(r, keywords[i]))
      return keywords[i];
  return NULL;
}

// arguments = ((name "=")? expression ","?)* ")"
static bool arguments_read(Reader *r, TritonCall *call) {
  while (!triton_take(r, ")")) {
    TritonValue hint, *into = &call->args[call->count];
    if (triton_take(r, "other="))
      into = &call->other;
    else if (triton_take(r, "eviction_policy=") || triton_take(r, "cache_modifier="))
      into = &hint;
    else if (++call->count == MAX_CALL_ARGS)
      return false;
    else if (!triton_take(r, "propagate_nan="))
      call->keywords[call->count - 1] = keyword_take(r);
    if (!triton_expression(r, into) || !(triton_take(r, ",") || *r->at == ')'))
      return false;
  }
  return true;
}

static bool call_read(Reader *r, const char *name, const TritonValue *self, TritonValue *value) {
  TritonCall call = {.name = name};
  if (self)
    call.args[call.count++] = *self;
  return arguments_read(r, &call) && (r->tiles ? tiles_call : triton_call)(r, &call, value);
}

static bool name_read(Reader *r, const char *name, TritonValue *value) {
  const char *dot = strchr(name, '.');
  const TritonValue *known =
      table_find(&r->names, (Bytes){name, dot ? (size_t)(dot - name) : strlen(name)});
  if (known) {
    *value = *known;
    r->at -= dot ? strlen(dot) : 0;
    return true;
  }
  if (triton_take(r, "("))
    return equal(name, "float") ? special_read(r, value) : call_read(r, name, NULL, value);
  if (is_one_of(name, "True", "False"))
    *value = triton_value(body_integer(r->body, AOTP_BOOL, sym_int(r->body->syms, *name == 'T')));
  else if (equal(name, "None"))
    *value = (TritonValue){.kind = TRITON_NONE};
  else if (equal(name, "tl.PropagateNan.ALL"))
    *value = (TritonValue){.kind = TRITON_IGNORED};
  else
    *value = (TritonValue){TRITON_TYPE, .type = triton_type(name)};
  return value->kind != TRITON_TYPE || value->type;
}

// group = expression ("," expression)* ")"
// A tuple is the shape of a template's tile.
static bool group_read(Reader *r, TritonValue *value) {
  bool ok = triton_expression(r, value);
  while (ok && r->tiles && triton_take(r, ",")) {
    ok = triton_expression(r, value);
    *value = (TritonValue){.kind = TRITON_IGNORED};
  }
  return ok && triton_take(r, ")");
}

// atom = number | string | list | "(" group | name | name "(" arguments
static bool atom_read(Reader *r, TritonValue *value) {
  *value = (TritonValue){.kind = TRITON_IGNORED};
  if (triton_take(r, "roffset == 0")) // Whether this is a loop's first turn.
    return true;
  if (triton_take(r, "("))
    return group_read(r, value);
  if (triton_take(r, "["))
    return skip_to(r, ']');
  if (triton_take(r, "\"") || triton_take(r, "'"))
    return skip_to(r, r->at[-1]);
  if (isdigit((unsigned char)*r->at))
    return number_read(r, value);
  const char *name = triton_name(r);
  return name && name_read(r, name, value);
}

// postfix = atom ("." name "(" arguments | ".shape" | ".dtype" | "[:, None]" | "[None, :]")*
// Outside a template, the subscript gives a reduced value its axis back, so it may not vary along
// that.
static bool postfix_read(Reader *r, TritonValue *value) {
  bool ok = atom_read(r, value);
  while (ok) {
    if (triton_take(r, ".to("))
      ok = call_read(r, "to", value, value);
    else if (triton_take(r, ".broadcast_to("))
      ok = call_read(r, "tl.broadcast_to", value, value);
    else if (triton_take(r, ".shape"))
      *value = (TritonValue){.kind = TRITON_IGNORED};
    else if (value->kind == TRITON_NODE && triton_take(r, ".dtype"))
      *value = (TritonValue){TRITON_TYPE, .type = value->node->type};
    else if (r->tiles && triton_take(r, "[:, None]"))
      ok = tiles_turn(r, value, LANES_DOWN);
    else if (r->tiles && triton_take(r, "[None, :]"))
      ok = tiles_turn(r, value, LANES_ACROSS);
    else if (triton_take(r, "[:, None]") || triton_take(r, "[:, :, None]"))
      ok = r->body->is_reduction && value->kind == TRITON_NODE && !body_varies(value->node, AXIS_R);
    else
      break;
  }
  return ok;
}

static bool sign_apply(Reader *r, BodyOp op, TritonValue *value) {
  Body *body = r->body;
  const BodyNode *a = triton_node(r, value, 0);
  if (value->kind == TRITON_NUMBER && op == BODY_NEGATE) {
    a = value->node;
    value->node = a->op == BODY_REAL
                      ? body_real(body, a->type, -a->real)
                      : body_integer(body, a->type, sym_times(body->syms, a->integer, -1));
    return true;
  }
  if (!a || value->kind == TRITON_NUMBER)
    return false;
  *value = triton_value(body_node(body, (BodyNode){op, a->type, .a = a}));
  return a->type == AOTP_INT32 || a->type == AOTP_INT64 ||
         (op == BODY_NOT ? a->type == AOTP_BOOL
                         : a->type == AOTP_FLOAT32 || a->type == AOTP_FLOAT64);
}

// unary = ("-" | "~") unary | postfix
static bool unary_read(Reader *r, TritonValue *value) {
  bool negates = triton_take(r, "-"), inverts = !negates && triton_take(r, "~");
  if (++r->depth > MAX_DEPTH)
    return false;
  bool ok = negates || inverts
                ? unary_read(r, value) && sign_apply(r, negates ? BODY_NEGATE : BODY_NOT, value)
                : postfix_read(r, value);
  r->depth--;
  return ok;
}

typedef struct {
  const char *token;
  int precedence;
  BodyOp op;
} Operator;

// A longer token comes before its prefix.
static const Operator operators[] = {
    {"or ", -1, BODY_OR},    {"and ", 0, BODY_AND},      {"==", 1, BODY_EQUAL},
    {"!=", 1, BODY_UNEQUAL}, {"<=", 1, BODY_LESS_EQUAL}, {">=", 1, BODY_LESS_EQUAL},
    {"<", 1, BODY_LESS},     {">", 1, BODY_LESS},        {"|", 2, BODY_OR},
    {"^", 3, BODY_XOR},      {"&", 4, BODY_AND},         {"+", 5, BODY_ADD},
    {"-", 5, BODY_SUBTRACT}, {"*", 6, BODY_MULTIPLY},    {"//", 6, BODY_DIVIDE},
    {"/", 6, BODY_DIVIDE},   {"%", 6, BODY_REMAINDER},
};

static const Operator *operator_take(Reader *r, int least) {
  r->at += strspn(r->at, " \n");
  for (const Operator *o = operators; o < operators + COUNT(operators); o++)
    if (starts_with(r->at, o->token))
      return o->precedence >= least && triton_take(r, o->token) ? o : NULL;
  return NULL;
}

static bool operator_apply(Reader *r, const Operator *o, TritonValue *left, TritonValue right) {
  aotp_dtype type = triton_common_type(left, &right);
  if (equal(o->token, "/") && type && !body_type_is_float(type))
    *left = triton_value(triton_node(r, left, AOTP_FLOAT32));
  else if (o->precedence < 1 ? type != AOTP_BOOL
                             : is_one_of(o->token, "//", "%") && body_type_is_float(type))
    return false;
  return o->token[0] == '>' ? triton_binary(r, o->op, right, *left, left)
                            : triton_binary(r, o->op, *left, right, left);
}

// Python chains comparisons, which is not read here.
static bool binary_read(Reader *r, int least, TritonValue *value) {
  if (!unary_read(r, value))
    return false;
  bool compared = false;
  for (const Operator *o; (o = operator_take(r, least));) {
    TritonValue right;
    if ((compared && o->precedence == 1) || !binary_read(r, o->precedence + 1, &right) ||
        !operator_apply(r, o, value, right))
      return false;
    compared = o->precedence == 1;
  }
  return true;
}

bool triton_expression(Reader *r, TritonValue *value) {
  return binary_read(r, -1, value);
}
