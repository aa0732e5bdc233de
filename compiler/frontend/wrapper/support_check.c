// Lists a model's ATen fallbacks before any is lowered, so that all those we cannot run are refused
// together, each with its cause.
#include "compiler/frontend/wrapper/dialect.h"

#include "compiler/frontend/aten/lower.h"
#include "compiler/support/text.h"

#include <jansson.h>
#include <string.h>

#define MAX_REPORTED 30

typedef struct {
  Interpreter *in;
  Table indices;
  json_t *proxied; // The wrapper's JSON, which names the operators left to PyTorch.
  Text report;
  const char *first_at;
  size_t unsupported;
} SupportCheck;

static json_t *proxied_read(const Interpreter *in) {
  const char *wrapper = in->wrapper->source->name;
  const char *path = arena_format(in->arena, "%.*sjson", (int)(strlen(wrapper) - 3), wrapper);
  const Package *package = in->files->package;
  for (size_t i = 0; package && i < package->members.count; i++) {
    const Source *source = &package->members.items[i].source;
    if (source->text.data && equal(package->members.items[i].path, path))
      return json_loadb(source->text.data, source->text.size, 0, NULL);
  }
  return NULL;
}

// aoti_torch_proxy_executor_call_function(executor, index, ...)
static const char *proxied_name(const SupportCheck *check, const Expr *call) {
  size_t index = call->count > 1 ? (size_t)call->operands[1]->integer : 0;
  const char *target = NULL;
  json_unpack(json_array_get(json_object_get(check->proxied, "nodes"), index), "{s{ss}}", "node",
              "target", &target);
  return arena_format(check->in->arena, "%s", target ? target : call->name);
}

static Fallback call_describe(const SupportCheck *check, const Expr *call) {
  const char *name = fallback_name(call->name);
  if (name && lowering_find(name))
    return (Fallback){.name = name, .supported = true};
  if (equal(call->name, "aoti_torch_proxy_executor_call_function"))
    return (Fallback){.name = proxied_name(check, call),
                      .why = "a custom operator, or another that only PyTorch itself can run; "
                             "write it in ordinary operators or as a torch.library.triton_op"};
  if (starts_with(call->name, "cpp_fused") || starts_with(call->name, "aoti_torch_cpu_"))
    return (Fallback){.name = call->name,
                      .why = "a step that runs on the CPU; keep the model, its inputs and all "
                             "its tensors on the GPU, and export again"};
  if (name && (starts_with(name, "nonzero") || equal(name, "masked_select") ||
               equal(name, "repeat_interleave_Tensor")))
    return (Fallback){.name = call->name,
                      .why = "its shape depends on data; use a fixed shape and a mask"};
  return (Fallback){.name = call->name,
                    .why =
                        name ? "a library call with no built-in kernel; write it in other "
                               "operators, or decompose it before the export"
                             : arena_format(check->in->arena, "a function that we do not know. %s",
                                            dialect_versions_text(check->in->arena,
                                                                  check->in->wrapper->version))};
}

static void unsupported_report(SupportCheck *check, const Expr *expr, const Fallback *call) {
  check->first_at = check->first_at ? check->first_at : expr->at;
  if (++check->unsupported <= MAX_REPORTED)
    text_format(&check->report, "\n  '%.120s' (line %zu): %s", call->name,
                loc_line((Loc){check->in->wrapper->source, expr->at}), call->why);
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
                        .proxied = proxied_read(in),
                        .report = {.arena = in->arena}};
  for (size_t i = 0; i < count; i++) {
    for (const Stmt *stmt = functions[i]->body; stmt; stmt = stmt->next) {
      Stmt alone = *stmt;
      alone.next = NULL;
      stmts_visit(realigns_input(stmt) ? NULL : &alone, call_note, &check);
    }
  }
  json_decref(check.proxied);
  if (check.unsupported > MAX_REPORTED)
    text_format(&check.report, "\n  and %zu more, which `aoti-package inspect` lists",
                check.unsupported - MAX_REPORTED);
  return check.unsupported == 0 ||
         fail(in, check.first_at, "%zu unsupported call%s:%s", check.unsupported,
              check.unsupported == 1 ? "" : "s", text_string(&check.report));
}
