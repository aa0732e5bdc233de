// Each rule of the verifier, broken; and what looks wrong but is not.
#include "compiler/ir/verify/verify.h"
#include "compiler/passes/passes.h"
#include "tests/frontend/aten/fixture.h"

static Tensor *floats(Fixture *f, const char *shape) {
  return tensor_clone(&f->arena, tensor(f, AOTP_FLOAT32, shape, NULL).tensor);
}

static Tensor *longs(Fixture *f, const char *shape) {
  return tensor_clone(&f->arena, tensor(f, AOTP_INT64, shape, NULL).tensor);
}

static Op *last(Fixture *f) {
  return &f->program.run.items[f->program.run.count - 1];
}

static const Tensor *fill(Fixture *f, const Tensor *to) {
  add_fill_integer(&f->builder, (FillIntegerOp){.to = to, .value = sym_int(&f->syms, 0)});
  return to;
}

static const Tensor *copy(Fixture *f, const Tensor *to, const Tensor *from) {
  add_copy(&f->builder, (CopyOp){.to = to, .from = from});
  return to;
}

static void control(Fixture *f, OpKind kind, size_t loop_block) {
  Sym value = kind == OP_IF || kind == OP_BREAK ? f->n : NULL;
  build_op(&f->builder, (Op){.kind = kind, .value = value, .loop_block = loop_block});
}

static void assert_valid(Fixture *f) {
  if (!program_verify(&f->program, "test", &f->diag))
    fail_msg("%s", f->diag.message);
}

static void assert_broken(Fixture *f, const char *part_of_message) {
  assert_refused(f, program_verify(&f->program, "test", &f->diag), part_of_message);
}

// Also starts the program afresh.
static void assert_was_broken(Fixture *f, const char *part_of_message) {
  assert_broken(f, part_of_message);
  f->program.run.count = 0;
}

static void operands_fit_their_row(void **state) {
  Fixture *f = *state;
  const Tensor *x = floats(f, "4");
  fill(f, NULL);
  assert_was_broken(f, "after 'test', at the op 'fill_integer': its operand 'to'");
  add_fill_integer(&f->builder, (FillIntegerOp){.to = x, .value = sym_float(&f->syms, 1)});
  assert_was_broken(f, "operand 'value'");
  fill(f, x);
  last(f)->operands[1].access = ACCESS_READ;
  assert_was_broken(f, "operand 'to'");
  fill(f, x);
  last(f)->operands[2] = list(f, "1");
  assert_was_broken(f, "operand 'value'");
  fill(f, x);
  last(f)->operand_count--;
  assert_was_broken(f, "2 operands, not 3");
  build_op(&f->builder, (Op){.kind = OP_ASSIGN, .value = f->n});
  assert_was_broken(f, "operands do not fit");
}

static void kernels_come_with_selection(void **state) {
  Fixture *f = *state;
  fill(f, floats(f, "4"));
  assert_valid(f);
  f->program.selected = true;
  assert_broken(f, "operand 'kernel'");
  assert_true(pass_select(&f->program, &f->diag));
  assert_valid(f);
  f->program.selected = false;
  assert_broken(f, "operand 'kernel'");
}

static void a_launch_fits_its_signature(void **state) {
  Fixture *f = *state;
  KernelSignature signature = {0};
  PUSH(&f->arena, &signature.args, (KernelArg){.access = ACCESS_READ});
  Operand one = integer(f, 1), operands[] = {one, one, one, operand_read(fill(f, floats(f, "4")))};
  build_op(&f->builder, (Op){.kind = OP_LAUNCH,
                             .signature = &signature,
                             .operands = operands,
                             .operand_count = COUNT(operands)});
  assert_valid(f);
  signature.args.items[0].access = ACCESS_WRITE;
  assert_broken(f, "the op 'launch'");
  signature.args.items[0] = (KernelArg){.type = "int32_t"};
  assert_broken(f, "the op 'launch'");
  signature.args.count = 0;
  assert_broken(f, "the op 'launch'");
}

static void matmuls_convolutions_and_attention_have_their_shapes(void **state) {
  Fixture *f = *state;
  Builder *b = &f->builder;
  Sym one = sym_int(&f->syms, 1);
  const Tensor *square = floats(f, "4 4"), *heads = floats(f, "1 2 8 32");
  const Tensor *rights[] = {floats(f, "4"), longs(f, "4 4"), floats(f, "5 4")};
  const char *const causes[] = {"rank", "differ in type", "do not multiply"};
  for (size_t i = 0; i < COUNT(rights); i++) {
    add_matmul(b,
               (MatmulOp){.out = square, .a = square, .b = rights[i], .alpha = one, .beta = one});
    assert_was_broken(f, causes[i]);
  }
  const Tensor *weights[] = {square, longs(f, "1 2 3 1"), floats(f, "1 2 4 1")};
  const char *const faults[] = {"number of axes", "differ in type", "channels"};
  for (size_t i = 0; i < COUNT(weights); i++) {
    Operand ones = list(f, "1");
    add_convolution(b, (ConvolutionOp){.out = floats(f, "1 2 8"),
                                       .input = floats(f, "1 1 3 8"),
                                       .weight = weights[i],
                                       .stride = ones,
                                       .padding = ones,
                                       .dilation = ones,
                                       .transposed = one});
    assert_was_broken(f, faults[i]);
  }
  const Tensor *keys[] = {square, longs(f, "1 2 8 32"), floats(f, "1 2 9 32")};
  const char *const wrongs[] = {"[batch, heads", "differ in type", "length or size"};
  for (size_t i = 0; i < COUNT(keys); i++) {
    add_attention(b, (AttentionOp){.out = heads,
                                   .query = heads,
                                   .key = keys[i],
                                   .value = heads,
                                   .causal = one,
                                   .scale = one,
                                   .rule = one});
    assert_was_broken(f, wrongs[i]);
  }
}

static void a_grouped_matmul_has_its_shapes(void **state) {
  Fixture *f = *state;
  const Tensor *square = floats(f, "4 4"), *ends = tensor(f, AOTP_INT32, "2", NULL).tensor;
  const Tensor *rights[] = {square, longs(f, "2 4 4"), floats(f, "3 4 4")};
  const char *const causes[] = {"in groups", "differ in type", "do not multiply"};
  for (size_t i = 0; i < COUNT(rights); i++) {
    add_grouped_matmul(&f->builder,
                       (GroupedMatmulOp){.out = square, .a = square, .b = rights[i], .ends = ends});
    assert_was_broken(f, causes[i]);
  }
}

static void other_ops_have_their_shapes(void **state) {
  Fixture *f = *state;
  Builder *b = &f->builder;
  Sym one = sym_int(&f->syms, 1);
  const Tensor *row = floats(f, "4"), *index = longs(f, "4"), *square = floats(f, "4 4");
  copy(f, row, floats(f, "5"));
  assert_was_broken(f, "differ in shape");
  copy(f, row, index);
  assert_was_broken(f, "differ in type");
  add_sort(b,
           (SortOp){.values = row, .indices = index, .input = row, .dim = one, .descending = one});
  assert_was_broken(f, "its dim");
  add_scatter_index(
      b,
      (ScatterIndexOp){
          .targets = index, .index = index, .out = row, .dim = one, .least = one, .divisor = one});
  assert_was_broken(f, "its dim");
  add_scatter(
      b,
      (ScatterOp){
          .out = row, .targets = index, .source = square, .reduction = one, .include_self = one});
  assert_was_broken(f, "its source");
  add_embedding_bag(b, (EmbeddingBagOp){.out = row,
                                        .table = square,
                                        .indices = index,
                                        .offsets = index,
                                        .mode = one,
                                        .padding_row = one});
  assert_was_broken(f, "its table");
  add_average_pool(
      b, (AveragePoolOp){
             .out = square, .input = square, .axes = one, .windows = list(f, "1"), .divisor = one});
  assert_was_broken(f, "lacks a window");
  add_adaptive_pool(
      b, (AdaptivePoolOp){.out = square, .indices = index, .input = square, .axes = one});
  assert_was_broken(f, "results differ");
  add_adaptive_pool(b, (AdaptivePoolOp){.out = square, .input = floats(f, "5 4"), .axes = one});
  assert_was_broken(f, "pooled axes");
}

static void views_lie_in_their_buffers(void **state) {
  Fixture *f = *state;
  Tensor *view = floats(f, "4 3");
  fill(f, view);
  assert_valid(f);
  view->offset_bytes = sym_int(&f->syms, 1);
  assert_broken(f, "a view lies outside 'given'");
  view->offset_bytes = sym_int(&f->syms, -4);
  assert_broken(f, "lies outside");
  view->shape[0] = sym_int(&f->syms, 0); // An empty one may point anywhere.
  assert_valid(f);
  view->shape[0] = sym_int(&f->syms, 4);
  view->offset_bytes = sym_int(&f->syms, 0);
  view->strides[1] = sym_int(&f->syms, -1);
  assert_was_broken(f, "lies outside");

  view = floats(f, "n");
  fill(f, view);
  view->shape[0] = f->m; // A guard may hold it inside.
  assert_valid(f);
  view->shape[0] = sym_plus(&f->syms, f->n, 1);
  assert_broken(f, "lies outside");
}

static void the_workspace_is_written_before_it_is_read(void **state) {
  Fixture *f = *state;
  const Tensor *x = floats(f, "4"), *y = floats(f, "4");
  copy(f, floats(f, "0"), floats(f, "0"));
  assert_valid(f);
  copy(f, y, x);
  fill(f, x);
  assert_broken(f, "it reads 'given' before anything writes it");
  x->buffer->is_internal = true;
  verify_allow_undefined(&f->program);
  assert_broken(f, "before anything writes it");
  x->buffer->is_internal = false; // As from torch.empty.
  verify_allow_undefined(&f->program);
  assert_valid(f);
}

static void blocks_nest(void **state) {
  Fixture *f = *state;
  control(f, OP_END, 0);
  assert_was_broken(f, "at the op 'end': blocks do not nest");
  control(f, OP_LOOP, 1);
  assert_broken(f, "never ends");
  control(f, OP_ELSE, 0);
  assert_was_broken(f, "do not nest");
  control(f, OP_IF, 0);
  control(f, OP_BREAK, 0);
  assert_was_broken(f, "do not nest");
  control(f, OP_IF, 0);
  control(f, OP_ELSE, 0);
  control(f, OP_ELSE, 0);
  assert_was_broken(f, "do not nest");
  control(f, OP_LOOP, 1);
  control(f, OP_IF, 0);
  control(f, OP_END, 1);
  control(f, OP_END, 0);
  assert_was_broken(f, "do not nest");
}

static void the_ops_of_a_level_are_independent(void **state) {
  Fixture *f = *state;
  const Tensor *x = fill(f, floats(f, "4"));
  copy(f, floats(f, "4"), x);
  copy(f, floats(f, "4"), x);
  last(f)->concurrent = true;
  assert_valid(f);
  last(f)->opaque = true;
  assert_broken(f, "not opaque");
  last(f)->opaque = false;
  fill(f, x);
  last(f)->concurrent = true;
  assert_broken(f, "it shares its level");
}

static void buffers_alive_together_do_not_overlap(void **state) {
  Fixture *f = *state;
  const Tensor *x = fill(f, floats(f, "n")), *y = copy(f, floats(f, "n"), x);
  const Tensor *z = copy(f, floats(f, "n"), y);
  assert_true(pass_plan(&f->program, &f->diag));
  assert_ptr_equal(z->buffer->offset_bytes, x->buffer->offset_bytes);
  assert_valid(f);
  y->buffer->offset_bytes = x->buffer->offset_bytes;
  assert_broken(f, "overlaps");
  y->buffer->offset_bytes = f->program.workspace_bytes;
  assert_broken(f, "outside the workspace");
}

static void a_buffer_from_before_a_loop_is_alive_in_all_of_it(void **state) {
  Fixture *f = *state;
  const Tensor *x = fill(f, floats(f, "4"));
  control(f, OP_LOOP, 1);
  f->builder.block = 1;
  copy(f, floats(f, "4"), x);
  const Tensor *later = fill(f, floats(f, "4"));
  control(f, OP_BREAK, 0);
  control(f, OP_END, 1);
  assert_true(pass_plan(&f->program, &f->diag));
  assert_valid(f);
  later->buffer->offset_bytes = x->buffer->offset_bytes;
  assert_broken(f, "overlaps");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(operands_fit_their_row),
      LOWER_TEST(kernels_come_with_selection),
      LOWER_TEST(a_launch_fits_its_signature),
      LOWER_TEST(matmuls_convolutions_and_attention_have_their_shapes),
      LOWER_TEST(a_grouped_matmul_has_its_shapes),
      LOWER_TEST(other_ops_have_their_shapes),
      LOWER_TEST(views_lie_in_their_buffers),
      LOWER_TEST(the_workspace_is_written_before_it_is_read),
      LOWER_TEST(blocks_nest),
      LOWER_TEST(the_ops_of_a_level_are_independent),
      LOWER_TEST(buffers_alive_together_do_not_overlap),
      LOWER_TEST(a_buffer_from_before_a_loop_is_alive_in_all_of_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
