// The kernels and the derived weights of a library of methods.
//
// Two kernels are one if their code is, but for its name. Two derived weights are one if the same
// ops make them from the same stored weights: each method's load then leaves the same bytes there,
// and the loads run one after the other.
#include "compiler/passes/methods.h"

#include "compiler/ptx/port.h"
#include "compiler/support/text.h"
#include "runtime/arithmetic.h"
#include "runtime/hash.h"

#include <string.h>

typedef struct {
  Arena *arena;
  Model *library;
  Table modules, kernels, derived; // Their places, by what they are.
  Table module_names, kernel_names, metadata;
} Linker;

// The place of `key`, which is `next` if it is new.
static size_t place_of(Table *places, Bytes key, size_t next) {
  void **slot = table_slot(places, key);
  if (!*slot)
    *slot = arena_copy(places->arena, &next, sizeof next);
  return *(const size_t *)*slot;
}

// PyTorch numbers the kernels of each model, and a kernel's name starts those of its parameters.
static bool name_is_arbitrary(const Module *module) {
  return module->exported && module->ptx && module->ptx->entries.count == 1;
}

static Bytes module_key(Arena *arena, const Module *module) {
  Text key = {.arena = arena};
  text_format(&key, "%d %s\n", module->pdl, module->exported ? "" : module->name);
  Bytes code = module->ptx ? module->ptx->source.text : module->cubin;
  if (name_is_arbitrary(module)) {
    const char *name = module->ptx->entries.items->name;
    PtxObstacle obstacle;
    if (!ptx_find_obstacle(arena, module->ptx, module->ptx->architecture, &obstacle))
      code = ptx_write(arena, module->ptx, module->ptx->architecture, PTX_NO_WAITS);
    for (const char *at; (at = memmem(code.data, code.size, name, strlen(name)));) {
      size_t before = (size_t)(at - code.data);
      text_add_bytes(&key, code.data, before);
      code = (Bytes){at + strlen(name), code.size - before - strlen(name)};
      text_add(&key, starts_with(code.data, "(") || starts_with(code.data, "_param") ? "@" : name);
    }
  }
  text_add_bytes(&key, code.data, code.size);
  return text_bytes(&key);
}

static size_t module_place(Linker *l, Module module) {
  size_t place = place_of(&l->modules, module_key(l->arena, &module), l->library->modules.count);
  if (place == l->library->modules.count) {
    module.name = table_unique(&l->module_names, module.name);
    PUSH(l->arena, &l->library->modules, module);
  }
  return place;
}

static size_t kernel_place(Linker *l, Kernel kernel) {
  Model *library = l->library;
  Text key = {.arena = l->arena};
  text_format(&key, "%zu", kernel.module);
  if (!name_is_arbitrary(&library->modules.items[kernel.module]))
    text_format(&key, " %s %s", kernel.entry, kernel.name);
  else
    kernel.entry = library->modules.items[kernel.module].ptx->entries.items->name;
  size_t place = place_of(&l->kernels, text_bytes(&key), library->kernels.count);
  if (place == library->kernels.count) {
    kernel.name = table_unique(&l->kernel_names, kernel.name);
    PUSH(l->arena, &library->kernels, kernel);
  }
  Kernel *shared = &library->kernels.items[place];
  shared->shared_bytes = (uint32_t)aotp_max(shared->shared_bytes, kernel.shared_bytes);
  shared->opaque |= kernel.opaque;
  shared->carve_out &= kernel.carve_out;
  return place;
}

// Negative stands for no bound.
static int64_t larger(int64_t a, int64_t b) {
  return a < 0 || b < 0 ? -1 : aotp_max(a, b);
}

static void facts_link(Linker *l, const Model *method) {
  Model *library = l->library;
  for (size_t i = 0; i < method->metadata.count; i++)
    if (place_of(&l->metadata,
                 (Bytes){method->metadata.items[i].key, strlen(method->metadata.items[i].key)},
                 library->metadata.count) == library->metadata.count)
      PUSH(l->arena, &library->metadata, method->metadata.items[i]);
  library->workspace_bytes = larger(library->workspace_bytes, method->workspace_bytes);
  library->live_bytes = larger(library->live_bytes, method->live_bytes);
  library->staging_bytes = larger(library->staging_bytes, method->staging_bytes);
  library->prepare_workspace_bytes =
      larger(library->prepare_workspace_bytes, method->prepare_workspace_bytes);
  library->dynamic |= method->dynamic;
  library->reads_scalars |= method->reads_scalars;
  library->draws_random |= method->draws_random;
  library->calls_driver |= method->calls_driver;
  library->exact_float32 |= method->exact_float32;
  library->drops_debugging |= method->drops_debugging;
}

static void kernels_link(Linker *l, Model *method) {
  size_t *modules = NEW_ARRAY(l->arena, size_t, method->modules.count);
  for (size_t i = 0; i < method->modules.count; i++)
    modules[i] = module_place(l, method->modules.items[i]);
  for (size_t i = 0; i < method->kernels.count; i++) {
    Kernel kernel = method->kernels.items[i];
    kernel.module = modules[kernel.module];
    size_t place = kernel_place(l, kernel);
    PUSH(l->arena, &method->kernel_places, place);
  }
}

static void formula_describe(void *user, Sym formula) {
  Text *text = user;
  text_format(text, " %s", sym_text(text->arena, formula));
}

// All that the op's C says, with the contents of each buffer in place of its name.
static const char *op_describe(Program *program, const Op *op, const uint64_t *contents) {
  const size_t *kernels = program->model->kernel_places.items;
  Text text = {.arena = &program->scratch};
  text_format(&text, "%d %s", op->kind, op->function ? op->function : "");
  if (op->signature)
    text_format(&text, " %zu %u", kernels[op->signature->kernel], op->signature->threads);
  for (const Operand *operand = op->operands; operand < op->operands + op->operand_count; operand++)
    text_format(&text, " (%d %zu %s)", operand->kind,
                operand->kind == OPERAND_KERNEL ? kernels[operand->count] : operand->count,
                operand->kind == OPERAND_STRING ? operand->string : "");
  for (TensorCursor at = {.op = op}; tensor_next(&at);)
    text_format(&text, " [%llx %d %d]",
                (unsigned long long)contents[buffer_resolve(at.tensor->buffer)->id],
                at.tensor->dtype, at.tensor->rank);
  op_visit_syms(op, formula_describe, &text);
  return text_string(&text);
}

// By the id of a buffer: a hash of how the load fills it. NULL where that is not certain.
static const uint64_t *contents_after_load(Program *program) {
  const Model *method = program->model;
  uint64_t *contents = NEW_ARRAY(program->arena, uint64_t, program->buffers.count);
  for (size_t i = 0; i < program->buffers.count; i++) {
    const Buffer *buffer = program->buffers.items[i];
    if (buffer->kind == BUFFER_WEIGHT &&
        method->weights.items[buffer->index].kind != AOTP_WEIGHT_DERIVED)
      contents[i] = method->weight_places.items[buffer->index] + 1;
  }
  for (size_t i = 0; i < program->prepare.count; i++) {
    const Op *op = &program->prepare.items[i];
    if (!op_is_work(op) || op->opaque)
      return NULL;
    const char *text = op_describe(program, op, contents);
    aotp_hash hash = {0};
    aotp_hash_add(&hash, text, strlen(text));
    for (TensorCursor at = {.op = op}; tensor_next(&at);) {
      aotp_hash_add(&hash, "+", 1);
      if (at.access & ACCESS_WRITE)
        contents[buffer_resolve(at.tensor->buffer)->id] = aotp_hash_value(&hash);
    }
  }
  return contents;
}

// One method's weights never share a place, as its load may be filling both at once.
static void derived_link(Linker *l, Program *program) {
  Model *method = program->model, *library = l->library;
  const uint64_t *contents = contents_after_load(program);
  uint64_t *keys = NEW_ARRAY(l->arena, uint64_t, method->weights.count);
  for (size_t i = 0; contents && i < program->buffers.count; i++)
    if (program->buffers.items[i]->kind == BUFFER_WEIGHT && !program->buffers.items[i]->merged)
      keys[program->buffers.items[i]->index] = contents[i];
  Table own = {.arena = l->arena};
  for (size_t i = 0; i < method->weights.count; i++) {
    const Weight *weight = &method->weights.items[i];
    if (i == method->weight_places.count)
      PUSH(l->arena, &method->weight_places, SIZE_MAX);
    if (weight->kind != AOTP_WEIGHT_DERIVED)
      continue;
    const char *key =
        table_unique(&own, arena_format(l->arena, "%llx %llu", (unsigned long long)keys[i],
                                        (unsigned long long)weight->from.size_bytes));
    size_t next = library->weights.count;
    method->weight_places.items[i] =
        keys[i] ? place_of(&l->derived, (Bytes){key, strlen(key)}, next) : next;
    if (method->weight_places.items[i] == next)
      PUSH(l->arena, &library->weights, *weight);
  }
  arena_release(&program->scratch);
}

// A weight is freed after the load only if no method's run reads it.
static void kinds_link(Model *library) {
  for (size_t i = 0; i < library->weights.count; i++)
    if (library->weights.items[i].kind == AOTP_WEIGHT_SHARED)
      library->weights.items[i].kind = AOTP_WEIGHT_LOAD_ONLY;
  for (const Model *m = library->methods; m < library->methods + library->method_count; m++)
    for (size_t i = 0; i < m->weights.count; i++)
      if (m->weights.items[i].kind == AOTP_WEIGHT_SHARED)
        library->weights.items[m->weight_places.items[i]].kind = AOTP_WEIGHT_SHARED;
}

void methods_link(Program *programs, Model *library) {
  Arena *arena = programs->arena;
  const Table empty = {.arena = arena};
  Linker l = {arena, library, empty, empty, empty, empty, empty, empty};
  library->workspace_bytes = library->live_bytes = library->staging_bytes = 0;
  for (size_t i = 0; i < library->method_count; i++) {
    Model *method = &library->methods[i];
    kernels_link(&l, method);
    derived_link(&l, &programs[i]);
    facts_link(&l, method);
  }
  kinds_link(library);
}
