#include "compiler/ir/tensor.h"
#include "runtime/arithmetic.h"
#include "tests/lib/support.h"

static Arena arena;
static Syms syms;
static Sym x, y;

static int set_up(void **state) {
  (void)state;
  syms = syms_new(&arena);
  x = sym_variable(&syms, "x", 0, 40);
  y = sym_variable(&syms, "y", 0, INT64_MAX);
  return 0;
}

static int tear_down(void **state) {
  (void)state;
  arena_release(&arena);
  return 0;
}

static Sym number(int64_t value) {
  return sym_int(&syms, value);
}
static Sym over(Sym a, int64_t b) {
  return sym_binary(&syms, SYM_FLOOR_DIV, a, number(b));
}

TEST(equal_formulas_are_one_object) {
  Sym square = sym_mul(&syms, sym_add(&syms, x, y), sym_sub(&syms, x, y));
  assert_ptr_equal(square, sym_sub(&syms, sym_mul(&syms, x, x), sym_mul(&syms, y, y)));
  // Two convolutions of stride 2, as ATen computes them and as Inductor prints the result.
  Sym twice = over(sym_plus(&syms, over(sym_plus(&syms, y, -3), 2), 0), 2);
  assert_ptr_equal(twice, over(sym_plus(&syms, y, -3), 4));
  assert_ptr_equal(over(sym_plus(&syms, sym_times(&syms, y, 6), 7), 3),
                   sym_plus(&syms, sym_times(&syms, y, 2), 2));
}

TEST(bounds_decide_comparisons) {
  assert_true(sym_is(sym_binary(&syms, SYM_LESS, x, number(41)), 1));
  assert_false(sym_is_constant(sym_binary(&syms, SYM_LESS, x, number(40))));
  assert_false(sym_is_constant(sym_binary(&syms, SYM_LESS_EQUAL, y, number(INT32_MAX))));
  assert_true(sym_at_least(&syms, sym_times(&syms, y, 2), y));
  assert_false(sym_at_least(&syms, sym_mul(&syms, x, y), y)); // x may be 0.
}

TEST(overflow_and_division_by_zero_are_faults) {
  sym_times(&syms, number(INT64_MAX / 2), 3);
  assert_string_equal(syms.fault, "a size overflows");
  syms.fault = NULL;
  over(x, 0);
  assert_string_equal(syms.fault, "a size is divided by zero");
}

TEST(text_is_c_with_the_brackets_it_needs) {
  Sym half = over(sym_plus(&syms, y, 1), 2);
  assert_string_equal(sym_text(&arena, sym_times(&syms, half, 3)), "3 * ((y + 1) / 2)");
  assert_string_equal(sym_text(&arena, over(sym_sub(&syms, x, y), 2)), "aotp_floor_div(x - y, 2)");
  assert_string_equal(
      sym_text(&arena, sym_unary(&syms, SYM_NOT, sym_binary(&syms, SYM_LESS, x, y))), "x >= y");
  assert_string_equal(sym_text(&arena, sym_mul(&syms, sym_float(&syms, 0.1), x)),
                      "0.1 * (double)x");
}

// A random formula, with its value at one point worked out directly.
typedef struct {
  Sym sym;
  int64_t value;
} Sample;

static Sample sample_new(uint64_t *seed, const int64_t *point, int depth) {
  int64_t choice = random_below(seed, depth ? 13 : 3), constant = random_below(seed, 15) - 5;
  if (choice < 3)
    return choice == 2 ? (Sample){number(constant), constant}
                       : (Sample){choice ? y : x, point[choice]};
  Sample a = sample_new(seed, point, depth - 1), b = sample_new(seed, point, depth - 1);
  if (choice > 8 && (sym_is(b.sym, 0) || random_below(seed, 2)))
    b = (Sample){number(constant + 6), constant + 6};
  const struct {
    SymOp op;
    int64_t value;
  } results[] = {
      {SYM_MIN, aotp_min(a.value, b.value)},
      {SYM_MAX, aotp_max(a.value, b.value)},
      {SYM_LESS, a.value < b.value},
      {SYM_FLOOR_DIV, aotp_floor_div(a.value, b.value)},
      {SYM_FLOOR_MOD, aotp_floor_mod(a.value, b.value)},
      {SYM_DIV, aotp_div(a.value, b.value)},
      {SYM_MOD, aotp_mod(a.value, b.value)},
  };
  if (choice == 3)
    return (Sample){sym_add(&syms, a.sym, b.sym), a.value + b.value};
  if (choice == 4)
    return (Sample){sym_sub(&syms, a.sym, b.sym), a.value - b.value};
  if (choice == 5)
    return (Sample){sym_mul(&syms, a.sym, b.sym), a.value * b.value};
  return (Sample){sym_binary(&syms, results[choice - 6].op, a.sym, b.sym),
                  results[choice - 6].value};
}

static Sym at_point(void *user, Sym variable) {
  return number(((const int64_t *)user)[variable == y]);
}

TEST(simplifying_keeps_the_value_and_bounds_hold) {
  uint64_t seed = 1;
  for (int i = 0; i < 20000; i++) {
    int64_t point[] = {random_below(&seed, 41), random_below(&seed, 100)};
    Sample sample = sample_new(&seed, point, 3);
    assert_null(syms.fault);
    assert_int_equal(sym_substitute(&syms, sample.sym, at_point, point)->value, sample.value);
    assert_true(sample.sym->min <= sample.value && sample.value <= sample.sym->max);
  }
}

TEST(layouts_are_ordered_by_symbolic_strides) {
  Tensor image = {.dtype = AOTP_FLOAT16, .rank = 4, .shape = {x, number(3), y, y}};
  const int channels_last[] = {0, 2, 3, 1};
  int order[AOTP_MAX_RANK];
  tensor_set_dense(&syms, &image, channels_last);
  tensor_order(&syms, &image, order);
  assert_memory_equal(order, channels_last, sizeof channels_last);
  assert_false(tensor_is_dense_in(&syms, &image, NULL));
  assert_string_equal(sym_text(&arena, tensor_span_bytes(&syms, &image)), "6 * x * y * y");
  image.strides[0] = sym_times(&syms, image.strides[0], 2);
  assert_false(tensor_is_dense(&syms, &image));
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(equal_formulas_are_one_object),
      CASE(bounds_decide_comparisons),
      CASE(overflow_and_division_by_zero_are_faults),
      CASE(text_is_c_with_the_brackets_it_needs),
      CASE(simplifying_keeps_the_value_and_bounds_hold),
      CASE(layouts_are_ordered_by_symbolic_strides),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
