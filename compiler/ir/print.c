#include "compiler/ir/print.h"

#include "compiler/ir/body.h"
#include "compiler/ir/tensor.h"
#include "compiler/ir/uses.h"
#include "compiler/support/text.h"
#include "runtime/dtype.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
  Program *program;
  Arena *arena;
  FILE *stream;
  const char **names; // Of buffers, by id; set on first use.
  Table taken;
  bool *shown; // By kernel: whether its body has been printed.
} Printer;

static void print_dtype(const Printer *p, aotp_dtype dtype) {
  static const char *const kinds[][2] = {{"float", "f"}, {"bfloat", "bf"}, {"int", "i"},
                                         {"uint", "u"},  {"complex", "c"}, {"", ""}};
  const char *name = aotp_dtype_name(dtype);
  size_t i = 0;
  while (!starts_with(name, kinds[i][0]))
    i++;
  fprintf(p->stream, "%s%s", kinds[i][1], name + strlen(kinds[i][0]));
}

static void print_syms(const Printer *p, const Sym *items, size_t count) {
  for (size_t i = 0; i < count; i++)
    fprintf(p->stream, "%s%s", i ? ", " : "", sym_text(p->arena, items[i]));
}

// [shape] if it is row-major, else [shape : strides].
static void print_layout(const Printer *p, const Tensor *tensor) {
  fputc('[', p->stream);
  print_syms(p, tensor->shape, (size_t)tensor->rank);
  if (!tensor_is_dense_in(p->program->syms, tensor, NULL)) {
    fputs(" : ", p->stream);
    print_syms(p, tensor->strides, (size_t)tensor->rank);
  }
  fputc(']', p->stream);
}

static void print_name(Printer *p, const Buffer *buffer) {
  if (!p->names[buffer->id])
    p->names[buffer->id] = table_unique(&p->taken, c_identifier(p->arena, buffer->name, "v"));
  fprintf(p->stream, "%%%s", p->names[buffer->id]);
}

static void print_buffer(Printer *p, const char *before, const Buffer *buffer) {
  fputs(before, p->stream);
  print_name(p, buffer);
  fputs(": ", p->stream);
  print_dtype(p, buffer->made_as->dtype);
  print_layout(p, buffer->made_as);
}

// The buffer, then whatever differs from how that was declared: %w+16:i16[768, 3072 : 1, 768]
static void print_view(Printer *p, const Tensor *view) {
  const Buffer *buffer = buffer_resolve(view->buffer);
  print_name(p, buffer);
  if (!sym_is(view->offset_bytes, 0))
    fprintf(p->stream, "+%s", sym_operand_text(p->arena, view->offset_bytes));
  if (view->dtype != buffer->made_as->dtype) {
    fputc(':', p->stream);
    print_dtype(p, view->dtype);
  }
  if (view->dtype != buffer->made_as->dtype || !tensor_same_layout(view, buffer->made_as))
    print_layout(p, view);
}

static void print_operand(Printer *p, const char *name, const Operand *operand) {
  if (operand->kind == OPERAND_NONE)
    return;
  fprintf(p->stream, " %s=", name);
  switch (operand->kind) {
  case OPERAND_TENSOR:
    print_view(p, operand->tensor);
    break;
  case OPERAND_SCALAR:
    fputs(sym_operand_text(p->arena, operand->scalar), p->stream);
    break;
  case OPERAND_STRING:
    fputs(c_string(p->arena, operand->string), p->stream);
    break;
  case OPERAND_VARIANTS:
    for (const Variant *v = operand->variants; v < operand->variants + operand->count; v++) {
      fprintf(p->stream, "%s@%s", v == operand->variants ? "[" : ", ",
              p->program->model->kernels.items[v->index].name);
      if (v->splits > 1)
        fprintf(p->stream, "/%d", v->splits);
    }
    fputc(']', p->stream);
    break;
  case OPERAND_EPILOGUE:
    for (size_t i = 0; i < operand->epilogue->args.count; i++) {
      const EpilogueArg *arg = &operand->epilogue->args.items[i];
      fputs(i ? ", " : "(", p->stream);
      if (arg->tensor)
        print_view(p, arg->tensor);
      else
        print_syms(p, &arg->size, 1);
    }
    fputc(')', p->stream);
    break;
  case OPERAND_KERNEL:
    fprintf(p->stream, "@%s",
            p->program->selected ? p->program->model->kernels.items[operand->count].name
                                 : operand->kernel->entry);
    break;
  default:
    fputc('[', p->stream);
    for (size_t i = 0; i < operand->count; i++) {
      fputs(i ? ", " : "", p->stream);
      if (operand->kind == OPERAND_LIST)
        print_syms(p, &operand->list[i], 1);
      else if (operand->tensors[i])
        print_view(p, operand->tensors[i]);
      else
        fputs("none", p->stream);
    }
    fputc(']', p->stream);
  }
}

static const char *const accesses[] = {
    [ACCESS_READ] = "in", [ACCESS_WRITE] = "out", [ACCESS_UPDATE] = "inout"};

static void print_launch(Printer *p, const Op *op) {
  const KernelSignature *signature = op->signature;
  Sym grid[GRID_AXES];
  size_t axes = 1;
  for (size_t axis = 0; axis < GRID_AXES; axis++) {
    grid[axis] = op->operands[axis].scalar;
    axes = sym_is(grid[axis], 1) ? axes : axis + 1;
  }
  fprintf(p->stream, " @%s grid=(",
          c_comment(p->arena, p->program->model->kernels.items[signature->kernel].name));
  print_syms(p, grid, axes);
  fputc(')', p->stream);
  for (size_t i = 0; i < signature->args.count; i++) {
    const KernelArg *arg = &signature->args.items[i];
    print_operand(p, arg->type ? arg->name : accesses[arg->access], &op->operands[GRID_AXES + i]);
  }
  fputs(op->opaque ? " opaque" : "", p->stream);
}

static void print_custom(Printer *p, const Op *op) {
  fprintf(p->stream, " @%s", op->function);
  for (size_t i = 0; i < op->operand_count; i++)
    print_operand(p, op->operands[i].access ? accesses[op->operands[i].access] : "value",
                  &op->operands[i]);
  fputs(op->opaque ? " opaque" : "", p->stream);
}

static void print_op(Printer *p, const Op *op) {
  const OpInfo *info = &op_infos[op->kind];
  fputs(info->name, p->stream);
  if (op->signature)
    print_launch(p, op);
  if (op->function)
    print_custom(p, op);
  for (int selected = 0; selected < 2; selected++)
    for (size_t i = 0; i < info->field_count; i++)
      if (info->fields[i].selected == selected)
        print_operand(p, info->fields[i].name, &op->operands[i]);
  if (op->variable)
    fprintf(p->stream, " %s =", op->variable->name);
  if (op->value && op->kind != OP_READ)
    fprintf(p->stream, " %s", sym_text(p->arena, op->value));
  if (op->message)
    fprintf(p->stream, " %s", c_string(p->arena, op->message));
  if (op->kind == OP_READ) {
    fputc(' ', p->stream);
    print_view(p, op->operands[0].tensor);
    if (op->value)
      fprintf(p->stream, " bound=%s", sym_text(p->arena, op->value));
  }
  if (op_is_work(op) && p->program->wrapper) {
    bool labelled = op->label && *op->label;
    fprintf(p->stream, "  ; %s%swrapper.cpp:%zu", labelled ? c_comment(p->arena, op->label) : "",
            labelled ? ", " : "", op_line(p->program, op));
  }
  fputc('\n', p->stream);
}

// Under the first launch of each kernel, and under each op with an epilogue.
static void print_body(Printer *p, const Op *op, int indent) {
  const Body *body = NULL;
  if (op->signature && !p->shown[op->signature->kernel]) {
    p->shown[op->signature->kernel] = true;
    body = launch_body(p->program, op);
  }
  for (size_t i = 0; i < op->operand_count; i++)
    if (op->operands[i].kind == OPERAND_EPILOGUE)
      body = op->operands[i].epilogue->body;
  Text text = {.arena = p->arena};
  if (body)
    body_print(body, arena_format(p->arena, "%*s| ", indent, ""), &text);
  fputs(text_string(&text), p->stream);
}

// A buffer of the workspace is declared before its first use.
static void print_ops(Printer *p, const Ops *ops, Sym workspace_bytes) {
  Uses uses = uses_find(p->program, ops);
  if (workspace_bytes)
    fprintf(p->stream, "  workspace %s\n", sym_text(p->arena, workspace_bytes));
  int indent = 2;
  for (size_t i = 0; i < ops->count; i++) {
    const Op *op = &ops->items[i];
    for (const Use *use = uses.of_op[i]; use < uses.of_op[i + 1]; use++) {
      const Buffer *buffer = use->buffer;
      if (buffer->kind != BUFFER_WORKSPACE || uses.of_buffer[buffer->id] != use)
        continue;
      print_buffer(p, arena_format(p->arena, "%*sbuffer ", indent, ""), buffer);
      if (buffer->offset_bytes)
        fprintf(p->stream, " at %s", sym_text(p->arena, buffer->offset_bytes));
      fputs(buffer->starts_undefined ? " undefined\n" : "\n", p->stream);
    }
    fprintf(p->stream, "%*s", op->kind == OP_ELSE || op->kind == OP_END ? indent - 2 : indent,
            op->concurrent ? "& " : "");
    print_op(p, op);
    print_body(p, op, indent + 2);
    indent += 2 * op_nesting(op);
  }
}

static void print_weights_and_kernels(Printer *p) {
  static const char *const kinds[] = {[AOTP_WEIGHT_SHARED] = "weight ",
                                      [AOTP_WEIGHT_STATE] = "state ",
                                      [AOTP_WEIGHT_LOAD_ONLY] = "load-only ",
                                      [AOTP_WEIGHT_DERIVED] = "derived "};
  const Model *model = p->program->model;
  for (size_t i = 0; i < p->program->buffers.count; i++) {
    const Buffer *buffer = p->program->buffers.items[i];
    if (buffer->kind != BUFFER_WEIGHT || buffer->merged)
      continue;
    print_buffer(p, kinds[model->weights.items[buffer->index].kind], buffer);
    fputc('\n', p->stream);
  }
  for (size_t i = 0; i < model->kernels.count; i++) {
    const Kernel *kernel = &model->kernels.items[i];
    if (model->modules.items[kernel->module].pdl)
      fprintf(p->stream, "kernel @%s pdl%s\n", c_comment(p->arena, kernel->name),
              kernel->carve_out ? " carve-out" : "");
  }
}

static void print_method(Printer *p) {
  const Program *program = p->program;
  fputs("method run(", p->stream);
  for (size_t i = 0; i < program->inputs.count; i++)
    print_buffer(p, i ? ", " : "", program->inputs.items[i]->buffer);
  fputs(") -> (", p->stream);
  for (size_t i = 0; i < program->outputs.count; i++)
    print_buffer(p, i ? ", " : "", program->outputs.items[i]->buffer);
  fputc(')', p->stream);
  for (size_t i = 0, shown = 0; i < program->input_sizes.count; i++) {
    Sym size = program->input_sizes.items[i].variable;
    if (size->max != INT64_MAX)
      fprintf(p->stream, "%s %s <= %" PRId64, shown++ ? "," : " where", size->name, size->max);
  }
  fputc('\n', p->stream);
  for (size_t i = 0; i < program->guards.count; i++)
    fprintf(p->stream, "  require %s\n", sym_text(p->arena, program->guards.items[i].holds));
  for (size_t i = 0; i < program->definitions.count; i++) {
    Sym variable = program->definitions.items[i];
    fprintf(p->stream, "  let %s = %s\n", variable->name, sym_text(p->arena, variable->definition));
  }
  print_ops(p, &program->run, program->workspace_bytes);
}

void program_print(Program *program, const char *after_pass, FILE *stream) {
  Arena *arena = &program->scratch;
  Printer p = {program,          arena,
               stream,           NEW_ARRAY(arena, const char *, program->buffers.count),
               {.arena = arena}, NEW_ARRAY(arena, bool, program->model->kernels.count)};
  if (after_pass)
    fprintf(stream, "; %s after %s\n", program->model->name, after_pass);
  print_weights_and_kernels(&p);
  if (program->prepare.count) {
    fputs("prepare\n", stream);
    print_ops(&p, &program->prepare, program->prepare_bytes);
  }
  print_method(&p);
}
