// The functions that list the ops. A long list is cut into parts, as a C compiler's time grows
// faster than the length of a function; each part declares what its own ops use.
#include "compiler/backend/emit/writer.h"

#include "compiler/ir/tensor.h"
#include "runtime/dtype.h"

#define PART_OPS 100

typedef struct {
  Writer *w;
  size_t number;       // From 1.
  size_t *buffer_part; // By id: the last part to use it.
  size_t *variable_part;
  size_t *last_use; // By the id of a variable: the last op to mention it.
  size_t op;
  LIST(Buffer *) buffers;
  LIST(Sym) variables;
} Part;

static void variable_note(void *user, Sym variable) {
  Part *part = user;
  if (part->variable_part[variable->id] != part->number)
    PUSH(part->w->arena, &part->variables, variable);
  part->variable_part[variable->id] = part->number;
}

static void formula_note(void *user, Sym formula) {
  sym_visit_variables(formula, variable_note, user);
}

static void buffer_note(Part *part, Buffer *buffer) {
  Writer *w = part->w;
  if (part->buffer_part[buffer->id] == part->number)
    return;
  part->buffer_part[buffer->id] = part->number;
  PUSH(w->arena, &part->buffers, buffer);
  if (!w->buffer_names[buffer->id])
    w->buffer_names[buffer->id] = program_name(w->program, buffer->name);
  if (buffer->kind == BUFFER_WORKSPACE) {
    formula_note(part, buffer->offset_bytes);
    formula_note(part, buffer_planned_bytes(w->program->syms, buffer));
  }
}

static void buffer_declare(Writer *w, const Buffer *buffer) {
  static const char *const getters[] = {
      [BUFFER_INPUT] = "input", [BUFFER_OUTPUT] = "output", [BUFFER_WEIGHT] = "weight"};
  Arena *arena = w->arena;
  const Tensor *tensor = buffer->made_as;
  const char *name = w->buffer_names[buffer->id], *dtype = aotp_dtype_name(tensor->dtype);
  const char *shape = sizes_text(arena, tensor->shape, tensor->rank);
  const Model *model = w->program->model;
  size_t index = buffer->kind == BUFFER_WEIGHT && model->is_method
                     ? model->weight_places.items[buffer->index]
                     : buffer->index;
  if (buffer->kind == BUFFER_GENERATOR)
    write_line(w, "const aotp_ptr %s = aotp_generator(run);", name);
  else if (buffer->kind != BUFFER_WORKSPACE)
    write_line(w, "const aotp_ptr %s = aotp_%s(run, %zu); // %s%s", name, getters[buffer->kind],
               index, dtype, shape);
  else
    write_line(w, "const aotp_ptr %s = aotp_buffer(run, %s, %s); // %s%s, steps %zu-%zu", name,
               sym_text(arena, buffer->offset_bytes),
               sym_text(arena, buffer_planned_bytes(w->program->syms, buffer)), dtype, shape,
               buffer->first_op + 1, buffer->last_op + 1);
}

static void variable_declare(Writer *w, Sym variable, bool used) {
  if (variable->is_data)
    write_line(w, "%s %s = 0;", variable->is_float ? "double" : "int64_t", variable->name);
  else
    write_line(w, "const int64_t %s = aotp_sizes(run)[%zu];", variable->name,
               size_slot(w, variable));
  if (!used)
    write_line(w, "(void)%s;", variable->name);
}

static void emit_part(Part *part, const Ops *ops, size_t begin, size_t end, const char *head) {
  Writer *w = part->w;
  part->number++;
  part->buffers.count = part->variables.count = 0;
  for (size_t i = begin; i < end; i++) {
    op_visit_syms(&ops->items[i], formula_note, part);
    for (TensorCursor at = {.op = &ops->items[i]}; tensor_next(&at);)
      buffer_note(part, buffer_resolve(at.tensor->buffer));
  }
  size_t used = part->variables.count;
  for (size_t i = begin; i < end; i++)
    if (ops->items[i].variable)
      variable_note(part, ops->items[i].variable);

  write_blank(w);
  write_open(w, head);
  for (size_t i = 0; i < part->variables.count; i++)
    variable_declare(w, part->variables.items[i], i < used);
  for (size_t i = 0; i < part->buffers.count; i++)
    buffer_declare(w, part->buffers.items[i]);
  if (part->buffers.count == 0)
    write_line(w, "(void)run;");
  for (size_t i = begin; i < end; i++)
    emit_op(w, &ops->items[i], i);
  write_close(w);
}

static void last_use_note(void *user, Sym variable) {
  Part *part = user;
  part->last_use[variable->id] = part->op;
}

static void formula_last_use_note(void *user, Sym formula) {
  sym_visit_variables(formula, last_use_note, user);
}

// A part ends outside control flow, where no variable that ops set is still needed.
static size_t part_end(const Part *part, const Ops *ops, size_t begin) {
  size_t end = begin, needed = 0;
  for (int depth = 0; end < ops->count && (end - begin < PART_OPS || depth > 0 || end <= needed);
       end++) {
    const Op *op = &ops->items[end];
    depth += op_nesting(op);
    if (op->variable && part->last_use[op->variable->id] > needed)
      needed = part->last_use[op->variable->id];
  }
  return end;
}

void emit_ops(Writer *w, const Ops *ops, const char *name) {
  Arena *arena = w->arena;
  const Program *program = w->program;
  Part part = {.w = w,
               .buffer_part = NEW_ARRAY(arena, size_t, program->buffers.count),
               .variable_part = NEW_ARRAY(arena, size_t, program->syms->count),
               .last_use = NEW_ARRAY(arena, size_t, program->syms->count)};
  for (; part.op < ops->count; part.op++)
    op_visit_syms(&ops->items[part.op], formula_last_use_note, &part);
  const char *head = arena_format(arena, "void %s(aotp_run *run)", function_name(w, name));
  if (part_end(&part, ops, 0) == ops->count) {
    emit_part(&part, ops, 0, ops->count, head);
    return;
  }
  for (size_t begin = 0, end; begin < ops->count; begin = end) {
    end = part_end(&part, ops, begin);
    emit_part(&part, ops, begin, end,
              arena_format(arena, "AOTP_PART void aotp_%s_part_%zu(aotp_run *run)", name,
                           part.number + 1));
  }
  write_blank(w);
  write_open(w, head);
  for (size_t number = 1; number <= part.number; number++)
    write_line(w, "aotp_%s_part_%zu(run);", name, number);
  write_close(w);
}
