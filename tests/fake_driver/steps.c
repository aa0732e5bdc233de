// The record of what was put on streams, for tests to inspect and for the log.
#include "tests/fake_driver/fake.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  Op *op;
  const void *stream;
  size_t launch;
  Edge *edges;
  size_t edge_count;
} Record;

static Record *records;
static size_t record_count;

static void log_launch(const FakeStep *step) {
  fprintf(fake.log, "launch %s grid=%u,%u,%u block=%u,%u,%u shared=%u\n", step->kernel,
          step->grid[0], step->grid[1], step->grid[2], step->block[0], step->block[1],
          step->block[2], step->shared_bytes);
}

void steps_record(Op *op, const void *stream, size_t launch, const Edge *edges, size_t edge_count) {
  if (fake.log && op->step.kernel)
    log_launch(&op->step);
  if (!fake.recording)
    return;
  Edge *copy = must_alloc(edge_count * sizeof *copy);
  for (size_t i = 0; i < edge_count; i++)
    copy[i] = edges[i];
  records = must_grow(records, record_count, sizeof *records);
  records[record_count++] = (Record){op_share(op), stream, launch, copy, edge_count};
}

void fake_clear_steps(void) {
  LOCK();
  for (size_t i = 0; i < record_count; i++) {
    op_drop(records[i].op);
    free(records[i].edges);
  }
  record_count = 0;
}

size_t fake_step_count(void) {
  LOCK();
  return record_count;
}

static const Record *record_at(size_t index) {
  if (index >= record_count) {
    fprintf(stderr, "fake driver: there is no step %zu among %zu\n", index, record_count);
    abort();
  }
  return &records[index];
}

const FakeStep *fake_step(size_t index) {
  LOCK();
  return &record_at(index)->op->step;
}

uint64_t fake_arg(const FakeStep *step, size_t index) {
  uint64_t value = 0;
  if (index >= step->arg_count || step->arg_bytes[index] > sizeof value) {
    fprintf(stderr, "fake driver: %s has no scalar argument %zu\n", step->kernel, index);
    abort();
  }
  memcpy(&value, step->args[index], step->arg_bytes[index]);
  return value;
}

void *fake_pointer(const FakeStep *step, size_t index) {
  return (void *)(uintptr_t)fake_arg(step, index);
}

FakeEdge fake_edge(size_t from, size_t to) {
  LOCK();
  const Record *record = record_at(to);
  for (size_t i = 0; i < record->edge_count; i++)
    if (record->edges[i].from == from)
      return record->edges[i].kind;
  return FAKE_NO_EDGE;
}

bool fake_ordered(size_t from, size_t to) {
  LOCK();
  const Record *first = record_at(from), *last = record_at(to);
  if (from >= to || !first->launch || first->launch != last->launch)
    return from < to && first->stream == last->stream;
  bool *before = must_alloc(to + 1); // Edges point backwards, so one pass finds all ancestors.
  before[to] = true;
  for (size_t i = to; i > from; i--)
    for (size_t e = 0; before[i] && e < records[i].edge_count; e++)
      before[records[i].edges[e].from] = true;
  const bool ordered = before[from];
  free(before);
  return ordered;
}
