// The pass `attention`, on two batches of four heads with LENGTH queries and keys.
#include "compiler/passes/passes.h"
#include "tests/frontend/aten/fixture.h"

#include "compiler/ir/body.h"
#include "compiler/ir/verify/verify.h"
#include "compiler/ptx/ptx.h"
#include "compiler/support/text.h"
#include "runtime/ops/attention.h"

#include <string.h>

enum { LENGTH = 256, ROWS = 8 * LENGTH, ELEMENTS = ROWS * 64 };

// ---- Kernels, whose pointers are `out`, `in` and `other` ----

typedef struct {
  const Tensor *out, *in, *other;
} Pointers;

static void kernel_add(Fixture *f, KernelSignature *signature) {
  PtxModule *ptx = NEW(&f->arena, PtxModule);
  ptx->source.text = (Bytes){"", 0};
  signature->kernel = f->model.kernels.count;
  PUSH(&f->arena, &f->model.kernels,
       (Kernel){"kernel", "kernel", .module = f->model.modules.count});
  PUSH(&f->arena, &f->model.modules, (Module){"kernel", .ptx = ptx});
  PUSH(&f->arena, &f->program.signatures, signature);
}

// `lines` are Triton's, with x for the point and, in a reduction, r for the place in its row.
static void launch_add(Fixture *f, Pointers p, int points, bool reduces, const char *lines) {
  const Tensor *tensors[] = {p.out, p.in, p.other};
  const char *const names[] = {"out", "in", "other"};
  KernelSignature *signature = NEW(&f->arena, KernelSignature);
  Operand operands[GRID_AXES + COUNT(tensors) + 2] = {integer(f, points), integer(f, 1),
                                                      integer(f, 1)};
  Text types = {.arena = &f->arena}, parameters = {.arena = &f->arena};
  size_t count = GRID_AXES;
  for (size_t i = 0; i < COUNT(tensors) + 1 + reduces; i++) {
    const Tensor *t = i < COUNT(tensors) ? tensors[i] : NULL;
    if (!t && i < COUNT(tensors))
      continue;
    const char *name = t ? names[i] : i == COUNT(tensors) ? "xnumel" : "r0_numel";
    Access access = i == 0 ? ACCESS_WRITE : ACCESS_READ;
    text_format(&types, "'%s': '%s', ", name,
                !t                         ? "i32"
                : t->dtype == AOTP_FLOAT16 ? "*fp16"
                                           : "*fp32");
    text_format(&parameters, "%s, ", name);
    PUSH(&f->arena, &signature->args,
         (KernelArg){name, t ? NULL : "int32_t", t ? access : 0, .given = true});
    operands[count++] = t ? (Operand){OPERAND_TENSOR, access, .tensor = t}
                          : integer(f, i == COUNT(tensors) ? points : LENGTH);
  }
  const char *source = arena_format(
      &f->arena,
      "@triton_heuristics.%s('signature': {%s'XBLOCK': 'constexpr'})\n@triton.jit\n"
      "def kernel(%sXBLOCK : tl.constexpr):\nxoffset = tl.program_id(0) * XBLOCK\n%s%s\n'''",
      reduces ? "persistent_reduction" : "pointwise", types.data, parameters.data,
      reduces ? "R0_BLOCK: tl.constexpr = 256\nxindex = xoffset + tl.arange(0, XBLOCK)[:, None]\n"
                "r0_index = tl.arange(0, R0_BLOCK)[None, :]\nx = xindex\nr = r0_index\n"
              : "xindex = xoffset + tl.arange(0, XBLOCK)[:]\nx = xindex\n",
      lines);
  signature->source = (Bytes){source, strlen(source)};
  kernel_add(f, signature);
  build_op(&f->builder,
           (Op){OP_LAUNCH, .signature = signature, .operands = operands, .operand_count = count});
}

// ---- Models ----

static const Tensor *scratch(Fixture *f, aotp_dtype dtype, const char *shape) {
  return tensor(f, dtype, shape, NULL).tensor;
}

static const Tensor *given(Fixture *f, BufferKind kind, aotp_dtype dtype, const char *shape) {
  const Tensor *made = scratch(f, dtype, shape);
  made->buffer->kind = kind;
  return made;
}

static const Tensor *input(Fixture *f, aotp_dtype dtype) {
  return given(f, BUFFER_INPUT, dtype, "8 256 64");
}

static void matmul_add(Fixture *f, const Tensor *out, const Tensor *a, const Tensor *b) {
  Sym one = sym_float(&f->syms, 1);
  add_matmul(&f->builder, (MatmulOp){.out = out, .a = a, .b = b, .alpha = one, .beta = one});
}

typedef struct {
  const Tensor *query, *key, *value, *out, *scores, *weights, *other;
  const char *changed, *shift, *weight, *place; // Of the softmax; NULL for the usual.
} Layer;

static Layer layer_of(Fixture *f) {
  return (Layer){input(f, AOTP_FLOAT32),
                 input(f, AOTP_FLOAT32),
                 input(f, AOTP_FLOAT32),
                 given(f, BUFFER_OUTPUT, AOTP_FLOAT32, "8 256 64"),
                 scratch(f, AOTP_FLOAT32, "8 256 256"),
                 .weights = scratch(f, AOTP_FLOAT32, "8 256 256")};
}

static void scores_add(Fixture *f, Layer l) {
  matmul_add(f, l.scores, l.query, tensor_transposed(&f->arena, l.key, 1, 2));
}

static void softmax_add(Fixture *f, Layer l) {
  launch_add(f, (Pointers){l.weights, l.scores, l.other}, ROWS, true,
             arena_format(&f->arena,
                          "s = tl.load(in + (%s), None)\nt = %s\n"
                          "m = triton_helpers.max2(%s, 1)[:, None]\ne = libdevice.exp(t - m)\n"
                          "n = tl.sum(e, 1)[:, None]\ntl.store(out + (r + 256*x), %s, None)",
                          l.place ? l.place : "r + 256*x", l.changed ? l.changed : "s * 0.125",
                          l.shift ? l.shift : "t", l.weight ? l.weight : "e / n"));
}

static void layer_add(Fixture *f, Layer l) {
  scores_add(f, l);
  softmax_add(f, l);
  matmul_add(f, l.out, l.weights, l.value);
}

// Runs the pass, and returns its last op. The program is then empty again.
static const Op *assert_becomes(Fixture *f, const char *names) {
  for (size_t i = 0; i < f->program.run.count; i++) // Or a look-alike would prove nothing.
    if (f->program.run.items[i].kind == OP_LAUNCH)
      assert_non_null(launch_body(&f->program, &f->program.run.items[i]));
  assert_true(pass_attention(&f->program, &f->diag));
  if (!program_verify(&f->program, "attention", &f->diag))
    fail_msg("%s", f->diag.message);
  f->selected = f->program.run;
  f->program.run = (Ops){0};
  assert_ops(f, names);
  return &f->selected.items[f->selected.count - 1];
}

// ---- What fuses ----

static void products_and_a_softmax_become_one_op(void **state) {
  Fixture *f = *state;
  Layer l = layer_of(f);
  layer_add(f, l);
  AttentionOp a = op_attention(assert_becomes(f, "attention"));
  assert_ptr_equal(a.key->buffer, l.key->buffer);
  assert_ptr_equal(a.value->buffer, l.value->buffer);
  assert_ptr_equal(a.scale, sym_float(&f->syms, 0.125));
  assert_true(sym_is(a.rule, AOTP_SOFTMAX_PLAIN));
  assert_null(a.mask);
}

// Newer PyTorch scales after the maximum only in rows that are finite.
static void assert_two_ways_become(Fixture *f, const char *condition, const char *factor,
                                   const char *names) {
  Layer l = layer_of(f);
  scores_add(f, l);
  launch_add(f, (Pointers){l.weights, l.scores, NULL}, ROWS, true,
             arena_format(&f->arena,
                          "s = tl.load(in + (r + 256*x), None)\nt = s * 0.125\n"
                          "ms = triton_helpers.max2(s, 1)[:, None]\n"
                          "mt = triton_helpers.max2(t, 1)[:, None]\n"
                          "e = libdevice.exp(tl.where(%s, (s - ms) * %s, t - mt))\n"
                          "n = tl.sum(e, 1)[:, None]\ntl.store(out + (r + 256*x), e / n, None)",
                          condition, factor));
  matmul_add(f, l.out, l.weights, l.value);
  assert_becomes(f, names);
}

static void a_row_may_take_either_way_to_the_same_weights(void **state) {
  assert_two_ways_become(*state, "ms == mt", "0.125", "attention");
  assert_two_ways_become(*state, "ms == mt", "0.25", "matmul launch matmul");
  assert_two_ways_become(*state, "s == mt", "0.125", "matmul launch matmul");
}

static void an_added_tensor_is_the_mask(void **state) {
  Fixture *f = *state;
  Layer l = layer_of(f);
  l.other = given(f, BUFFER_INPUT, AOTP_FLOAT32, "2 256");
  l.changed = "s * 0.125 + tl.load(other + (r + 256*(x // 1024)), None)";
  layer_add(f, l);
  AttentionOp a = op_attention(assert_becomes(f, "attention"));
  assert_ptr_equal(a.mask->buffer, l.other->buffer);
  assert_layout(f, a.mask, "2 4 256 256", "256 0 0 1");
}

static void layers_share_a_computed_mask_and_its_summary(void **state) {
  Fixture *f = *state;
  for (int i = 0; i < 2; i++) {
    Layer l = layer_of(f);
    l.changed = "tl.where(r <= x % 256, s, float(\"-inf\"))";
    layer_add(f, l);
  }
  AttentionOp a =
      op_attention(assert_becomes(f, "attention_operand attention_blocks attention attention"));
  assert_true(sym_is(op_attention_operand(f->selected.items).threads, LENGTH * LENGTH));
  assert_layout(f, a.blocks, "1 1 4 4", NULL);
}

static void masks_that_differ_stay_apart(void **state) {
  Fixture *f = *state;
  for (int i = 0; i < 2; i++) {
    Layer l = layer_of(f);
    l.changed = arena_format(&f->arena, "tl.where(r <= %d + x %% 256, s, float(\"-inf\"))", i);
    layer_add(f, l);
  }
  assert_becomes(f, "attention_operand attention attention_operand attention");
}

// ---- Copies ----

#define HEADS_FIRST "x % 64 + 256*(x // 64 % 256) + 64*(x // 16384 % 4) + 65536*(x // 65536)"

static void copy_add(Fixture *f, const Tensor *to, const Tensor *from, const char *place,
                     const char *change) {
  launch_add(f, (Pointers){to, from, NULL}, ELEMENTS, false,
             arena_format(&f->arena,
                          "t = tl.load(in + (%s), None).to(tl.float32)\n"
                          "tl.store(out + (x), t%s, None)",
                          place, change));
}

static const Tensor *copied(Fixture *f, const Tensor *from, const char *place, const char *change) {
  const Tensor *to = scratch(f, AOTP_FLOAT32, "8 256 64");
  copy_add(f, to, from, place, change);
  return to;
}

static void it_reads_what_copies_permute_scale_and_repeat(void **state) {
  Fixture *f = *state;
  Layer l = layer_of(f);
  l.query = copied(f, l.query, HEADS_FIRST, " * 0.5");
  l.key = copied(f, l.key, "x % 16384 + 16384*(x // 32768)", "");
  l.value = copied(f, l.value, "x", " * 0.5"); // This one stays.
  layer_add(f, l);
  AttentionOp a = op_attention(assert_becomes(f, "launch attention"));
  assert_layout(f, a.query, "2 4 256 64", "65536 64 256 1");
  assert_layout(f, a.key, "2 2 256 64", "32768 16384 64 1");
  assert_ptr_equal(a.scale, sym_float(&f->syms, 0.0625));
}

static void it_runs_in_16_bits_only_between_casts(void **state) {
  Fixture *f = *state;
  for (int narrows = 0; narrows < 2; narrows++) {
    Layer l = layer_of(f);
    l.query = copied(f, input(f, AOTP_FLOAT16), "x", "");
    l.key = copied(f, input(f, AOTP_FLOAT16), "x", "");
    l.value = copied(f, input(f, AOTP_FLOAT16), "x", "");
    l.out = scratch(f, AOTP_FLOAT32, "8 256 64");
    layer_add(f, l);
    aotp_dtype dtype = narrows ? AOTP_FLOAT16 : AOTP_FLOAT32;
    copy_add(f, given(f, BUFFER_OUTPUT, dtype, "8 256 64"), l.out, "x", "");
    const Op *op = assert_becomes(f, narrows ? "attention" : "launch launch launch attention");
    assert_int_equal(op_attention(op).query->dtype, dtype);
  }
}

static void a_copy_of_what_then_changes_stays(void **state) {
  Fixture *f = *state;
  Layer l = layer_of(f);
  const Tensor *original = l.key;
  l.key = copied(f, original, HEADS_FIRST, "");
  copy_add(f, original, l.value, "x", " + 1.0");
  layer_add(f, l);
  assert_ptr_equal(op_attention(assert_becomes(f, "launch launch attention")).key->buffer,
                   l.key->buffer);
}

// ---- Look-alikes ----

static void other_arithmetic_stays(void **state) {
  Fixture *f = *state;
  const Layer forms[] = {
      {.changed = "libdevice.tanh(s)"},
      {.changed = "s * s"},
      {.changed = "s * r.to(tl.float32)"},
      {.changed = "tl.where(r <= x % 256, s, -8.0)"},
      {.changed = "tl.where(s < 0.0, s, float(\"-inf\"))"},
      {.shift = "s"},
      {.weight = "e"},
      {.weight = "e / (n + 1.0)"},
      {.weight = "2.0 * e / n"},
      {.weight = "tl.where(r < 8, 0.0, e / n)"},
      {.place = "x % 256 + 256*r + 65536*(x // 256)"},
  };
  for (size_t i = 0; i < COUNT(forms); i++) {
    Layer l = layer_of(f);
    l.changed = forms[i].changed;
    l.shift = forms[i].shift;
    l.weight = forms[i].weight;
    l.place = forms[i].place;
    layer_add(f, l);
    assert_becomes(f, "matmul launch matmul");
  }
}

static void results_that_others_see_stay(void **state) {
  Fixture *f = *state;
  for (int i = 0; i < 2; i++) {
    Layer l = layer_of(f);
    layer_add(f, l);
    matmul_add(f, layer_of(f).out, i ? l.weights : l.scores, l.value);
    assert_becomes(f, "matmul launch matmul matmul");
  }
  Layer l = layer_of(f);
  l.weights->buffer->kind = BUFFER_OUTPUT;
  layer_add(f, l);
  assert_becomes(f, "matmul launch matmul");
}

static void transposed_weights_stay(void **state) {
  Fixture *f = *state;
  Layer l = layer_of(f);
  scores_add(f, l);
  softmax_add(f, l);
  matmul_add(f, l.out, tensor_transposed(&f->arena, l.weights, 1, 2), l.value);
  assert_becomes(f, "matmul launch matmul");
}

static void keys_that_change_between_the_products_stay(void **state) {
  Fixture *f = *state;
  Layer l = layer_of(f);
  scores_add(f, l);
  softmax_add(f, l);
  copy_add(f, l.key, l.value, "x", "");
  matmul_add(f, l.out, l.weights, l.value);
  assert_becomes(f, "matmul launch launch matmul");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      LOWER_TEST(products_and_a_softmax_become_one_op),
      LOWER_TEST(a_row_may_take_either_way_to_the_same_weights),
      LOWER_TEST(an_added_tensor_is_the_mask),
      LOWER_TEST(layers_share_a_computed_mask_and_its_summary),
      LOWER_TEST(masks_that_differ_stay_apart),
      LOWER_TEST(it_reads_what_copies_permute_scale_and_repeat),
      LOWER_TEST(it_runs_in_16_bits_only_between_casts),
      LOWER_TEST(a_copy_of_what_then_changes_stays),
      LOWER_TEST(other_arithmetic_stays),
      LOWER_TEST(results_that_others_see_stay),
      LOWER_TEST(transposed_weights_stay),
      LOWER_TEST(keys_that_change_between_the_products_stay),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
