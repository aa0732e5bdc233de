// The rules: operands fit their row, blocks nest, views lie in their buffers, the workspace is
// written before it is read, the ops of a level are independent, and buffers that are alive
// together do not overlap.
#include "compiler/ir/verify/verify.h"

#include "compiler/ir/uses.h"
#include "runtime/arithmetic.h"
#include "runtime/dtype.h"

// The uses of a buffer in the latest level that has any.
typedef struct {
  const Use *first;
  bool written;
} Sharing;

typedef struct {
  Program *program;
  const char *after_pass;
  Diag *diag;
  const Ops *ops;
  Uses uses;
  Sharing *sharing; // By id.
} Verifier;

static const char *(*const verifies[])(const Op *op) = {
#define CORE(KIND, name) NULL,
#define OP(KIND, name, Type, file, verify, select, fields) verify,
#include "compiler/ir/ops.def"
};

PRINTF_LIKE(3, 4) static bool broken(const Verifier *v, size_t at, const char *format, ...) {
  const Op *op = &v->ops->items[at];
  va_list args;
  va_start(args, format);
  const char *what = arena_vformat(&v->program->scratch, format, args);
  va_end(args);
  return diag_error(
      v->diag, op->loc,
      "internal error after '%s', at the op '%s': %s; this is a bug in aoti-package, and "
      "`inspect --ir=%s` shows the IR",
      v->after_pass, op_infos[op->kind].name, what, v->after_pass);
}

// ---- Operands ----

static bool operand_fits(const Operand *operand, const Field *field, bool selected) {
  bool due = selected || !field->selected;
  if (operand->kind == OPERAND_NONE)
    return field->optional || !due;
  return due && operand->kind == field->kind && operand->access == field->access &&
         !(field->is_integer && operand->scalar && operand->scalar->is_float);
}

static bool launch_fits(const Op *op) {
  bool fits = op->signature && op->operand_count == GRID_AXES + op->signature->args.count;
  for (size_t i = 0; fits && i < op->operand_count; i++) {
    const KernelArg *arg = i < GRID_AXES ? NULL : &op->signature->args.items[i - GRID_AXES];
    Field field = {.kind = OPERAND_SCALAR, .is_integer = !arg};
    if (arg && !arg->type)
      field = (Field){.kind = OPERAND_TENSOR, .access = arg->access, .optional = true};
    fits = operand_fits(&op->operands[i], &field, false);
  }
  return fits;
}

static bool core_fits(const Op *op) {
  switch (op->kind) {
  case OP_LAUNCH:
    return launch_fits(op);
  case OP_CUSTOM:
    return op->function != NULL;
  case OP_READ:
    return op->variable && op->operand_count == 1 && op->operands[0].tensor;
  case OP_ASSIGN:
    return op->variable && op->value;
  case OP_CHECK:
    return op->value && op->message;
  default:
    return (op->value != NULL) == (op->kind == OP_IF || op->kind == OP_BREAK);
  }
}

static bool operands_verify(const Verifier *v, size_t at) {
  const Op *op = &v->ops->items[at];
  const OpInfo *info = &op_infos[op->kind];
  if (!info->file)
    return core_fits(op) || broken(v, at, "its operands do not fit it");
  if (op->operand_count != info->field_count)
    return broken(v, at, "it has %zu operands, not %zu", op->operand_count, info->field_count);
  for (size_t i = 0; i < info->field_count; i++)
    if (!operand_fits(&op->operands[i], &info->fields[i], v->program->selected))
      return broken(v, at, "its operand '%s' does not fit its row", info->fields[i].name);
  const char *wrong = verifies[op->kind](op);
  return !wrong || broken(v, at, "%s", wrong);
}

// ---- Blocks ----

static bool blocks_verify(const Verifier *v) {
  const Op **open = NEW_ARRAY(&v->program->scratch, const Op *, v->ops->count + 1);
  size_t depth = 0;
  for (size_t i = 0; i < v->ops->count; i++) {
    const Op *op = &v->ops->items[i], *inner = open[depth];
    bool placed = true;
    if (op->kind == OP_ELSE || op->kind == OP_BREAK)
      placed = inner && inner->kind == (op->kind == OP_ELSE ? OP_IF : OP_LOOP);
    else if (op->kind == OP_END)
      placed = inner && inner->loop_block == op->loop_block;
    if (!placed)
      return broken(v, i, "blocks do not nest");
    depth += (size_t)op_nesting(op);
    if (op_nesting(op) > 0 || op->kind == OP_ELSE)
      open[depth] = op;
  }
  return depth == 0 || broken(v, (size_t)(open[depth] - v->ops->items), "its block never ends");
}

// ---- Views ----

// What depends on sizes and may hold is guarded by the front end.
static bool view_is_outside(Syms *syms, const Tensor *view, Sym buffer_bytes) {
  bool outside = view->offset_bytes->max < 0;
  bool fixed = sym_is_constant(view->offset_bytes) && sym_is_constant(buffer_bytes);
  double span = 1; // If it is fixed. Formulas cost far more.
  for (int dim = 0; dim < view->rank; dim++) {
    if (view->shape[dim]->max <= 0)
      return false;
    outside |= view->shape[dim]->min > 1 && view->strides[dim]->max < 0;
    fixed &= sym_is_constant(view->shape[dim]) && sym_is_constant(view->strides[dim]);
    span += ((double)view->shape[dim]->value - 1) * (double)view->strides[dim]->value;
  }
  if (fixed)
    return outside ||
           (double)view->offset_bytes->value + span * (double)aotp_dtype_bytes(view->dtype) >
               (double)buffer_bytes->value;
  const char *fault = syms->fault;
  Sym end = sym_add(syms, view->offset_bytes, tensor_span_bytes(syms, view));
  outside |= end != buffer_bytes && sym_at_least(syms, sym_plus(syms, end, -1), buffer_bytes) &&
             !syms->fault;
  syms->fault = fault;
  return outside;
}

// ---- The order of uses ----

static bool uses_verify(const Verifier *v, size_t at) {
  const Op *op = &v->ops->items[at];
  if (op->concurrent &&
      (at == 0 || !op_is_work(op) || !op_is_work(op - 1) || op->opaque || op[-1].opaque))
    return broken(v, at, "only launches and built-in ops that are not opaque may share a level");
  for (const Use *use = v->uses.of_op[at]; use < v->uses.of_op[at + 1]; use++) {
    const Buffer *buffer = use->buffer;
    if (view_is_outside(v->program->syms, use->tensor, buffer->size_bytes))
      return broken(v, at, "a view lies outside '%s'", buffer->name);
    if (buffer->kind == BUFFER_WORKSPACE && use->access & ACCESS_READ &&
        !buffer->starts_undefined && v->uses.of_buffer[buffer->id]->op == at &&
        buffer->size_bytes->max > 0)
      return broken(v, at, "it reads '%s' before anything writes it", buffer->name);
    Sharing *sharing = &v->sharing[buffer->id];
    if (!sharing->first || v->uses.levels[sharing->first->op] != v->uses.levels[at])
      *sharing = (Sharing){use, false};
    sharing->written |= use->access & ACCESS_WRITE;
    if (sharing->written && sharing->first->op != at)
      return broken(v, at, "it shares its level, and '%s' is written there", buffer->name);
  }
  return true;
}

void verify_allow_undefined(Program *program) {
  const Ops *lists[] = {&program->prepare, &program->run};
  for (size_t i = 0; i < COUNT(lists); i++) {
    Uses uses = uses_find(program, lists[i]);
    for (const Use *use = uses.of_op[0]; use < uses.of_op[lists[i]->count]; use++)
      if (use->access & ACCESS_READ && uses.of_buffer[use->buffer->id]->op == use->op)
        use->buffer->starts_undefined |= !use->buffer->is_internal || use->access == ACCESS_UPDATE;
  }
}

// ---- The plan ----

// Past this, an estimate may stand for a formula that overflowed.
#define LARGEST_ESTIMATE (INT64_MAX / 8)

// At the estimates of the sizes. It shares nothing with the planner but the lifetimes.
static bool plan_verify(const Verifier *v, Sym total_bytes) {
  Syms *syms = v->program->syms;
  Lifetimes lives = lifetimes_find(v->program, v->ops, &v->uses);
  int64_t *begins = NEW_ARRAY(&v->program->scratch, int64_t, lives.count);
  int64_t *ends = NEW_ARRAY(&v->program->scratch, int64_t, lives.count);
  int64_t total = sym_estimate(syms, total_bytes);
  for (size_t i = 0; i < lives.count; i++) {
    const Buffer *buffer = lives.items[i].buffer;
    int64_t bytes = aotp_max(sym_estimate(syms, buffer->size_bytes), 0);
    begins[i] = buffer->offset_bytes ? sym_estimate(syms, buffer->offset_bytes) : -1;
    if (aotp_max(aotp_max(bytes, begins[i]), total) > LARGEST_ESTIMATE)
      return true;
    ends[i] = begins[i] + bytes;
    if (begins[i] < 0 || ends[i] > total)
      return broken(v, lives.items[i].first_op, "'%s' lies outside the workspace", buffer->name);
  }
  const size_t *levels = v->uses.levels;
  for (size_t i = 0; i < lives.count; i++)
    for (size_t j = i + 1;
         j < lives.count && levels[lives.items[j].first_op] <= levels[lives.items[i].last_op]; j++)
      if (aotp_max(begins[i], begins[j]) < aotp_min(ends[i], ends[j]))
        return broken(v, lives.items[j].first_op, "'%s' overlaps '%s', which is still alive",
                      lives.items[j].buffer->name, lives.items[i].buffer->name);
  return true;
}

static bool ops_verify(Verifier *v, const Ops *ops, Sym planned_bytes) {
  v->ops = ops;
  v->uses = uses_find(v->program, ops);
  v->sharing = NEW_ARRAY(&v->program->scratch, Sharing, v->program->buffers.count);
  for (size_t i = 0; i < ops->count; i++)
    if (!operands_verify(v, i) || !uses_verify(v, i))
      return false;
  return blocks_verify(v) && (!planned_bytes || plan_verify(v, planned_bytes));
}

bool program_verify(Program *program, const char *after_pass, Diag *diag) {
  Verifier v = {.program = program, .after_pass = after_pass, .diag = diag};
  return ops_verify(&v, &program->prepare, program->prepare_bytes) &&
         ops_verify(&v, &program->run, program->workspace_bytes);
}
