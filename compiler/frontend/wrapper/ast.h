// The syntax tree of a function in the wrapper. Names are whole, such as "std::move".
#ifndef WRAPPER_AST_H
#define WRAPPER_AST_H

#include "compiler/frontend/wrapper/lexer.h"
#include "compiler/support/text.h"

typedef enum {
  EXPR_INTEGER, // `type` is the literal's,
  EXPR_FLOAT,   // here too.
  EXPR_STRING,  // `name` is the value.
  EXPR_NAME,
  EXPR_CALL,   // name(operands), where `type` is the first template argument, if any.
  EXPR_METHOD, // operands[0].name(operands[1]...), with `.` or `->`.
  EXPR_MEMBER, // operands[0].name
  EXPR_INDEX,  // operands[0][operands[1]]
  EXPR_UNARY,  // `name` is the operator.
  EXPR_BINARY, // Likewise.
  EXPR_ASSIGN,
  EXPR_CONDITIONAL,
  EXPR_CAST,   // To `type`, however it is spelled.
  EXPR_BRACES, // {operands}, after the type `name` if there is one.
} ExprKind;

typedef struct Expr {
  ExprKind kind;
  uint32_t depth;
  const char *at;
  const char *name, *type;
  int64_t integer;
  double real;
  struct Expr **operands;
  size_t count;
} Expr;

typedef enum {
  STMT_EXPR,
  STMT_DECLARE, // `type` `name`, set by `expr` if there is one.
  STMT_BLOCK,
  STMT_IF,
  STMT_WHILE,
  STMT_BREAK,
  STMT_RETURN,
  STMT_THROW,
} StmtKind;

typedef struct Stmt {
  StmtKind kind;
  const char *at;
  const char *type; // With no qualifier; a pointer or an array ends with '*'.
  const char *name;
  Expr *expr;
  struct Stmt *body, *otherwise; // Lists.
  struct Stmt *next;
  const char *operators; // From the comment before it that names the source operators; or NULL.
  const char *nodes;     // Where that comment's list of source nodes starts, up to a ']'; or NULL.
  bool is_reference, is_static;
  bool reuses; // Its line ends with "// reuse".
} Stmt;

typedef struct {
  const char *name;                                      // The last part alone.
  const char *qualifier;                                 // The part before, or "".
  const Token *parameters, *initializers, *open, *close; // '(' ':' '{' '}'; ':' may be NULL.
  const char *again;                                     // Where it is defined once more; or NULL.
  // Once parsed.
  bool parsed;
  Strings parameter_names, parameter_types;
  Expr *base; // The call of a constructor's base class.
  Stmt *body;
} Function;

// Calls `visit` for each expression of a list of statements, parents first.
typedef void ExprVisitor(void *user, const Expr *expr);
void stmts_visit(const Stmt *list, ExprVisitor *visit, void *user);
void expr_visit(const Expr *expr, ExprVisitor *visit, void *user);
// Of that kind, and with that name unless `name` is NULL.
static inline bool expr_is(const Expr *expr, ExprKind kind, const char *name) {
  return expr && expr->kind == kind && (!name || (expr->name && equal(expr->name, name)));
}

#endif
