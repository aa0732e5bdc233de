#include "tests/ptx/fixture.h"

// `want` has a letter for each of the pointers a, b and c (r, w, x for both, or -), or is "opaque".
typedef struct {
  const char *want, *code;
} Case;

static const char prelude[] =
    HEADER ".extern .func __assertfail(.param .b64 m, .param .b64 f, .param .b32 l) .noreturn;\n"
           ".extern .func (.param .b32 n) vprintf(.param .b64 f, .param .b64 v);\n"
           ".extern .func (.param .b64 p) malloc(.param .b64 n);\n"
           ".global .b8 table[4] = {1, 2, 3, 4}; .global .b32 counter = 0; .global .b32 unset;\n"
           ".const .b32 limits[1] = {7}; .const .b32 settings[4]; .shared .b64 tile[64];\n"
           ".func (.param .b64 out) next(.param .b64 in);\n"
           ".func clear(.param .b64 in) { .reg .b64 v; ld.param.b64 v, [in]; st.b32 [v], 0; }\n"
           ".func timed() { .reg .b32 t; mov.u32 t, %clock; }\n"
           ".entry count(.param .u64 x) { red.global.add.u32 [counter], 1; call clear, (x); }\n";
static const char epilogue[] = ".func (.param .b64 o) next(.param .b64 i) { .reg .b64 v;\n"
                               "  ld.param.b64 v, [i]; add.s64 v, v, 4; st.param.b64 [o], v; }\n";

static void check(Arena *arena, const char *attribute, const Case *cases, size_t count) {
  for (const Case *c = cases; c < cases + count; c++) {
    const char *text = arena_format(
        arena,
        "%s.entry k(.param .u64 %s pa, .param .u64 %s pb, .param .u64 %s pc, .param .u64 pn) "
        "{\n" REGISTERS ".reg .b64 a, b, c, n; .local .b64 stack[4]; ld.param.b64 a, [pa];\n"
        "ld.param.b64 b, [pb]; ld.param.b64 c, [pc]; ld.param.b64 n, [pn];\n%s\n}\n%s",
        prelude, attribute, attribute, attribute, c->code, epilogue);
    const PtxEntry *entry = ptx_entry(parse(arena, text), "k");
    char letters[4] = {0};
    for (size_t i = 0; i < 3; i++)
      letters[i] = "-rwx"[entry->params.items[i].reads + 2 * entry->params.items[i].writes];
    const char *got = entry->opaque ? "opaque" : letters;
    if (!equal(got, c->want))
      fail_msg("%s instead of %s for: %s", got, c->want, c->code);
  }
}

static void follows_addresses(void **state) {
  static const Case cases[] = {
      {"---", "ret;"},
      {"rw-", "ld.global.b32 {r0}, [ a + 0 ]; @p st.global.v2.b32 [b+8], {r0, r0};"},
      {"x--", "ld.b32 r0, [a]; st.b32 [a], r0;"},
      {"-w-", "mad.wide.s32 d0, r0, 4, b; add.s64 d1, n, d0; st.global.b8 [d1], 0;"},
      {"w--", "add.s64 d0, a, 15; and.b64 d1, d0, -16; sub.s64 d2, d1, n; st.global.b8 [d2], 0;"},
      {"r--", "mov.b64 d0, a; loop: ld.global.b32 r0, [d0]; add.s64 d0, d0, 4; @p bra loop;"},
      {"ww-", "setp.eq.b64 p, c, 0; selp.b64 d0, a, b, p; st.global.b32 [d0], 0;"},
      {"w--", "selp.b64 d0, a, 0, p; @p st.global.b32 [d0], 0;"},
      {"ww-", "again: st.global.b32 [a], 0; mov.b64 a, b; bra again;"},
      {"ww-",
       "sub.s64 d0, b, a; shr.s64 d1, d0, 2; mad.lo.s64 d2, d1, 4, a; st.global.b8 [d2], 0;"},
      {"w--", "mov.b64 d0, pa; ld.param.b64 d1, [d0]; st.global.b32 [d1], 0;"},
  };
  check(*state, ".ptr .global", cases, COUNT(cases));
  check(*state, "", cases, COUNT(cases));
}

static void knows_each_kind_of_access(void **state) {
  static const Case cases[] = {
      {"xx-", "atom.global.gpu.add.f32 r0, [a], r1; red.add.u32 [b], 1;"},
      {"-r-", "cp.async.cg.shared.global [r0], [b], 16, r1; cp.async.wait_group 0;"},
      {"wx-", "cp.async.bulk.global.shared::cta.bulk_group [a], [r0], 16;"
              "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [b], [r0], 16;"},
      {"rw-", "wmma.load.a.sync.aligned.row.m8n8k4.f64 {d0}, [a], 8;"
              "wmma.store.d.sync.aligned.row.m8n8k4.global.f64 [b], {d0, d1}, 8;"},
      {"r--", "prefetch.global.L2 [b]; createpolicy.fractional.L2::evict_last.b64 d0, 1.0;"
              "ld.global.L2::cache_hint.b32 r0, [a], d0;"},
      {"---", "st.shared.b32 [r0], r1; ld.local.b32 r0, [d0]; ld.const.b32 r0, [limits];"
              "stmatrix.sync.aligned.m8n8.x1.shared.b16 [r0], {r1};"},
      {"---", "mov.b64 d0, stack; cvta.local.u64 d1, d0; st.b32 [d1+4], r0;"},
      {"opaque", "tex.1d.v4.f32.s32 {r0, r1, r2, r3}, [n, {r4}];"},
      {"opaque", "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [a, {r0}], [r1];"},
      {"opaque", "novel.global.b32 [a], r0;"},
  };
  check(*state, ".ptr .global", cases, COUNT(cases));
}

static void tells_loaded_indices_from_loaded_pointers(void **state) {
  static const Case cases[] = {
      {"rw-", "ld.global.b64 d0, [a]; shl.b64 d1, d0, 2; add.s64 d2, b, d1; st.global.b8 [d2], 0;"},
      {"rw-", "ld.global.b64 d0, [a]; add.s64 d1, d0, b; st.global.b8 [d1], 0;"},
      {"opaque", "ld.global.b64 d0, [a]; ld.global.b8 r0, [d0];"},
      {"opaque", "ld.global.b64 d0, [a]; add.s64 d1, d0, n; st.global.b8 [d1], 0;"},
      {"opaque", "ld.global.b64 d0, [a]; selp.b64 d1, d0, b, p; st.global.b8 [d1], 0;"},
      {"opaque", "ld.global.v2.b32 {r0, r1}, [a]; mov.b64 d0, {r0, r1}; st.b8 [d0], 0;"},
      {"opaque", "ld.global.b64 d0, [a]; and.b64 d1, b, 15; add.s64 d2, d0, d1; st.b8 [d2], 0;"},
      {"opaque", "st.global.b32 [4096], 0;"},
      {"opaque", "st.global.b64 [a], b;"},
      {"opaque", "st.local.b64 [stack], b; ld.local.b64 d0, [stack]; st.b8 [d0], 0;"},
  };
  check(*state, ".ptr .global", cases, COUNT(cases));

  static const Case undeclared[] = {
      {"rw-",
       "cvta.to.global.u64 d3, b; ld.b64 d0, [a]; add.s64 d1, d0, d3; st.global.b8 [d1], 0;"},
      {"opaque", "ld.b64 d0, [a]; cvta.to.global.u64 d1, d0; add.s64 d2, d1, n; st.b8 [d2], 0;"},
  };
  check(*state, "", undeclared, COUNT(undeclared));
}

static void follows_pointers_through_shared_memory(void **state) {
  static const Case cases[] = {
      {"rrw", "st.shared.v2.b64 [r0], {a, b}; st.shared.b32 [r0], r1; ld.shared.b64 d0, [r1];"
              "ld.global.b32 r2, [d0]; st.global.b32 [c], r2;"},
      {"opaque", "ld.shared.b64 d0, [r1]; add.s64 d1, d0, n; ld.global.b32 r2, [d1];"},
      {"opaque", "ld.global.b64 d1, [b]; st.shared.v2.b64 [r0], {a, d1}; ld.shared.b64 d0, [r1];"
                 "ld.global.b32 r2, [d0];"},
      {"opaque", "st.shared.b64 [r0], a; cp.async.ca.shared.global [r0], [b], 8;"
                 "ld.shared.b64 d0, [r1]; ld.global.b32 r2, [d0];"},
  };
  check(*state, ".ptr .global", cases, COUNT(cases));
}

static void follows_calls(void **state) {
  static const Case cases[] = {
      {"-w-", "{ .param .b64 x; st.param.b64 [x], b; call.uni clear, (x); }"},
      {"wr-",
       "{ .param .b64 x; st.param.b64 [x], a; call clear, (x); }"
       "{ .param .b64 x, y; st.param.b64 [x], b; call (y), next, (x); ld.param.b64 d0, [y]; }"
       "ld.b32 r0, [d0];"},
      {"---", "{ .param .b64 x; cvta.global.u64 d0, table; st.param.b64 [x], d0;"
              "call __assertfail, (x, x, 1); }"},
      {"---", "cvta.global.u64 d0, table; st.local.b64 [stack], d0; cvta.local.u64 d1, stack;"
              "call (r0), vprintf, (d0, d1);"},
      {"opaque", "call (d0), malloc, (8);"},
      {"opaque",
       "shape: .callprototype _ (.param .b64 _); mov.u64 d0, clear; call d0, (a), shape;"},
      {"opaque", "call timed;"},
  };
  check(*state, ".ptr .global", cases, COUNT(cases));
}

static void tells_tables_from_state(void **state) {
  static const Case cases[] = {
      {"w--",
       "mov.b64 d0, table; add.s64 d1, d0, n; ld.global.nc.b8 r0, [d1]; st.global.b8 [a], r0;"},
      {"opaque", "st.global.b8 [table + 1], 0;"},
      {"opaque", "ld.global.b32 r0, [counter];"},
      {"opaque", "ld.global.b32 r0, [unset];"},
      {"opaque", "ld.const.b32 r0, [settings];"},
      {"opaque", "mov.u64 d0, %globaltimer;"},
  };
  check(*state, ".ptr .global", cases, COUNT(cases));
}

static void keeps_scopes_apart(void **state) {
  static const Case cases[] = {
      {"rw-", "{ .reg .b64 a; mov.b64 a, b; st.global.b8 [a], 0; } ld.global.b8 r0, [a];"},
      {"w--", "mov.b64 d1, a; { .reg .b64 d<2>; mov.b64 d1, b; } st.global.b8 [d1], 0;"},
      {"-w-", "{ .reg .b64 d<2>; mov.b64 d5, b; } st.global.b8 [d5], 0;"},
  };
  check(*state, ".ptr .global", cases, COUNT(cases));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(follows_addresses),
      cmocka_unit_test(knows_each_kind_of_access),
      cmocka_unit_test(tells_loaded_indices_from_loaded_pointers),
      cmocka_unit_test(follows_pointers_through_shared_memory),
      cmocka_unit_test(follows_calls),
      cmocka_unit_test(tells_tables_from_state),
      cmocka_unit_test(keeps_scopes_apart),
  };
  return cmocka_run_group_tests(tests, arena_setup, arena_teardown);
}
