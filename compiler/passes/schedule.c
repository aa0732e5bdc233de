#include "compiler/passes/schedule.h"

// Moving an op further than this would only keep its result in memory for longer.
#define WINDOW_LEVELS 8
// An op that writes this much fills the GPU by itself.
#define LARGE_BYTES ((int64_t)16 << 20)

typedef struct {
  size_t written, touched; // The level after the last to do so.
} Use;

typedef struct {
  Use *uses;
  size_t level; // Of the op being placed.
  size_t end;   // The level after all so far.
} Schedule;

static size_t later(size_t a, size_t b) {
  return a > b ? a : b;
}

static void access_wait(void *user, Buffer *buffer, Access access) {
  Schedule *schedule = user;
  const Use *use = &schedule->uses[buffer->id];
  schedule->level = later(schedule->level, access & ACCESS_WRITE ? use->touched : use->written);
  if (access & ACCESS_WRITE && sym_is_constant(buffer->size_bytes) &&
      buffer->size_bytes->value > LARGE_BYTES)
    schedule->level = schedule->end;
}

static void access_note(void *user, Buffer *buffer, Access access) {
  Schedule *schedule = user;
  Use *use = &schedule->uses[buffer->id];
  use->touched = later(use->touched, schedule->level + 1);
  if (access & ACCESS_WRITE)
    use->written = schedule->level + 1;
}

void ops_keep_order(Ops *ops) {
  for (size_t i = 0; i < ops->count; i++)
    ops->items[i].level = i;
}

static void ops_sort(Arena *arena, Ops *ops, size_t level_count) {
  size_t *starts = NEW_ARRAY(arena, size_t, level_count + 1);
  for (size_t i = 0; i < ops->count; i++)
    starts[ops->items[i].level + 1]++;
  for (size_t level = 1; level < level_count; level++)
    starts[level] += starts[level - 1];
  Op *sorted = NEW_ARRAY(arena, Op, ops->count);
  for (size_t i = 0; i < ops->count; i++)
    sorted[starts[ops->items[i].level]++] = ops->items[i];
  *ops = (Ops){sorted, ops->count, ops->count};
}

void ops_schedule(Program *program, Ops *ops) {
  Schedule schedule = {.uses = NEW_ARRAY(program->arena, Use, program->buffers.count)};
  size_t fence = 0; // Nothing moves above control flow, a read, a check or an opaque kernel.
  for (size_t i = 0; i < ops->count; i++) {
    Op *op = &ops->items[i];
    bool fences = !op_is_work(op) || op->opaque;
    size_t window = schedule.end > WINDOW_LEVELS ? schedule.end - WINDOW_LEVELS : 0;
    schedule.level = fences ? schedule.end : later(fence, window);
    op_visit(op, access_wait, &schedule);
    op_visit(op, access_note, &schedule);
    op->level = schedule.level;
    schedule.end = later(schedule.end, op->level + 1);
    fence = fences ? schedule.end : fence;
  }
  ops_sort(program->arena, ops, schedule.end);
}
