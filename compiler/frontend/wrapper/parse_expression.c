// Parses names, types and expressions.
#include "compiler/frontend/wrapper/parser_internal.h"

#include "compiler/support/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NAME_BYTES 2048
#define MAX_TREE_DEPTH 1000 // A long sum is a deep tree.

typedef LIST(Expr *) Exprs;

typedef struct {
  char text[MAX_NAME_BYTES];
  size_t size;
  const char *argument; // The first template argument.
} Name;

static bool name_add(Name *name, const Token *token) {
  if (name->size + token->size >= sizeof name->text)
    return false;
  memcpy(name->text + name->size, token->at, token->size);
  name->size += token->size;
  name->text[name->size] = '\0';
  return true;
}

static bool template_skip(Parser *parser, Name *name) {
  Parser inner = {parser->wrapper, parser->token + 1, parser->nesting + 1, false};
  if (!name->argument && inner.nesting < MAX_NESTING) {
    name->argument = parse_type(&inner);
    if (name->argument && inner.token->kind == TOKEN_WORD) // Such as "long double".
      name->argument = arena_format(parser->wrapper->arena, "%s %.*s", name->argument,
                                    (int)inner.token->size, inner.token->at);
  }
  for (int depth = 0;; parser->token++) {
    const Token *token = parser->token;
    if (token_in(token, ";", "{", "}"))
      return false;
    depth += token_is(token, "<") - token_is(token, ">") - 2 * token_is(token, ">>");
    if (depth <= 0) {
      parser->token++;
      return true;
    }
  }
}

// name = word template? ("::" word template?)*
// Only casts, the standard library's names and two others are templates; elsewhere "<" compares.
static bool name_read(Parser *parser, Name *name) {
  name->size = 0;
  name->argument = NULL;
  do {
    if (parser->token->kind != TOKEN_WORD || !name_add(name, parser->token++))
      return false;
    bool is_template = starts_with(name->text, "std::") || ends_with(name->text, "_cast") ||
                       is_one_of(name->text, "allocate_scratch_tensor", "c10::complex");
    if (is_template && token_is(parser->token, "<") && !template_skip(parser, name))
      return false;
  } while (token_is(parser->token, "::") && name_add(name, parser->token++));
  return true;
}

static void qualifiers_skip(Parser *parser) {
  while (token_in(parser->token, "const", "static", "constexpr"))
    parser->token++;
}

// type = qualifier* name ("long" | "int")* ("*" | "&" | "const")*
const char *parse_type(Parser *parser) {
  const Token *start = parser->token;
  Name name;
  qualifiers_skip(parser);
  if (!name_read(parser, &name)) {
    parser->token = start;
    return NULL;
  }
  while (equal(name.text, "long") && token_in(parser->token, "long", "int"))
    parser->token++;
  for (; token_in(parser->token, "*", "&", "const"); parser->token++)
    if (token_is(parser->token, "*"))
      name_add(&name, parser->token);
  return parser_intern(parser, name.text, name.size);
}

static Expr *expr_new(Parser *parser, Expr expr, Expr *const *operands, size_t count) {
  Arena *arena = parser->wrapper->arena;
  for (size_t i = 0; i < count; i++) {
    if (!operands[i])
      return NULL;
    expr.depth = operands[i]->depth >= expr.depth ? operands[i]->depth + 1 : expr.depth;
  }
  if (expr.depth > MAX_TREE_DEPTH) {
    parser_too_deep(parser);
    return NULL;
  }
  expr.operands = count ? arena_copy(arena, operands, count * sizeof(Expr *)) : NULL;
  expr.count = count;
  return memcpy(NEW(arena, Expr), &expr, sizeof expr);
}

// list = (expression ("," expression)* ","?)? close
static Expr *parse_list(Parser *parser, Expr expr, Expr *first, const char *close) {
  Arena *arena = parser->wrapper->arena;
  Expr *few[8];
  Exprs items = {few, 0, COUNT(few)};
  if (first)
    PUSH(arena, &items, first);
  while (!parser_accept(parser, close)) {
    Expr *item = parse_expression(parser);
    if (!item || (!token_is(parser->token, close) && !parser_expect(parser, ",")))
      return NULL;
    PUSH(arena, &items, item);
  }
  return expr_new(parser, expr, items.items, items.count);
}

Expr *parse_call(Parser *parser, const char *at, const char *name) {
  return parse_list(parser, (Expr){.kind = EXPR_CALL, .at = at, .name = name}, NULL, ")");
}

// The first that holds the value, of those that its suffix and its base allow; NULL for a wrong
// suffix.
static const char *integer_type(int64_t value, bool is_decimal, const char *suffix, size_t size) {
  bool is_unsigned = size > 0 && ((suffix[0] | 32) == 'u' || (suffix[size - 1] | 32) == 'u');
  size_t longs = size - is_unsigned;
  if (longs > 2 || strspn(suffix + (is_unsigned && (suffix[0] | 32) == 'u'), "lL") < longs)
    return NULL;
  if (!longs && !is_unsigned && value <= INT32_MAX)
    return "int";
  if (!longs && (is_unsigned || !is_decimal) && value <= UINT32_MAX)
    return "uint32_t";
  return is_unsigned ? "uint64_t" : "int64_t";
}

static Expr *parse_number(Parser *parser) {
  const Token *token = parser->token++;
  const char *end = token->at + token->size;
  bool hexadecimal = token->size > 1 && (token->at[1] | 32) == 'x';
  const char *point = token->at + strspn(token->at, "0123456789");
  bool is_float = !hexadecimal && point < end && (*point == '.' || (*point | 32) == 'e');
  Expr expr = {.kind = is_float ? EXPR_FLOAT : EXPR_INTEGER, .at = token->at};
  char *suffix;
  errno = 0;
  if (is_float) {
    expr.real = strtod(token->at, &suffix);
    bool is_single = suffix + 1 == end && (*suffix | 32) == 'f';
    expr.real = is_single ? strtof(token->at, NULL) : expr.real;
    expr.type = is_single ? "float" : suffix == end ? "double" : NULL;
  } else {
    expr.integer = strtoll(token->at, &suffix, 0);
    if (!errno)
      expr.type = integer_type(expr.integer, *token->at != '0', suffix, (size_t)(end - suffix));
  }
  if (!expr.type) {
    wrapper_error(parser->wrapper, token->at, "'%.*s' is not a float or a signed 64-bit integer",
                  (int)(token->size < 64 ? token->size : 64), token->at);
    return NULL;
  }
  return expr_new(parser, expr, NULL, 0);
}

// named = name ("(" list | "{" list)?
static Expr *parse_named(Parser *parser) {
  Expr expr = {.kind = EXPR_NAME, .at = parser->token->at};
  Name name;
  if (!name_read(parser, &name)) {
    parser_unexpected(parser, "an expression");
    return NULL;
  }
  expr.name = parser_intern(parser, name.text, name.size);
  expr.type = name.argument;
  bool braces = parser_accept(parser, "{");
  if (!braces && !parser_accept(parser, "("))
    return expr_new(parser, expr, NULL, 0);
  expr.kind = braces ? EXPR_BRACES : EXPR_CALL;
  Expr *call = parse_list(parser, expr, NULL, braces ? "}" : ")");
  if (call && !braces && call->count == 1 && call->type &&
      (equal(call->name, "static_cast") || equal(call->name, "reinterpret_cast")))
    call->kind = EXPR_CAST;
  return call;
}

// primary = number | string | "(" expression ")" | "{" list | named
static Expr *parse_primary(Parser *parser) {
  const Token *token = parser->token;
  if (token->kind == TOKEN_NUMBER)
    return parse_number(parser);
  if (token->kind == TOKEN_STRING) {
    const char *value = token_string(parser->wrapper->arena, parser->token++);
    return expr_new(parser, (Expr){.kind = EXPR_STRING, .at = token->at, .name = value}, NULL, 0);
  }
  if (parser_accept(parser, "{"))
    return parse_list(parser, (Expr){.kind = EXPR_BRACES, .at = token->at}, NULL, "}");
  if (!parser_accept(parser, "("))
    return parse_named(parser);
  Expr *inner = parse_expression(parser);
  return inner && parser_expect(parser, ")") ? inner : NULL;
}

// member = word ("(" list)?
static Expr *parse_member(Parser *parser, Expr *object) {
  const Token *word = parser->token;
  if (word->kind != TOKEN_WORD) {
    parser_unexpected(parser, "the name of a member");
    return NULL;
  }
  parser->token++;
  Expr expr = {.kind = EXPR_METHOD, .at = word->at};
  expr.name = parser_intern(parser, word->at, word->size);
  if (parser_accept(parser, "("))
    return parse_list(parser, expr, object, ")");
  expr.kind = EXPR_MEMBER;
  return expr_new(parser, expr, &object, 1);
}

// postfix = primary (("." | "->") member | "[" expression "]")*
static Expr *parse_postfix(Parser *parser) {
  Expr *expr = parse_primary(parser);
  while (expr) {
    if (parser_accept(parser, ".") || parser_accept(parser, "->")) {
      expr = parse_member(parser, expr);
    } else if (parser_accept(parser, "[")) {
      Expr *operands[] = {expr, parse_expression(parser)};
      expr = operands[1] && parser_expect(parser, "]")
                 ? expr_new(parser, (Expr){.kind = EXPR_INDEX, .at = expr->at}, operands, 2)
                 : NULL;
    } else {
      break;
    }
  }
  return expr;
}

// "(" type ")", for a pointer or an arithmetic type: any other name may be a variable.
static const char *cast_read(Parser *parser) {
  static const char *const arithmetic[] = {"long",    "int",      "float",   "double", "bool",
                                           "int64_t", "uint32_t", "int32_t", NULL};
  const Token *open = parser->token;
  if (!parser_accept(parser, "("))
    return NULL;
  const char *type = parse_type(parser);
  if (type && (token_is_listed(open + 1, arithmetic) || ends_with(type, "*")) &&
      parser_accept(parser, ")"))
    return type;
  parser->token = open;
  return NULL;
}

// unary = ("-" | "+" | "!" | "~" | "&" | "*" | cast) unary | postfix
static Expr *parse_unary(Parser *parser) {
  if (++parser->nesting > MAX_NESTING) {
    parser_too_deep(parser);
    return NULL;
  }
  const Token *token = parser->token;
  if (token_is(token, "-") &&
      token_in(token + 1, "9223372036854775808L", "9223372036854775808LL")) {
    parser->token += 2; // The least integer, whose size alone is none.
    parser->nesting--;
    return expr_new(parser,
                    (Expr){EXPR_INTEGER, .at = token->at, .type = "int64_t", .integer = INT64_MIN},
                    NULL, 0);
  }
  Expr expr = {.kind = EXPR_CAST, .at = token->at, .type = cast_read(parser)};
  if (token_in(token, "-", "+", "!", "~", "&", "*")) {
    expr = (Expr){.kind = EXPR_UNARY, .at = token->at, .name = parser_intern(parser, token->at, 1)};
    parser->token++;
  }
  Expr *result = parser->token == token
                     ? parse_postfix(parser)
                     : expr_new(parser, expr, (Expr *[]){parse_unary(parser)}, 1);
  parser->nesting--;
  return result;
}

int binary_precedence(const Token *token) {
  static const char *const levels[][5] = {
      {"||"},       {"&&"},     {"|"},          {"^"}, {"&"}, {"==", "!="}, {"<", "<=", ">", ">="},
      {"<<", ">>"}, {"+", "-"}, {"*", "/", "%"}};
  for (size_t i = 0; token->kind == TOKEN_MARK && i < COUNT(levels); i++)
    if (token_is_listed(token, levels[i]))
      return (int)i + 1;
  return 0;
}

// binary = unary (operator binary)*
static Expr *parse_binary(Parser *parser, int loosest) {
  Expr *left = parse_unary(parser);
  for (int precedence; left && (precedence = binary_precedence(parser->token)) >= loosest;) {
    const Token *token = parser->token++;
    Expr expr = {.kind = EXPR_BINARY, .at = token->at};
    expr.name = parser_intern(parser, token->at, token->size);
    left = expr_new(parser, expr, (Expr *[]){left, parse_binary(parser, precedence + 1)}, 2);
  }
  return left;
}

static Expr *parse_tail(Parser *parser, Expr *first) {
  Expr *operands[3] = {first};
  if (!parser_accept(parser, "?"))
    return first;
  operands[1] = parse_expression(parser);
  operands[2] = operands[1] && parser_expect(parser, ":") ? parse_expression(parser) : NULL;
  return expr_new(parser, (Expr){.kind = EXPR_CONDITIONAL, .at = first->at}, operands, 3);
}

// expression = binary ("?" expression ":" expression)?
Expr *parse_expression(Parser *parser) {
  Expr *expr = parse_binary(parser, 1);
  parser->nesting++;
  expr = expr ? parse_tail(parser, expr) : NULL;
  parser->nesting--;
  return expr;
}

// assignment = expression ("=" expression)?
Expr *parse_assignment(Parser *parser) {
  Expr *target = parse_expression(parser);
  if (!target || !parser_accept(parser, "="))
    return target;
  Expr *operands[] = {target, parse_expression(parser)};
  return expr_new(parser, (Expr){.kind = EXPR_ASSIGN, .at = target->at}, operands, 2);
}
