#include "compiler/backend/emit/emit.h"

#include "compiler/backend/emit/writer.h"

static void sizes_number(Writer *w) {
  const Program *program = w->program;
  size_t count = 0;
  w->size_slot_count = program->syms->count;
  w->size_slots = NEW_ARRAY(w->arena, size_t, w->size_slot_count);
  for (size_t i = 0; i < program->input_sizes.count; i++)
    w->size_slots[program->input_sizes.items[i].variable->id] = ++count;
  for (size_t i = 0; i < program->definitions.count; i++)
    w->size_slots[program->definitions.items[i]->id] = ++count;
  program->model->size_count = count;
}

static void operations_list(Writer *w, const Ops *ops, Table *listed) {
  for (size_t i = 0; i < ops->count; i++) {
    const char *file = op_infos[ops->items[i].kind].file;
    if (!file || table_get(listed, file))
      continue;
    table_put(listed, file, file);
    PUSH(w->arena, &w->program->model->operations, file);
    write_line(w, "#include \"runtime/ops/%s.h\"", file);
  }
}

static void emit_heading(Writer *w) {
  const Model *model = w->program->model;
  Table listed = {.arena = w->arena};
  write_line(w, "// The steps of %s%s%s, compiled from PyTorch's wrapper by aoti-package.",
             model->name, model->is_method ? "." : "", model->is_method ? model->source_name : "");
  write_line(w, "#include \"runtime/arithmetic.h\"");
  operations_list(w, &w->program->prepare, &listed);
  operations_list(w, &w->program->run, &listed);
  write_line(w, "#include \"runtime/program.h\"");
  if (model->operators.count)
    write_line(w, "#include \"" OPERATORS_HEADER "\"");
  write_blank(w);
  write_line(w, "#include <math.h>");
}

static void emit_kernel_names(Writer *w) {
  const Model *model = w->program->model;
  Table names = {.arena = w->arena};
  w->kernel_names = NEW_ARRAY(w->arena, const char *, model->kernels.count);
  if (model->kernels.count == 0)
    return;
  write_blank(w);
  write_open(w, "enum");
  for (size_t i = 0; i < model->kernels.count; i++) {
    const Kernel *kernel = &model->kernels.items[i];
    const Module *module = &model->modules.items[kernel->module];
    w->kernel_names[i] = table_unique(
        &names, arena_format(w->arena, "KERNEL_%s", module->builtin ? kernel->name : module->name));
    if (model->is_method)
      write_line(w, "%s = %zu,", w->kernel_names[i], model->kernel_places.items[i]);
    else
      write_line(w, "%s,", w->kernel_names[i]);
  }
  w->indent--;
  write_line(w, "};");
}

void program_emit(Program *program) {
  Arena *arena = program->arena;
  Model *model = program->model;
  Writer w = {.arena = arena,
              .program = program,
              .text = {.arena = arena},
              .buffer_names = NEW_ARRAY(arena, const char *, program->buffers.count)};
  sizes_number(&w);
  emit_heading(&w);
  emit_kernel_names(&w);
  emit_launch_functions(&w);
  emit_shapes(&w);
  model->shapes_function = function_name(&w, "shapes");
  if (program->prepare.count) {
    emit_ops(&w, &program->prepare, "prepare");
    model->prepare_function = function_name(&w, "prepare");
  }
  emit_ops(&w, &program->run, "run");
  model->run_function = function_name(&w, "run");
  const char *path =
      model->is_method ? arena_format(arena, "steps_%s.c", model->source_name) : "steps.c";
  PUSH(arena, &model->sources, (SourceFile){path, text_bytes(&w.text), .generated = true});
}

static void strings_merge(Arena *arena, Strings *into, const Strings *from) {
  for (size_t i = 0; i < from->count; i++) {
    size_t at = 0;
    while (at < into->count && !equal(into->items[at], from->items[i]))
      at++;
    if (at == into->count)
      PUSH(arena, into, from->items[i]);
  }
}

static void emit_library_prepare(Arena *arena, Model *library) {
  Text declarations = {.arena = arena}, calls = {.arena = arena};
  for (size_t i = 0; i < library->method_count; i++) {
    const char *function = library->methods[i].prepare_function;
    if (!function)
      continue;
    text_format(&declarations, "void %s(aotp_run *run);\n", function);
    text_format(&calls, "  %s(run);\n", function);
  }
  if (!calls.size)
    return;
  Text text = {.arena = arena};
  library->prepare_function = "aotp_this_prepare";
  text_format(&text,
              "// The steps that the methods of %s run at load.\n#include \"runtime/program.h\"\n\n"
              "%s\nvoid %s(aotp_run *run) {\n%s}\n",
              library->name, declarations.data, library->prepare_function, calls.data);
  PUSH(arena, &library->sources, (SourceFile){"prepare.c", text_bytes(&text), .generated = true});
}

void methods_emit(Program *programs, Model *library) {
  Arena *arena = programs->arena;
  Table paths = {.arena = arena}; // Methods that call a user's operators each list their sources.
  for (Program *program = programs; program < programs + library->method_count; program++) {
    const Model *method = program->model;
    program_emit(program);
    for (size_t i = 0; i < method->sources.count; i++) {
      if (!table_get(&paths, method->sources.items[i].path))
        PUSH(arena, &library->sources, method->sources.items[i]);
      table_put(&paths, method->sources.items[i].path, method);
    }
    strings_merge(arena, &library->operations, &method->operations);
    strings_merge(arena, &library->operators, &method->operators);
  }
  const Model *first = library->methods;
  library->inputs = first->inputs;
  library->outputs = first->outputs;
  library->shapes_function = first->shapes_function;
  library->run_function = first->run_function;
  library->size_count = first->size_count;
  emit_library_prepare(arena, library);
}
