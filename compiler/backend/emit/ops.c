// The statement for each op.
#include "compiler/backend/emit/writer.h"

#include "runtime/dtype.h"

#include <ctype.h>

#define MAX_MESSAGE_BYTES 300

static const char *pointer_text(Writer *w, const Tensor *tensor) {
  const char *name = w->buffer_names[buffer_resolve(tensor->buffer)->id];
  return sym_is(tensor->offset_bytes, 0)
             ? name
             : arena_format(w->arena, "%s + %s", name,
                            sym_operand_text(w->arena, tensor->offset_bytes));
}

static const char *dtype_text(Writer *w, aotp_dtype dtype) {
  char *text = arena_format(w->arena, "AOTP_%s", aotp_dtype_name(dtype));
  for (char *at = text; *at; at++)
    *at = (char)toupper((unsigned char)*at);
  return text;
}

static const char *braces_text(Writer *w, const Sym *items, size_t count) {
  Text text = {.arena = w->arena};
  for (size_t i = 0; i < count; i++)
    text_format(&text, "%s%s", i ? ", " : "{", sym_text(w->arena, items[i]));
  text_add(&text, count ? "}" : "{0}");
  return text.data;
}

static const char *view_text(Writer *w, const Tensor *tensor) {
  if (!tensor)
    return "NULL";
  return arena_format(w->arena, "&(aotp_view){%s, %s, %d, %s, %s}", pointer_text(w, tensor),
                      dtype_text(w, tensor->dtype), tensor->rank,
                      braces_text(w, tensor->shape, (size_t)tensor->rank),
                      braces_text(w, tensor->strides, (size_t)tensor->rank));
}

static const char *views_text(Writer *w, const Operand *operand) {
  Text text = {.arena = w->arena};
  text_add(&text, "(const aotp_view *const[]){");
  for (size_t i = 0; i < operand->count; i++)
    text_format(&text, "%s%s", i ? ", " : "", view_text(w, operand->tensors[i]));
  text_add(&text, operand->count ? "}" : "NULL}");
  return text.data;
}

static const char *epilogue_text(Writer *w, const Epilogue *epilogue) {
  static const char *const macros[] = {
      [ACCESS_READ] = "READS", [ACCESS_WRITE] = "WRITES", [ACCESS_UPDATE] = "UPDATES"};
  Text text = {.arena = w->arena};
  text_format(&text, "AOTP_EPILOGUE(%zu", epilogue->cost);
  for (size_t i = 0; i < epilogue->args.count; i++) {
    const EpilogueArg *arg = &epilogue->args.items[i];
    text_add(&text, ", ");
    if (arg->tensor)
      text_format(&text, "AOTP_%s(%s)", macros[arg->access], pointer_text(w, arg->tensor));
    else
      text_format(&text, "AOTP_VALUE(int64_t, %s)", sym_text(w->arena, arg->size));
  }
  text_add(&text, ")");
  return text.data;
}

static const char *variants_text(Writer *w, const Operand *operand) {
  Text text = {.arena = w->arena};
  text_add(&text, "(const aotp_variant[]){");
  for (const Variant *v = operand->variants; v < operand->variants + operand->count; v++)
    text_format(&text, "{%s, %d, %d}, ", w->kernel_names[v->index], v->row, v->splits);
  text_add(&text, "{0}}");
  return text.data;
}

static const char *operand_text(Writer *w, const Operand *operand, const Field *field) {
  switch (operand->kind) {
  case OPERAND_TENSOR:
    return view_text(w, operand->tensor);
  case OPERAND_SCALAR:
    return sym_text(w->arena, operand->scalar);
  case OPERAND_LIST:
    return arena_format(w->arena, "(const %s[])%s",
                        operand->count && operand->list[0]->is_float ? "double" : "int64_t",
                        braces_text(w, operand->list, operand->count));
  case OPERAND_TENSORS:
    return views_text(w, operand);
  case OPERAND_STRING:
    return c_string(w->arena, operand->string);
  case OPERAND_VARIANTS:
    return variants_text(w, operand);
  case OPERAND_EPILOGUE:
    return epilogue_text(w, operand->epilogue);
  case OPERAND_KERNEL:
    return w->kernel_names[operand->count];
  default:
    return field && (field->kind == OPERAND_SCALAR || field->kind == OPERAND_KERNEL) ? "0" : "NULL";
  }
}

static void emit_call(Writer *w, const Op *op) {
  Strings args = {0};
  PUSH(w->arena, &args, "run");
  for (size_t i = 0; i < op->operand_count; i++)
    PUSH(w->arena, &args,
         operand_text(w, &op->operands[i], op->function ? NULL : &op_infos[op->kind].fields[i]));
  write_list(w,
             op->function ? arena_format(w->arena, "%s(", op->function)
                          : arena_format(w->arena, "aotp_%s(", op_infos[op->kind].name),
             &args, ");");
}

static void emit_launch(Writer *w, const Op *op) {
  const KernelSignature *signature = op->signature;
  Strings args = {0};
  PUSH(w->arena, &args, "run");
  for (size_t i = 0; i < op->operand_count; i++) {
    const Operand *operand = &op->operands[i];
    if (i < GRID_AXES ? signature->axis_used[i] : signature->args.items[i - GRID_AXES].given)
      PUSH(w->arena, &args,
           op_takes_view(op, i) ? view_text(w, operand->tensor)
           : operand->tensor    ? pointer_text(w, operand->tensor)
           : operand->scalar    ? sym_text(w->arena, operand->scalar)
                                : "0");
  }
  write_list(w, arena_format(w->arena, "%s(", launch_function_name(w, signature)), &args, ");");
}

static void emit_work(Writer *w, const Op *op, size_t index) {
  const Model *model = w->program->model;
  const char *label = op->label && *op->label ? op->label
                      : op->signature         ? model->kernels.items[op->signature->kernel].name
                                              : op_infos[op->kind].name;
  write_blank(w);
  write_line(w, "// Step %zu (wrapper.cpp:%zu)", index + 1, op_line(w->program, op));
  write_line(w, "aotp_step(run, %s);", c_string(w->arena, label));
  (op->signature ? emit_launch : emit_call)(w, op);
}

static void emit_read(Writer *w, const Op *op) {
  const Tensor *tensor = op->operands[0].tensor;
  write_blank(w);
  if (op->value)
    write_line(w, "%s = aotp_read_size(run, %s, %s, %s, %s, \"%s\");", op->variable->name,
               pointer_text(w, tensor), dtype_text(w, tensor->dtype),
               op->variable->least ? sym_text(w->arena, op->variable->least) : "INT64_MIN",
               sym_text(w->arena, op->value), op->variable->name);
  else
    write_line(w, "%s = aotp_read_%s(run, %s, %s);", op->variable->name,
               op->variable->is_float ? "float" : "integer", pointer_text(w, tensor),
               dtype_text(w, tensor->dtype));
}

static void emit_check(Writer *w, const Op *op) {
  Arena *arena = w->arena;
  write_open(w, arena_format(arena, "if (%s)",
                             sym_text(arena, sym_unary(w->program->syms, SYM_NOT, op->value))));
  write_line(w, "aotp_step(run, NULL);");
  write_line(w, "aotp_fail(run, AOTP_ERROR_ASSERTION, \"%%s\", %s);",
             c_string(arena, arena_format(arena, "%.*s", MAX_MESSAGE_BYTES, op->message)));
  write_line(w, "return;");
  write_close(w);
}

void emit_op(Writer *w, const Op *op, size_t index) {
  const char *value = op->value ? sym_text(w->arena, op->value) : NULL;
  switch (op->kind) {
  case OP_READ:
    emit_read(w, op);
    break;
  case OP_ASSIGN:
    write_line(w, "%s = %s;", op->variable->name, value);
    break;
  case OP_CHECK:
    emit_check(w, op);
    break;
  case OP_IF:
    write_open(w, arena_format(w->arena, "if (%s)", value));
    break;
  case OP_ELSE:
    w->indent--;
    write_open(w, "} else");
    break;
  case OP_LOOP:
    write_blank(w);
    write_open(w, "while (!aotp_failed(run))");
    break;
  case OP_BREAK:
    write_line(w, "if (%s)", value);
    write_line(w, "  break;");
    break;
  case OP_END:
    write_close(w);
    break;
  default:
    emit_work(w, op, index);
  }
}
