#include "compiler/passes/offsets.h"
#include "tests/lib/support.h"

#define UNIT ((int64_t)PLAN_ALIGNMENT)

// No two items alive together overlap. Shares no code with plan_offsets.
static bool plan_is_sound(const PlanItem *items, size_t count) {
  for (const PlanItem *a = items; a < items + count; a++) {
    if (a->offset_bytes < 0 || a->offset_bytes % PLAN_ALIGNMENT != 0)
      return false;
    for (const PlanItem *b = a + 1; b < items + count && b->first <= a->last; b++)
      if (a->offset_bytes < b->offset_bytes + b->size_bytes &&
          b->offset_bytes < a->offset_bytes + a->size_bytes)
        return false;
  }
  return true;
}

TEST(a_chain_needs_two_buffers) {
  Arena arena = {0};
  PlanItem items[6];
  for (size_t i = 0; i < COUNT(items); i++)
    items[i] = (PlanItem){.size_bytes = UNIT, .first = i, .last = i + 1};
  assert_int_equal(plan_offsets(&arena, items, COUNT(items)), 2 * UNIT);
  arena_release(&arena);
}

TEST(the_checker_sees_an_overlap) {
  PlanItem items[] = {{.size_bytes = 2 * UNIT, .first = 0, .last = 3},
                      {.size_bytes = UNIT, .first = 3, .last = 4, .offset_bytes = UNIT}};
  assert_false(plan_is_sound(items, 2));
  items[1].first = 4;
  assert_true(plan_is_sound(items, 2));
}

TEST(random_lifetimes_never_overlap) {
  uint64_t seed = 2;
  for (int round = 0; round < 300; round++) {
    Arena arena = {0};
    PlanItem items[80];
    size_t count = (size_t)random_below(&seed, COUNT(items)), time = 0;
    for (size_t i = 0; i < count; i++) {
      time += (size_t)random_below(&seed, 3);
      items[i] = (PlanItem){.size_bytes = UNIT << random_below(&seed, 8),
                            .first = time,
                            .last = time + (size_t)random_below(&seed, 12)};
    }
    int64_t total = plan_offsets(&arena, items, count);
    assert_true(plan_is_sound(items, count));
    assert_true(total >= plan_live_bytes(&arena, items, count));
    for (size_t i = 0; i < count; i++)
      assert_true(items[i].offset_bytes + items[i].size_bytes <= total);
    arena_release(&arena);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_chain_needs_two_buffers),
      cmocka_unit_test(the_checker_sees_an_overlap),
      cmocka_unit_test(random_lifetimes_never_overlap),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
