#include "compiler/passes/edits.h"

#include <string.h>

// Bounds the time of a pass. A product's result is read soon after it is written.
#define MAX_DISTANCE 1024

Edits edits_start(Program *program, Diag *diag) {
  const Ops *run = &program->run;
  return (Edits){program,
                 diag,
                 run->items,
                 run->count,
                 uses_find(program, run),
                 NEW_ARRAY(&program->scratch, Ops, run->count),
                 NEW_ARRAY(&program->scratch, bool, run->count)};
}

Builder edits_builder(const Edits *edits, size_t at) {
  Builder b = builder_new(edits->program, edits->diag);
  b.ops = &edits->added[at];
  b.loc = edits->ops[at].loc;
  b.label = edits->ops[at].label;
  b.block = edits->ops[at].block;
  return b;
}

void edits_apply(const Edits *edits) {
  Ops made = {0};
  for (size_t i = 0; i < edits->count; i++) {
    for (size_t j = 0; j < edits->added[i].count; j++)
      PUSH(edits->program->arena, &made, edits->added[i].items[j]);
    if (!edits->dropped[i])
      PUSH(edits->program->arena, &made, edits->ops[i]);
  }
  edits->program->run = made;
}

bool ops_are_plain(const Edits *edits, size_t from, size_t to) {
  for (size_t i = from; i <= to; i++)
    if (to - from > MAX_DISTANCE || !op_is_work(&edits->ops[i]) || edits->ops[i].opaque)
      return false;
  return true;
}

bool op_can_sink(const Edits *edits, size_t from, size_t to) {
  const Uses *uses = &edits->uses;
  if (!ops_are_plain(edits, from, to))
    return false;
  for (const Use *read = uses->of_op[from]; read < uses->of_op[from + 1]; read++)
    for (const Use *use = uses->of_op[from];
         read->access & ACCESS_READ && use < uses->of_op[to + 1]; use++)
      if (use->buffer == read->buffer && use->access & ACCESS_WRITE)
        return false;
  return true;
}

bool write_is_private(const Edits *edits, const Use *write, size_t reader) {
  const Use *later = write->next;
  while (later && later->op == reader && later->access == ACCESS_READ)
    later = later->next;
  return !later && edits->uses.of_buffer[write->buffer->id] == write &&
         write->buffer->kind == BUFFER_WORKSPACE;
}

size_t producer_find(const Edits *edits, const Tensor *operand, size_t reader) {
  const Use *write = edits->uses.of_buffer[buffer_resolve(operand->buffer)->id];
  bool joins = write->op < reader && write->access == ACCESS_WRITE && !edits->dropped[write->op] &&
               write_is_private(edits, write, reader) && !write->next->next &&
               op_can_sink(edits, write->op, reader);
  return joins ? write->op : reader;
}

bool tensor_is_fixed(const Program *program, const Tensor *tensor) {
  const Buffer *buffer = buffer_resolve(tensor->buffer);
  return buffer->kind == BUFFER_WEIGHT && sym_is_constant(tensor->offset_bytes) &&
         program->model->weights.items[buffer->index].kind != AOTP_WEIGHT_STATE;
}

const char *labels_join(Arena *arena, const char *first, const char *more) {
  if (!first || !*first || !more)
    return more ? more : first;
  for (size_t size; *more; more += size + strspn(more + size, ", ")) {
    size = strcspn(more, ",");
    if (!strstr(arena_format(arena, " %s,", first), arena_format(arena, " %.*s,", (int)size, more)))
      first = arena_format(arena, "%s, %.*s", first, (int)size, more);
  }
  return first;
}
