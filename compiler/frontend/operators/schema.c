// An operator's schema, and the C function that follows from it.
#include "compiler/frontend/operators/operators.h"

#include "compiler/frontend/wrapper/lexer.h"
#include "compiler/ir/program.h"
#include "compiler/support/text.h"

#include <string.h>

#define MAX_PARAMETERS 64
#define MAX_NAME_BYTES 200

static const struct {
  const char *name;
  char letter;
  const char *c_type;
} types[] = {
    {"Tensor", 't', "const aotp_view *"},
    {"int", 'i', "int64_t "},
    {"SymInt", 'i', "int64_t "},
    {"bool", 'i', "int64_t "},
    {"float", 'f', "double "},
    {"Scalar", 'f', "double "},
    {"str", 's', "const char *"},
    {"ScalarType", 'd', "aotp_dtype "},
    {"Device", 'x', NULL},
};

typedef struct {
  Arena *arena;
  Diag *diag;
  const Source *source;
  const Token *token;
} Schema;

static bool taken(Schema *s, const char *text) {
  bool found = token_is(s->token, text);
  s->token += found;
  return found;
}

static bool expected(const Schema *s, const char *what) {
  return diag_error(s->diag, (Loc){s->source, s->token->at},
                    "expected %s; write the schema as torch.ops.NAMESPACE.NAME.default._schema "
                    "prints it",
                    what);
}

// default = anything up to a "," or ")" outside brackets. A list gets braces, as in a formula.
static const char *preset_read(Schema *s) {
  Text text = {.arena = s->arena};
  for (int depth = 0; s->token->kind != TOKEN_END && (depth || !token_in(s->token, ",", ")"));
       s->token++) {
    int step = token_is(s->token, "[") - token_is(s->token, "]");
    text_add_bytes(&text, step > 0 ? "{" : step < 0 ? "}" : s->token->at, s->token->size);
    depth += step;
  }
  return text_string(&text);
}

// parameter = type ("(" word "!"? ")" | "!")? "?"? ("[" number? "]" "?"?)? word ("=" default)?
static bool parameter_read(Schema *s, OperatorParameter *parameter) {
  size_t type = 0;
  while (type < COUNT(types) && !taken(s, types[type].name))
    type++;
  if (type == COUNT(types))
    return expected(s, "Tensor, int, SymInt, bool, float, Scalar, str, ScalarType or Device");
  *parameter = (OperatorParameter){.letter = types[type].letter, .c_type = types[type].c_type};
  bool annotated = taken(s, "(");
  s->token += annotated && s->token->kind == TOKEN_WORD;
  parameter->mutated = taken(s, "!");
  if (annotated && !taken(s, ")"))
    return expected(s, "')'");
  parameter->optional = taken(s, "?");
  parameter->is_list = taken(s, "[");
  s->token += parameter->is_list && s->token->kind == TOKEN_NUMBER;
  if (parameter->is_list && (!strchr("tif", parameter->letter) || !taken(s, "]")))
    return expected(s, "a list of tensors or of numbers");
  parameter->optional |= taken(s, "?");
  if (s->token->kind != TOKEN_WORD)
    return expected(s, "the name of a parameter");
  parameter->name = arena_copy(s->arena, s->token->at, s->token->size);
  s->token++;
  parameter->preset = taken(s, "=") ? preset_read(s) : NULL;
  return true;
}

// name = word "::" word ("." word)?
static bool name_read(Schema *s, Operator *declared) {
  const Token *first = s->token;
  if (first->kind != TOKEN_WORD || !token_is(first + 1, "::") || first[2].kind != TOKEN_WORD)
    return expected(s, "a name such as 'mine::warp'");
  s->token += token_is(first + 3, ".") && first[4].kind == TOKEN_WORD ? 5 : 3;
  Text name = {.arena = s->arena}, function = {.arena = s->arena};
  for (const Token *token = first; token < s->token; token++) {
    text_add_bytes(&name, token->at, token->size);
    if (token->kind == TOKEN_WORD)
      text_format(&function, "_%.*s", (int)token->size, token->at);
  }
  declared->name = name.data;
  declared->function = arena_format(s->arena, "operator%s", function.data);
  return name.size <= MAX_NAME_BYTES || expected(s, "a shorter name");
}

// schema = name "(" ("*" | parameter),* ")" "->" results
bool schema_parse(Arena *arena, const char *schema, Operator *declared, Diag *diag) {
  Source source = {"a schema in " OPERATORS_PATH, {schema, strlen(schema)}};
  Tokens tokens = {0};
  if (!lex(arena, &source, &tokens, diag))
    return false;
  Schema s = {arena, diag, &source, tokens.items + 1};
  if (!name_read(&s, declared) || !(taken(&s, "(") || expected(&s, "'('")))
    return false;
  while (!taken(&s, ")")) {
    OperatorParameter parameter = {0};
    if (declared->parameters.count == MAX_PARAMETERS)
      return expected(&s, "at most 64 parameters");
    if (!taken(&s, "*") && !parameter_read(&s, &parameter))
      return false;
    if (parameter.name)
      PUSH(arena, &declared->parameters, parameter);
    if (!token_is(s.token, ")") && !taken(&s, ","))
      return expected(&s, "',' or ')'");
  }
  if (!taken(&s, "->"))
    return expected(&s, "'->' and the results");
  return !strstr(s.token->at, "Tensor(") ||
         diag_error(diag, (Loc){&source, s.token->at},
                    "an operator's results must be new tensors, not views of its arguments");
}

const char *operator_prototype(Arena *arena, const Operator *declared) {
  Text text = {.arena = arena};
  Table names = {.arena = arena};
  text_format(&text, "void %s(aotp_run *run", declared->function);
  for (size_t i = 0; i < declared->parameters.count; i++) {
    const OperatorParameter *parameter = &declared->parameters.items[i];
    if (!parameter->c_type)
      continue;
    const char *name = table_unique(&names, name_safe(arena, parameter->name));
    bool is_number = strchr("if", parameter->letter);
    bool by_pointer = parameter->is_list || (is_number && parameter->optional);
    text_format(&text, ", %s%s%s%s", by_pointer && is_number ? "const " : "", parameter->c_type,
                !by_pointer ? ""
                : is_number ? "*"
                            : "const *",
                name);
    if (parameter->is_list)
      text_format(&text, ", size_t %s",
                  table_unique(&names, arena_format(arena, "%s_count", name)));
  }
  for (size_t i = 0; i < declared->results.count; i++)
    text_format(&text, ", const aotp_view *%s",
                table_unique(&names, arena_format(arena, "result%zu", i)));
  if (declared->scratch_bytes)
    text_format(&text, ", const aotp_view *%s", table_unique(&names, "scratch"));
  text_add(&text, ")");
  return text.data;
}
