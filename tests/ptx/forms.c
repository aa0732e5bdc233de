#include "tests/ptx/forms.h"

#include "compiler/support/text.h"

#include <string.h>

// <x,y> stands for each of its choices. Inputs are ha, hb (16 bits), ra, rb, rc, rd (32), da, db
// (64) and the predicate c; results are h0 to h7, r0 to r3, d0, p and q.
#define FLOAT_TESTS "<eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan>"
#define ROUNDINGS "<rn,rz,rm,rp>"

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long forms span lines.
static const char *const turing_forms[] = {
    "stmatrix.sync.aligned.m8n8.x1<,.trans>.shared.b16 [row], {ra};",
    "stmatrix.sync.aligned.m8n8.x2<,.trans>.shared.b16 [row], {ra, rb};",
    "stmatrix.sync.aligned.m8n8.x4<,.trans>.shared.b16 [row], {ra, rb, rc, rd};",
    "stmatrix.sync.aligned.m8n8.x4<,.trans>.b16 [generic_row<,+16>], {ra, rb, rc, rd};",
    "stmatrix.sync.aligned.x2.m8n8.shared::cta.b16 [<row,wide_row> + <16,-16>], {ra, ra};",
    "@<,!>odd_warp stmatrix.sync.aligned.m8n8.x4.shared.b16 [row], {ra, rb, rc, rd};",
    "<add,min,max>.<s,u>16x2 r0, ra, rb;",
    "<min,max>.relu.<s16x2,s32> r0, ra, rb;",
    "cvt.<rn,rz>.f16x2.f32 r0, ra, rb;",
    "cvt.rn.satfinite.<e4m3,e5m2>x2.f32 h0, ra, rb;",
    "cvt.rn.satfinite.<e4m3,e5m2>x2.f16x2 h0, rc;",
    "cvt.rn.f16x2.<e4m3,e5m2>x2 r0, ha;",
    "atom.global.gpu.acq_rel.add.v2.f32 {r0, r1}, [cell + 8], {ra, rb};",
    "@c atom<,.global>.add.v4.f32 {r0, r1, r2, r3}, [cell], {ra, rb, rb, ra};",
    "mov.b32 r0, ra; mov.b32 r1, rb; atom.global.add.v2.f32 {r1, r0}, [cell], {r0, r1};",
    "red.global.add.v4.f32 [cell], {ra, rb, rb, ra};",
    "atom.global.add.noftz.v2.f16 {h0, h1}, [cell], {ha, hb};",
    "atom.global.add.noftz.v4.f16x2 {r0, r1, r2, r3}, [cell], {ra, rb, rb, ra};",
    "createpolicy.fractional.L2::evict_last.b64 db, 1.0; "
    "ld.global.L1::evict_last.L2::cache_hint.v2.b32 {r0, r1}, [cell], db; "
    "st.global.L2::cache_hint.b32 [cell], ra, db; "
    "atom.global.add.L2::cache_hint.u32 r2, [cell + 4], rb, db;",
    "ld.global.L2::256B.b32 r0, [cell];",
    "griddepcontrol.<wait,launch_dependents>; mov.b32 r0, ra;",
    NULL,
};

static const char *const ampere_forms[] = {
    "<add,sub,mul><,.rn>.bf16 h0, ha, hb;",
    "<add,sub,mul><,.rn>.bf16x2 r0, ra, rb;",
    "@<,!>c add.bf16 h0, ha, hb;",
    "setp." FLOAT_TESTS ".bf16 p, ha, hb;",
    "setp." FLOAT_TESTS ".bf16x2 p|q, ra, rb;",
    "setp.lt.<and,or,xor>.bf16 p, ha, hb, <,!>c;",
    "mov.pred p, c; setp.geu.<and,or,xor>.bf16x2 p|q, ra, rb, p;",
    "set.<lt,equ>.<bf16,u16,s16>.bf16 h0, ha, hb;",
    "set.ge.or.<u32,s32>.bf16 r0, ha, hb, c;",
    "set.<lt,nan>.<bf16x2,u32,s32>.bf16x2 r0, ra, rb;",
    "set.le.bf16.<f16,s16,u16> h0, ha, hb;",
    "set.gt.bf16.<f32,s32,u32> h0, ra, rb;",
    "set.ne.bf16.<f64,s64,b64> h0, da, db;",
    "cvt.ftz.f32.bf16 r0, ha;",
    "cvt.f64.bf16 d0, ha;",
    "cvt<,.rn,.rz,.rm,.rp>.<f16.bf16,bf16.f16> h0, ha;",
    "cvt." ROUNDINGS "i.<bf16,s16,u16>.bf16 h0, ha;",
    "cvt." ROUNDINGS "i.<s32,u32>.bf16 r0, ha;",
    "cvt." ROUNDINGS "i.<s64,u64>.bf16 d0, ha;",
    "cvt.bf16.bf16 h0, ha;",
    "cvt.rn.satfinite.relu.<e4m3,e5m2>x2.f32 h0, ra, rb;",
    "cvt.rn.satfinite.relu.<e4m3,e5m2>x2.f16x2 h0, rc;",
    "cvt.rn.relu.f16x2.<e4m3,e5m2>x2 r0, ha;",
    "cvt." ROUNDINGS ".bf16.<s16,u16> h0, ha;",
    "cvt." ROUNDINGS ".bf16.<s32,u32> h0, ra;",
    "cvt." ROUNDINGS ".bf16.<s64,u64,f64> h0, da;",
    "atom<,.global.gpu.acq_rel>.add.noftz.bf16 h0, [cell<,+2>], ha;",
    "atom.global.add.noftz.bf16x2 r0, [cell], ra;",
    "red.global.add.noftz.bf16 [cell], ha;",
    "atom.shared.add.noftz.bf16 h0, [row], ha;",
    "atom.global.<add,min,max>.noftz.v2.<f16,bf16> {h0, h1}, [cell], {ha, hb};",
    "atom.global.<add,min,max>.noftz.v2.<f16,bf16>x2 {r0, r1}, [cell], {ra, rb};",
    "atom.global.add.noftz.v8.bf16 {h0, h1, h2, h3, h4, h5, h6, h7}, [cell], "
    "{ha, hb, ha, hb, hb, ha, hb, ha};",
    // A whole block adds one to the same two elements, so the order does not matter.
    "mov.b16 h0, 0x3F80; red.global.add.noftz.v2.bf16 [common], {h0, h0};",
    NULL,
};
// NOLINTEND(bugprone-suspicious-missing-comma)

static const char kernel_start[] =
    "(.param .u64 inputs, .param .u64 results) {\n"
    ".reg .pred p, q, c, odd_warp; .reg .b16 ha, hb, h<8>; .reg .b32 ra, rb, rc, rd, r<4>;\n"
    ".reg .b32 t, n, row, own; .reg .b64 da, db, dc, dd, d0, at, cell, common;\n"
    ".reg .b64 wide_row, generic_row; .shared .align 16 .b8 tile[2080];\n"
    "mov.u32 t, %tid.x; mov.u32 n, %ctaid.x; shl.b32 n, n, 7;\n"
    "ld.param.u64 common, [results]; mad.wide.u32 common, n, 64, common;\n"
    "mad.wide.u32 cell, t, 64, common; add.u32 n, n, t;\n"
    "ld.param.u64 at, [inputs]; mad.wide.u32 at, n, 32, at;\n"
    "ld.global.v2.b64 {da, db}, [at]; ld.global.v2.b64 {dc, dd}, [at + 16];\n"
    "st.global.v2.b64 [cell], {dc, dd};\n"
    "cvt.u32.u64 ra, da; cvt.u32.u64 rb, db; cvt.u32.u64 rc, dc; cvt.u32.u64 rd, dd;\n"
    "cvt.u16.u64 ha, dc; cvt.u16.u64 hb, db; setp.lt.s64 c, dd, 0;\n"
    "and.b32 n, t, 32; setp.ne.u32 odd_warp, n, 0;\n"
    "mov.u32 n, tile; add.u32 n, n, 16; mad.lo.u32 own, t, 16, n;\n"
    "mad.lo.u32 row, t, 37, 5; and.b32 row, row, 127; mad.lo.u32 row, row, 16, n;\n"
    "cvt.u64.u32 wide_row, row; cvta.shared.u64 generic_row, wide_row;\n"
    "st.shared.v2.b64 [own], {dd, dc};\n"
    "mov.b64 d0, 0; mov.b64 {r0, r1}, d0; mov.b64 {r2, r3}, d0; mov.pred p, 0; mov.pred q, 0;\n"
    "mov.b64 {h0, h1, h2, h3}, d0; mov.b64 {h4, h5, h6, h7}, d0;\n"
    "bar.sync 0;\n";
static const char read_tile[] = "bar.sync 0; ld.shared.v4.b32 {r0, r1, r2, r3}, [own];\n";
static const char kernel_end[] =
    "st.global.v4.b32 [cell + 16], {r0, r1, r2, r3}; st.global.b64 [cell + 48], d0;\n"
    "st.global.v4.b16 [cell + 32], {h0, h1, h2, h3};\n"
    "st.global.v4.b16 [cell + 40], {h4, h5, h6, h7};\n"
    "selp.b32 t, 1, 0, p; selp.b32 n, 1, 0, q; st.global.v2.b32 [cell + 56], {t, n};\n"
    "}\n";

static void expand(Arena *arena, const char *pattern, Strings *code) {
  const char *open = strchr(pattern, '<');
  if (!open) {
    PUSH(arena, code, pattern);
    return;
  }
  const char *close = strchr(open, '>');
  for (const char *at = open + 1; at <= close; at += strcspn(at, ",>") + 1)
    expand(arena,
           arena_format(arena, "%.*s%.*s%s", (int)(open - pattern), pattern, (int)strcspn(at, ",>"),
                        at, close + 1),
           code);
}

Forms forms_for(Arena *arena, int architecture) {
  Forms forms = {0};
  for (const char *const *at = architecture < 80 ? turing_forms : ampere_forms; *at; at++)
    expand(arena, *at, &forms.code);
  Text text = {.arena = arena};
  text_add(&text, ".version 8.5\n.target sm_90\n.address_size 64\n");
  for (size_t i = 0; i < forms.code.count; i++) {
    const char *code = forms.code.items[i];
    text_format(&text, ".visible .entry form%zu%s%s\n%s%s", i, kernel_start, code,
                strstr(code, "row") ? read_tile : "", kernel_end);
  }
  forms.ptx = text_bytes(&text);
  return forms;
}
