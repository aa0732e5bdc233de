// What selection makes of single ops. The choice among kernels is tested beside each lowering.
#include "compiler/passes/passes.h"
#include "tests/frontend/aten/fixture.h"

static const Tensor *named(Fixture *f, const char *name, const char *shape, const char *strides) {
  const Tensor *made = tensor(f, AOTP_FLOAT16, shape, strides).tensor;
  made->buffer->name = name;
  return made;
}

static void matmul_add(Fixture *f, const Tensor *out, const Tensor *a, const Tensor *b) {
  Sym one = sym_float(&f->syms, 1);
  add_matmul(&f->builder, (MatmulOp){.out = out, .a = a, .b = b, .alpha = one, .beta = one});
}

static void a_matmul_gets_kernels_and_a_packed_operand(void **state) {
  Fixture *f = *state;
  matmul_add(f, named(f, "y", "8 8", NULL), named(f, "x", "8 16", "1 8"),
             named(f, "w", "16 8", "1 16"));
  assert_ir(f, "  buffer %y: f16[8, 8]\n"
               "  buffer %x: f16[8, 16 : 1, 8]\n"
               "  buffer %w: f16[16, 8 : 1, 16]\n"
               "  matmul out=%y a=%x b=%w alpha=1.0 beta=1.0\n");
  assert_true(pass_select(&f->program, &f->diag));
  assert_ir(f, "  buffer %scratch: f16[8, 16]\n"
               "  buffer %x: f16[8, 16 : 1, 8]\n"
               "  copy to=%scratch from=%x kernel=@builtin_copy_strided "
               "other_kernel=@builtin_copy_transposed\n"
               "  buffer %y: f16[8, 8]\n"
               "  buffer %w: f16[16, 8 : 1, 16]\n"
               "  matmul out=%y a=%scratch b=%w alpha=1.0 beta=1.0 "
               "variants=[@builtin_product_float16_16x16]\n");
}

static void a_row_names_its_module_by_type(void **state) {
  Fixture *f = *state;
  Operand gates = tensor(f, AOTP_FLOAT64, "n 6", NULL);
  assert_true(LOWER(f, "_thnn_fused_gru_cell", gates, gates, tensor(f, AOTP_FLOAT64, "n 2", NULL),
                    ABSENT, ABSENT));
  assert_string_equal(op_rnn_cell(&f->selected.items[0]).kernel->module, "rnn_cell_double");
}

// So that the planner does not keep it from turn to turn.
static void scratch_belongs_to_the_block_of_its_op(void **state) {
  Fixture *f = *state;
  const Tensor *square = named(f, "x", "8 8", "1 8");
  f->builder.block = 3;
  matmul_add(f, named(f, "y", "8 8", NULL), square, square);
  assert_true(pass_select(&f->program, &f->diag));
  assert_int_equal(op_copy(&f->program.run.items[0]).to->buffer->block, 3);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(a_matmul_gets_kernels_and_a_packed_operand),
      LOWER_TEST(a_row_names_its_module_by_type),
      LOWER_TEST(scratch_belongs_to_the_block_of_its_op),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
