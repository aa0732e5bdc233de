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
  write_line(w, "// The steps of %s, compiled from PyTorch's wrapper by aoti-package.",
             model->name);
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
  model->shapes_function = "aotp_this_shapes";
  if (program->prepare.count) {
    emit_ops(&w, &program->prepare, "prepare");
    model->prepare_function = "aotp_this_prepare";
  }
  emit_ops(&w, &program->run, "run");
  model->run_function = "aotp_this_run";
  PUSH(arena, &model->sources, (SourceFile){"steps.c", text_bytes(&w.text), .generated = true});
}
