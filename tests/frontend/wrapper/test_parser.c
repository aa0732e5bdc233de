#include "compiler/frontend/wrapper/wrapper.h"
#include "compiler/support/text.h"
#include "tests/lib/support.h"

#include <string.h>

static Arena arena;
static Diag diag;

static const Function *parse(const char *text) {
  static Source source;
  static Wrapper wrapper;
  diag = (Diag){0};
  source = (Source){"w.cpp", {text, strlen(text)}};
  return wrapper_read(&arena, &source, &wrapper, &diag) ? wrapper_function(&wrapper, "f") : NULL;
}

static const Stmt *body_of(const char *statements) {
  const Function *function = parse(arena_format(&arena, "void f() { %s }", statements));
  return function ? function->body : NULL;
}

static void tree_print(Text *text, const Expr *expr) {
  text_add(text, expr->count ? "(" : "");
  if (expr->kind == EXPR_INTEGER || expr->kind == EXPR_FLOAT)
    text_format(text, "%g", (double)expr->integer + expr->real);
  else
    text_add(text, expr->kind == EXPR_CAST ? expr->type : expr->name ? expr->name : "_");
  for (size_t i = 0; i < expr->count; i++) {
    text_add(text, " ");
    tree_print(text, expr->operands[i]);
  }
  text_add(text, expr->count ? ")" : "");
}

TEST(expressions_bind_as_in_cpp) {
  static const char *const cases[][2] = {
      {"x = a - b - 2L*c % 4;", "(_ x (- (- a b) (% (* 2 c) 4)))"},
      {"a < b || c >> 1 == d & e;", "(|| (< a b) (& (== (>> c 1) d) e))"},
      {"a ? b : c ? 1.5e1 : -d;", "(_ a b (_ c 15 (- d)))"},
      {"(long)a + (b) - static_cast<double>(c);", "(- (+ (long a) b) (double c))"},
      {"g(std::array<int64_t, 2>{1L, s,}.cbegin(), &p->q[0]);",
       "(g (cbegin (std::array 1 s)) (& (_ (q p) 0)))"},
      {"g(R\"x(a\")x\", \"b\\\"\");", "(g a\" b\")"},
  };
  for (size_t i = 0; i < COUNT(cases); i++) {
    Text text = {.arena = &arena};
    const Stmt *stmt = body_of(cases[i][0]);
    assert_string_equal(diag.message, "");
    tree_print(&text, stmt->expr);
    assert_string_equal(text.data, cases[i][1]);
  }
}

TEST(declarations_keep_their_comments) {
  const Stmt *stmt = body_of("// Nodes: [a], Original ATen: [aten.add, aten.relu]\n"
                             "static constexpr int64_t a[] = {1};\n"
                             "auto b = g(a); a.reset();  // reuse\n"
                             "[[maybe_unused]] auto& c = b;\n// reuse\n");
  assert_string_equal(stmt->operators, "aten.add, aten.relu");
  assert_string_equal(stmt->type, "int64_t*");
  assert_false(stmt->reuses);
  assert_true(stmt->next->reuses);
  assert_string_equal(stmt->next->next->next->name, "c");
  assert_false(stmt->next->next->next->reuses);
}

TEST(functions_are_found_among_any_other_cpp) {
  const Function *function =
      parse("#define M(x) \\\n  { '}'\nnamespace a::b { extern \"C\" { int g() { for (;;) {} } }\n"
            "struct S { void f() { ? } };\n/* void f() { */\n"
            "template <typename T> static __attribute__((noinline)) void\n"
            "M::f(const T& t, const std::optional<std::string>& d = std::nullopt) { return; } }");
  assert_string_equal(function->qualifier, "M");
  assert_string_equal(function->parameter_names.items[1], "d");
  assert_int_equal(function->body->kind, STMT_RETURN);
}

TEST(errors_name_the_place) {
  static const char *const cases[][2] = {
      {"void f() {\n  a += 1; }", "2:5 unsupported syntax: expected ';', found '+='"},
      {"void f() {\n for (;;) {} }", "2:2 unsupported statement 'for'"},
      {"void f() {\n#if A\n g();\n#endif\n}",
       "3:2 unsupported preprocessor line before this, in f"},
      {"void f() { g(9223372036854775808); }",
       "1:14 '9223372036854775808' is not a float or a signed 64-bit integer"},
      {"void f() { g(", "1:10 this '{' is never closed; the wrapper is cut short"},
      {"void f() { \"a\n }", "1:12 this literal never ends"},
  };
  for (size_t i = 0; i < COUNT(cases); i++) {
    assert_null(parse(cases[i][0]));
    const char *versions = strstr(diag.message, ". aoti-package");
    int size = (int)(versions ? (size_t)(versions - diag.message) : strlen(diag.message));
    assert_string_equal(
        arena_format(&arena, "%zu:%zu %.*s", diag.line, diag.column, size, diag.message),
        cases[i][1]);
  }
}

TEST(deep_nesting_is_refused) {
  static const char *const openers[] = {"(", "-", "a ? b : ", "if (a) ", "a + ", "a[", "a."};
  for (size_t i = 0; i < COUNT(openers); i++) {
    Text text = {.arena = &arena};
    for (int depth = 0; depth < 100000; depth++)
      text_format(&text, "%s ", openers[i]);
    assert_null(body_of(text.data));
    assert_non_null(strstr(diag.message, "nests too deeply"));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(expressions_bind_as_in_cpp),
      cmocka_unit_test(declarations_keep_their_comments),
      cmocka_unit_test(functions_are_found_among_any_other_cpp),
      cmocka_unit_test(errors_name_the_place),
      cmocka_unit_test(deep_nesting_is_refused),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  arena_release(&arena);
  return failures;
}
