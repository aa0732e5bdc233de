// Kernel selection: gives each built-in op its kernels, its scratch, and operands in a layout that
// those take. The model then lists the kernels in the order of their first use.
//
// It is sound because an op is replaced, where it stands, by itself and by copies to and from
// buffers that are new, so no other op sees a difference. Folding later moves the copies of weights
// to the load.
#include "compiler/passes/select/select.h"

#include "compiler/passes/passes.h"
#include "compiler/ptx/extract.h"
#include "compiler/support/embedded.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

#include <assert.h>
#include <string.h>

static void (*const selects[])(Builder *b, const Op *op) = {
#define CORE(KIND, name) NULL,
#define OP(KIND, name, Type, file, verify, select, fields) select,
#include "compiler/ir/ops.def"
};

const BuiltinKernel *kernel_named(Builder *b, const char *module, const char *entry,
                                  uint32_t shared_bytes) {
  return arena_copy(b->arena, &(BuiltinKernel){module, entry, .shared_bytes = shared_bytes},
                    sizeof(BuiltinKernel));
}

const BuiltinKernel *kernel_alone(Builder *b, const char *module, const char *entry) {
  return arena_copy(b->arena, &(BuiltinKernel){module, entry, .is_alone = true},
                    sizeof(BuiltinKernel));
}

void select_as_is(Builder *b, const Op *op) {
  PUSH(b->arena, b->ops, *op);
}

static void op_select(Builder *b, const Op *op, Ops *into) {
  Ops added = {0};
  b->ops = &added;
  selects[op->kind](b, op);
  for (size_t i = 0; i < added.count; i++)
    if (added.items[i].kind == op->kind)
      PUSH(b->arena, into, added.items[i]);
    else
      op_select(b, &added.items[i], into);
}

static const char *module_for(Arena *arena, const char *pattern, const Op *op) {
  const char *hole = strchr(pattern, '{');
  TensorCursor first = {.op = op};
  if (!hole || !tensor_next(&first))
    return pattern;
  aotp_dtype dtype = first.tensor->dtype;
  const char *real = dtype == AOTP_FLOAT64 || dtype == AOTP_COMPLEX128 ? "double" : "float";
  return arena_format(arena, "%.*s%s", (int)(hole - pattern), pattern,
                      equal(hole, "{real}") ? real : aotp_dtype_name(dtype));
}

typedef struct {
  Builder b;
  Model *model;
  const Kernel *own; // The package's kernels, as the front end numbered them.
  size_t *places;    // For each of those: its new index, plus 1.
  Table listed;      // The index of a built-in kernel by its name, and of its module by its path.
} Select;

static const PtxModule *builtin_parse(Builder *b, const char *path, Bytes text) {
  PtxModule *ptx = NEW(b->arena, PtxModule);
  bool parsed = text.data && ptx_parse(b->arena, &(Source){path, text}, ptx, b->diag);
  assert(parsed);
  (void)parsed;
  return ptx;
}

Bytes kernel_text(Builder *b, const BuiltinKernel *kernel) {
  const char *path = arena_format(b->arena, "kernels/%s.ptx", kernel->module);
  Bytes text = kernel->text.data ? kernel->text : embedded_find(path);
  return kernel->is_alone ? ptx_extract(b->arena, builtin_parse(b, path, text), kernel->entry)
                          : text;
}

static size_t module_list(Select *s, const BuiltinKernel *wanted) {
  Arena *arena = s->b.arena;
  const char *module = wanted->is_alone
                           ? arena_format(arena, "%s_%s", wanted->module, wanted->entry)
                           : wanted->module;
  const char *path = arena_format(arena, "kernels/%s.ptx", module);
  size_t *index = table_get(&s->listed, path);
  if (index)
    return *index;
  const PtxModule *ptx = builtin_parse(&s->b, path, kernel_text(&s->b, wanted));
  table_put(&s->listed, path, arena_copy(arena, &s->model->modules.count, sizeof(size_t)));
  PUSH(arena, &s->model->modules,
       (Module){.name = arena_format(arena, "builtin_%s", module), .ptx = ptx, .builtin = true});
  return s->model->modules.count - 1;
}

static size_t builtin_list(Select *s, const BuiltinKernel *wanted) {
  Arena *arena = s->b.arena;
  const char *name = starts_with(wanted->entry, wanted->module)
                         ? arena_format(arena, "builtin_%s", wanted->entry)
                     : wanted->text.data && starts_with(wanted->module, wanted->entry)
                         ? arena_format(arena, "builtin_%s", wanted->module)
                         : arena_format(arena, "builtin_%s_%s", wanted->module, wanted->entry);
  size_t *index = table_get(&s->listed, name);
  if (!index) {
    index = arena_copy(arena, &s->model->kernels.count, sizeof *index);
    Kernel kernel = {.name = name, .entry = wanted->entry, .module = module_list(s, wanted)};
    PUSH(arena, &s->model->kernels, kernel);
    table_put(&s->listed, name, index);
  }
  uint32_t *most = &s->model->kernels.items[*index].shared_bytes;
  *most = wanted->shared_bytes > *most ? wanted->shared_bytes : *most;
  return *index;
}

static size_t own_list(Select *s, size_t kernel) {
  if (!s->places[kernel]) {
    PUSH(s->b.arena, &s->model->kernels, s->own[kernel]);
    s->places[kernel] = s->model->kernels.count;
  }
  return s->places[kernel] - 1;
}

static void kernels_list(Select *s, const Op *op) {
  if (op->signature)
    own_list(s, op->signature->kernel);
  for (size_t i = 0; i < op_infos[op->kind].field_count; i++) {
    const Field *field = &op_infos[op->kind].fields[i];
    Operand *operand = &op->operands[i];
    if (field->module) {
      operand->kind = OPERAND_KERNEL;
      operand->kernel =
          kernel_named(&s->b, module_for(s->b.arena, field->module, op), field->entry, 0);
    }
    if (operand->kind == OPERAND_KERNEL)
      operand->count = builtin_list(s, operand->kernel);
    for (size_t j = 0; operand->kind == OPERAND_VARIANTS && j < operand->count; j++)
      operand->variants[j].index = builtin_list(s, operand->variants[j].kernel);
  }
}

static void ops_select(Select *s, Ops *ops) {
  Ops given = *ops;
  *ops = (Ops){0};
  for (size_t i = 0, listed = 0; i < given.count && !s->b.syms->fault; i++) {
    const Op *op = &given.items[i];
    s->b.loc = op->loc;
    s->b.label = op->label;
    s->b.block = op->block;
    if (selects[op->kind])
      op_select(&s->b, op, ops);
    else
      PUSH(s->b.arena, ops, *op);
    for (; listed < ops->count; listed++)
      kernels_list(s, &ops->items[listed]);
  }
}

bool pass_select(Program *program, Diag *diag) {
  Model *model = program->model;
  size_t own_count = model->kernels.count;
  const bool *unused = unused_kernels_drop(program);
  Select s = {builder_new(program, diag),
              model,
              model->kernels.items,
              NEW_ARRAY(&program->scratch, size_t, own_count),
              {.arena = program->arena}};
  memset(&model->kernels, 0, sizeof model->kernels);
  ops_select(&s, &program->prepare);
  ops_select(&s, &program->run);
  for (size_t i = 0; i < own_count; i++)
    if (!unused[i])
      own_list(&s, i);
  for (size_t i = 0; i < program->signatures.count; i++)
    program->signatures.items[i]->kernel = own_list(&s, program->signatures.items[i]->kernel);
  program->selected = true;
  return !program->syms->fault || diag_error(diag, s.b.loc, "%s", program->syms->fault);
}
