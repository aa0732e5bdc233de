#include "compiler/frontend/wrapper/translate.h"

#include "compiler/frontend/operators/operators.h"
#include "compiler/frontend/wrapper/proxy.h"
#include "compiler/support/path.h"

#include <string.h>

// Real wrappers need under 3.
#define FUEL_PER_TOKEN 32

static void graph_bind(Interpreter *in, const Function *graph, size_t output_count) {
  const Declared *declared = in->declared;
  const Value opaque = {.kind = VALUE_OPAQUE};
  in->graph = graph;
  in->output_count = output_count;
  in->outputs = NEW_ARRAY(in->arena, Variable, output_count);
  for (size_t i = 0; i < output_count; i++)
    in->outputs[i].name = "result";
  variable_declare(in, "output_handles", NULL, (Value){.kind = VALUE_OUTPUTS});
  variable_declare(
      in, "constants_", NULL,
      (Value){.kind = VALUE_ARRAY, .items = in->constants, .count = declared->constant_count});
  variable_declare(in, "stream", NULL, opaque);
  variable_declare(in, "proxy_executor", NULL, opaque);
  identity_add_graph(&in->identity, graph);
}

static bool folding_run(Interpreter *in, const Function *graph) {
  in->b.ops = &in->program->prepare;
  in->inputs_final = true; // It has none.
  graph_bind(in, graph, in->declared->folded.count);
  bool ok =
      statements_run(in, graph->body) && folded_bind(in) && data_sizes_settle_ops(in, in->b.ops);
  data_sizes_finish(in, in->b.ops);
  scope_leave(in, 0);
  in->inputs_final = false;
  in->b.ops = &in->program->run;
  return ok;
}

static bool model_run(Interpreter *in, const Function *graph) {
  graph_bind(in, graph, in->declared->output_count);
  variable_declare(
      in, "input_handles", NULL,
      (Value){.kind = VALUE_ARRAY, .items = in->input_values, .count = in->declared->input_count});
  bool ok = statements_run(in, graph->body) && inputs_finish(in) &&
            data_sizes_settle_ops(in, in->b.ops) && outputs_bind(in) && intermediates_finish(in);
  data_sizes_finish(in, in->b.ops);
  return ok;
}

static bool graphs_translate(Interpreter *in) {
  const char *text = in->wrapper->source->text.data, *for_cpu = strstr(text, "aoti_include/cpu.h");
  if (for_cpu && !strstr(text, "aoti_include/cuda.h"))
    return fail(in, for_cpu,
                "the model was exported for the CPU; move it and its inputs to a GPU, and export "
                "again");
  const Function *graphs[] = {wrapper_function(in->wrapper, "run_impl"),
                              wrapper_function(in->wrapper, "_const_run_impl")};
  if (!graphs[0] || !graphs[1] || !constants_declare(in) || !inputs_declare(in))
    return false;
  bool ok = support_check(in, graphs, COUNT(graphs)) && constants_locate(in) &&
            folding_run(in, graphs[1]) && model_run(in, graphs[0]) && convolution_layout_check(in);
  inputs_describe(in);
  names_apply(in, ok);
  return ok && writes_mark(in) &&
         (!in->uses_operators ||
          operators_add(in->arena, in->files->operators, in->program->model, in->b.diag));
}

// The macros of a header beside the wrapper count as its own.
static bool headers_read(const TorchFiles *files, Wrapper *wrapper) {
  Arena *arena = wrapper->arena;
  const char *folder = path_folder(arena, files->wrapper->name);
  Table seen = {.arena = arena};
  for (size_t i = 0; files->package && i < wrapper->directives.includes.count; i++) {
    const char *path =
        arena_format(arena, "./%s/%s", folder, wrapper->directives.includes.items[i]);
    const Member *header = package_find(arena, files->package, path);
    if (!header || table_get(&seen, header->path))
      continue;
    table_put(&seen, header->path, header);
    if (!header->source.text.data)
      return wrapper_error(wrapper, NULL, "it includes '%s', which is no .h file", header->path);
    if (!lex_file(arena, &header->source, &(Tokens){0}, &wrapper->directives, wrapper->diag))
      return false;
  }
  return true;
}

bool torch_translate(TorchFiles *files, Program *program, Diag *diag) {
  Arena *arena = program->arena;
  Wrapper wrapper;
  Declared declared = {0};
  if (!wrapper_read(arena, files->wrapper, &wrapper, diag) || !headers_read(files, &wrapper))
    return false;
  wrapper.version = files->version;
  if (!declared_read(&wrapper, &declared))
    return false;
  if (files->facts)
    program->model->facts = *files->facts;
  Interpreter in = {.arena = arena,
                    .syms = program->syms,
                    .wrapper = &wrapper,
                    .files = files,
                    .declared = &declared,
                    .program = program,
                    .b = builder_new(program, diag),
                    .variables = {.arena = arena},
                    .fuel = FUEL_PER_TOKEN * wrapper.tokens.count,
                    .intermediates = {.names = {.arena = arena}, .latest = {.arena = arena}},
                    .kernels = {.arena = arena},
                    .own_wrapper = &wrapper,
                    .launchings = {.arena = arena},
                    .modules = {.arena = arena}};
  in.b.loc.source = files->wrapper;
  proxy_open(&in);
  bool ok = graphs_translate(&in);
  proxy_close(&in);
  metadata_read(&in);
  program->model->identity = aotp_hash_value(&in.identity.first);
  const uint64_t second = aotp_hash_value(&in.identity.second);
  if (second != program->model->identity)
    program->model->identity_2 = second;
  return ok;
}
