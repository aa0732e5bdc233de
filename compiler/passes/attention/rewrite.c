#include "compiler/passes/attention/attention.h"

#include "compiler/ir/triton/reader.h"

static bool is_fence(const Op *op) {
  return op->opaque || !(op_is_work(op) || op->kind == OP_CHECK);
}

Rewrite rewrite_begin(Program *program, Diag *diag) {
  Arena *scratch = &program->scratch;
  size_t count = program->run.count;
  Rewrite r = {edits_start(program, diag), builder_new(program, diag),
               NEW_ARRAY(scratch, bool, count), NEW_ARRAY(scratch, size_t, count),
               NEW_ARRAY(scratch, size_t, program->buffers.count)};
  for (size_t i = 1; i < count; i++)
    r.regions[i] = r.regions[i - 1] + (is_fence(&r.edits.ops[i - 1]) || is_fence(&r.edits.ops[i]));
  return r;
}

Builder *rewrite_before(Rewrite *r, size_t op) {
  r->b = edits_builder(&r->edits, op);
  return &r->b;
}

// `is_read` is by buffer.
static bool is_needed(const Op *op, const bool *is_read) {
  for (TensorCursor at = {.op = op}; tensor_next(&at);) {
    const Buffer *buffer = buffer_resolve(at.tensor->buffer);
    if (at.access & ACCESS_WRITE && (buffer->kind != BUFFER_WORKSPACE || is_read[buffer->id]))
      return true;
  }
  return false;
}

static void read_note(void *is_read, Buffer *buffer, Access access) {
  ((bool *)is_read)[buffer->id] |= access & ACCESS_READ;
}

void rewrite_end(Rewrite *r) {
  const Edits *edits = &r->edits;
  bool *is_read = NEW_ARRAY(&edits->program->scratch, bool, edits->program->buffers.count);
  for (size_t i = 0; i < edits->count; i++) {
    for (size_t j = 0; j < edits->added[i].count; j++)
      op_visit(&edits->added[i].items[j], read_note, is_read);
    if (!edits->dropped[i])
      op_visit(&edits->ops[i], read_note, is_read);
  }
  for (size_t i = 0; i < edits->count; i++)
    edits->dropped[i] |= r->bypassed[i] && !is_needed(&edits->ops[i], is_read);
  edits_apply(edits);
}

bool is_kept(const Rewrite *r, size_t op) {
  return !r->edits.dropped[op] && !r->bypassed[op];
}

const Use *first_use(const Rewrite *r, const Tensor *tensor) {
  return r->edits.uses.of_buffer[buffer_resolve(tensor->buffer)->id];
}

size_t last_writer(const Rewrite *r, const Tensor *tensor, size_t before) {
  size_t writer = NO_OP;
  for (const Use *use = first_use(r, tensor); use && use->op < before; use = use->next)
    writer = use->access & ACCESS_WRITE ? use->op : writer;
  return writer;
}

size_t next_user(const Rewrite *r, const Tensor *tensor, size_t after) {
  const Use *use = first_use(r, tensor);
  while (use && use->op <= after)
    use = use->next;
  return use ? use->op : NO_OP;
}

bool is_unchanged(const Rewrite *r, const Tensor *tensor, size_t first, size_t last) {
  size_t writer = last_writer(r, tensor, last + 1);
  return r->regions[first] == r->regions[last] && (writer == NO_OP || writer < first) &&
         r->early[buffer_resolve(tensor->buffer)->id] <= first;
}

static bool is_overwritten(const Rewrite *r, const Use *use) {
  const Tensor *tensor = use->tensor;
  return use->access == ACCESS_WRITE && !(use->next && use->next->op == use->op) &&
         r->edits.ops[use->op].block == 0 && tensor_is_dense(r->b.syms, tensor) &&
         tensor_span_bytes(r->b.syms, tensor) == use->buffer->size_bytes;
}

// In a loop, a use that comes earlier could read it in the next turn.
bool is_private(const Rewrite *r, const Tensor *tensor, size_t writer, size_t reader, size_t last) {
  const Use *use = first_use(r, tensor);
  if (r->regions[writer] != r->regions[last] || (r->edits.ops[writer].block && use->op != writer))
    return false;
  for (; use && use->op <= last; use = use->next)
    if (use->op > writer && use->op != reader && use->op != last)
      return false;
  return use ? is_overwritten(r, use) : buffer_resolve(tensor->buffer)->kind == BUFFER_WORKSPACE;
}

Tensor *tensor_expanded(Builder *b, const Tensor *tensor) {
  Tensor *expanded = tensor_clone(b->arena, tensor);
  expanded->offset_bytes = triton_expanded(b->syms, tensor->offset_bytes);
  for (int d = 0; d < tensor->rank; d++) {
    expanded->shape[d] = triton_expanded(b->syms, tensor->shape[d]);
    expanded->strides[d] = triton_expanded(b->syms, tensor->strides[d]);
  }
  return expanded;
}
