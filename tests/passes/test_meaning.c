// Folding, scheduling and planning must not change what a program computes. Random programs, with
// loops and dynamic sizes, are played on tags in place of data: once as written, with a buffer
// apiece, and once as optimised, in the planned memory.
#include "compiler/ir/verify/verify.h"
#include "compiler/passes/offsets.h"
#include "compiler/passes/passes.h"
#include "tests/lib/support.h"

#include <string.h>

#define OPS 60
#define CELLS 4096 // Of PLAN_ALIGNMENT bytes each.

typedef struct {
  Arena arena;
  Syms syms;
  Model model;
  Program program;
  Sym sizes[2];
  Table values; // Of the variables, by name.
  uint64_t seed;
  LIST(Tensor *) visible;
  size_t block;
  // While playing.
  bool planned;
  uint64_t own[2 * OPS], cells[CELLS], tag;
} World;

static Tensor *tensor_add(World *w, BufferKind kind, Sym bytes) {
  Tensor *tensor = NEW(&w->arena, Tensor);
  *tensor = (Tensor){.buffer = program_add_buffer(&w->program, "buffer", kind, bytes),
                     .offset_bytes = sym_int(&w->syms, 0),
                     .dtype = AOTP_UINT8};
  tensor->buffer->made_as = tensor;
  tensor->buffer->block = w->block;
  if (kind == BUFFER_WEIGHT) {
    tensor->buffer->index = w->model.weights.count;
    PUSH(&w->arena, &w->model.weights, (Weight){.kind = AOTP_WEIGHT_SHARED});
  }
  return tensor;
}

static Sym size_pick(World *w) {
  Sym size = sym_int(&w->syms, 1 + random_below(&w->seed, 400));
  int64_t choice = random_below(&w->seed, 5);
  return choice < 2 ? sym_plus(&w->syms, sym_mul(&w->syms, size, w->sizes[choice]), 1) : size;
}

static const Tensor *visible_pick(World *w) {
  return w->visible.items[random_below(&w->seed, (int64_t)w->visible.count)];
}

static void work_add(World *w, const Tensor *result) {
  enum { LEFT = GRID_AXES, RIGHT, RESULT, OPERANDS };
  Operand *operands = NEW_ARRAY(&w->arena, Operand, OPERANDS);
  for (int i = 0; i < RESULT; i++)
    operands[i] = i < LEFT ? operand_scalar(sym_int(&w->syms, 1)) : operand_read(visible_pick(w));
  operands[RESULT] = (Operand){.kind = OPERAND_TENSOR, .access = ACCESS_WRITE, .tensor = result};
  if (!result && operands[LEFT].tensor->buffer->kind == BUFFER_WORKSPACE &&
      !random_below(&w->seed, 3)) {
    operands[RESULT] = operands[LEFT];
    operands[RESULT].access = ACCESS_UPDATE;
  } else if (!result) {
    Tensor *fresh = tensor_add(w, BUFFER_WORKSPACE, size_pick(w));
    operands[RESULT].tensor = fresh;
    PUSH(&w->arena, &w->visible, fresh);
  }
  KernelSignature *signature = NEW(&w->arena, KernelSignature);
  for (int i = LEFT; i < OPERANDS; i++)
    PUSH(&w->arena, &signature->args, (KernelArg){.access = operands[i].access});
  PUSH(&w->arena, &w->program.run,
       (Op){.kind = OP_LAUNCH,
            .signature = signature,
            .operands = operands,
            .operand_count = OPERANDS});
}

static void program_make(World *w) {
  w->syms = syms_new(&w->arena);
  w->program = (Program){.arena = &w->arena, .syms = &w->syms, .model = &w->model};
  w->sizes[0] = sym_variable(&w->syms, "s0", 0, 30);
  w->sizes[1] = sym_variable(&w->syms, "s1", 0, INT64_MAX);
  for (int i = 0; i < 4; i++) {
    Tensor *given = tensor_add(w, i ? BUFFER_WEIGHT : BUFFER_INPUT, sym_int(&w->syms, 4));
    PUSH(&w->arena, &w->visible, given);
  }
  size_t outer[OPS], depth = 0;
  for (int i = 0; i < OPS || depth > 0; i++) {
    int64_t choice = random_below(&w->seed, 16);
    if (choice == 0 && i < OPS && depth < 2) {
      outer[depth++] = w->visible.count;
      PUSH(&w->arena, &w->program.run, (Op){.kind = OP_LOOP, .loop_block = ++w->block});
    } else if (depth > 0 && (choice < 3 || i >= OPS)) {
      w->visible.count = outer[--depth];
      PUSH(&w->arena, &w->program.run, (Op){.kind = OP_END, .loop_block = w->block--});
    } else {
      work_add(w, NULL);
    }
  }
  for (int i = 0; i < 8; i++)
    work_add(w, tensor_add(w, BUFFER_OUTPUT, sym_int(&w->syms, 4)));
}

static Sym variable_value(void *user, Sym variable) {
  World *w = user;
  return table_get(&w->values, variable->name);
}

static void sizes_choose(World *w) {
  w->values = (Table){.arena = &w->arena};
  for (int i = 0; i < 2; i++)
    table_put(&w->values, w->sizes[i]->name, sym_int(&w->syms, random_below(&w->seed, 31)));
  for (size_t i = 0; i < w->program.definitions.count; i++) {
    Sym variable = w->program.definitions.items[i];
    table_put(&w->values, variable->name,
              sym_substitute(&w->syms, variable->definition, variable_value, w));
  }
}

static int64_t value_of(World *w, Sym sym) {
  return sym_substitute(&w->syms, sym, variable_value, w)->value;
}

static uint64_t *cells_of(World *w, const Buffer *buffer, size_t *count) {
  *count = 1;
  if (!w->planned || buffer->kind != BUFFER_WORKSPACE)
    return &w->own[buffer->id];
  int64_t offset = value_of(w, buffer->offset_bytes), bytes = value_of(w, buffer->size_bytes);
  assert_int_equal(offset % PLAN_ALIGNMENT, 0);
  assert_in_range(offset + bytes, 1, value_of(w, w->program.workspace_bytes));
  *count = (size_t)(bytes + PLAN_ALIGNMENT - 1) / PLAN_ALIGNMENT;
  assert_true((size_t)offset / PLAN_ALIGNMENT + *count <= CELLS);
  return &w->cells[offset / PLAN_ALIGNMENT];
}

static void access_read(void *user, Buffer *buffer, Access access) {
  World *w = user;
  size_t count;
  const uint64_t *cells = cells_of(w, buffer, &count);
  for (size_t i = 0; access & ACCESS_READ && i < count; i++)
    assert_int_equal(cells[i], cells[0]);
  w->tag = (w->tag ^ (access & ACCESS_READ ? cells[0] : buffer->id)) * 0x9E3779B97F4A7C15ULL + 1;
}

static void access_write(void *user, Buffer *buffer, Access access) {
  World *w = user;
  size_t count;
  uint64_t *cells = cells_of(w, buffer, &count);
  for (size_t i = 0; access & ACCESS_WRITE && i < count; i++)
    cells[i] = w->tag;
}

// Loops take two turns. The ops of a level go backwards, which must make no difference.
static size_t ops_play(World *w, const Ops *ops, size_t at) {
  while (at < ops->count && ops->items[at].kind != OP_END) {
    if (ops->items[at].kind == OP_LOOP) {
      ops_play(w, ops, at + 1);
      at = ops_play(w, ops, at + 1) + 1;
      continue;
    }
    size_t end = at + 1;
    while (end < ops->count && ops->items[end].concurrent)
      end++;
    for (size_t i = end; i-- > at;) {
      w->tag = 0;
      op_visit(&ops->items[i], access_read, w);
      op_visit(&ops->items[i], access_write, w);
    }
    at = end;
  }
  return at;
}

// Two runs with different inputs, as one of a kind can hide an op wrongly folded.
static uint64_t outputs_of(World *w, Sym prepare_bytes, Sym run_bytes) {
  for (size_t i = 0; i < COUNT(w->own); i++)
    w->own[i] = i;
  w->program.workspace_bytes = prepare_bytes;
  ops_play(w, &w->program.prepare, 0);
  w->program.workspace_bytes = run_bytes;
  uint64_t all = 0;
  for (int run = 0; run < 2; run++) {
    memset(w->cells, 0xA5, sizeof w->cells);
    w->own[0] += 1000;
    ops_play(w, &w->program.run, 0);
    for (size_t i = 0; i < w->program.buffers.count; i++)
      all = 31 * all + (w->program.buffers.items[i]->kind == BUFFER_OUTPUT ? w->own[i] : 0);
  }
  return all;
}

TEST(optimised_programs_compute_the_same) {
  static World w;
  size_t folded = 0, overlapped = 0;
  for (uint64_t seed = 0; seed < 150; seed++) {
    w = (World){.seed = seed};
    Program *program = &w.program;
    program_make(&w);
    uint64_t expected = outputs_of(&w, NULL, NULL);

    Pass *const passes[] = {pass_fold, pass_schedule, pass_plan};
    Diag diag = {0};
    for (size_t i = 0; i < COUNT(passes); i++)
      if (!passes[i](program, &diag) || !program_verify(program, "a pass", &diag))
        fail_msg("%s", diag.message);
    Sym prepare_bytes = program->prepare_bytes, run_bytes = program->workspace_bytes;
    folded += program->prepare.count;
    for (size_t i = 0; i < program->run.count; i++)
      overlapped += program->run.items[i].concurrent;
    w.planned = true;
    for (int i = 0; i < 3; i++) {
      sizes_choose(&w);
      assert_int_equal(outputs_of(&w, prepare_bytes, run_bytes), expected);
    }
    arena_release(&program->scratch);
    arena_release(&w.arena);
  }
  assert_true(folded > 100 && overlapped > 1000);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(optimised_programs_compute_the_same)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
