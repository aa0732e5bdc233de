// The function that checks the inputs' sizes and derives the layout of a run from them.
#include "compiler/backend/emit/writer.h"

#include "compiler/ir/tensor.h"

#define MAX_SHOWN_SIZES 4
#define MAX_MESSAGE_BYTES 300

typedef struct {
  Writer *w;
  bool *declared; // By slot.
} Shapes;

// A definition is worked out as late as can be, so that the guards before it keep it in range.
static void variable_declare(void *user, Sym variable) {
  Shapes *shapes = user;
  Writer *w = shapes->w;
  size_t slot = size_slot(w, variable);
  if (shapes->declared[slot])
    return;
  shapes->declared[slot] = true;
  const char *value;
  if (variable->definition) {
    sym_visit_variables(variable->definition, variable_declare, shapes);
    value = sym_text(w->arena, variable->definition);
  } else {
    const InputSize *size = &w->program->input_sizes.items[slot];
    value = arena_format(w->arena, "shapes->inputs[%zu].shape[%d]", size->input, size->dim);
  }
  write_line(w, "const int64_t %s = %s;", variable->name, value);
  write_line(w, "shapes->sizes[%zu] = %s;", slot, variable->name);
}

static const char *formula_text(Shapes *shapes, Sym formula) {
  sym_visit_variables(formula, variable_declare, shapes);
  return sym_text(shapes->w->arena, formula);
}

typedef struct {
  Sym variables[MAX_SHOWN_SIZES];
  size_t count;
} Shown;

static void shown_note(void *user, Sym variable) {
  Shown *shown = user;
  if (variable->definition) {
    sym_visit_variables(variable->definition, shown_note, shown);
    return;
  }
  for (size_t i = 0; i < shown->count; i++)
    if (shown->variables[i] == variable)
      return;
  if (shown->count < MAX_SHOWN_SIZES)
    shown->variables[shown->count++] = variable;
}

// The message is text from the package, so it is an argument; the sizes that it is about follow.
static Strings message_args(Shapes *shapes, const Guard *guard) {
  Writer *w = shapes->w;
  Arena *arena = w->arena;
  Shown shown = {0};
  sym_visit_variables(guard->holds, shown_note, &shown);
  Text format = {.arena = arena};
  Strings args = {0};
  text_add(&format, "%s");
  PUSH(arena, &args, "shapes");
  PUSH(arena, &args, NULL);
  PUSH(arena, &args,
       c_string(arena, arena_format(arena, "%.*s", MAX_MESSAGE_BYTES, guard->message)));
  for (size_t i = 0; i < shown.count; i++) {
    Sym variable = shown.variables[i];
    const InputSize *size = &w->program->input_sizes.items[size_slot(w, variable)];
    text_format(&format, "; %s, dimension %d of input%zu, is %%lld", variable->name, size->dim,
                size->input);
    PUSH(arena, &args, arena_format(arena, "(long long)%s", variable->name));
  }
  args.items[1] = c_string(arena, format.data);
  return args;
}

static Strings format_args(Shapes *shapes, const Guard *guard) {
  Arena *arena = shapes->w->arena;
  Strings args = {0};
  PUSH(arena, &args, "shapes");
  PUSH(arena, &args, c_string(arena, guard->message));
  for (size_t i = 0; i < COUNT(guard->shown) && guard->shown[i]; i++)
    PUSH(arena, &args,
         arena_format(arena, "(long long)(%s)", formula_text(shapes, guard->shown[i])));
  return args;
}

static void emit_guard(Shapes *shapes, const Guard *guard) {
  Writer *w = shapes->w;
  const char *fails = formula_text(shapes, sym_unary(w->program->syms, SYM_NOT, guard->holds));
  Strings args = guard->shown[0] ? format_args(shapes, guard) : message_args(shapes, guard);
  write_open(w, arena_format(w->arena, "if (%s)", fails));
  write_list(w, "aotp_shapes_refuse(", &args, ");");
  write_line(w, "return;");
  write_close(w);
}

// The runtime has set what is fixed and row-major.
static void emit_layout(Shapes *shapes, const Tensor *tensor, const char *list, size_t index) {
  Writer *w = shapes->w;
  bool is_output = tensor->buffer->kind == BUFFER_OUTPUT, resized = false;
  for (int dim = 0; is_output && dim < tensor->rank; dim++) {
    if (w->program->model->outputs.items[index].info.shape[dim] != AOTP_DYNAMIC)
      continue;
    resized = true;
    write_line(w, "shapes->%s[%zu].shape[%d] = %s;", list, index, dim,
               formula_text(shapes, tensor->shape[dim]));
  }
  if (!resized && tensor_is_dense_in(w->program->syms, tensor, NULL))
    return;
  for (int dim = 0; dim < tensor->rank; dim++)
    write_line(w, "shapes->%s[%zu].strides[%d] = %s;", list, index, dim,
               formula_text(shapes, tensor->strides[dim]));
}

void emit_shapes(Writer *w) {
  const Program *program = w->program;
  Shapes shapes = {w, NEW_ARRAY(w->arena, bool, program->model->size_count)};
  write_blank(w);
  write_open(w, arena_format(w->arena, "void %s(aotp_shapes *shapes)", function_name(w, "shapes")));
  for (size_t i = 0; i < program->input_sizes.count; i++)
    variable_declare(&shapes, program->input_sizes.items[i].variable);
  for (size_t i = 0; i < program->guards.count; i++)
    emit_guard(&shapes, &program->guards.items[i]);
  write_blank(w);
  for (size_t i = 0; i < program->inputs.count; i++)
    emit_layout(&shapes, program->inputs.items[i], "inputs", i);
  for (size_t i = 0; i < program->outputs.count; i++)
    emit_layout(&shapes, program->outputs.items[i], "outputs", i);
  write_blank(w);
  for (size_t i = 0; i < program->definitions.count; i++)
    variable_declare(&shapes, program->definitions.items[i]);
  write_line(w, "shapes->workspace_bytes = %s;", formula_text(&shapes, program->workspace_bytes));
  write_close(w);
}
