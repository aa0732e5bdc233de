// Sizes that depend on data. Each is a variable that a run reads from the GPU, and has a bound that
// depends on the input sizes alone; buffers and outputs have room for the bound. A run checks the
// bound as it reads the variable, before anything of that size is written.
//
// The bound is the least of what the operator can give, what the model asserts, and what the user
// asks for. An assertion may serve, though it comes later, since the run would fail there anyway.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/support/text.h"

#include <ctype.h>

static DataVariable *variable_find(const Interpreter *in, Sym sym) {
  return table_find(&in->program->reads, (Bytes){(const char *)&sym->id, sizeof sym->id});
}

// ---- Assertions ----

// For `0 <= slack`. One in a branch says nothing of a variable from outside it.
static void slack_note(Interpreter *in, Sym slack) {
  Syms *syms = in->syms;
  bool is_sum = slack->op == SYM_SUM;
  for (size_t i = 0; i < (is_sum ? slack->count : 1); i++) {
    Sym term = is_sum ? slack->operands[i] : slack;
    int64_t factor = is_sum ? slack->coefficients[i] : 1;
    const DataVariable *variable = variable_find(in, term);
    if (!variable || variable->block != in->b.block || factor == INT64_MIN)
      continue;
    Sym rest = sym_limit(syms, sym_sub(syms, slack, sym_times(syms, term, factor)));
    if (!rest)
      continue;
    Sym end = sym_binary(syms, SYM_FLOOR_DIV, rest, sym_int(syms, factor < 0 ? -factor : factor));
    sym_narrow(syms, term, factor > 0 ? sym_times(syms, end, -1) : NULL, factor < 0 ? end : NULL);
  }
}

static bool is_no_bound(Sym side) {
  return side->is_float ||
         (side->op == SYM_INT && (side->value > MAX_BOUND || side->value < -MAX_BOUND));
}

void data_sizes_assume(Interpreter *in, Sym holds) {
  Syms *syms = in->syms;
  if (holds->op == SYM_AND) {
    data_sizes_assume(in, holds->operands[0]);
    data_sizes_assume(in, holds->operands[1]);
  }
  if (!holds->is_data || holds->op < SYM_EQUAL || holds->op > SYM_LESS_EQUAL ||
      is_no_bound(holds->operands[0]) || is_no_bound(holds->operands[1]))
    return;
  Sym slack = sym_sub(syms, holds->operands[1], holds->operands[0]);
  slack_note(in, sym_plus(syms, slack, -(holds->op == SYM_LESS)));
  if (holds->op == SYM_EQUAL)
    slack_note(in, sym_times(syms, slack, -1));
}

// torchvision declares that nms keeps at least 2 boxes, as PyTorch assumes of any dynamic size.
bool data_size_check_is_artefact(const Interpreter *in, Sym holds) {
  const DataVariable *variable = holds->op == SYM_LESS_EQUAL && sym_is(holds->operands[0], 2)
                                     ? variable_find(in, holds->operands[1])
                                     : NULL;
  return variable && equal(variable->source, "torchvision::nms");
}

void data_size_name(Interpreter *in, const char *name, Sym value) {
  DataVariable *variable = variable_find(in, value);
  if (!variable || variable->named || name[0] != 'u' || !isdigit((unsigned char)name[1]))
    return;
  variable->named = true;
  if (!starts_with(value->name, name) || ends_with(value->name, "_raw"))
    sym_rename(value, program_name(in->program, name));
}

// ---- Bounds ----

typedef struct {
  Interpreter *in;
  bool gives_default;
} Settling;

static void variable_settle(void *user, Sym sym) {
  const Settling *settling = user;
  Interpreter *in = settling->in;
  DataVariable *variable = variable_find(in, sym);
  if (!variable)
    return;
  for (size_t i = 0; !variable->is_size && i < in->program->bounds.count; i++) {
    Bound *bound = &in->program->bounds.items[i];
    if (bound->name && !equal(bound->name, sym->name))
      continue;
    sym_narrow(in->syms, sym, NULL, sym_int(in->syms, bound->value));
    bound->used = true;
  }
  if (sym->most && (!variable->is_size || (settling->gives_default && !sym_limit(in->syms, sym))))
    sym_visit_variables(sym->most, variable_settle, user);
  variable->is_size = true;
  if (settling->gives_default && !sym_limit(in->syms, sym)) {
    sym_narrow(in->syms, sym, NULL, sym_int(in->syms, DEFAULT_BOUND));
    variable->has_default_bound = true;
  }
}

static bool size_settle(Interpreter *in, Sym size, const char *at) {
  if (!size->is_data)
    return true;
  sym_visit_variables(size, variable_settle, &(Settling){in, false});
  if (!sym_limit(in->syms, size))
    sym_visit_variables(size, variable_settle, &(Settling){in, true});
  return sym_limit(in->syms, size) ||
         fail(in, at,
              "the size '%s' depends on data in a way that has no bound; compute it in a tensor of "
              "integers, and read that with .item() just before its use",
              sym_text(in->arena, size));
}

bool data_sizes_settle(Interpreter *in, const Tensor *tensor, const char *at) {
  for (int dim = 0; dim < tensor->rank; dim++)
    if (!size_settle(in, tensor->shape[dim], at))
      return false;
  const Buffer *buffer = buffer_resolve(tensor->buffer);
  if (!size_settle(in, buffer->size_bytes, at))
    return false;
  return !buffer->size_bytes->is_data ||
         sym_limit(in->syms, buffer->size_bytes)->min <= MAX_BOUND ||
         fail(in, at,
              "at its bounds, a tensor of shape %s is past the limit of 1 TiB; lower them with "
              "--bound",
              sizes_text(in->arena, tensor->shape, tensor->rank));
}

bool data_sizes_settle_ops(Interpreter *in, const Ops *ops) {
  for (size_t i = 0; in->program->reads.count && i < ops->count; i++)
    for (TensorCursor at = {.op = &ops->items[i]}; tensor_next(&at);)
      if (!data_sizes_settle(in, at.tensor, ops->items[i].loc.at))
        return false;
  return true;
}

void data_sizes_finish(Interpreter *in, const Ops *ops) {
  for (size_t i = 0; i < ops->count; i++) {
    Op *op = &ops->items[i];
    const DataVariable *variable = op->kind == OP_READ ? variable_find(in, op->variable) : NULL;
    if (!variable || !variable->is_size)
      continue;
    Sym limit = sym_limit(in->syms, op->variable);
    op->value = limit ? limit : sym_int(in->syms, INT64_MAX);
    if (limit)
      PUSH(in->arena, &in->program->model->data_sizes,
           (DataSize){op->variable->name, variable->source, sym_text(in->arena, limit), limit->max,
                      variable->has_default_bound});
  }
}
