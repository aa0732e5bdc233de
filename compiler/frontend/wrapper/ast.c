#include "compiler/frontend/wrapper/ast.h"

void expr_visit(const Expr *expr, ExprVisitor *visit, void *user) {
  visit(user, expr);
  for (size_t i = 0; i < expr->count; i++)
    expr_visit(expr->operands[i], visit, user);
}

void stmts_visit(const Stmt *list, ExprVisitor *visit, void *user) {
  for (const Stmt *stmt = list; stmt; stmt = stmt->next) {
    if (stmt->expr && stmt->kind != STMT_THROW)
      expr_visit(stmt->expr, visit, user);
    stmts_visit(stmt->body, visit, user);
    stmts_visit(stmt->otherwise, visit, user);
  }
}
