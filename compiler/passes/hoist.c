#include "compiler/passes/hoist.h"

#include <string.h>

#define MAX_PASSES 64 // Real programs settle in two or three.

typedef struct {
  Program *program;
  bool *stays;   // Per step: it is part of every run.
  bool *varies;  // Per buffer: it is not the same in every run, or at every step that sees it.
  bool *watched; // Per buffer: a step that stays has read it, in this pass.
  bool changed;
  // Of the step being looked at.
  bool step_stays, step_writes;
} Hoist;

static void sym_judge(void *user, Sym sym) {
  ((Hoist *)user)->step_stays |= !sym_is_constant(sym);
}

static void access_judge(void *user, Buffer *buffer, Access access) {
  Hoist *hoist = user;
  hoist->step_writes |= access & ACCESS_WRITE;
  hoist->step_stays |=
      hoist->varies[buffer->id] || (access & ACCESS_WRITE && hoist->watched[buffer->id]);
}

static void access_keep(void *user, Buffer *buffer, Access access) {
  Hoist *hoist = user;
  hoist->watched[buffer->id] = true;
  if (access & ACCESS_WRITE && !hoist->varies[buffer->id])
    hoist->varies[buffer->id] = hoist->changed = true;
}

static void hoist_pass(Hoist *hoist) {
  const Steps *run = &hoist->program->run;
  memset(hoist->watched, 0, hoist->program->buffers.count);
  hoist->changed = false;
  int depth = 0;
  for (size_t i = 0; i < run->count; i++) {
    const Step *step = &run->items[i];
    depth += step_nesting(step);
    hoist->step_stays = depth > 0 || !step_is_work(step) || step->barrier;
    hoist->step_writes = false;
    step_visit_syms(step, sym_judge, hoist);
    step_visit(step, access_judge, hoist);
    hoist->stays[i] = hoist->step_stays || !hoist->step_writes;
    if (hoist->stays[i])
      step_visit(step, access_keep, hoist);
  }
}

static bool buffer_varies(const Program *program, const Buffer *buffer) {
  if (buffer->kind == BUFFER_WEIGHT)
    return program->model->weights.items[buffer->index].kind == AOTP_WEIGHT_STATE;
  return buffer->kind != BUFFER_WORKSPACE || !sym_is_constant(buffer->size_bytes);
}

static void buffer_derive(void *user, Buffer *buffer, Access access) {
  Hoist *hoist = user;
  Model *model = hoist->program->model;
  if (!(access & ACCESS_WRITE) || buffer->kind != BUFFER_WORKSPACE || !hoist->watched[buffer->id])
    return;
  const Tensor *tensor = buffer->made_as;
  Weight weight = {.name = buffer->name,
                   .dtype = tensor->dtype,
                   .rank = tensor->rank,
                   .kind = AOTP_WEIGHT_DERIVED,
                   .from.size_bytes = (uint64_t)buffer->size_bytes->value};
  for (int dim = 0; dim < tensor->rank; dim++)
    weight.shape[dim] = tensor->shape[dim]->value;
  buffer->kind = BUFFER_WEIGHT;
  buffer->index = model->weights.count;
  PUSH(hoist->program->arena, &model->weights, weight);
}

void program_hoist(Program *program) {
  Arena *arena = program->arena;
  Hoist hoist = {.program = program,
                 .stays = NEW_ARRAY(arena, bool, program->run.count),
                 .varies = NEW_ARRAY(arena, bool, program->buffers.count),
                 .watched = NEW_ARRAY(arena, bool, program->buffers.count),
                 .changed = true};
  for (size_t i = 0; i < program->buffers.count; i++)
    hoist.varies[i] = buffer_varies(program, program->buffers.items[i]);
  for (int pass = 0; hoist.changed && pass < MAX_PASSES; pass++)
    hoist_pass(&hoist);
  if (hoist.changed)
    return;
  size_t kept = 0;
  for (size_t i = 0; i < program->run.count; i++) {
    Step step = program->run.items[i];
    if (hoist.stays[i]) {
      program->run.items[kept++] = step;
    } else {
      step_visit(&step, buffer_derive, &hoist);
      PUSH(arena, &program->prepare, step);
    }
  }
  program->run.count = kept;
}

static void weight_note(void *user, Buffer *buffer, Access access) {
  (void)access;
  if (buffer->kind == BUFFER_WEIGHT)
    ((bool *)user)[buffer->index] = true;
}

void program_mark_load_only(Program *program) {
  Model *model = program->model;
  bool *used = NEW_ARRAY(program->arena, bool, model->weights.count);
  for (size_t i = 0; i < program->run.count; i++)
    step_visit(&program->run.items[i], weight_note, used);
  for (size_t i = 0; i < model->weights.count; i++)
    if (!used[i] && model->weights.items[i].kind == AOTP_WEIGHT_SHARED)
      model->weights.items[i].kind = AOTP_WEIGHT_LOAD_ONLY;
}
