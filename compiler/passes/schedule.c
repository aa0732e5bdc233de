// Scheduling: moves each op up to just after those that it depends on, which sorts the ops into
// levels. The planner shares no memory within a level, so the runtime, which orders commands by the
// bytes that they touch, finds those of a level free to run at once.
//
// It is sound because an op's level is above that of every earlier op that writes what it uses or
// uses what it writes, and because nothing passes control flow, a read, a check or an opaque
// kernel.
#include "compiler/passes/passes.h"

#include "runtime/arithmetic.h"

// Moving an op further than this would only keep its result in memory for longer.
#define WINDOW_LEVELS 8
// An op that writes this much fills the GPU by itself.
#define LARGE_BYTES ((int64_t)16 << 20)

typedef struct {
  int64_t written, touched; // The level after the last to do so.
} Busy;

// Sets the level of each op, and returns how many there are.
static size_t levels_choose(Program *program, size_t *levels) {
  Uses uses = uses_find(program, &program->run);
  Busy *buffers = NEW_ARRAY(&program->scratch, Busy, program->buffers.count);
  int64_t fence = 0, end = 0;
  for (size_t i = 0; i < program->run.count; i++) {
    bool fences = !op_is_work(&program->run.items[i]) || program->run.items[i].opaque;
    int64_t level = fences ? end : aotp_max(fence, end - WINDOW_LEVELS);
    for (const Use *use = uses.of_op[i]; use < uses.of_op[i + 1]; use++) {
      const Busy *busy = &buffers[use->buffer->id];
      Sym bytes = use->buffer->size_bytes;
      bool large = sym_is_constant(bytes) && bytes->value > LARGE_BYTES;
      level = aotp_max(level, use->access == ACCESS_READ ? busy->written
                              : large                    ? end
                                                         : busy->touched);
    }
    for (const Use *use = uses.of_op[i]; use < uses.of_op[i + 1]; use++) {
      Busy *busy = &buffers[use->buffer->id];
      busy->touched = aotp_max(busy->touched, level + 1);
      busy->written = use->access & ACCESS_WRITE ? level + 1 : busy->written;
    }
    levels[i] = (size_t)level;
    end = aotp_max(end, level + 1);
    fence = fences ? end : fence;
  }
  return (size_t)end;
}

bool pass_schedule(Program *program, Diag *diag) {
  (void)diag;
  Arena *arena = &program->scratch;
  Ops *run = &program->run;
  program->model->live_bytes = workspace_live_bytes(program); // It is of the order as given.
  size_t *levels = NEW_ARRAY(arena, size_t, run->count), count = levels_choose(program, levels);
  size_t *starts = NEW_ARRAY(arena, size_t, count + 1), *taken = NEW_ARRAY(arena, size_t, count);
  for (size_t i = 0; i < run->count; i++)
    starts[levels[i] + 1]++;
  for (size_t level = 1; level < count; level++)
    starts[level] += starts[level - 1];
  Op *given = arena_copy(arena, run->items, run->count * sizeof *given);
  for (size_t i = 0; i < run->count; i++) {
    given[i].concurrent = taken[levels[i]] > 0;
    run->items[starts[levels[i]] + taken[levels[i]]++] = given[i];
  }
  return true;
}
