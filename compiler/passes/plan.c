// Memory planning: gives every intermediate buffer its place in the workspace, and marks the stored
// weights that no run touches, so that they are freed after the load.
//
// Buffers are placed at the estimates of their sizes. That settles which of two that are alive in
// one level lies above the other, and each offset is then a formula that is no less than the end of
// every such neighbour below it. So the plan is sound at any size; only its thrift depends on the
// estimates.
#include "compiler/passes/passes.h"

#include "compiler/passes/offsets.h"
#include "runtime/arithmetic.h"
#include "runtime/budget.h"

#include <stdlib.h>

#define MAX_INLINE_WEIGHT 12 // A longer formula gets a name.

static PlanItem *items_of(Program *program, const Ops *ops, Lifetimes *lives) {
  Uses uses = uses_find(program, ops);
  *lives = lifetimes_find(program, ops, &uses);
  PlanItem *items = NEW_ARRAY(&program->scratch, PlanItem, lives->count);
  for (size_t i = 0; i < lives->count; i++) {
    const Lifetime *life = &lives->items[i];
    int64_t bytes = sym_estimate(program->syms, buffer_planned_bytes(program->syms, life->buffer));
    bytes = aotp_min(aotp_max(bytes, 1), (int64_t)1 << 40);
    items[i] = (PlanItem){.size_bytes = aotp_ceil_div(bytes, PLAN_ALIGNMENT) * PLAN_ALIGNMENT,
                          .first = uses.levels[life->first_op],
                          .last = uses.levels[life->last_op]};
  }
  return items;
}

int64_t workspace_live_bytes(Program *program) {
  Lifetimes lives;
  const PlanItem *items = items_of(program, &program->run, &lives);
  return plan_live_bytes(&program->scratch, items, lives.count);
}

typedef struct {
  Program *program;
  const PlanItem *items;
  Sym *ends;    // Per item.
  bool *buried; // Per item: a neighbour lies above it.
  Table named;  // Definitions, by the id of their formula.
} Formulas;

static Sym formula_name(Formulas *formulas, Sym formula, const char *name) {
  Program *program = formulas->program;
  if (formula->weight <= MAX_INLINE_WEIGHT && formula->op != SYM_MAX)
    return formula;
  void **slot =
      table_slot(&formulas->named, (Bytes){(const char *)&formula->id, sizeof formula->id});
  if (!*slot) {
    Sym variable = sym_define(program->syms, program_name(program, name), formula);
    PUSH(program->arena, &program->definitions, variable);
    *slot = (void *)variable;
  }
  return *slot;
}

// The larger of two ends. A name keeps the formula of many from growing without bound.
static Sym end_higher(Formulas *formulas, Sym a, Sym b) {
  a = a->weight > 16 * MAX_INLINE_WEIGHT ? formula_name(formulas, a, "offset") : a;
  return sym_binary(formulas->program->syms, SYM_MAX, a, b);
}

static bool lies_under(const PlanItem *low, const PlanItem *high) {
  return low->offset_bytes < high->offset_bytes && low->first <= high->last &&
         high->first <= low->last;
}

// Above every neighbour below it, of which those under the highest need no mention.
static Sym offset_formula(Formulas *formulas, const PlanItem *item) {
  const PlanItem *items = formulas->items, *highest = NULL;
  for (size_t i = 0; i < item->neighbours.count; i++) {
    const PlanItem *other = &items[item->neighbours.items[i]];
    if (lies_under(other, item) && (!highest || other->offset_bytes > highest->offset_bytes))
      highest = other;
  }
  Sym offset = highest ? formulas->ends[highest - items] : sym_int(formulas->program->syms, 0);
  for (size_t i = 0; highest && i < item->neighbours.count; i++) {
    uint32_t other = item->neighbours.items[i];
    if (!lies_under(&items[other], item))
      continue;
    formulas->buried[other] = true;
    if (!lies_under(&items[other], highest))
      offset = end_higher(formulas, offset, formulas->ends[other]);
  }
  return formula_name(formulas, offset, "offset");
}

static int lowest_first(const void *a, const void *b) {
  const PlanItem *x = *(const PlanItem *const *)a, *y = *(const PlanItem *const *)b;
  return x->offset_bytes != y->offset_bytes ? (x->offset_bytes > y->offset_bytes ? 1 : -1)
                                            : (x > y) - (x < y);
}

static Sym formulas_derive(Program *program, const Lifetimes *lives, const PlanItem *items) {
  Arena *arena = &program->scratch;
  Syms *syms = program->syms;
  size_t count = lives->count;
  Formulas formulas = {program,
                       items,
                       NEW_ARRAY(arena, Sym, count),
                       NEW_ARRAY(arena, bool, count),
                       {.arena = arena}};
  const PlanItem **order = NEW_ARRAY(arena, const PlanItem *, count);
  for (size_t i = 0; i < count; i++)
    order[i] = &items[i];
  qsort(order, count, sizeof(const PlanItem *), lowest_first);
  for (size_t i = 0; i < count; i++) {
    const Lifetime *life = &lives->items[order[i] - items];
    Buffer *buffer = life->buffer;
    buffer->first_op = life->first_op;
    buffer->last_op = life->last_op;
    Sym room = sym_round_up(syms, buffer_planned_bytes(syms, buffer), PLAN_ALIGNMENT);
    buffer->offset_bytes = offset_formula(&formulas, order[i]);
    formulas.ends[order[i] - items] =
        sym_add(syms, buffer->offset_bytes, formula_name(&formulas, room, "room"));
  }
  Sym total = sym_int(syms, 0);
  Table counted = {.arena = arena};
  for (size_t i = 0; i < count; i++) {
    Sym end = formulas.ends[i];
    void **slot = table_slot(&counted, (Bytes){(const char *)&end->id, sizeof end->id});
    if (formulas.buried[i] || *slot)
      continue;
    *slot = (void *)end;
    total = end_higher(&formulas, total, end);
  }
  return total;
}

static bool ops_plan(Program *program, const Ops *ops, Sym *total_bytes, Diag *diag) {
  Lifetimes lives;
  PlanItem *items = items_of(program, ops, &lives);
  Loc loc = {program->wrapper, NULL};
  if (plan_offsets(&program->scratch, items, lives.count) < 0)
    return diag_error(diag, loc, "too many tensors are alive at once: the limit is %zu pairs",
                      PLAN_MAX_PAIRS);
  *total_bytes = formulas_derive(program, &lives, items);
  return !program->syms->fault ||
         diag_error(diag, loc, "cannot plan the workspace: %s", program->syms->fault);
}

static void load_only_mark(Program *program) {
  Model *model = program->model;
  Uses uses = uses_find(program, &program->run);
  bool *used = NEW_ARRAY(&program->scratch, bool, model->weights.count);
  for (const Use *use = uses.of_op[0]; use < uses.of_op[program->run.count]; use++)
    if (use->buffer->kind == BUFFER_WEIGHT)
      used[use->buffer->index] = true;
  for (size_t i = 0; i < model->weights.count; i++)
    if (!used[i] && model->weights.items[i].kind == AOTP_WEIGHT_SHARED)
      model->weights.items[i].kind = AOTP_WEIGHT_LOAD_ONLY;
}

static int64_t staging_bytes(Syms *syms, const Tensor *const *tensors, size_t count) {
  int64_t total = 0;
  for (size_t i = 0; i < count; i++) {
    int64_t bytes = sym_estimate(syms, buffer_planned_bytes(syms, tensors[i]->buffer));
    total += (int64_t)aotp_padded((uint64_t)aotp_min(bytes, MAX_BOUND));
  }
  return total;
}

bool pass_plan(Program *program, Diag *diag) {
  Model *model = program->model;
  load_only_mark(program);
  if (!ops_plan(program, &program->prepare, &program->prepare_bytes, diag) ||
      !ops_plan(program, &program->run, &program->workspace_bytes, diag))
    return false;
  bool known = true;
  for (size_t i = 0; i < program->input_sizes.count; i++)
    known &= program->input_sizes.items[i].variable->max != INT64_MAX;
  model->staging_bytes =
      known ? staging_bytes(program->syms, program->inputs.items, program->inputs.count) +
                  staging_bytes(program->syms, program->outputs.items, program->outputs.count)
            : -1;
  known |= sym_is_constant(program->workspace_bytes);
  model->prepare_workspace_bytes = program->prepare_bytes->value;
  model->workspace_bytes = known ? sym_estimate(program->syms, program->workspace_bytes) : -1;
  if (!known || model->live_bytes < 0)
    model->live_bytes = known ? workspace_live_bytes(program) : -1;
  return true;
}
