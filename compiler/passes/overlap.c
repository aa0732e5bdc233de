#include "compiler/passes/overlap.h"

// Moving a step further than this would only keep its result in memory for longer.
#define WINDOW_LEVELS 8
// A step that writes this much fills the GPU by itself.
#define LARGE_BYTES ((int64_t)16 << 20)

typedef struct {
  size_t written, touched; // The level after the last to do so.
} Use;

typedef struct {
  Use *uses;
  size_t level; // Of the step being placed.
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

void steps_keep_order(Steps *steps) {
  for (size_t i = 0; i < steps->count; i++)
    steps->items[i].level = i;
}

static void steps_sort(Arena *arena, Steps *steps, size_t level_count) {
  size_t *starts = NEW_ARRAY(arena, size_t, level_count + 1);
  for (size_t i = 0; i < steps->count; i++)
    starts[steps->items[i].level + 1]++;
  for (size_t level = 1; level < level_count; level++)
    starts[level] += starts[level - 1];
  Step *sorted = NEW_ARRAY(arena, Step, steps->count);
  for (size_t i = 0; i < steps->count; i++)
    sorted[starts[steps->items[i].level]++] = steps->items[i];
  *steps = (Steps){sorted, steps->count, steps->count};
}

void steps_overlap(Program *program, Steps *steps) {
  Schedule schedule = {.uses = NEW_ARRAY(program->arena, Use, program->buffers.count)};
  size_t fence = 0; // Nothing moves above control flow, a read, a check or a barrier.
  for (size_t i = 0; i < steps->count; i++) {
    Step *step = &steps->items[i];
    bool fences = !step_is_work(step) || step->barrier;
    size_t window = schedule.end > WINDOW_LEVELS ? schedule.end - WINDOW_LEVELS : 0;
    schedule.level = fences ? schedule.end : later(fence, window);
    step_visit(step, access_wait, &schedule);
    step_visit(step, access_note, &schedule);
    step->level = schedule.level;
    schedule.end = later(schedule.end, step->level + 1);
    fence = fences ? schedule.end : fence;
  }
  steps_sort(program->arena, steps, schedule.end);
}
