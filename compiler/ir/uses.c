#include "compiler/ir/uses.h"

Uses uses_find(Program *program, const Ops *ops) {
  Arena *arena = &program->scratch;
  size_t count = 0;
  for (size_t i = 0; i < ops->count; i++)
    for (TensorCursor at = {.op = &ops->items[i]}; tensor_next(&at);)
      count++;
  Use *all = NEW_ARRAY(arena, Use, count), *use = all;
  Uses uses = {NEW_ARRAY(arena, const Use *, ops->count + 1),
               NEW_ARRAY(arena, const Use *, program->buffers.count),
               NEW_ARRAY(arena, size_t, ops->count)};
  uses.of_op[0] = all;
  for (size_t i = 0; i < ops->count; i++) {
    for (TensorCursor at = {.op = &ops->items[i]}; tensor_next(&at);)
      *use++ = (Use){at.tensor, buffer_resolve(at.tensor->buffer), at.access, i, NULL};
    uses.of_op[i + 1] = use;
    uses.levels[i] = i ? uses.levels[i - 1] + !ops->items[i].concurrent : 0;
  }
  while (use > all) {
    use--;
    use->next = uses.of_buffer[use->buffer->id];
    uses.of_buffer[use->buffer->id] = use;
  }
  return uses;
}

// A buffer that was made outside a loop keeps its contents from turn to turn, so the loop's first
// and last ops both count as uses of it.
Lifetimes lifetimes_find(Program *program, const Ops *ops, const Uses *uses) {
  Lifetimes lives = {0};
  size_t *places = NEW_ARRAY(&program->scratch, size_t, program->buffers.count); // Plus 1.
  for (size_t i = 0; i < ops->count; i++) {
    size_t loop = ops->items[i].loop_block, other = i;
    for (int depth = loop ? op_nesting(&ops->items[i]) : 0; depth;)
      depth += op_nesting(&ops->items[depth > 0 ? ++other : --other]);
    const Use *end = uses->of_op[(other > i ? other : i) + 1];
    for (const Use *use = uses->of_op[other < i ? other : i]; use < end; use++) {
      Buffer *buffer = use->buffer;
      if (buffer->kind != BUFFER_WORKSPACE || (loop && buffer->block >= loop))
        continue;
      if (!places[buffer->id]) {
        PUSH(&program->scratch, &lives, (Lifetime){buffer, i, i});
        places[buffer->id] = lives.count;
      }
      lives.items[places[buffer->id] - 1].last_op = i;
    }
  }
  return lives;
}
