#include "compiler/passes/fold.h"

#include <string.h>

#define MAX_PASSES 64 // Real programs settle in two or three.

typedef struct {
  Program *program;
  bool *stays;   // Per op: it is part of every run.
  bool *varies;  // Per buffer: it is not the same in every run, or at every op that sees it.
  bool *watched; // Per buffer: an op that stays has read it, in this pass.
  bool changed;
  // Of the op being looked at.
  bool op_stays, op_writes;
} Fold;

static void sym_judge(void *user, Sym sym) {
  ((Fold *)user)->op_stays |= !sym_is_constant(sym);
}

static void access_judge(void *user, Buffer *buffer, Access access) {
  Fold *fold = user;
  fold->op_writes |= access & ACCESS_WRITE;
  fold->op_stays |=
      fold->varies[buffer->id] || (access & ACCESS_WRITE && fold->watched[buffer->id]);
}

static void access_keep(void *user, Buffer *buffer, Access access) {
  Fold *fold = user;
  fold->watched[buffer->id] = true;
  if (access & ACCESS_WRITE && !fold->varies[buffer->id])
    fold->varies[buffer->id] = fold->changed = true;
}

static void fold_pass(Fold *fold) {
  const Ops *run = &fold->program->run;
  memset(fold->watched, 0, fold->program->buffers.count);
  fold->changed = false;
  int depth = 0;
  for (size_t i = 0; i < run->count; i++) {
    const Op *op = &run->items[i];
    depth += op_nesting(op);
    fold->op_stays = depth > 0 || !op_is_work(op) || op->opaque;
    fold->op_writes = false;
    op_visit_syms(op, sym_judge, fold);
    op_visit(op, access_judge, fold);
    fold->stays[i] = fold->op_stays || !fold->op_writes;
    if (fold->stays[i])
      op_visit(op, access_keep, fold);
  }
}

static bool buffer_varies(const Program *program, const Buffer *buffer) {
  if (buffer->kind == BUFFER_WEIGHT)
    return program->model->weights.items[buffer->index].kind == AOTP_WEIGHT_STATE;
  return buffer->kind != BUFFER_WORKSPACE || !sym_is_constant(buffer->size_bytes);
}

static void buffer_derive(void *user, Buffer *buffer, Access access) {
  Fold *fold = user;
  Model *model = fold->program->model;
  if (!(access & ACCESS_WRITE) || buffer->kind != BUFFER_WORKSPACE || !fold->watched[buffer->id])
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
  PUSH(fold->program->arena, &model->weights, weight);
}

void program_fold(Program *program) {
  Arena *arena = program->arena;
  Fold fold = {.program = program,
               .stays = NEW_ARRAY(arena, bool, program->run.count),
               .varies = NEW_ARRAY(arena, bool, program->buffers.count),
               .watched = NEW_ARRAY(arena, bool, program->buffers.count),
               .changed = true};
  for (size_t i = 0; i < program->buffers.count; i++)
    fold.varies[i] = buffer_varies(program, program->buffers.items[i]);
  for (int pass = 0; fold.changed && pass < MAX_PASSES; pass++)
    fold_pass(&fold);
  if (fold.changed)
    return;
  size_t kept = 0;
  for (size_t i = 0; i < program->run.count; i++) {
    Op op = program->run.items[i];
    if (fold.stays[i]) {
      program->run.items[kept++] = op;
    } else {
      op_visit(&op, buffer_derive, &fold);
      PUSH(arena, &program->prepare, op);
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
    op_visit(&program->run.items[i], weight_note, used);
  for (size_t i = 0; i < model->weights.count; i++)
    if (!used[i] && model->weights.items[i].kind == AOTP_WEIGHT_SHARED)
      model->weights.items[i].kind = AOTP_WEIGHT_LOAD_ONLY;
}
