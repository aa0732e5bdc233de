#include "compiler/ir/builder.h"

Builder builder_new(Program *program, Diag *diag) {
  Arena *arena = program->arena;
  return (Builder){.arena = arena,
                   .syms = program->syms,
                   .diag = diag,
                   .program = program,
                   .ops = &program->run,
                   .guarded = {.arena = arena}};
}

static const char *with_callee(Builder *b, const char *message) {
  return b->callee ? arena_format(b->arena, "%s: %s", b->callee, message) : message;
}

bool build_refuse(Builder *b, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const char *message = arena_vformat(b->arena, format, args);
  va_end(args);
  return diag_error(b->diag, b->loc, "%s", with_callee(b, message));
}

static bool guard_is_new(Builder *b, Sym holds) {
  void **slot = table_slot(&b->guarded, (Bytes){(const char *)&holds->id, sizeof holds->id});
  bool is_new = !*slot;
  *slot = b;
  return is_new;
}

bool build_require(Builder *b, Sym holds, const char *format, ...) {
  if (sym_is_constant(holds) && !sym_is(holds, 0))
    return true;
  va_list args;
  va_start(args, format);
  const char *message = with_callee(b, arena_vformat(b->arena, format, args));
  va_end(args);
  if (sym_is(holds, 0))
    return diag_error(b->diag, b->loc, "%s", message);
  if (b->depth > 0 || holds->is_data) {
    build_op(b, (Op){.kind = OP_CHECK, .value = holds, .message = message});
  } else if (guard_is_new(b, holds)) {
    PUSH(b->arena, &b->program->guards, (Guard){.holds = holds, .message = message});
  }
  return true;
}

bool build_require_equal(Builder *b, Sym x, Sym y, const char *what) {
  return x == y || build_require(b, sym_binary(b->syms, SYM_EQUAL, x, y), "%s: %s must equal %s",
                                 what, sym_text(b->arena, x), sym_text(b->arena, y));
}

bool build_require_inside(Builder *b, const Tensor *view) {
  Syms *syms = b->syms;
  const Buffer *buffer = view->buffer;
  Sym zero = sym_int(syms, 0);
  Sym end = sym_add(syms, view->offset_bytes, tensor_span_bytes(syms, view));
  Sym inside = sym_binary(syms, SYM_AND, sym_binary(syms, SYM_LESS_EQUAL, zero, view->offset_bytes),
                          sym_binary(syms, SYM_LESS_EQUAL, end, buffer->size_bytes));
  for (int dim = 0; dim < view->rank; dim++)
    inside = sym_binary(syms, SYM_AND, inside,
                        sym_binary(syms, SYM_LESS_EQUAL, zero, view->strides[dim]));
  if (sym_is(inside, 1))
    return true;
  Sym empty = sym_binary(syms, SYM_EQUAL, tensor_elements(syms, view), zero);
  return build_require(b, sym_binary(syms, SYM_OR, empty, inside),
                       "a view of bytes %s to %s lies outside '%s', which has %s",
                       sym_text(b->arena, view->offset_bytes), sym_text(b->arena, end),
                       buffer->name, sym_text(b->arena, buffer->size_bytes));
}

Tensor *build_strided(Builder *b, const Tensor *layout) {
  Tensor *tensor = tensor_clone(b->arena, layout);
  tensor->offset_bytes = sym_int(b->syms, 0);
  tensor->buffer = program_add_buffer(b->program, "scratch", BUFFER_WORKSPACE,
                                      tensor_span_bytes(b->syms, tensor));
  tensor->buffer->made_as = tensor;
  tensor->buffer->block = b->block;
  tensor->buffer->is_internal = b->callee != NULL;
  return tensor;
}

Tensor *build_dense(Builder *b, aotp_dtype dtype, int rank, const Sym *shape, const int *order) {
  Tensor layout = {.dtype = dtype, .rank = rank};
  for (int dim = 0; dim < rank; dim++)
    layout.shape[dim] = shape[dim];
  tensor_set_dense(b->syms, &layout, order);
  return build_strided(b, &layout);
}

// A buffer that the wrapper reuses in place is read by its first op. Any other reuse only saves
// memory, which the planner does better, and would make unrelated ops wait for each other.
static void reuses_settle(const Op *op) {
  for (TensorCursor at = {.op = op}; tensor_next(&at);) {
    Buffer *buffer = buffer_resolve(at.tensor->buffer);
    if (buffer->reuses && !buffer->touched && at.access & ACCESS_READ)
      buffer->merged = buffer->reuses;
  }
  for (TensorCursor at = {.op = op}; tensor_next(&at);)
    buffer_resolve(at.tensor->buffer)->touched = true;
}

void build_op(Builder *b, Op op) {
  op.loc = b->loc;
  op.label = b->label;
  op.block = b->block;
  op.operands = arena_copy(b->arena, op.operands, op.operand_count * sizeof *op.operands);
  reuses_settle(&op);
  PUSH(b->arena, b->ops, op);
}

Operand operand_read(const Tensor *tensor) {
  return (Operand){
      .kind = tensor ? OPERAND_TENSOR : OPERAND_NONE, .access = ACCESS_READ, .tensor = tensor};
}

Operand operand_scalar(Sym scalar) {
  return (Operand){.kind = OPERAND_SCALAR, .scalar = scalar};
}

Operand operand_list(Builder *b, const Sym *items, size_t count) {
  return (Operand){.kind = OPERAND_LIST,
                   .count = count,
                   .list = arena_copy(b->arena, items, count * sizeof(Sym))};
}

Sym build_read(Builder *b, const Tensor *scalar, const char *name) {
  Program *program = b->program;
  Sym variable = program_add_variable(program, name, scalar->dtype >= AOTP_FLOAT16);
  DataVariable *read = NEW(b->arena, DataVariable);
  *read = (DataVariable){.source = b->callee ? b->callee : "item", .block = b->block};
  program->reads.arena = b->arena;
  *table_slot(&program->reads, (Bytes){(const char *)&variable->id, sizeof variable->id}) = read;
  Operand operand = operand_read(scalar);
  build_op(b, (Op){OP_READ, .variable = variable, .operands = &operand, .operand_count = 1});
  program->model->reads_scalars |= b->ops != &program->prepare;
  return variable;
}

Sym build_read_size(Builder *b, const Tensor *count, Sym most) {
  Sym size = build_read(b, count, "count");
  sym_make_size(b->syms, size, most);
  return size;
}
