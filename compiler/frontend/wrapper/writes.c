// Finds what the ops write: inputs, which are flagged, and constants, which are state.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/frontend/wrapper/translate.h"
#include "compiler/support/text.h"

typedef struct {
  Model *model;
  bool preparing;
  const Buffer *miswritten;
} Writes;

// A constant that a run writes is state.
static void write_note(void *user, Buffer *buffer, Access access) {
  Writes *writes = user;
  if (!(access & ACCESS_WRITE))
    return;
  if (buffer->kind == BUFFER_INPUT)
    writes->model->inputs.items[buffer->index].info.written = true;
  if (buffer->kind != BUFFER_WEIGHT)
    return;
  Weight *weight = &writes->model->weights.items[buffer->index];
  if ((weight->kind == AOTP_WEIGHT_DERIVED) != writes->preparing)
    writes->miswritten = buffer;
  else if (!writes->preparing)
    weight->kind = AOTP_WEIGHT_STATE;
}

static bool ops_mark(Interpreter *in, const Ops *ops) {
  Writes writes = {in->program->model, ops == &in->program->prepare, NULL};
  for (size_t i = 0; i < ops->count; i++) {
    op_visit(&ops->items[i], write_note, &writes);
    if (writes.miswritten)
      return fail(in, ops->items[i].loc.at,
                  "'%s' is both folded and changed; export without use_runtime_constant_folding",
                  writes.miswritten->name);
  }
  return true;
}

static void read_note(void *user, Buffer *buffer, Access access) {
  if (buffer->kind == BUFFER_WEIGHT && access & ACCESS_READ)
    ((bool *)user)[buffer->index] = true;
}

static void blind_mark(Interpreter *in) {
  const Ops *run = &in->program->run;
  bool *read = NEW_ARRAY(in->arena, bool, in->declared->constant_count);
  for (size_t i = 0; i < run->count; i++)
    op_visit(&run->items[i], read_note, read);
  for (size_t i = 0; i < in->declared->constant_count; i++) {
    Weight *weight = &in->program->model->weights.items[i];
    if (weight->kind == AOTP_WEIGHT_STATE && !read[i] &&
        sym_is(tensor_elements(in->syms, in->constants[i].tensor), 1))
      weight->blind_at = (Loc){in->wrapper->source, in->declared->constants[i].at};
  }
}

bool writes_mark(Interpreter *in) {
  if (!ops_mark(in, &in->program->prepare) || !ops_mark(in, &in->program->run))
    return false;
  blind_mark(in);
  return true;
}

static bool is_vouched_for(const Model *method, const char *name, const Strings *write_only) {
  bool is_baked = !method->facts.lists_baked;
  for (size_t i = 0; i < method->facts.baked.count; i++)
    is_baked |= equal(method->facts.baked.items[i].name, name);
  return !is_baked || matches_any(write_only, name);
}

// Inductor folds a tensor of one element into its kernels even if the model changes it. What is
// left writes the state and never reads it, so that every run computes as the first. A model that
// sets its state before it reads it looks the same, so only its manifest or the user can tell.
bool torch_check_state(Arena *arena, const Model *methods, size_t count, const Strings *write_only,
                       Diag *diag) {
  Table read = {.arena = arena};
  for (const Model *method = methods; method < methods + count; method++)
    for (size_t i = 0; i < method->weights.count; i++)
      if (!method->weights.items[i].blind_at.source)
        table_put(&read, method->weights.items[i].name, method);
  for (const Model *method = methods; method < methods + count; method++)
    for (size_t i = 0; i < method->weights.count; i++) {
      const Weight *weight = &method->weights.items[i];
      if (weight->blind_at.source && !table_get(&read, weight->name) &&
          !is_vouched_for(method, weight->name, write_only))
        return diag_error(diag, weight->blind_at,
                          "'%s' is written and never read, as when PyTorch takes a counter for a "
                          "constant; export with joint_graph_constant_folding set to False. If the "
                          "model sets it before it reads it, as "
                          "transformers' StaticCache does, or has no use for it, give --write-only "
                          "with its name or a pattern",
                          weight->name);
    }
  return true;
}
