// Lists a model's ATen fallbacks before any is lowered, so that all those we cannot run are refused
// together, each with its cause.
#include "compiler/frontend/wrapper/dialect.h"

#include "compiler/frontend/aten/lower.h"
#include "compiler/frontend/wrapper/own_operator.h"
#include "compiler/support/text.h"

#include <string.h>

#define MAX_REPORTED 30

typedef struct {
  Interpreter *in;
  Table indices;
  Text report;
  const char *first_at;
  size_t unsupported;
} SupportCheck;

#define NO_KERNEL                                                                                  \
  "a library call with no built-in kernel; write it in other operators, or decompose it before "   \
  "the export"

static Fallback proxied_describe(Interpreter *in, const Expr *call) {
  const char *target = proxy_target(in, call);
  if (!target)
    return (Fallback){.name = call->name,
                      .why = "a custom operator, or another that the package fails to name; keep "
                             "all of its files"};
  if (operator_find(in->files->operators, target) ||
      lowering_find(fallback_name_of_target(in->arena, target)))
    return (Fallback){.name = target, .supported = true};
  if (starts_with(target, "aten::"))
    return (Fallback){.name = target, .why = NO_KERNEL};
  return (Fallback){.name = target,
                    .why = "a custom operator; write it in ordinary operators or as a "
                           "torch.library.triton_op, or give its C and PTX with --operators",
                    .advice = own_operator_advice(in, call)};
}

static Fallback call_describe(const SupportCheck *check, const Expr *call) {
  const char *name = fallback_name(call->name);
  if (name && (lowering_find(name) || operator_find(check->in->files->operators, call->name)))
    return (Fallback){.name = name, .supported = true};
  if (equal(call->name, PROXY_FUNCTION))
    return proxied_describe(check->in, call);
  if (starts_with(call->name, "aoti_torch_cpu_"))
    return (Fallback){.name = call->name,
                      .why = "a library call on the CPU that has no built-in kernel; keep its "
                             "tensors on the GPU, and export again"};
  return (Fallback){.name = call->name,
                    .why =
                        name ? NO_KERNEL
                             : arena_format(check->in->arena, "a function that we do not know. %s",
                                            dialect_versions_text(check->in->arena,
                                                                  check->in->wrapper->version))};
}

static void unsupported_report(SupportCheck *check, const Expr *expr, const Fallback *call) {
  check->first_at = check->first_at ? check->first_at : expr->at;
  if (++check->unsupported <= MAX_REPORTED)
    text_format(&check->report, "\n  '%.120s' (line %zu): %s%s", call->name,
                loc_line((Loc){check->in->wrapper->source, expr->at}), call->why,
                call->advice ? call->advice : "");
}

static void call_note(void *user, const Expr *expr) {
  SupportCheck *check = user;
  Interpreter *in = check->in;
  Model *model = in->program->model;
  if (expr->kind != EXPR_CALL || dialect_has_function(expr->name) ||
      (starts_with(expr->name, "call_") && table_get(&in->wrapper->functions, expr->name)))
    return;
  Fallback call = call_describe(check, expr);
  size_t *index = table_get(&check->indices, call.name);
  if (!index) {
    index = arena_copy(in->arena, &model->calls.count, sizeof *index);
    table_put(&check->indices, call.name, index);
    PUSH(in->arena, &model->calls, call);
    if (!call.supported)
      unsupported_report(check, expr, &call);
  }
  model->calls.items[*index].count++;
}

// The wrapper copies an input that is not aligned; we refuse such an input, so that never runs.
static bool realigns_input(const Stmt *stmt) {
  return stmt->kind == STMT_IF && stmt->body &&
         expr_is(stmt->body->expr, EXPR_CALL, "AOTI_TORCH_WARN");
}

bool support_check(Interpreter *in, const Function *const *functions, size_t count) {
  SupportCheck check = {.in = in,
                        .indices = {.arena = in->arena},

                        .report = {.arena = in->arena}};
  for (size_t i = 0; i < count; i++) {
    for (const Stmt *stmt = functions[i]->body; stmt; stmt = stmt->next) {
      Stmt alone = *stmt;
      alone.next = NULL;
      stmts_visit(realigns_input(stmt) ? NULL : &alone, call_note, &check);
    }
  }
  if (check.unsupported > MAX_REPORTED)
    text_format(&check.report, "\n  and %zu more, which `aoti-package inspect` lists",
                check.unsupported - MAX_REPORTED);
  return check.unsupported == 0 ||
         fail(in, check.first_at, "%zu unsupported call%s:%s", check.unsupported,
              check.unsupported == 1 ? "" : "s", text_string(&check.report));
}
