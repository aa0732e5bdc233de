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
  return wrapper_unknown(parser->wrapper, token->at,
                         "unsupported syntax: expected %s, found '%.*s'", wanted,
                         (int)(token->size < 64 ? token->size : 64), token->at);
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

// "// Topologically Sorted Source Nodes: [add, relu], ..."
static const char *nodes_before(const Parser *parser) {
  static const char heading[] = "Sorted Source Nodes: [";
  const char *start = bytes_find(token_space(parser->token), heading);
  return start ? start + strlen(heading) : NULL;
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

// names = ("," word)* ";"
static bool parse_more_names(Parser *parser, Stmt *stmt) {
  for (; parser_accept(parser, ","); stmt = stmt->next) {
    const Token *name = parser->token;
    if (name->kind != TOKEN_WORD || ends_with(stmt->type, "*"))
      return parser_unexpected(parser, "a name");
    stmt->next = arena_copy(parser->wrapper->arena, stmt, sizeof *stmt);
    stmt->next->name = parser_intern(parser, name->at, name->size);
    parser->token++;
  }
  return parser_expect(parser, ";");
}

// declaration = type word ("[" "]")? (names | ("=" expression | "(" arguments | braces) ";")
static bool parse_declaration(Parser *parser, Stmt *stmt) {
  const Token *name = parser->token++;
  stmt->kind = STMT_DECLARE;
  stmt->name = parser_intern(parser, name->at, name->size);
  if (parser_accept(parser, "[")) {
    stmt->type = arena_format(parser->wrapper->arena, "%s*", stmt->type);
    if (!parser_expect(parser, "]"))
      return false;
  }
  if (token_in(parser->token, ";", ","))
    return parse_more_names(parser, stmt);
  if (parser_accept(parser, "("))
    stmt->expr = parse_call(parser, stmt->at, stmt->type);
  else if (token_is(parser->token, "{") || parser_expect(parser, "="))
    stmt->expr = parse_expression(parser);
  if (!stmt->expr || !parser_expect(parser, ";"))
    return false;
  stmt->reuses = reuse_follows(parser->token);
  return true;
}

// simple = ("[[maybe_unused]]" | "alignas" "(" expression ")")? declaration | assignment ";"
static bool parse_simple(Parser *parser, Stmt *stmt) {
  static const char *const attribute[] = {"[", "[", "maybe_unused", "]", "]"};
  for (size_t i = token_is(parser->token, "[") ? 0 : COUNT(attribute); i < COUNT(attribute); i++)
    if (!parser_expect(parser, attribute[i]))
      return false;
  if (parser_accept(parser, "alignas") &&
      !(parser_expect(parser, "(") && parse_expression(parser) && parser_expect(parser, ")")))
    return false;
  const Token *start = parser->token;
  stmt->type = parse_type(parser);
  if (stmt->type && parser->token->kind == TOKEN_WORD) {
    for (const Token *token = start; token < parser->token; token++) {
      stmt->is_reference |= token_is(token, "&");
      stmt->is_static |= token_is(token, "static");
    }
    return parse_declaration(parser, stmt);
  }
  parser->token = start;
  stmt->kind = STMT_EXPR;
  stmt->expr = parse_assignment(parser);
  return stmt->expr && parser_expect(parser, ";");
}

static bool parse_statement(Parser *parser, Stmt **into);

// Stops at "}", or in a switch at "break".
static bool parse_sequence(Parser *parser, Stmt **list, bool is_case) {
  while (!token_is(parser->token, "}") && !(is_case && token_is(parser->token, "break"))) {
    if (!parse_statement(parser, list))
      return false;
    while (*list)
      list = &(*list)->next;
  }
  return true;
}

// statements = statement* "}"
static bool parse_statements(Parser *parser, Stmt **list) {
  return parse_sequence(parser, list, false) && parser_expect(parser, "}");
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

// cases = ("case" expression ":" statement* "break" ";")* ("default" ":" statement*)? "}"
// None falls through to the next, so they are a chain of ifs.
static bool parse_cases(Parser *parser, Expr *selector, Stmt **into) {
  Arena *arena = parser->wrapper->arena;
  for (int count = 0; token_is(parser->token, "case"); count++) {
    const char *at = parser->token++->at;
    Expr *sides[] = {selector, parse_expression(parser)};
    Expr test = {EXPR_BINARY, .at = at, .name = "==", .count = 2};
    test.operands = arena_copy(arena, sides, sizeof sides);
    Stmt stmt = {STMT_IF, at, .expr = arena_copy(arena, &test, sizeof test)};
    if (!sides[1] || !parser_expect(parser, ":") || !parse_sequence(parser, &stmt.body, true) ||
        !parser_expect(parser, "break") || !parser_expect(parser, ";"))
      return false;
    if (parser->nesting + count > MAX_NESTING)
      return parser_too_deep(parser);
    *into = arena_copy(arena, &stmt, sizeof stmt);
    into = &(*into)->otherwise;
  }
  if (parser_accept(parser, "default"))
    return parser_expect(parser, ":") && parse_statements(parser, into);
  return parser_expect(parser, "}");
}

// switch = "(" expression ")" "{" cases
static bool parse_switch(Parser *parser, Stmt *stmt) {
  stmt->kind = STMT_BLOCK;
  Expr *selector = parser_expect(parser, "(") ? parse_expression(parser) : NULL;
  parser->in_switch = true;
  bool ok = selector && parser_expect(parser, ")") && parser_expect(parser, "{") &&
            parse_cases(parser, selector, &stmt->body);
  parser->in_switch = false;
  return ok;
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
  const Token *word = parser->token;
  if (token_in(word, "for", "do", "goto", "try", "continue", "asm") ||
      (parser->in_switch && token_in(word, "switch", "break", "case")))
    return wrapper_unknown(parser->wrapper, stmt->at, "unsupported statement '%.*s'",
                           (int)word->size, word->at);
  if (parser_accept(parser, "switch"))
    return parse_switch(parser, stmt);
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

// statement = ";" | "{" statements | ("if" | "while") conditional | "switch" switch
//           | ("break" | "return" | "throw") jump | simple
static bool parse_statement(Parser *parser, Stmt **into) {
  if (parser_accept(parser, ";"))
    return true;
  if (++parser->nesting > MAX_NESTING)
    return parser_too_deep(parser);
  Stmt *stmt = *into = NEW(parser->wrapper->arena, Stmt);
  stmt->at = parser->token->at;
  stmt->operators = operators_before(parser);
  stmt->nodes = nodes_before(parser);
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
  if (!wrapper_check_plain(wrapper, function))
    return false;
  for (const Token *token = function->parameters; token <= function->close; token++)
    if (token->after_pragma)
      return wrapper_unknown(wrapper, token->at, "unsupported #pragma before this, in %s",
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
