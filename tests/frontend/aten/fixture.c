#include "tests/frontend/aten/fixture.h"

#include "compiler/ir/print.h"
#include "compiler/ir/verify/verify.h"
#include "compiler/passes/passes.h"
#include "compiler/support/text.h"

#include <stdlib.h>
#include <string.h>

int fixture_new(void **state) {
  Fixture *f = test_calloc(1, sizeof *f);
  f->syms = syms_new(&f->arena);
  f->program = (Program){.arena = &f->arena, .syms = &f->syms, .model = &f->model};
  f->builder = builder_new(&f->program, &f->diag);
  f->n = sym_variable(&f->syms, "n", 0, 4096);
  f->m = sym_variable(&f->syms, "m", 0, INT64_MAX);
  *state = f;
  return 0;
}

int fixture_free(void **state) {
  Fixture *f = *state;
  arena_release(&f->program.scratch);
  arena_release(&f->arena);
  test_free(f);
  return 0;
}

static int sizes_parse(Fixture *f, const char *text, Sym sizes[AOTP_MAX_RANK]) {
  int count = 0;
  for (char joint = ' '; *text; joint = *text, text += *text != '\0') {
    char *end = NULL;
    Sym number = sym_int(&f->syms, strtoll(text, &end, 10));
    Sym factor = end > text ? number : *text == 'n' ? f->n : f->m;
    text = end > text ? end : text + 1;
    if (joint == '*' && count > 0)
      sizes[count - 1] = sym_mul(&f->syms, sizes[count - 1], factor);
    else
      sizes[count++] = factor;
  }
  return count;
}

static Tensor layout_parse(Fixture *f, const char *shape, const char *strides) {
  Tensor layout = {0};
  layout.rank = sizes_parse(f, shape, layout.shape);
  if (strides)
    assert_int_equal(sizes_parse(f, strides, layout.strides), layout.rank);
  else
    tensor_set_dense(&f->syms, &layout, NULL);
  return layout;
}

Operand tensor(Fixture *f, aotp_dtype dtype, const char *shape, const char *strides) {
  Tensor layout = layout_parse(f, shape, strides);
  layout.dtype = dtype;
  Tensor *made = build_strided(&f->builder, &layout);
  made->buffer->name = "given";
  return operand_read(made);
}

Operand list(Fixture *f, const char *sizes) {
  Sym items[AOTP_MAX_RANK];
  int count = sizes_parse(f, sizes, items);
  return operand_list(&f->builder, items, (size_t)count);
}

Operand integer(Fixture *f, int64_t value) {
  return operand_scalar(sym_int(&f->syms, value));
}

Operand real(Fixture *f, double value) {
  return operand_scalar(sym_float(&f->syms, value));
}

static void assert_verified(Fixture *f, const char *after_pass) {
  if (!program_verify(&f->program, after_pass, &f->diag))
    fail_msg("%s", f->diag.message);
}

static void ops_select(Fixture *f) {
  verify_allow_undefined(&f->program);
  assert_verified(f, "import");
  assert_true(pass_select(&f->program, &f->diag));
  assert_verified(f, "select");
  for (size_t i = 0; i < f->program.run.count; i++)
    PUSH(&f->arena, &f->selected, f->program.run.items[i]);
}

bool lower_operands(Fixture *f, const char *name, const Operand *args, size_t count) {
  static const char *const letters[] = {
      [OPERAND_NONE] = "TIFDSV", [OPERAND_TENSOR] = "tT", [OPERAND_SCALAR] = "iIfFdDvV",
      [OPERAND_LIST] = "l",      [OPERAND_TENSORS] = "L", [OPERAND_STRING] = "sS"};
  const Lowering *row = lowering_find(name);
  assert_non_null(row);
  char given[CALL_MAX_ARGS + 1] = "";
  for (size_t i = 0, kept = 0; i < strcspn(row->signature, "rn "); i++)
    if (!strchr("xX", row->signature[i]))
      given[kept++] = row->signature[i];
  assert_int_equal(count, strlen(given));
  f->call = (Call){.name = name, .arg_count = count};
  for (size_t i = 0; i < count; i++) {
    assert_non_null(strchr(letters[args[i].kind], given[i]));
    f->call.args[i] = args[i];
  }
  for (size_t i = 0; i < f->program.buffers.count; i++)
    f->program.buffers.items[i]->is_internal = false; // Earlier results count as given.
  f->program.run = (Ops){0};
  f->program.selected = false;
  f->builder.callee = name;
  bool lowered = row->lower(&f->builder, &f->call);
  f->builder.callee = NULL;
  if (lowered)
    ops_select(f);
  return lowered;
}

void assert_layout(Fixture *f, const Tensor *tensor, const char *shape, const char *strides) {
  Tensor want = layout_parse(f, shape, strides);
  assert_non_null(tensor);
  assert_string_equal(sizes_text(&f->arena, tensor->shape, tensor->rank),
                      sizes_text(&f->arena, want.shape, want.rank));
  assert_string_equal(sizes_text(&f->arena, tensor->strides, tensor->rank),
                      sizes_text(&f->arena, want.strides, want.rank));
}

void assert_ops(Fixture *f, const char *names) {
  Text text = {.arena = &f->arena};
  for (size_t i = 0; i < f->selected.count; i++)
    text_format(&text, "%s%s", i ? " " : "", op_infos[f->selected.items[i].kind].name);
  assert_string_equal(text_string(&text), names);
}

void assert_ir(Fixture *f, const char *text) {
  char *printed = NULL;
  size_t size = 0;
  FILE *stream = open_memstream(&printed, &size);
  program_print(&f->program, NULL, stream);
  assert_int_equal(fclose(stream), 0);
  const char *copy = arena_copy(&f->arena, printed, size);
  free(printed);
  assert_string_equal(strchr(strstr(copy, "method "), '\n') + 1, text);
}

void assert_refused(Fixture *f, bool lowered, const char *part_of_message) {
  assert_false(lowered);
  if (!strstr(f->diag.message, part_of_message))
    fail_msg("'%s' lacks '%s'", f->diag.message, part_of_message);
  f->diag = (Diag){0};
}

const Operand *last_operands(const Fixture *f) {
  return f->program.run.items[f->program.run.count - 1].operands;
}
