// Constant folding: moves the ops that depend on nothing but weights from each run to the load.
// What they leave for the runs becomes derived weights.
//
// An op moves only if it lies outside control flow, says all that it touches, mentions no dynamic
// size, and touches no buffer that varies: an input, an output, state, or one that an op which
// stays writes. So it computes the same in every run. Those that move keep their order, and none
// moves if it writes what an earlier op that stays has seen, so every op reads what it read before.
#include "compiler/passes/passes.h"

#include <string.h>

#define MAX_ROUNDS 64 // Real programs settle in two or three.

typedef struct {
  Program *program;
  Uses uses;
  bool *stays;   // Per op: it is part of every run.
  bool *varies;  // Per buffer: it is not the same in every run, or at every op that sees it.
  bool *watched; // Per buffer: an op that stays has used it, in this round.
} Fold;

static void dynamic_note(void *user, Sym sym) {
  *(bool *)user |= !sym_is_constant(sym);
}

static bool op_stays(const Fold *fold, size_t at) {
  const Op *op = &fold->program->run.items[at];
  bool stays = !op_is_work(op) || op->opaque, writes = false;
  op_visit_syms(op, dynamic_note, &stays);
  for (const Use *use = fold->uses.of_op[at]; use < fold->uses.of_op[at + 1]; use++) {
    writes |= use->access & ACCESS_WRITE;
    stays |= fold->varies[use->buffer->id] ||
             (use->access & ACCESS_WRITE && fold->watched[use->buffer->id]);
  }
  return stays || !writes;
}

// True once no more buffers are found to vary.
static bool round_settles(const Fold *fold) {
  const Ops *run = &fold->program->run;
  memset(fold->watched, 0, fold->program->buffers.count);
  bool settled = true;
  int depth = 0;
  for (size_t i = 0; i < run->count; i++) {
    depth += op_nesting(&run->items[i]);
    fold->stays[i] = depth > 0 || op_stays(fold, i);
    for (const Use *use = fold->uses.of_op[i]; fold->stays[i] && use < fold->uses.of_op[i + 1];
         use++) {
      bool *varies = &fold->varies[use->buffer->id];
      fold->watched[use->buffer->id] = true;
      settled &= *varies || !(use->access & ACCESS_WRITE);
      *varies |= use->access & ACCESS_WRITE;
    }
  }
  return settled;
}

static bool buffer_varies(const Program *program, const Buffer *buffer) {
  if (buffer->kind == BUFFER_WEIGHT)
    return program->model->weights.items[buffer->index].kind == AOTP_WEIGHT_STATE;
  return buffer->kind != BUFFER_WORKSPACE || !sym_is_constant(buffer->size_bytes);
}

static void buffer_derive(Program *program, Buffer *buffer) {
  const Tensor *tensor = buffer->made_as;
  Weight weight = {.name = buffer->name,
                   .dtype = tensor->dtype,
                   .rank = tensor->rank,
                   .kind = AOTP_WEIGHT_DERIVED,
                   .from.size_bytes = (uint64_t)buffer->size_bytes->value};
  for (int dim = 0; dim < tensor->rank; dim++)
    weight.shape[dim] = tensor->shape[dim]->value;
  buffer->kind = BUFFER_WEIGHT;
  buffer->index = program->model->weights.count;
  PUSH(program->arena, &program->model->weights, weight);
}

bool pass_fold(Program *program, Diag *diag) {
  (void)diag;
  Arena *arena = &program->scratch;
  Ops *run = &program->run;
  Fold fold = {program, uses_find(program, run), NEW_ARRAY(arena, bool, run->count),
               NEW_ARRAY(arena, bool, program->buffers.count),
               NEW_ARRAY(arena, bool, program->buffers.count)};
  for (size_t i = 0; i < program->buffers.count; i++)
    fold.varies[i] = buffer_varies(program, program->buffers.items[i]);
  for (int round = 1; !round_settles(&fold); round++)
    if (round == MAX_ROUNDS)
      return true;
  size_t kept = 0;
  for (size_t i = 0; i < run->count; i++) {
    if (fold.stays[i]) {
      run->items[kept++] = run->items[i];
      continue;
    }
    for (const Use *use = fold.uses.of_op[i]; use < fold.uses.of_op[i + 1]; use++)
      if (use->buffer->kind == BUFFER_WORKSPACE && fold.watched[use->buffer->id])
        buffer_derive(program, use->buffer);
    PUSH(program->arena, &program->prepare, run->items[i]);
  }
  run->count = kept;
  return true;
}
