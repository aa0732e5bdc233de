// Finds what the ops write: inputs, which are flagged, and constants, which are state.
#include "compiler/frontend/wrapper/interpreter.h"

#include "compiler/frontend/wrapper/translate.h"
#include "compiler/ir/body.h"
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

typedef struct {
  const Buffer *wanted;
  bool is_found;
} Search;

static void use_note(void *user, Buffer *buffer, Access access) {
  Search *search = user;
  search->is_found |= buffer == search->wanted && access & ACCESS_WRITE;
}

// positions[0] + len(positions), of an input. In a sum with a folded counter, that comes first.
static bool is_end_of_positions(Syms *syms, const BodyNode *value) {
  if (value->op != BODY_ADD || value->a->op != BODY_LOAD || value->b->op != BODY_INTEGER)
    return false;
  const Tensor *positions = value->a->tensor;
  return positions->buffer->kind == BUFFER_INPUT && positions->rank == 1 &&
         value->b->integer == tensor_elements(syms, positions);
}

// As transformers' StaticCache sets its length from `cache_position` in each call.
static bool is_set_from_positions(Interpreter *in, const Buffer *state) {
  const Ops *run = &in->program->run;
  for (size_t i = run->count; i-- > 0;) {
    Search search = {state, false};
    op_visit(&run->items[i], use_note, &search);
    if (!search.is_found)
      continue;
    const Body *body = launch_body(in->program, &run->items[i]);
    for (size_t at = 0; body && at < body->stores.count; at++)
      if (body->stores.items[at].tensor->buffer == state)
        return is_end_of_positions(in->syms, body->stores.items[at].value);
    break;
  }
  return false;
}

static void blind_mark(Interpreter *in) {
  const Ops *run = &in->program->run;
  bool *read = NEW_ARRAY(in->arena, bool, in->declared->constant_count);
  for (size_t i = 0; i < run->count; i++)
    op_visit(&run->items[i], read_note, read);
  for (size_t i = 0; i < in->declared->constant_count; i++) {
    Weight *weight = &in->program->model->weights.items[i];
    if (weight->kind == AOTP_WEIGHT_STATE && !read[i] &&
        sym_is(tensor_elements(in->syms, in->constants[i].tensor), 1)) {
      weight->blind_at = (Loc){in->wrapper->source, in->declared->constants[i].at};
      weight->follows_positions = is_set_from_positions(in, in->constants[i].tensor->buffer);
    }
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
// sets its state before it reads it mostly looks the same, so its manifest or the user must tell.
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
      if (weight->blind_at.source && !weight->follows_positions &&
          !table_get(&read, weight->name) && !is_vouched_for(method, weight->name, write_only))
        return diag_error(
            diag, weight->blind_at,
            "'%s' is written and never read, as when PyTorch takes a counter for a "
            "constant; export with joint_graph_constant_folding set to False. If the "
            "model sets it before it reads it, or has no use for it, give --write-only "
            "with its name or a pattern",
            weight->name);
    }
  return true;
}
