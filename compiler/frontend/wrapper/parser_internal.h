// Shared by the parsers of statements and of expressions.
#ifndef WRAPPER_PARSER_INTERNAL_H
#define WRAPPER_PARSER_INTERNAL_H

#include "compiler/frontend/wrapper/parser.h"

typedef struct {
  Wrapper *wrapper;
  const Token *token; // The next one. Parsing never passes the function's closing brace.
  int nesting;
  bool in_switch;
} Parser;

bool parser_accept(Parser *parser, const char *text);
bool parser_expect(Parser *parser, const char *text);
// Both return false, with an error.
bool parser_unexpected(Parser *parser, const char *wanted);
bool parser_too_deep(Parser *parser);
const char *parser_intern(Parser *parser, const char *text, size_t size);

// NULL, with no error and no token taken, where there is no type.
const char *parse_type(Parser *parser);
// NULL after an error.
Expr *parse_expression(Parser *parser);
// Only a statement assigns, so the order in which operands are evaluated does not matter.
Expr *parse_assignment(Parser *parser);
// The arguments after "(", as a call of `name`.
Expr *parse_call(Parser *parser, const char *at, const char *name);

#endif
