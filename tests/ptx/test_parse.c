#include "compiler/ptx/port.h"
#include "tests/ptx/fixture.h"

static void describes_entries_and_their_parameters(void **state) {
  const PtxModule *module = parse(
      *state, "/* a\n b */ .version 7.8 // c\n.target sm_80\n"
              ".visible .entry first(.param .u64 .ptr .global .align 16 a, .param.f32 b,\n"
              "  .param .align 8 .b8 c[3][8], .param .b16 d) .reqntid 0x20, 4 .pragma \"x\"; {}\n"
              ".func (.param .b32 r) helper(.reg .b32 x) { ret; }\n"
              ".entry second .maxntid 256, 1, 1 { { { ret; } } }\n");
  assert_int_equal(module->version, 78);
  assert_int_equal(module->architecture, 80);
  assert_int_equal(module->suffix, 0);
  assert_int_equal(module->entries.count, 2);
  assert_null(ptx_entry(module, "helper"));
  assert_int_equal(ptx_entry(module, "second")->required_threads, 0);

  const PtxEntry *first = ptx_entry(module, "first");
  const PtxParam want[] = {{"a", PTX_INTEGER, 8, .is_pointer = true},
                           {"b", PTX_FLOAT, .size_bytes = 4},
                           {"c", PTX_ARRAY, .size_bytes = 24},
                           {"d", PTX_BITS, .size_bytes = 2}};
  assert_int_equal(first->required_threads, 128);
  assert_int_equal(loc_line(first->loc), 4);
  assert_int_equal(first->params.count, COUNT(want));
  for (size_t i = 0; i < COUNT(want); i++) {
    assert_string_equal(first->params.items[i].name, want[i].name);
    assert_int_equal(first->params.items[i].kind, want[i].kind);
    assert_int_equal(first->params.items[i].size_bytes, want[i].size_bytes);
    assert_int_equal(first->params.items[i].is_pointer, want[i].is_pointer);
  }
}

static void counts_static_shared_memory(void **state) {
  const PtxModule *module =
      parse(*state, HEADER ".shared .b32 both[100]; .shared .b8 unused[999];\n"
                           ".extern .shared .b8 dynamic[];\n"
                           ".func f() { .shared .v2 .b64 own[2]; st.shared.b8 [own], 0;\n"
                           "  st.shared.b8 [both], 0; }\n"
                           ".entry alone() { st.shared.b8 [both], 0; st.shared.b8 [both+1], 0;\n"
                           "  st.shared.b8 [dynamic], 0; }\n"
                           ".entry caller() { st.shared.b8 [both], 0; call f; }\n");
  assert_int_equal(ptx_entry(module, "alone")->static_shared_bytes, 400);
  assert_int_equal(ptx_entry(module, "caller")->static_shared_bytes, 432);
}

static void notices_special_launches(void **state) {
  const PtxModule *module =
      parse(*state, HEADER ".func sync() { .reg .b32 r; mov.u32 r, %envreg2; }\n"
                           ".entry cooperative() { call sync; }\n"
                           ".entry cluster() .explicitcluster {}\n"
                           ".entry pairs() .reqnctapercluster 2, 1, 1 {}\n"
                           ".entry plain() .reqnctapercluster 1 {}\n");
  assert_string_equal(ptx_entry(module, "cooperative")->special_launch, "%envreg1");
  assert_string_equal(ptx_entry(module, "cluster")->special_launch, ".explicitcluster");
  assert_string_equal(ptx_entry(module, "pairs")->special_launch, ".reqnctapercluster");
  assert_null(ptx_entry(module, "plain")->special_launch);
}

static void assert_refused(Arena *arena, const char *text, size_t line, const char *message) {
  PtxModule module;
  Diag diag = {0};
  assert_false(ptx_parse(arena, &(Source){"bad.ptx", {text, strlen(text)}}, &module, &diag));
  assert_contains(diag.message, message);
  assert_string_equal(diag.file, "bad.ptx");
  assert_int_equal(diag.line, line);
}

static void refuses_bad_text_with_its_line(void **state) {
  static const struct {
    const char *text;
    size_t line;
    const char *message;
  } cases[] = {
      {"", 1, "expected '.version', but the PTX ends"},
      {"\177ELF", 1, "byte 0x7f"},
      {".version 9", 1, "a version such as"},
      {".version 8.5\n.target gfx90a", 2, "a target such as"},
      {".version 8.5\n.target sm_90z", 2, "a target such as"},
      {".version 8.5\n.target sm_80\n.address_size 32", 3, "only 64-bit"},
      {HEADER "/* open", 4, "never closed"},
      {HEADER ".file 1 \"open\n", 4, "never closed"},
      {HEADER "#define A 1\n", 4, "run the file through cpp"},
      {HEADER "#line 3 \"a\" .global .u32 x;\n", 4, "no preprocessor line"},
      {HEADER ".entry k() {\nret;", 5, "expected '}'"},
      {HEADER ".entry k() {\nret\n}", 6, "expected ';'"},
      {HEADER ".entry k() { ld.b32 r, [a; }", 4, "expected ']'"},
      {HEADER ".entry k() { add.s32 r, , b; }", 4, "expected an operand"},
      {HEADER ".entry k() { @; }", 4, "expected a name"},
      {HEADER ".entry k() {}\n.entry k() {}", 5, "'k' is defined twice"},
      {HEADER ".entry k(.param x) {}", 4, "a state space and a type"},
      {HEADER ".entry k(.param .b32 x<2>) {}", 4, "cannot be a range"},
      {HEADER ".entry k(.param .b8 x[40000]) {}", 4, "32764 bytes at most"},
      {HEADER ".entry k() .reqntid 65536, 65536 {}", 4, "more than any GPU"},
      {HEADER ".global .b64 x[4294967296][4294967296];", 4, "larger than any GPU"},
      {HEADER ".section .text {}", 4, "a debug section"},
      {HEADER "ret;", 4, "a kernel, a function or a variable"},
  };
  for (size_t i = 0; i < COUNT(cases); i++)
    assert_refused(*state, cases[i].text, cases[i].line, cases[i].message);
}

static void refuses_deep_nesting(void **state) {
  char open[1000] = {0};
  memset(open, '{', sizeof open - 1);
  assert_refused(*state, arena_format(*state, HEADER ".entry k() %s", open), 4, "64 deep");
  assert_refused(*state, arena_format(*state, HEADER ".global .b8 x[] = %s", open), 4, "64 deep");
}

// Each function calls the one before it, and each entry the last: anything done per entry over the
// functions that it reaches, or by recursion, would not end well.
static void follows_long_chains_of_calls(void **state) {
  enum { LENGTH = 20000 };
  Text text = {.arena = *state};
  text_add(&text, HEADER ".func f0(.reg .b64 a) { st.b32 [a], 0; }\n");
  for (int i = 1; i <= LENGTH; i++)
    text_format(&text, ".func f%d(.reg .b64 a) { call f%d, (a); }\n", i, i - 1);
  for (int i = 0; i < LENGTH; i++)
    text_format(&text,
                ".entry k%d(.param .u64 x) { .reg .b64 a; ld.param.b64 a, [x]; call f%d, (a); }\n",
                i, LENGTH);
  const PtxEntry *entry = ptx_entry(parse(*state, text_string(&text)), "k123");
  assert_true(entry->params.items[0].writes);
  assert_false(entry->params.items[0].reads || entry->opaque);
}

// Whatever is accepted must also be writable as PTX that is accepted.
static bool survives(Bytes text) {
  Arena arena = {0};
  PtxModule module;
  PtxObstacle obstacle;
  Diag diag = {0};
  bool accepted = ptx_parse(&arena, &(Source){"bad.ptx", text}, &module, &diag);
  assert_true(accepted != diag.failed);
  if (accepted && !ptx_find_obstacle(&arena, &module, 80, &obstacle))
    parse(&arena, ptx_write(&arena, &module, 80, PTX_WAITS_AT_TOP).data);
  arena_release(&arena);
  return accepted;
}

static void survives_damage_anywhere(void **state) {
  Bytes whole = read_file(*state, "kernels/checked.ptx");
  size_t accepted = 0;
  for (size_t at = 0; at < whole.size; at++) {
    static const char replacements[] = " ;{}[,\"";
    char *damaged = arena_copy(*state, whole.data, whole.size);
    damaged[at] = replacements[at % sizeof replacements];
    accepted += survives((Bytes){damaged, whole.size});
    survives((Bytes){arena_copy(*state, whole.data, at), at});
  }
  assert_in_range(accepted, 1, whole.size - 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(describes_entries_and_their_parameters),
      cmocka_unit_test(counts_static_shared_memory),
      cmocka_unit_test(notices_special_launches),
      cmocka_unit_test(refuses_bad_text_with_its_line),
      cmocka_unit_test(refuses_deep_nesting),
      cmocka_unit_test(follows_long_chains_of_calls),
      cmocka_unit_test(survives_damage_anywhere),
  };
  return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
