// Buffers are placed at the estimates of their sizes. That settles which of two neighbours lies
// above the other, and from this alone follow formulas that hold at any size.
#include "compiler/passes/workspace.h"

#include "compiler/passes/offsets.h"
#include "runtime/arithmetic.h"

#include <assert.h>
#include <stdlib.h>

#define MAX_INLINE_WEIGHT 12 // A longer formula gets a name.

typedef struct {
  Program *program;
  size_t op;
  size_t block;           // Only buffers of earlier blocks count.
  bool *seen;             // Per buffer of the program.
  LIST(Buffer *) buffers; // In order of first use.
} Lifetimes;

static void use_note(void *user, Buffer *buffer, Access access) {
  (void)access;
  Lifetimes *lives = user;
  if (buffer->kind != BUFFER_WORKSPACE || buffer->block >= lives->block)
    return;
  if (!lives->seen[buffer->id]) {
    lives->seen[buffer->id] = true;
    buffer->first_op = lives->op;
    PUSH(lives->program->arena, &lives->buffers, buffer);
  }
  buffer->last_op = lives->op;
}

// A buffer that was made outside a loop keeps its contents from turn to turn, so the loop's first
// and last ops both count as uses of it.
static Lifetimes lifetimes_find(Program *program, const Ops *ops) {
  Lifetimes lives = {.program = program,
                     .seen = NEW_ARRAY(program->arena, bool, program->buffers.count)};
  for (; lives.op < ops->count; lives.op++) {
    const Op *op = &ops->items[lives.op];
    lives.block = op->loop_block ? op->loop_block : SIZE_MAX;
    op_visit(op, use_note, &lives);
    for (int depth = op->loop_block ? op_nesting(op) : 0; depth; depth += op_nesting(op)) {
      op += depth > 0 ? 1 : -1;
      op_visit(op, use_note, &lives);
    }
  }
  return lives;
}

Sym workspace_buffer_bytes(Syms *syms, const Buffer *buffer) {
  return sym_binary(syms, SYM_MAX, buffer->size_bytes, sym_int(syms, 0));
}

static PlanItem *items_of(const Lifetimes *lives, const Ops *ops) {
  PlanItem *items = NEW_ARRAY(lives->program->arena, PlanItem, lives->buffers.count);
  for (size_t i = 0; i < lives->buffers.count; i++) {
    const Buffer *buffer = lives->buffers.items[i];
    int64_t bytes = sym_estimate(lives->program->syms, buffer->size_bytes);
    bytes = aotp_min(aotp_max(bytes, 1), (int64_t)1 << 40);
    items[i] =
        (PlanItem){.size_bytes = (bytes + PLAN_ALIGNMENT - 1) / PLAN_ALIGNMENT * PLAN_ALIGNMENT,
                   .first = ops->items[buffer->first_op].level,
                   .last = ops->items[buffer->last_op].level};
  }
  return items;
}

int64_t workspace_live_bytes(Program *program, const Ops *ops) {
  Lifetimes lives = lifetimes_find(program, ops);
  return plan_live_bytes(program->arena, items_of(&lives, ops), lives.buffers.count);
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
  Arena *arena = program->arena;
  Syms *syms = program->syms;
  size_t count = lives->buffers.count;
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
    Buffer *buffer = lives->buffers.items[order[i] - items];
    Sym room = sym_round_up(syms, workspace_buffer_bytes(syms, buffer), PLAN_ALIGNMENT);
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

bool workspace_plan(Program *program, const Ops *ops, Sym *total_bytes, Diag *diag) {
  Lifetimes lives = lifetimes_find(program, ops);
  PlanItem *items = items_of(&lives, ops);
  Loc loc = {ops->count ? ops->items[0].loc.source : NULL, NULL};
  if (plan_offsets(program->arena, items, lives.buffers.count) < 0)
    return diag_error(diag, loc, "too many tensors are alive at once: the limit is %zu pairs",
                      PLAN_MAX_PAIRS);
  assert(plan_is_sound(items, lives.buffers.count));
  *total_bytes = formulas_derive(program, &lives, items);
  return !program->syms->fault ||
         diag_error(diag, loc, "cannot plan the workspace: %s", program->syms->fault);
}
