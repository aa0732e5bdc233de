#include "compiler/ir/program.h"

#include "compiler/support/text.h"

#include <ctype.h>
#include <string.h>

#define MAX_NAME_BYTES 80

static bool name_is_reserved(Arena *arena, const char *name) {
  static const char reserved[] =
      " run shapes sizes scalars args shape grid_x grid_y grid_z linux unix i386 errno "
      "math_errhandling offsetof floor ceil trunc nearbyint round fabs sqrt exp log log2 sin cos "
      "tan sinh cosh tanh asin acos atan pow fmod ";
  // Macros are in capitals, but for a few, such as M_PIl, that start like them.
  bool like_macro = isupper((unsigned char)name[0]) && name[1] && !islower((unsigned char)name[1]);
  return like_macro || ends_with(name, "_t") || starts_with(name, "aotp_") ||
         starts_with(name, "launch_") || starts_with(name, "run_") || equal(name, "Scalars") ||
         strstr(reserved, arena_format(arena, " %s ", name));
}

const char *name_safe(Arena *arena, const char *wanted) {
  size_t size = strlen(wanted);
  const char *name =
      c_identifier(arena, wanted + (size > MAX_NAME_BYTES ? size - MAX_NAME_BYTES : 0), "v_");
  return name_is_reserved(arena, name) ? arena_format(arena, "v_%s_", name) : name;
}

const char *program_name(Program *program, const char *wanted) {
  program->names.arena = program->arena;
  return table_unique(&program->names, name_safe(program->arena, wanted));
}

Sym program_add_variable(Program *program, const char *name, bool is_float) {
  Sym variable = sym_data_variable(program->syms, program_name(program, name), is_float);
  PUSH(program->arena, &program->variables, variable);
  return variable;
}

Buffer *buffer_resolve(Buffer *buffer) {
  Buffer *root = buffer;
  while (root->merged)
    root = root->merged;
  while (buffer->merged) {
    Buffer *next = buffer->merged;
    buffer->merged = root;
    buffer = next;
  }
  return root;
}

bool tensors_share_buffer(const Tensor *a, const Tensor *b) {
  return a && b && buffer_resolve(a->buffer) == buffer_resolve(b->buffer);
}

Buffer *program_add_buffer(Program *program, const char *name, BufferKind kind, Sym size_bytes) {
  Buffer *buffer = NEW(program->arena, Buffer);
  *buffer =
      (Buffer){.name = name, .id = program->buffers.count, .kind = kind, .size_bytes = size_bytes};
  PUSH(program->arena, &program->buffers, buffer);
  return buffer;
}

Sym buffer_planned_bytes(Syms *syms, const Buffer *buffer) {
  return sym_binary(syms, SYM_MAX, sym_limit(syms, buffer->size_bytes), sym_int(syms, 0));
}

bool tensor_next(TensorCursor *at) {
  for (at->tensor = NULL; !at->tensor && at->operand < at->op->operand_count;) {
    const Operand *operand = &at->op->operands[at->operand];
    bool in_list = operand->kind == OPERAND_TENSORS && at->item < operand->count;
    at->tensor = in_list ? operand->tensors[at->item] : operand->tensor;
    at->access = operand->access;
    if (operand->kind == OPERAND_EPILOGUE && at->item < operand->epilogue->args.count) {
      in_list = true;
      at->tensor = operand->epilogue->args.items[at->item].tensor;
      at->access = operand->epilogue->args.items[at->item].access;
    }
    at->item = in_list ? at->item + 1 : 0;
    at->operand += !in_list;
  }
  return at->tensor != NULL;
}

void op_visit(const Op *op, AccessVisitor *visit, void *user) {
  for (TensorCursor at = {.op = op}; tensor_next(&at);)
    visit(user, buffer_resolve(at.tensor->buffer), at.access);
}

static void tensor_visit_syms(const Tensor *tensor, bool with_layout, SymVisitor *visit,
                              void *user) {
  visit(user, tensor->offset_bytes);
  for (int dim = 0; with_layout && dim < tensor->rank; dim++) {
    visit(user, tensor->shape[dim]);
    visit(user, tensor->strides[dim]);
  }
}

void op_visit_syms(const Op *op, SymVisitor *visit, void *user) {
  if (op->value)
    visit(user, op->value);
  if (op->kind == OP_READ && op->value && op->variable->least)
    visit(user, op->variable->least);
  for (size_t at = 0; at < op->operand_count; at++) {
    const Operand *operand = &op->operands[at];
    if (operand->kind == OPERAND_SCALAR)
      visit(user, operand->scalar);
    if (operand->kind == OPERAND_TENSOR)
      tensor_visit_syms(operand->tensor, op_takes_view(op, at), visit, user);
    for (size_t i = 0; operand->kind == OPERAND_LIST && i < operand->count; i++)
      visit(user, operand->list[i]);
    for (size_t i = 0; operand->kind == OPERAND_TENSORS && i < operand->count; i++)
      if (operand->tensors[i])
        tensor_visit_syms(operand->tensors[i], true, visit, user);
    for (size_t i = 0; operand->kind == OPERAND_EPILOGUE && i < operand->epilogue->args.count;
         i++) {
      const EpilogueArg *arg = &operand->epilogue->args.items[i];
      visit(user, arg->tensor ? arg->tensor->offset_bytes : arg->size);
    }
  }
}

bool op_takes_view(const Op *op, size_t operand) {
  if (op->signature)
    return operand >= GRID_AXES && op->signature->args.items[operand - GRID_AXES].map;
  return op_is_work(op);
}

bool op_is_work(const Op *op) {
  return op->kind == OP_LAUNCH || op->kind == OP_CUSTOM || op_infos[op->kind].file;
}

int op_nesting(const Op *op) {
  return (op->kind == OP_IF || op->kind == OP_LOOP) - (op->kind == OP_END);
}

size_t op_line(Program *program, const Op *op) {
  Bytes text = program->wrapper->text;
  for (const char *at = program->line_ends.count ? NULL : text.data;
       at && (at = memchr(at, '\n', text.size - (size_t)(at - text.data))); at++)
    PUSH(program->arena, &program->line_ends, (size_t)(at - text.data));
  size_t low = 0, high = program->line_ends.count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (text.data + program->line_ends.items[middle] < op->loc.at)
      low = middle + 1;
    else
      high = middle;
  }
  return low + 1;
}
