// Parses statements and the heads of functions.
#include "compiler/frontend/wrapper/parser_internal.h"

#include "compiler/support/text.h"

#include <string.h>

#define MAX_OPERATORS_BYTES 400

bool parser_accept(Parser *parser, const char *text) {
  bool found = token_is(parser->token, text);
  parser->token += found;
  return found;
}

bool parser_unexpected(Parser *parser, const char *wanted) {
  const Token *token = parser->token;
  return wrapper_error(parser->wrapper, token->at, "unsupported syntax: expected %s, found '%.*s'",
                       wanted, (int)(token->size < 64 ? token->size : 64), token->at);
}

bool parser_expect(Parser *parser, const char *text) {
  return parser_accept(parser, text) ||
         parser_unexpected(parser, arena_format(parser->wrapper->arena, "'%s'", text));
}

bool parser_too_deep(Parser *parser) {
  return wrapper_error(parser->wrapper, parser->token->at,
                       "the code nests too deeply: the limit is %d levels", MAX_NESTING);
}

const char *parser_intern(Parser *parser, const char *text, size_t size) {
  Wrapper *wrapper = parser->wrapper;
  char *known = table_find(&wrapper->names, (Bytes){text, size});
  if (known)
    return known;
  char *copy = arena_copy(wrapper->arena, text, size);
  return *table_slot(&wrapper->names, (Bytes){copy, size}) = copy;
}

static const char *bytes_find(Bytes bytes, const char *text) {
  return memmem(bytes.data, bytes.size, text, strlen(text));
}

// "// ... Original ATen: [aten.add, aten.relu]"
static const char *operators_before(Parser *parser) {
  static const char heading[] = "Original ATen: [";
  const char *start = bytes_find(token_space(parser->token), heading);
  if (!start)
    return NULL;
  start += strlen(heading);
  size_t size = strcspn(start, "]\n");
  return parser_intern(parser, start, size < MAX_OPERATORS_BYTES ? size : MAX_OPERATORS_BYTES);
}

// The comment may follow the statement that frees the old name.
static bool reuse_follows(const Token *token) {
  if (token->kind == TOKEN_WORD && token_is(token + 1, ".") && token_is(token + 2, "reset") &&
      token_is(token + 3, "(") && token_is(token + 4, ")") && token_is(token + 5, ";") &&
      !bytes_find(token_space(token), "\n"))
    token += 6;
  const char *comment = token_space(token).data;
  return starts_with(comment + strspn(comment, " "), "// reuse\n");
}

// declaration = type word ("[" "]")? ("=" expression | "(" arguments | braces)? ";"
static bool parse_declaration(Parser *parser, Stmt *stmt) {
  const Token *name = parser->token++;
  stmt->kind = STMT_DECLARE;
  stmt->name = parser_intern(parser, name->at, name->size);
  if (parser_accept(parser, "[")) {
    stmt->type = arena_format(parser->wrapper->arena, "%s*", stmt->type);
    if (!parser_expect(parser, "]"))
      return false;
  }
  if (parser_accept(parser, ";"))
    return true;
  if (parser_accept(parser, "("))
    stmt->expr = parse_call(parser, stmt->at, stmt->type);
  else if (token_is(parser->token, "{") || parser_expect(parser, "="))
    stmt->expr = parse_expression(parser);
  if (!stmt->expr || !parser_expect(parser, ";"))
    return false;
  stmt->reuses = reuse_follows(parser->token);
  return true;
}

// simple = "[[maybe_unused]]"? declaration | expression ";"
static bool parse_simple(Parser *parser, Stmt *stmt) {
  static const char *const attribute[] = {"[", "[", "maybe_unused", "]", "]"};
  for (size_t i = token_is(parser->token, "[") ? 0 : COUNT(attribute); i < COUNT(attribute); i++)
    if (!parser_expect(parser, attribute[i]))
      return false;
  const Token *start = parser->token;
  stmt->type = parse_type(parser);
  if (stmt->type && parser->token->kind == TOKEN_WORD)
    return parse_declaration(parser, stmt);
  parser->token = start;
  stmt->kind = STMT_EXPR;
  stmt->expr = parse_expression(parser);
  return stmt->expr && parser_expect(parser, ";");
}

static bool parse_statement(Parser *parser, Stmt **into);

// statements = statement* "}"
static bool parse_statements(Parser *parser, Stmt **list) {
  while (!parser_accept(parser, "}")) {
    if (!parse_statement(parser, list))
      return false;
    list = *list ? &(*list)->next : list;
  }
  return true;
}

// body = "{" statements | statement
static bool parse_body(Parser *parser, Stmt **list) {
  return parser_accept(parser, "{") ? parse_statements(parser, list)
                                    : parse_statement(parser, list);
}

// conditional = "(" expression ")" body ("else" body)?
static bool parse_conditional(Parser *parser, Stmt *stmt, StmtKind kind) {
  stmt->kind = kind;
  stmt->expr = parser_expect(parser, "(") ? parse_expression(parser) : NULL;
  return stmt->expr && parser_expect(parser, ")") && parse_body(parser, &stmt->body) &&
         (kind != STMT_IF || !parser_accept(parser, "else") ||
          parse_body(parser, &stmt->otherwise));
}

// jump = expression? ";"
static bool parse_jump(Parser *parser, Stmt *stmt, StmtKind kind) {
  stmt->kind = kind;
  if (parser_accept(parser, ";"))
    return true;
  stmt->expr = kind == STMT_BREAK ? NULL : parse_expression(parser);
  return (stmt->expr || kind == STMT_BREAK) && parser_expect(parser, ";");
}

static bool parse_kind(Parser *parser, Stmt *stmt) {
  static const char *const unsupported[] = {"for", "do",       "switch", "goto",
                                            "try", "continue", "asm"};
  for (size_t i = 0; i < COUNT(unsupported); i++)
    if (token_is(parser->token, unsupported[i]))
      return wrapper_error(parser->wrapper, stmt->at, "unsupported statement '%s'", unsupported[i]);
  if (parser_accept(parser, "if"))
    return parse_conditional(parser, stmt, STMT_IF);
  if (parser_accept(parser, "while"))
    return parse_conditional(parser, stmt, STMT_WHILE);
  if (parser_accept(parser, "break"))
    return parse_jump(parser, stmt, STMT_BREAK);
  if (parser_accept(parser, "return"))
    return parse_jump(parser, stmt, STMT_RETURN);
  if (parser_accept(parser, "throw"))
    return parse_jump(parser, stmt, STMT_THROW);
  stmt->kind = STMT_BLOCK;
  return parser_accept(parser, "{") ? parse_statements(parser, &stmt->body)
                                    : parse_simple(parser, stmt);
}

// statement = ";" | "{" statements | ("if" | "while") conditional
//           | ("break" | "return" | "throw") jump | simple
static bool parse_statement(Parser *parser, Stmt **into) {
  if (parser_accept(parser, ";"))
    return true;
  if (++parser->nesting > MAX_NESTING)
    return parser_too_deep(parser);
  Stmt *stmt = *into = NEW(parser->wrapper->arena, Stmt);
  stmt->at = parser->token->at;
  stmt->operators = operators_before(parser);
  bool ok = parse_kind(parser, stmt);
  parser->nesting--;
  return ok;
}

// parameters = "(" (type word ("=" expression)? ","?)* ")"
static bool parse_parameters(Parser *parser, Function *function) {
  Arena *arena = parser->wrapper->arena;
  parser->token = function->parameters + 1;
  while (!parser_accept(parser, ")")) {
    const char *type = parse_type(parser);
    const Token *name = parser->token;
    if (!type || name->kind != TOKEN_WORD)
      return parser_unexpected(parser, "a parameter");
    parser->token++;
    PUSH(arena, &function->parameter_types, type);
    PUSH(arena, &function->parameter_names, parser_intern(parser, name->at, name->size));
    if (parser_accept(parser, "=") && !parse_expression(parser))
      return false;
    parser_accept(parser, ",");
  }
  return true;
}

// function = ... parameters (":" expression)? "{" statements
bool function_parse(Wrapper *wrapper, Function *function) {
  Parser parser = {.wrapper = wrapper};
  for (const Token *token = function->parameters; token <= function->close; token++)
    if (token->after_directive)
      return wrapper_error(wrapper, token->at, "unsupported preprocessor line before this, in %s",
                           function->name);
  if (!parse_parameters(&parser, function))
    return false;
  if (parser_accept(&parser, ":")) {
    function->base = parse_expression(&parser);
    if (!function->base)
      return false;
  }
  if (parser.token != function->open)
    return parser_unexpected(&parser, "the function's body");
  parser.token++;
  function->parsed = parse_statements(&parser, &function->body);
  return function->parsed;
}
