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

Buffer *program_add_buffer(Program *program, const char *name, BufferKind kind, Sym size_bytes) {
  Buffer *buffer = NEW(program->arena, Buffer);
  *buffer =
      (Buffer){.name = name, .id = program->buffers.count, .kind = kind, .size_bytes = size_bytes};
  PUSH(program->arena, &program->buffers, buffer);
  return buffer;
}

void op_visit(const Op *op, AccessVisitor *visit, void *user) {
  for (size_t at = 0; at < op->operand_count; at++) {
    const Operand *operand = &op->operands[at];
    if (operand->kind == OPERAND_TENSOR)
      visit(user, buffer_resolve(operand->tensor->buffer), operand->access);
    for (size_t i = 0; operand->kind == OPERAND_TENSORS && i < operand->count; i++)
      if (operand->tensors[i])
        visit(user, buffer_resolve(operand->tensors[i]->buffer), operand->access);
  }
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
  for (size_t at = 0; at < op->operand_count; at++) {
    const Operand *operand = &op->operands[at];
    if (operand->kind == OPERAND_SCALAR)
      visit(user, operand->scalar);
    if (operand->kind == OPERAND_TENSOR)
      tensor_visit_syms(operand->tensor, op->kind == OP_CALL, visit, user);
    for (size_t i = 0; operand->kind == OPERAND_LIST && i < operand->count; i++)
      visit(user, operand->list[i]);
    for (size_t i = 0; operand->kind == OPERAND_TENSORS && i < operand->count; i++)
      if (operand->tensors[i])
        tensor_visit_syms(operand->tensors[i], true, visit, user);
  }
}

bool op_is_work(const Op *op) {
  return op->kind == OP_LAUNCH || op->kind == OP_CALL;
}

int op_nesting(const Op *op) {
  return (op->kind == OP_IF || op->kind == OP_LOOP) - (op->kind == OP_END);
}
